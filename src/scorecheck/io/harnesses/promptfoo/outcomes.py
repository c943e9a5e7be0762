"""Whose failure a promptfoo result was, and which of its metrics that touches."""

import re
from collections.abc import Collection
from typing import NamedTuple

from scorecheck.data.schema import Fault
from scorecheck.io.harnesses.promptfoo.grading import assertions, is_judged
from scorecheck.io.harnesses.promptfoo.layout import Json
from scorecheck.io.log import number

_ASSERTION_FAILED, _ERRED = 1, 2  # values of failureReason
_STOPPED = ("Evaluation exceeded max duration", "Aborted: ")
# Older versions, and some kinds of assertion still, mark a grader's failure only by its reason.
_NO_GRADE = re.compile(
    r"API (call |response )?error|Could not (extract JSON|perform remote grading)"
    r"|Error parsing output|[\w-]+ produced malformed response|Invalid select-best verdict"
    r"|Moderation API error|Search rubric evaluation failed|Unknown error fetching"
    r"|(No output|No embedding|Embedding not found)$"
)


class Failure(NamedTuple):
    error: str
    fault: Fault | None = None
    not_run: bool = False
    spared: Collection[str] = ()  # metrics that were graded all the same


def checks(row: Json) -> list[Json]:
    grading = row.get("gradingResult") or {}
    return [check for check in grading.get("componentResults") or () if check]


def failure(row: Json) -> Failure | None:
    """Why a row has no verdict. Its ``error`` field also holds a failed assertion's message."""
    response, reason = row.get("response") or {}, row.get("failureReason")
    if ungraded := [check for check in checks(row) if _is_ungraded(check)]:
        error = f"The grader failed: {ungraded[0].get('reason')}"
        return Failure(error, "grader", spared=_spared(row, ungraded))
    if row["success"] or reason == _ASSERTION_FAILED or row.get("error") == "No output":
        return None
    if not (reason == _ERRED or response.get("error") or (row.get("error") and not response)):
        return None
    error = str(row.get("error") or response.get("error") or "The request failed.")
    if error.startswith(_STOPPED):
        return Failure(error, not_run=True)
    status = number(((response.get("metadata") or {}).get("http") or {}).get("status")) or 0
    return Failure(error, "infrastructure" if status in (401, 402, 429) or status > 500 else None)


def _is_ungraded(check: Json) -> bool:
    if (check.get("metadata") or {}).get("graderError"):
        return True
    judged = is_judged(check.get("assertion") or {})
    return judged and bool(_NO_GRADE.match(str(check.get("reason"))))


def _spared(row: Json, ungraded: list[Json]) -> set[str]:
    """The named scores that other assertions gave, and ``pass`` if no grade could change it."""
    test = row.get("testCase") or {}
    nested = any(each.get("assert") for each in assertions(test))
    lost = {str((check.get("assertion") or {}).get("metric")) for check in ungraded}
    traceable = not nested and not any("{{" in name for name in lost)
    spared = set(row.get("namedScores") or ()) - lost - {"pass", "score"} if traceable else set()
    if row["success"]:
        settled = not any(check.get("pass") for check in ungraded)  # as when negated
    else:
        weighed = nested or test.get("threshold") or test.get("assertScoringFunction")
        others = (check for check in checks(row) if check not in ungraded)
        settled = not weighed and any(check.get("pass") is False for check in others)
    return spared | {"pass"} if settled else spared

"""Telling a mark that an earlier marker gave from one that was altered.

The earlier marker is gone, so its marks cannot be made again. But each recorded the answer that it
read: that must be in the reply, and the score must follow from it.
"""

import re
from fractions import Fraction
from typing import Any

from scorecheck.data.store import Scored, Store, checksum
from scorecheck.features.run.paraphrases import folded
from scorecheck.features.run.scorers.answers import TOO_SLOW, key_for
from scorecheck.features.run.work import Task
from scorecheck.marking.marker import VERSION, mentions
from scorecheck.marking.markup import final_part
from scorecheck.marking.numerals import as_number
from scorecheck.models.messages import answer_part

MARKER = "marker"  # in an attempt's environment. The first marker recorded nothing
_MARK: dict[str, Any] = dict.fromkeys(("score", "status", "failure", "finish_reason", "answer"))
_PLAIN = re.compile(r"(?:(?:The )?[Aa]nswer(?::| is) )?(?:[A-Z]|\d{1,15})\.?")


def earlier_attempts(store: Store) -> set[int]:
    """Those whose replies were marked by an earlier marker."""
    return {
        row["number"]
        for row in store.rows("attempts")
        if _is_sealed(row) and store.decode(row["environment"], dict).get(MARKER, 1) < VERSION
    }


def _is_sealed(row: dict[str, object] | None) -> bool:
    *values, seal = (row or {"": None}).values()
    return checksum(values) == seal


def is_correction(store: Store, task: Task, old: Scored, new: Scored) -> bool:
    """Whether a stored row differs from today's only as an honest mark can."""
    if old._replace(**_MARK) != new._replace(**_MARK) or not task.setting.generates:
        return False
    place = {name: getattr(old, name) for name in ("run", "model", "item", "template", "variant")}
    if not _is_sealed(store.first("results", **place, repeat=old.repeat)):
        return False
    reply = store.first("replies", run=old.run, key=old.request)
    if not (reply and reply["attempt"] in earlier_attempts(store)):
        return (old.failure, old.score) == (TOO_SLOW, 0)  # on a slower machine
    return old.score in (0, 1) and _could_have_marked(task, old, new)


def _could_have_marked(task: Task, old: Scored, new: Scored) -> bool:
    scorer, text = task.work.plan.scoring.scorer, old.output or ""
    if scorer not in ("choice", "number", "short", "regex", "json", "tool"):
        return False
    if old.failure in task.work.plan.scoring.failures:
        return (old.failure, old.score) == (new.failure, new.score)
    if scorer in ("regex", "json", "tool"):  # which changed only in reasoning tags and in signs
        signs = (old.rule, old.answer, old.score) == ("lenient", new.answer, 1)
        held = {*folded(old.gold or "").split()} <= {*folded(text).split()}
        return final_part(text) != answer_part(text) or (signs and held)
    if old.answer is None:
        return old.score == 0 and not (new.score and _PLAIN.fullmatch(text.strip()))
    key = key_for(task.shown)
    if not mentions(text, old.answer, key):
        return False
    if scorer == "choice":
        return old.score == (old.answer in key.answers)
    if scorer == "number":
        value, keys = (
            as_number(old.answer),
            [as_number(each) or Fraction(0) for each in key.answers],
        )
        near = value is not None and any(abs(value - k) * 10**5 <= abs(k) for k in keys)
        return near if old.score else value not in keys
    keys_folded, answer = [folded(each) for each in key.answers], folded(old.answer)
    if old.score == 0:
        return answer not in keys_folded
    searched = folded(text) if old.rule == "lenient" and len(old.answer) == 200 else answer
    whole = answer in keys_folded or folded(answer_part(text)) in keys_folded
    return whole or (
        old.rule == "lenient" and any(f" {k} " in f" {searched} " for k in keys_folded)
    )

"""Was the test available in training? The checks that the audit can make of what it was given."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from scorecheck.auditing.case import Case, Leakage
from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat, Result
from scorecheck.data.items import REGENERATED_FROM
from scorecheck.features.contamination import dates
from scorecheck.features.contamination.dates.exposure import GENERATED, PARTLY, PUBLIC, UNKNOWN
from scorecheck.features.contamination.findings import EVIDENCE, NO_EVIDENCE
from scorecheck.study import Study

_ASKED = "Was the test available in training?"
_UPPER_BOUND = Caveat(
    "upper_bound",
    "note",
    "Nothing shows that the test was kept out of training.",
    "Give --cutoff MODEL=DATE or --corpus PATH; or --private, if it never was public.",
)


def _judged(result: Result) -> list[Mapping[str, Any]]:
    return [
        row
        for table in result.tables.values()
        if any(column.name == "finding" for column in table.columns)
        for row in table
    ]


def _findings(result: Result) -> set[str]:
    return {row["finding"] for row in _judged(result)}


def with_leakage(case: Case, study: Study | None) -> Case:
    """With no ``study``, as of a leaderboard, only what the user declares is looked at."""
    request = case.request
    sections = [each for each in request.evidence if each.analysis.startswith("contamination")]
    safe, reason, exposures = request.exposure.private, "No: it is declared private.", set[str]()
    if study and any(REGENERATED_FROM in data.responses.columns for data in case.inputs):
        from scorecheck.features.contamination.probe import probe

        with suppress(InputError):  # copies without their originals
            sections.append(probe((), study, study.options))
    if study:
        with suppress(InputError):
            dated = dates.dates(
                study, case.inputs, dates.DateOptions(request.exposure), request.questions
            )
            rows = dated.tables["models"].rows
            safe, reason = not any(row["upper_bound"] for row in rows), dated.headline
            exposures = {row["exposure"] for row in rows}
            sections += [dated] * any(row["exposure"] != UNKNOWN or row["p"] for row in rows)
    caveats = [c.milder() for each in sections for c in each.caveats if c.code != "upper_bound"]
    clear = any(NO_EVIDENCE in _findings(section) for section in sections)
    clear &= all(each.code != "partial_scan" for each in caveats)
    if leaks := [section for section in sections if EVIDENCE in _findings(section)]:
        named = {
            row.get("model")
            for each in leaks
            for row in _judged(each)
            if row["finding"] == EVIDENCE
        }
        models = frozenset() if None in named else frozenset(map(str, named))
        found = Leakage("evidence", leaks[0].headline, True, leaks[0].next[0], models)
        case = case.adding(sections=sections, caveats=caveats, urgent=[found.said])
        return replace(case, leakage=found)
    if safe:
        found = Leakage("safe", reason, clear or exposures == {GENERATED})
        finding = f"{_ASKED} {reason}" if reason.startswith("No:") else reason
    else:
        public = bool(exposures & {PUBLIC, PARTLY})
        said = "It was public" if public else "Unknown"
        said += f"{', with no evidence of a leak' * clear}: treat as an upper bound."
        found, finding = Leakage("public" if public else "unknown", said, clear), f"{_ASKED} {said}"
        caveats.append(_UPPER_BOUND)
    return replace(
        case.adding(sections=sections, caveats=caveats, findings=[finding]), leakage=found
    )

"""Was the test available in training? The audit's answer, from whatever it was given."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from scorecheck.analyses.contamination import dates
from scorecheck.analyses.contamination.exposure import PARTLY, PUBLIC, UNKNOWN, Declared
from scorecheck.analyses.contamination.findings import EVIDENCE, NO_EVIDENCE
from scorecheck.analyses.study import Study
from scorecheck.errors import InputError
from scorecheck.result import Caveat, Result, ordered
from scorecheck.tables import Data
from scorecheck.tables.items import REGENERATED_FROM, Item

_ASKED = "Was the test available in training?"
_REMEDY = "Give --cutoff MODEL=DATE or --corpus PATH; or --private, if it never was public."


@dataclass(frozen=True)
class Evidence:
    declared: Declared = field(default_factory=Declared)
    found: tuple[Result, ...] = ()  # by other checks for contamination


def _findings(result: Result) -> set[str]:
    return {row.get("finding", "") for table in result.tables.values() for row in table}


def with_leakage(
    audit: Result,
    study: Study | None,
    inputs: Sequence[Data],
    questions: Sequence[Item],
    evidence: Evidence | None,
) -> Result:
    """With no ``study``, as of a leaderboard, only what the user declares is looked at."""
    evidence = evidence or Evidence()
    sections, safe = [*evidence.found], evidence.declared.private
    reason, public = f"{_ASKED} No: it is declared private.", False
    if study and any(REGENERATED_FROM in data.responses.columns for data in inputs):
        from scorecheck.analyses.contamination.probe import probe

        with suppress(InputError):  # copies without their originals
            sections.append(probe((), study, study.options))
    if study:
        try:
            dated = dates.dates(study, inputs, dates.Question(evidence.declared), questions)
        except InputError as error:
            reason = error.cause
        else:
            rows = dated.tables["models"].rows
            safe, reason = not any(row["upper_bound"] for row in rows), dated.headline
            public = any(row["exposure"] in (PUBLIC, PARTLY) for row in rows)
            sections += [dated] * any(row["exposure"] != UNKNOWN or row["p"] for row in rows)
    caveats = [each.milder() for section in sections for each in section.caveats]
    caveats = [each for each in caveats if each.code != "upper_bound"]
    if leaks := [section for section in sections if EVIDENCE in _findings(section)]:
        answer = leaks[0].headline
    elif safe:
        answer = reason
    else:
        seen = any(NO_EVIDENCE in _findings(section) for section in sections)
        seen &= all(each.code != "partial_scan" for each in caveats)
        answer = "It was public" if public else "Unknown"
        answer = (
            f"{_ASKED} {answer}{', with no evidence of a leak' * seen}: treat as an upper bound."
        )
        caveats.append(
            Caveat(
                "upper_bound",
                "note",
                "Nothing shows that the test was kept out of training.",
                _REMEDY,
            )
        )
    known = {each.code for each in audit.caveats}
    added = {each.code: each for each in caveats if each.code not in known}
    return replace(
        audit,
        findings=(answer, *audit.findings) if leaks else (*audit.findings, answer),
        caveats=ordered([*audit.caveats, *added.values()]),
        sections=(*audit.sections, *sections),
    )

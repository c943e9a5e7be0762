"""Several results as one."""

from collections.abc import Mapping, Sequence
from typing import Any

from scorecheck.core.result import Column, Result, Table, ordered


def joined(
    lead: Result,
    sections: Mapping[str, Result],
    skipped: Mapping[str, str],
    findings: Sequence[str],
    settings: Mapping[str, Any],
) -> Result:
    # The lead's caveats are graded against its verdict. Others add only what it did not look at.
    caveats = {caveat.code: caveat for caveat in lead.caveats}
    for caveat in (caveat for section in sections.values() for caveat in section.caveats):
        caveats.setdefault(caveat.code, caveat.milder())
    columns = [Column("analysis", "label", brief=True), Column("reason", "text", brief=True)]
    rows = [{"analysis": name, "reason": reason} for name, reason in skipped.items()]
    return Result(
        analysis="audit",
        headline=lead.headline,
        tables={"skipped": Table.of("Skipped", columns, rows)},
        caveats=ordered(caveats.values()),
        findings=tuple(dict.fromkeys(findings)),
        next=lead.next,
        gate=next((section.gate for section in sections.values() if section.gate), None),
        method="Each section gives its own method.",
        settings=settings,
        sections=(lead, *(section for section in sections.values() if section is not lead)),
    )

"""Is the number an artefact? Checks that every command runs, and the caveats that they raise.

Checks look at the data alone. How serious a finding is depends on what is being concluded, so
each command says what is at stake (see ``stakes``): a blocker is a finding that could change it.
"""

from collections.abc import Sequence
from dataclasses import replace

from scorecheck.analyses.artefacts import (
    coverage,
    guessing,
    judged,
    mismatch,
    missing,
    replies,
    settings,
    size,
)
from scorecheck.analyses.artefacts.directions import about_directions
from scorecheck.analyses.artefacts.finding import CODES, Finding, to_caveats, to_table
from scorecheck.analyses.artefacts.stakes import Stakes
from scorecheck.analyses.study import Study
from scorecheck.analyses.study.gaps import Gaps
from scorecheck.errors import UsageError, suggest
from scorecheck.result import Caveat, Table, ordered

__all__ = ["Stakes", "bearing", "check"]

_RAISED_ELSEWHERE = (
    "out_of_range", "best_of", "disconnected", "misfit", "key_mismatch", "wrong_keys",
    "leak_explains",
)  # fmt: skip
_CHECKS = (
    missing.missing_replies,
    missing.own_failures,
    replies.lost_replies,
    judged.judge_misleads,
    guessing.guessing,
    guessing.floor_and_ceiling,
    coverage.different_items,
    settings.changed_settings,
    mismatch.duplicate_models,
    size.chosen_items,
    size.few_items,
    size.found_clusters,
    size.run_effects,
    size.few_clusters,
    size.single_run,
    size.summary_only,
    size.cluster_sensitive,
)


# Flaws that are too small to matter on each benchmark can add up over a suite.
_ADD_UP = ("errors", "empty_replies", "truncated", "unparsed", "different_items", "judge_misleads")
_WEIGHED = (
    missing.missing_replies,
    replies.lost_replies,
    judged.judge_misleads,
    coverage.different_items,
)


def check(
    study: Study, stakes: Stakes, baselines: Sequence[str] = (), also: Sequence[Gaps] = ()
) -> tuple[tuple[Caveat, ...], Table]:
    """The caveats, most serious first, and a table of every finding behind them.

    ``also`` holds further gaps that the verdict rests on, such as a leader's or a suite's.
    """
    for code in study.options.accept:
        if code not in (*CODES, *_RAISED_ELSEWHERE, *(notice.code for notice in study.notices)):
            raise UsageError(f"No caveat has the code {code!r}.", suggest(code, CODES))
    findings = list(coverage.not_compared(study, stakes, baselines))
    for cell in study.cells:
        findings += mismatch.summary_mismatch(study, cell)
        if cell.group is None and stakes.concerns(cell):
            findings += [finding for each in _CHECKS for finding in each(study, cell, stakes)]
    findings = _with_blockers(study, findings, also)
    findings = [
        replace(finding, severity="warning")
        if finding.severity == "blocker" and finding.code in study.options.accept
        else finding
        for finding in findings
    ]
    measures = (cell.measure for cell in study.top if stakes.concerns(cell))
    caveats = ordered([*about_directions(measures), *to_caveats(study, findings)])
    return caveats, to_table(findings)


def _with_blockers(study: Study, findings: list[Finding], gaps: Sequence[Gaps]) -> list[Finding]:
    """Weigh the flaws again against other gaps, and add those that only now block."""
    for each in gaps:
        cell, stakes = each.cell, Stakes(study, [each])
        if cell in study.top or not {f.code for f in findings}.isdisjoint(_ADD_UP):
            found = [f for weigh in _WEIGHED for f in weigh(study, cell, stakes)]
        else:
            found = []
        if cell not in study.top:
            found = [f for f in found if f.code in _ADD_UP]
            findings += size.found_clusters(study, cell, stakes)
        blocking = {f.code for f in findings if f.severity == "blocker"}
        new = {f.code: f for f in found if f.severity == "blocker" and f.code not in blocking}
        findings = [f for f in findings if not (f.cell is cell and f.code in new)]
        findings += new.values()
    return findings


def bearing(study: Study, codes: Sequence[str]) -> list[Caveat]:
    """Where no one score is at stake: these findings and the readers', never blocking."""
    wanted = {*codes, *(notice.code for notice in study.notices)}
    return [each.milder() for each in check(study, Stakes(study))[0] if each.code in wanted]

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
from scorecheck.analyses.artefacts.finding import CODES, to_caveats, to_table
from scorecheck.analyses.artefacts.stakes import Stakes
from scorecheck.analyses.study import Study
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
    size.few_clusters,
    size.single_run,
    size.summary_only,
    size.cluster_sensitive,
)


def check(
    study: Study, stakes: Stakes, baselines: Sequence[str] = ()
) -> tuple[tuple[Caveat, ...], Table]:
    """The caveats, most serious first, and a table of every finding behind them."""
    for code in study.options.accept:
        if code not in (*CODES, *_RAISED_ELSEWHERE, *(notice.code for notice in study.notices)):
            raise UsageError(f"No caveat has the code {code!r}.", suggest(code, CODES))
    findings = list(coverage.not_compared(study, stakes, baselines))
    for cell in study.cells:
        findings += mismatch.summary_mismatch(study, cell)
        if cell.group is None and stakes.concerns(cell):
            findings += [finding for each in _CHECKS for finding in each(study, cell, stakes)]
    findings = [
        replace(finding, severity="warning")
        if finding.severity == "blocker" and finding.code in study.options.accept
        else finding
        for finding in findings
    ]
    measures = (cell.measure for cell in study.top if stakes.concerns(cell))
    caveats = ordered([*about_directions(measures), *to_caveats(study, findings)])
    return caveats, to_table(findings)


def bearing(study: Study, codes: Sequence[str]) -> list[Caveat]:
    """Where no one score is at stake: these findings and the readers', never blocking."""
    wanted = {*codes, *(notice.code for notice in study.notices)}
    return [each.milder() for each in check(study, Stakes(study))[0] if each.code in wanted]

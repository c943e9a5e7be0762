"""``--require``: a comparison as a pass or a fail."""

from collections.abc import Sequence

import numpy as np

from scorecheck import wording
from scorecheck.analyses.study import Study
from scorecheck.analyses.study.gaps import BETTER, VERDICTS, Gaps
from scorecheck.errors import UsageError, check_among
from scorecheck.result import Caveat, Gate

RULES = ("better", "not-worse")


def check_rule(rule: str | None, margin: float | None) -> None:
    check_among("rule", rule, RULES, "to require")
    if rule == "not-worse" and margin is None:
        raise UsageError(
            "--require not-worse needs a margin: no test can rule out every tiny loss.",
            "Add the largest loss that you would accept, such as --margin 0.02 for two points.",
        )


def judge(
    study: Study, gaps: Sequence[Gaps], rule: str | None, caveats: Sequence[Caveat]
) -> Gate | None:
    """The burden of proof is on the candidate, so a test too small to tell fails."""
    if rule is None:
        return None
    if blockers := [caveat.code for caveat in caveats if caveat.severity == "blocker"]:
        return Gate(rule, False, f"An artefact could change the verdict: {', '.join(blockers)}.")
    failures = [
        (each, int(row))
        for each in gaps
        for row in np.flatnonzero(
            ~(each.verdicts == BETTER if rule == "better" else each.not_worse())
        )
    ]
    total = sum(map(len, gaps))
    if not failures:
        shown = "better" if rule == "better" else "no worse than the margin allows"
        return Gate(rule, True, f"The candidate is {shown}{f' in all {total} rows' * (total > 1)}.")
    each, row = failures[0]
    name, on = study.short[each.cell.models[each.second[row]]], study.on(each.cell)
    worst = each.toward_better()[0][row]
    if rule == "better":
        reason = f"The verdict on {name}{on} is {VERDICTS[each.verdicts[row]]}"
    elif np.isnan(worst):
        reason = f"How much worse {name} could be{on} is unknown"
    else:
        loss, margin = (
            wording.points(v, each.cell.fraction) for v in (worst, each.rule.margin or 0)
        )
        reason = f"{name} could be worse{on} by {loss}, and the margin is {margin}"
    more = f"; {len(failures)} of {total} rows fail" * (total > 1)
    return Gate(rule, False, f"{reason}{more}.")

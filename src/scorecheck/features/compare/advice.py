"""What would settle an undecided gap, in a way that keeps the error rate when it is followed."""

from collections.abc import Sequence

import numpy as np

from scorecheck.core import wording
from scorecheck.study import Study
from scorecheck.study.gaps import NEGLIGIBLE, UNDECIDED, Gaps

CEILING = 0.95
# Testing again at the plain level, until a verdict comes, would find one too often.
_AGAIN = "judged with --sequential"


def settle(study: Study, gaps: Sequence[Gaps]) -> list[str]:
    """A step for the undecided gaps: for several, the one that is cheapest to settle."""
    open_ = [
        (each, int(row)) for each in gaps for row in np.flatnonzero(each.verdicts == UNDECIDED)
    ]
    return [settle_one(study, *min(open_, key=lambda own: cost(*own)))] if open_ else []


def cost(gaps: Gaps, row: int) -> float:
    """The items that a gap needs; infinite if items are not what it needs."""
    return float(gaps.needed[row]) if gaps.needed[row] > 0 else np.inf


def settle_one(study: Study, gaps: Gaps, row: int) -> str:
    cell, what = gaps.cell, "it"
    if len(study.models) > 2:
        first, second = (study.short[cell.models[i]] for i in (gaps.first[row], gaps.second[row]))
        what = f"{second} against {first}"
    what += study.on(cell)
    if np.isnan(gaps.low[row]) and not gaps.paired[row]:
        return f"To settle {what}, supply per-item results, or each score's `n` or `se`."
    if not gaps.rule.margin and _at_ceiling(gaps, row):
        return f"To settle {what}, use harder items: this test is at its ceiling."
    clustered = cell.gap_design.clusters is not None
    condition, aside = " if the gap is as large as it looks", ""
    if gaps.rule.margin:
        condition = ""
    elif cell.fraction and abs(gaps.estimate[row]) < NEGLIGIBLE:
        condition = " if the true gap is one point"
        aside = " If a small gap would not matter, add a --margin."
    if gaps.runs_needed[row] > 0:
        return (
            f"About {wording.about(gaps.runs_needed[row])} runs of each, {_AGAIN}, would probably "
            f"settle {what}{condition}. Whole runs differ, so more items alone will not.{aside}"
        )
    if gaps.needed[row] > 0:
        items = "items in clusters like these" if clustered else "items"
        return (
            f"About {wording.about(gaps.needed[row])} {items}, {_AGAIN}, would probably settle "
            f"{what}{condition}; this test has {gaps.n[row]:,.0f}.{aside}"
        )
    units = "clusters" if clustered else "items"
    return f"To settle {what}, run both models on many more {units}, {_AGAIN}."


def _at_ceiling(gaps: Gaps, row: int) -> bool:
    """Whether the better model is near full marks, and the other too close to tell from it."""
    best = max(gaps.means[0][row], gaps.means[1][row])
    close = abs(gaps.estimate[row]) < 2 * NEGLIGIBLE
    return bool(gaps.cell.fraction and gaps.cell.higher_is_better and best >= CEILING and close)

"""What would settle an undecided gap, in a way that keeps the error rate when it is followed."""

from collections.abc import Sequence

import numpy as np

from scorecheck import wording
from scorecheck.analyses.study import Study
from scorecheck.analyses.study.gaps import NEGLIGIBLE, UNDECIDED, Gaps

CEILING = 0.95
# Testing again at the plain level, until a verdict comes, would find one too often.
SECOND_LOOK = "Then judge with --sequential, which allows for the second look."


def settle(study: Study, gaps: Sequence[Gaps]) -> list[str]:
    """A step for the undecided gaps: for several, the one that is cheapest to settle."""
    open_ = [
        (each, int(row)) for each in gaps for row in np.flatnonzero(each.verdicts == UNDECIDED)
    ]
    if not open_:
        return []
    each, row = min(open_, key=lambda own: cost(*own))
    return [settle_one(study, each, row, nearest=len(open_) > 1)]


def cost(gaps: Gaps, row: int) -> float:
    """The items that a gap needs; infinite if items are not what it needs."""
    return float(gaps.needed[row]) if gaps.needed[row] > 0 else np.inf


def settle_one(study: Study, gaps: Gaps, row: int, *, nearest: bool = False) -> str:
    cell, what = gaps.cell, "it"
    if len(study.models) > 2:
        first, second = (study.short[cell.models[i]] for i in (gaps.first[row], gaps.second[row]))
        what = f"{second} against {first}"
    what += study.on(cell)
    if np.isnan(gaps.low[row]) and not gaps.paired[row]:
        return f"To settle {what}, supply per-item results, or each score's `n` or `se`."
    if not gaps.rule.margin and _at_ceiling(gaps, row):
        return f"To settle {what}, use harder items: this test is at its ceiling."
    if gaps.runs_needed[row] > 0:
        runs = wording.about(gaps.runs_needed[row])
        step = f"Whole runs differ, so more items alone will not settle {what}: it takes about "
        step += f"{runs} runs of each model, if the gap is as large as it looks."
    elif gaps.needed[row] > 0:
        step = _more_items(gaps, row, f"{what}, the nearest to a verdict," if nearest else what)
    else:
        units = "items" if cell.gap_design.clusters is None else "clusters"
        step = f"To settle {what}, run both models on many more {units}."
    if not gaps.rule.sequential:
        step += f" {SECOND_LOOK}"
    if not gaps.rule.margin and cell.fraction and abs(gaps.estimate[row]) < NEGLIGIBLE:
        step += " If a small gap would not matter, add a --margin instead."
    return step


def _at_ceiling(gaps: Gaps, row: int) -> bool:
    """Whether the better model is near full marks, and the other too close to tell from it."""
    best = max(gaps.means[0][row], gaps.means[1][row])
    close = abs(gaps.estimate[row]) < 2 * NEGLIGIBLE
    return bool(gaps.cell.fraction and gaps.cell.higher_is_better and best >= CEILING and close)


def _more_items(gaps: Gaps, row: int, what: str) -> str:
    items = "items" if gaps.cell.gap_design.clusters is None else "items, in clusters like these,"
    condition = " if the gap is as large as it looks"
    if gaps.rule.margin:
        what, condition = what.removesuffix(","), ""
    elif gaps.cell.fraction and abs(gaps.estimate[row]) < NEGLIGIBLE:
        condition = " if the true gap is one point"
    size, now = wording.about(gaps.needed[row]), f"{gaps.n[row]:,.0f}"
    return f"About {size} {items} would probably settle {what}{condition}; this test has {now}."

"""How far a score, or a gap, could move if empty, cut-off or unread replies were recovered."""

from dataclasses import dataclass

import numpy as np

from scorecheck.stats import Bools, Floats
from scorecheck.stats.intervals import wilson
from scorecheck.stats.paired import ends_of
from scorecheck.stats.sample import ratio
from scorecheck.study import Cell


@dataclass(frozen=True)
class Shift:
    """How far each model could fall and rise: its own score, and its gap to each rival."""

    share: Floats  # of its replies that were lost
    down: Floats
    up: Floats
    down_against: Floats  # model by rival
    up_against: Floats
    likely_against: Floats  # how its gap moves when both models' lost replies are left out


class ScoreBounds:
    """A reply that was scored, though mangled, might have done as well as the model's other
    replies plausibly do, as well as the best model does, or just as its rival did on the same item.
    """

    def __init__(self, cell: Cell, lost: Bools) -> None:
        self.cell = cell
        self.graded = ~np.isnan(cell.row_scores)
        bottom, top = ends_of(cell.scores)
        span = (top - bottom) or 1.0
        n = cell.count(self.graded & ~lost)
        mean = ratio(cell.count(self.graded & ~lost, cell.row_scores), n, 0.0)
        centre, half = wilson(np.clip((mean - bottom) / span, 0, 1), n, 2)
        self.low, self.high = bottom + span * (centre - half), bottom + span * (centre + half)
        if cell.higher_is_better:
            self.high = np.fmax(self.high, np.fmax.reduce(cell.summaries.estimate))
        self.dtype = np.dtype("float32" if cell.fraction else "float64")
        self.scored: Floats = (~np.isnan(cell.scores)).astype(self.dtype)
        self.known: Floats = np.nan_to_num(cell.scores).astype(self.dtype)
        self.shared = (self.scored @ self.scored.T).astype(float)
        self.replies = cell.by_item(self.graded)

    def of(self, rows: Bools) -> Shift:
        cell, values = self.cell, self.cell.row_scores
        lost, got, graded = cell.count(rows), cell.count(rows, values), cell.count(self.graded)
        down = ratio(np.maximum(got - lost * self.low, 0), graded, 0.0)
        up = ratio(np.maximum(lost * self.high - got, 0), graded, 0.0)

        shares = ratio(cell.by_item(rows), self.replies, 0.0).astype(self.dtype)
        own = ratio(cell.by_item(rows, values), self.replies, 0.0).astype(self.dtype)
        level = ratio(shares @ self.known.T - own @ self.scored.T, self.shared, 0.0)
        rest = _gaps(self.known - own, self.scored - shares)
        return Shift(
            ratio(lost, graded, 0.0),
            down,
            up,
            np.maximum(down[:, None], -level),
            np.maximum(up[:, None], level),
            np.nan_to_num(rest - _gaps(self.known, self.scored)),
        )


def _gaps(sums: Floats, weights: Floats) -> Floats:
    """Each model less each rival, over their items, weighted by what both have of each."""
    totals = sums @ weights.T
    return ratio(totals - totals.T, weights @ weights.T)

"""How far a score, or a gap, could move if lost or missing replies were recovered."""

from dataclasses import dataclass

import numpy as np

from scorecheck.analyses.study import Cell
from scorecheck.stats import Bools, Floats
from scorecheck.stats.intervals import wilson
from scorecheck.stats.paired import ends_of
from scorecheck.stats.sample import ratio


@dataclass(frozen=True)
class Shift:
    """How far each model could fall and rise: its own score, and its gap to each rival."""

    down: Floats
    up: Floats
    down_against: Floats  # model by rival
    up_against: Floats


class Reach:
    """A reply with no score could have scored anything. One that was scored, though mangled,
    might have done as well as the model's other replies plausibly do, as well as the best model
    does, or just as its rival did on the same item.
    """

    def __init__(self, cell: Cell, lost: Bools) -> None:
        self.cell = cell
        self.bottom, self.top = ends_of(cell.scores)
        span = (self.top - self.bottom) or 1.0
        n = cell.count(~lost)
        mean = ratio(cell.count(~lost, cell.row_scores), n, 0.0)
        share = np.clip((mean - self.bottom) / span, 0, 1)
        centre, half = wilson(share, n, 2)
        self.low = self.bottom + span * (centre - half)
        self.high = self.bottom + span * (centre + half)
        if cell.higher_is_better:
            self.high = np.fmax(self.high, np.fmax.reduce(cell.summaries.estimate))
        self.estimate = np.nan_to_num(cell.summaries.estimate, nan=self.bottom)
        self.dtype = np.dtype("float32" if cell.fraction else "float64")
        self.scored: Floats = (~np.isnan(cell.scores)).astype(self.dtype)
        self.known: Floats = np.nan_to_num(cell.scores).astype(self.dtype)
        self.shared = (self.scored @ self.scored.T).astype(float)

    def of(self, rows: Bools) -> Shift:
        cell, values = self.cell, self.cell.row_scores
        failed, mangled = rows & np.isnan(values), rows & ~np.isnan(values)
        errors, spoilt, got = cell.count(failed), cell.count(mangled), cell.count(mangled, values)
        down = errors * (self.estimate - self.bottom) + np.maximum(got - spoilt * self.low, 0)
        up = errors * (self.top - self.estimate) + np.maximum(spoilt * self.high - got, 0)
        down, up = ratio(down, cell.replies, 0.0), ratio(up, cell.replies, 0.0)

        down_against = up_against = np.zeros_like(self.shared)
        if failed.any():
            unscored = self.unscored((self._by_item(failed) > 0) & (self.scored == 0))
            down_against, up_against = unscored.down_against, unscored.up_against
        if mangled.any():
            replies = self._by_item(~np.isnan(values))
            shares = ratio(self._by_item(mangled), replies, 0.0)
            own = ratio(self._by_item(mangled, values), replies, 0.0)
            level = ratio(shares @ self.known.T - own @ self.scored.T, self.shared, 0.0)
            down_against = down_against + np.maximum(-level, 0)
            up_against = up_against + np.maximum(level, 0)
        return Shift(
            down, up, np.maximum(down[:, None], down_against), np.maximum(up[:, None], up_against)
        )

    def unscored(self, items: Bools) -> Shift:
        """For models-by-items that have no score, against the rivals that have one."""
        absent: Floats = items.astype(self.dtype)
        count, rival = absent @ self.scored.T, absent @ self.known.T
        sums = self.known @ self.scored.T
        gap = ratio(sums - sums.T, self.shared, 0.0)
        down = ratio(count * (gap - self.bottom) + rival, self.shared + count, 0.0)
        up = ratio(count * (self.top - gap) - rival, self.shared + count, 0.0)
        none = np.zeros(len(items))
        return Shift(none, none, np.maximum(down, 0), np.maximum(up, 0))

    def _by_item(self, rows: Bools, values: Floats | None = None) -> Floats:
        sums: Floats = np.zeros(self.cell.scores.shape, dtype=self.dtype)
        places = self.cell.model_of[rows], self.cell.items.of_row[rows]
        np.add.at(
            sums, places, self.dtype.type(1) if values is None else values[rows].astype(self.dtype)
        )
        return sums

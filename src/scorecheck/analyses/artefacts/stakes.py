"""What a command is about to conclude, so that checks can ask whether a flaw could change it."""

from collections.abc import Sequence

import numpy as np

from scorecheck.analyses.artefacts.reach import Shift
from scorecheck.analyses.study import Cell, Study
from scorecheck.analyses.study.gaps import UNDECIDED, Gaps
from scorecheck.stats import Bools, Ints

# A shift below this share of the standard error tips only verdicts that any one item would tip.
TRIFLE = 0.25
HARMLESS, MINOR, BLOCKING = range(3)


class Stakes:
    """The verdicts on some gaps or, with none, each score's own interval."""

    def __init__(
        self, study: Study, gaps: Sequence[Gaps] | None = None, *, gated: bool = False
    ) -> None:
        self.level = study.options.level
        self.comparing = gaps is not None
        self.gated = gated
        self.gaps = {each.cell: each for each in gaps or ()}

    def concerns(self, cell: Cell) -> bool:
        return not self.comparing or cell in self.gaps

    def claims(self, cell: Cell) -> Bools:
        """Which of a cell's gaps support a claim: a verdict, or a pass."""
        gaps = self.gaps[cell]
        return np.asarray((gaps.verdicts != UNDECIDED) | (self.gated & gaps.not_worse()))

    def harm(self, cell: Cell, shift: Shift, *, claims_only: bool = False) -> Ints:
        """For each model: what would change if its score alone fell or rose this far?"""
        if not self.comparing:
            low, high = cell.interval(self.level)
            estimate = cell.summaries.estimate
            moved = (estimate + shift.up > high) | (estimate - shift.down < low)
            return np.where(moved | (np.isnan(estimate) & (cell.replies > 0)), BLOCKING, HARMLESS)
        gaps, size = self.gaps[cell], len(cell.models)
        tips = np.zeros((size, size), dtype=bool)
        for models, rivals, sign in ((gaps.first, gaps.second, -1), (gaps.second, gaps.first, 1)):
            up, down = shift.up_against[models, rivals], shift.down_against[models, rivals]
            for moved_by in (sign * up, -sign * down):
                tipped = gaps.judge(moved_by) != gaps.verdicts
                if gaps.rule.margin:
                    tipped |= gaps.not_worse(moved_by) != gaps.not_worse()
                tipped &= np.abs(moved_by) > TRIFLE * np.nan_to_num(gaps.se)
                tipped &= self.claims(cell) | (not claims_only)
                tipped |= np.isnan(gaps.estimate) & (moved_by != 0)
                tips[models[tipped], rivals[tipped]] = True
        blocking = tips.any(axis=1)
        if size > 3 and len(gaps) == size * (size - 1) // 2:
            # Among every pair of many models, some pair is always on the edge. What blocks is a
            # change in who could be first, or in a good part of one model's verdicts.
            leader = cell.best_first[0]
            blocking = tips[:, leader] | (tips.sum(axis=1) > max(2, size / 3))
            blocking[leader] = tips[leader].any()
        return np.select([blocking, tips.any(axis=1)], [BLOCKING, MINOR], HARMLESS)

"""What a command is about to conclude, so that checks can ask whether a flaw could change it."""

from collections.abc import Sequence

import numpy as np

from scorecheck.analyses.study import Cell, Study
from scorecheck.analyses.study.gaps import Gaps
from scorecheck.stats import Bools, Floats

# A shift below this share of the standard error tips only verdicts that any one item would tip.
TRIFLE = 0.25


class Stakes:
    """The verdicts on some gaps or, with none, each score's own interval."""

    def __init__(self, study: Study, gaps: Sequence[Gaps] | None = None) -> None:
        self.level = study.options.level
        self.comparing = gaps is not None
        self.gaps = {each.cell: each for each in gaps or ()}
        self.models = set(study.models)

    def concerns(self, cell: Cell) -> bool:
        return not self.comparing or cell in self.gaps

    def could_change(self, cell: Cell, down: Floats, up: Floats) -> Bools:
        """For each model: would a verdict change if its score alone fell or rose this far?"""
        if not self.comparing:
            low, high = cell.interval(self.level)
            estimate = cell.summaries.estimate
            moved = (estimate + up > high) | (estimate - down < low)
            return np.asarray(moved | (np.isnan(estimate) & (up + down > 0)))
        gaps = self.gaps[cell]
        changed = np.zeros(len(cell.models), dtype=bool)
        for models, sign in ((gaps.first, -1), (gaps.second, 1)):
            for shift in (sign * up[models], -sign * down[models]):
                tipped = gaps.judge(shift) != gaps.verdicts
                if gaps.rule.margin:
                    tipped |= gaps.not_worse(shift) != gaps.not_worse()
                tipped &= np.abs(shift) > TRIFLE * np.nan_to_num(gaps.se)
                tipped |= np.isnan(gaps.estimate) & (shift != 0)
                changed[models[tipped]] = True
        return changed

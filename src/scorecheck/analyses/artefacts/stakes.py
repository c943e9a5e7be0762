"""What a command is about to conclude, so that checks can ask whether a flaw could change it."""

from collections.abc import Sequence

import numpy as np

from scorecheck.analyses.artefacts.reach import Shift
from scorecheck.analyses.study import Cell, Study
from scorecheck.analyses.study.gaps import UNDECIDED, Gaps
from scorecheck.stats import Bools, Floats, Ints

# A shift below this share of the standard error tips only verdicts that any one item would tip.
TRIFLE = 0.25
HARMLESS, MINOR, BLOCKING = range(3)


def overturned(gaps: Gaps, other: Gaps, *, claims_only: Bools | bool = False) -> Bools:
    """Where another reading of some gaps concludes something else.

    Under a gate that passes, what is concluded is the pass. With ``claims_only``, an undecided
    gap has nothing to lose.
    """
    changed = other.verdicts != gaps.verdicts
    if gaps.rule.margin:
        changed |= other.not_worse() != gaps.not_worse()
    changed &= (gaps.verdicts != UNDECIDED) | ~np.asarray(claims_only)
    changed &= np.abs(other.estimate - gaps.estimate) > TRIFLE * np.nan_to_num(gaps.se)
    return np.where(gaps.passes, ~other.passes, changed)


class Stakes:
    """The verdicts on some gaps or, with none, each score's own interval."""

    def __init__(
        self, study: Study, gaps: Sequence[Gaps] | None = None, *, leader: bool = True
    ) -> None:
        """Without ``leader``, who comes first is judged by other gaps than these."""
        self.leader = leader
        self.level = study.options.level
        self.accepted = study.options.accept
        self.comparing = gaps is not None
        self.gated = any(each.rule.require for each in gaps or ())
        self.gaps = {each.cell: each for each in gaps or ()}

    def concerns(self, cell: Cell) -> bool:
        return not self.comparing or cell in self.gaps

    def claims(self, cell: Cell) -> Bools:
        """Which of a cell's gaps support a claim: a verdict, or a pass."""
        gaps = self.gaps[cell]
        return np.asarray((gaps.verdicts != UNDECIDED) | gaps.passes)

    def harm(self, cell: Cell, shift: Shift) -> Ints:
        """For each model: what would change if its score alone fell or rose this far?"""
        if not self.comparing:
            return self.harm_to_scores(cell, shift.down, shift.up)
        gaps, size = self.gaps[cell], len(cell.models)
        tips = np.zeros((size, size), dtype=bool)
        for models, rivals, sign in ((gaps.first, gaps.second, -1), (gaps.second, gaps.first, 1)):
            up, down = shift.up_against[models, rivals], shift.down_against[models, rivals]
            tipped = gaps.distorted(sign * shift.likely_against[models, rivals])
            tipped &= shift.share[models] >= shift.share[rivals]
            for by in (sign * up, -sign * down):
                noticeable = np.abs(by) > TRIFLE * np.nan_to_num(gaps.se)
                tipped |= overturned(gaps, gaps.moved(by)) & noticeable
                tipped |= np.isnan(gaps.estimate) & (by != 0)
            tips[models[tipped], rivals[tipped]] = True
        return self.harm_of(cell, tips)

    def harm_to_scores(self, cell: Cell, down: Floats, up: Floats) -> Ints:
        """For each model: would its score, moved this far, leave its interval?"""
        low, high = cell.interval(self.level)
        estimate = cell.summaries.estimate
        moved = (estimate + up > high) | (estimate - down < low)
        return np.where(moved | (np.isnan(estimate) & (cell.replies > 0)), BLOCKING, HARMLESS)

    def harm_of(self, cell: Cell, tips: Bools) -> Ints:
        """For each model, from the rivals against which a flaw of its own tips the result."""
        size, blocking = len(cell.models), tips.any(axis=1)
        if size > 3 and len(self.gaps[cell]) == size * (size - 1) // 2:
            # Among every pair of many models, some pair is always on the edge. What blocks is a
            # change in who could be first, or in a good part of one model's verdicts.
            leader = cell.best_first[0]
            blocking = tips.sum(axis=1) > max(2, size / 3)
            if self.leader:
                blocking |= tips[:, leader]
                blocking[leader] = tips[leader].any()
        return np.select([blocking, tips.any(axis=1)], [BLOCKING, MINOR], HARMLESS)

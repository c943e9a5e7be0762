"""Each entry's average, and the entries grouped by the attempts that they had."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from scorecheck.core.checks import Facts
from scorecheck.features.boards.fit import Fit
from scorecheck.features.boards.table import ATTEMPTS, ONE, SEVERAL, UNSTATED, Board
from scorecheck.features.boards.utility import Utility
from scorecheck.stats import Floats, Ints


@dataclass(frozen=True)
class Standing:
    """Reported scores count as they stand. ``fit`` is needed only to fill holes."""

    board: Board
    utility: Utility
    fit: Fit | None

    @cached_property
    def merit(self) -> Floats:
        scores, predicted = self.board.scores, self.fit.posterior.mean if self.fit else np.nan
        return self.utility.merit(np.where(scores.seen, scores.values, predicted))

    @cached_property
    def order(self) -> Ints:
        return np.argsort(-self.merit, kind="stable")

    @cached_property
    def error(self) -> Floats:
        if self.fit:
            return self.fit.spread
        parts = (self.utility.weight * self.utility.slope)[:, None] * self.board.scores.errors
        return np.asarray(np.linalg.norm(parts, axis=0))

    @cached_property
    def submitter_column(self) -> str | None:
        cluster, details = self.board.options.cluster, self.board.details
        return cluster if cluster in details.frame.columns else details.column("developer")

    @cached_property
    def clusters(self) -> Ints:
        return self.board.details.groups(self.submitter_column)


class AttemptGroup(NamedTuple):
    attempts: str
    entries: int
    leader: str
    best: float
    median: float
    unit: str


@dataclass(frozen=True, eq=False)
class Attempts(Facts):
    """Entries with one attempt, several and an unstated number, which are not one contest."""

    needs: ClassVar[str] = "a leaderboard"

    utility: Utility
    groups: dict[int, AttemptGroup]  # by kind; empty if no entry states its attempts
    leading: int  # the leader's kind

    def parts(self) -> list[Facts]:
        return []

    @classmethod
    def of(cls, utility: Utility, merit: Floats, among: Ints) -> Self:
        """``among`` is best first."""
        board, score, groups = utility.board, utility.sign * merit, {}
        kinds = board.attempts_on(utility.used)[among]
        for kind in (ONE, SEVERAL, UNSTATED) if (kinds != UNSTATED).any() else ():
            if len(own := among[kinds == kind]):
                figures = score[own[0]], float(np.median(score[own])), utility.unit
                groups[kind] = AttemptGroup(
                    ATTEMPTS[kind], len(own), board.models[own[0]], *figures
                )
        return cls(utility, groups, int(kinds[0]), options=utility.options)

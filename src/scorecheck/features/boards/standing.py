"""Each entry's average, for the analyses that describe a board."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scorecheck.core.result import Caveat, Chart, Table
from scorecheck.features.boards.fit import Fit
from scorecheck.features.boards.table import Board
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
        scores = self.board.scores
        filled = np.where(
            scores.seen, scores.values, self.fit.posterior.mean if self.fit else np.nan
        )
        return self.utility.merit(filled)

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
    def by(self) -> str | None:
        """The column that says whose each entry is."""
        cluster, facts = self.board.options.cluster, self.board.facts
        return cluster if cluster in facts.frame.columns else facts.column("developer")

    @cached_property
    def clusters(self) -> Ints:
        return self.board.facts.groups(self.by)


@dataclass(frozen=True)
class Part:
    """What one look at a board adds to the result."""

    tables: dict[str, Table] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)
    caveats: list[Caveat] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    signs: list[str] = field(default_factory=list)  # clauses for the headline
    steps: list[str] = field(default_factory=list)
    method: str = ""

"""How good is each model, give or take?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
import polars as pl

from scorecheck.core.checks import Facts
from scorecheck.data.schema import text
from scorecheck.study import Cell, Study
from scorecheck.study.checks import Conclusions
from scorecheck.study.suites import Suite


class Score(NamedTuple):
    """One model's score in one cell, with its interval. A figure that is unknown is NaN."""

    cell: Cell
    place: int  # among the cell's models
    model: str
    estimate: float
    se: float
    low: float
    high: float
    n: float


class FailureCount(NamedTuple):
    """How often a model went wrong in one way that a column ``failure`` names."""

    cell: Cell
    model: str
    failure: str
    number: int
    replies: float


@dataclass(frozen=True, eq=False)
class Scores(Facts):
    needs: ClassVar[str] = Conclusions.needs

    study: Study
    scores: dict[Cell, list[Score]]  # the best first; for every cell, and every suite's averages
    failures: list[FailureCount]
    conclusions: Conclusions

    @classmethod
    def of(cls, study: Study) -> Self:
        averages = [cell for suite in study.suites for cell in suite.averages.values()]
        scores = {cell: scores_in(cell, study.options.level) for cell in (*study.cells, *averages)}
        failures = [each for cell in study.top for each in _failures(cell)]
        return cls(study, scores, failures, Conclusions.of(study), options=study.options)

    @property
    def top(self) -> list[Score]:
        """The scores that no group contains."""
        return [score for cell in self.study.top for score in self.scores[cell]]

    @property
    def suite(self) -> Suite | None:
        """The suite whose average heads the result, if one does."""
        study = self.study
        whole = study.led_by(study.suites) and len(study.suites[0].main.models) == len(study.models)
        return study.suites[0] if whole else None

    def leaders(self, cell: Cell) -> list[str]:
        """The models that share a cell's best score."""
        scores = self.scores[cell]
        return [each.model for each in scores if abs(each.estimate - scores[0].estimate) < 1e-12]


def scores_in(cell: Cell, level: float) -> list[Score]:
    """Each model's score, the best first."""
    own = cell.summaries
    figures = np.column_stack([own.estimate, own.se, *cell.interval(level), own.n]).tolist()
    return [Score(cell, place, cell.models[place], *figures[place]) for place in cell.best_first]


def _failures(cell: Cell) -> Iterator[FailureCount]:
    if cell.rows.schema.get("failure") in (pl.String, pl.Categorical):
        named = cell.rows.select(text("failure"), who=pl.Series(cell.model_of)).drop_nulls()
        counts = named.group_by("who", "failure").len().sort("who", "failure")
        for who, name, number in counts.rows():
            yield FailureCount(cell, cell.models[who], name, number, cell.replies[who])

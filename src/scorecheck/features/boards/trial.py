"""The model tried on the table's own scores, a third hidden at a time."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from scorecheck.core.reporting import columns
from scorecheck.core.result import Caveat, Column, Table
from scorecheck.features.boards.stats import holdout
from scorecheck.features.boards.stats.completion import Effort, Scores
from scorecheck.features.boards.table import Board
from scorecheck.stats import Ints

TOLERANCE = 0.05
FEWEST = 30  # hidden scores, for a check of calibration to mean anything


@dataclass(frozen=True)
class HoldoutTrial:
    """``scores`` and ``trial`` are of these ``models`` of the board."""

    board: Board
    models: Ints
    scores: Scores
    folds: Ints
    trial: holdout.Trial

    @cached_property
    def calibration(self) -> holdout.Calibration:
        """Contests that share a model are not independent, and nor are those of one benchmark."""
        stated, won, cell = holdout.contests(
            self.scores, self.trial, self.board.options.rng("contests")
        )
        one, other = (holdout.calibration(stated, won, by[cell]) for by in self.trial[:2])
        return one._replace(se=np.maximum(one.se, other.se))

    @property
    def possible(self) -> bool:
        return len(self.trial.model) >= FEWEST

    @cached_property
    def worst(self) -> int | None:
        """The band that is furthest out, of those that are beyond both tolerance and doubt."""
        found = self.calibration
        gap = np.abs(found.stated - found.observed)
        fails = (gap > TOLERANCE) & (gap > 3 * found.se) & (found.pairs >= 10 * FEWEST)
        return int((gap * fails).argmax()) if self.possible and fails.any() else None

    def table(self) -> Table:
        edges = holdout.EDGES
        bands = [f"{a:.0%} to {b:.0%}" for a, b in pairwise(edges)]
        rows = [
            {"band": band} | dict(zip(self.calibration._fields, values, strict=True))
            for band, *values in zip([*bands, "all"], *self.calibration, strict=True)
            if values[-1] and self.possible
        ]
        shown = (Column("band", "label"), *columns("share", "stated", "observed", "se"))
        return Table.of(
            "Stated chances against hidden scores", (*shown, Column("pairs", "count")), rows
        )

    def caveats(self, what_follows: str) -> list[Caveat]:
        if not self.possible:
            message = "The table is too small to check the predictions on, so they lean on priors."
            return [
                Caveat("unchecked_predictions", "warning", message, "Add models or benchmarks.")
            ]
        if self.worst is None:
            return []
        stated, observed = (each[self.worst] for each in self.calibration[:2])
        message = (
            f"On this table's hidden scores, what was given {stated:.0%} happened {observed:.0%} "
            f"of the time. {what_follows}"
        )
        return [
            Caveat(
                "miscalibrated",
                "warning",
                message,
                "Run the leaders' missing tests, rather than rely on predictions.",
            )
        ]


def check(board: Board, effort: Effort, most_models: int | None = None) -> HoldoutTrial:
    rng = board.options.rng("check")
    models = np.sort(rng.permutation(len(board.models))[:most_models])
    scores = board.scores.of_models(models)
    folds = holdout.folds(scores.seen, rng)
    trials = [holdout.trial(scores, folds == fold, effort, rng) for fold in range(holdout.FOLDS)]
    return HoldoutTrial(board, models, scores, folds, holdout.joined(trials))

"""The model tried on the table's own scores, a third hidden at a time, and beside baselines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from scorecheck.core.checks import Facts
from scorecheck.core.errors import InputError
from scorecheck.features.boards.stats import holdout
from scorecheck.features.boards.stats.completion import Effort, Scores
from scorecheck.features.boards.table import Board
from scorecheck.stats import Bools, Floats, Ints

TOLERANCE = 0.05  # between a stated chance and how often it came true
FEWEST_HIDDEN, FEWEST_PAIRS = 30, 300  # for a check of calibration to mean anything
LEVEL = 0.9  # of the intervals that are validated
NEWEST = 0.25  # of the models, for the test forward in time
_BASELINES = {"benchmark mean": False, "benchmark and model means": True}

Use = Literal["chances", "intervals"]


class Band(NamedTuple):
    """The chances stated within a range, against how often they came true."""

    band: str
    stated: float
    observed: float
    se: float
    pairs: float


class Accuracy(NamedTuple):
    """Of predictions on benchmarks that have full marks. Errors and widths are out of 100."""

    method: str
    median_error: float
    coverage: float
    width: float
    n: int


class Validation(NamedTuple):
    """Each has the model's accuracy first, and then the baselines'."""

    hidden: list[Accuracy]
    forward: list[Accuracy]  # on the newest models; empty if too few have a date

    @property
    def beats_baselines(self) -> bool:
        ours, *baselines = (each.median_error for each in self.hidden)
        return ours < 0.95 * min(baselines)


@dataclass(frozen=True, eq=False)
class HoldoutTrial(Facts):
    """``scores`` and ``trial`` are of these ``models`` of the board."""

    needs: ClassVar[str] = "a leaderboard"

    models: Ints
    scores: Scores
    folds: Ints
    trial: holdout.Trial
    bears_on: Use | None  # what the analysis takes from predictions, if anything

    @property
    def hidden(self) -> int:
        return len(self.trial.model)

    @property
    def possible(self) -> bool:
        return self.hidden >= FEWEST_HIDDEN

    @cached_property
    def calibration(self) -> list[Band]:
        """Contests that share a model are not independent, and nor are those of one benchmark."""
        if not self.possible:
            return []
        stated, won, cell = holdout.contests(self.scores, self.trial, self.options.rng("contests"))
        one, other = (holdout.calibration(stated, won, by[cell]) for by in self.trial[:2])
        names = [*(f"{a:.0%} to {b:.0%}" for a, b in pairwise(holdout.EDGES)), "all"]
        se = np.maximum(one.se, other.se)
        bands = map(Band, names, one.stated, one.observed, se, one.pairs)
        return [band for band in bands if band.pairs]

    @cached_property
    def worst(self) -> Band | None:
        """The band that is furthest out, of those that are beyond both tolerance and doubt."""
        failed = [
            band
            for band in self.calibration
            if band.pairs >= FEWEST_PAIRS
            and abs(band.stated - band.observed) > max(TOLERANCE, 3 * band.se)
        ]
        return max(failed, key=lambda band: abs(band.stated - band.observed), default=None)

    @property
    def failed(self) -> bool:
        """Whether it shows that the analysis's chances cannot be trusted."""
        return bool(self.bears_on and self.worst)

    @property
    def accuracy(self) -> Accuracy | None:
        return _of_model(self.scores, self.trial) if self.possible else None


def holdout_trial(
    board: Board, effort: Effort, most_models: int | None = None, bears_on: Use | None = "intervals"
) -> HoldoutTrial:
    """Predict each score from the other two thirds, for all the models or a sample of them."""
    rng = board.options.rng("check")
    models = np.sort(rng.permutation(len(board.models))[:most_models])
    scores = board.scores.of_models(models)
    folds = holdout.folds(scores.seen, rng)
    trials = [holdout.trial(scores, folds == fold, effort, rng) for fold in range(holdout.FOLDS)]
    trial = holdout.joined(trials)
    return HoldoutTrial(models, scores, folds, trial, bears_on, options=board.options)


def validation(board: Board, tried: HoldoutTrial) -> Validation:
    """The model's accuracy beside simple baselines, on hidden scores and on the newest models."""
    scores, hidden = tried.scores, [tried.folds == fold for fold in range(holdout.FOLDS)]
    if not (at_random := list(_accuracies(scores, hidden, tried.trial, None))):
        hint = "It needs models with two or more scores, on benchmarks that have full marks."
        raise InputError("No score can be hidden to validate on.", hint)
    released = _first_seen(board)[tried.models]
    if (dated := ~np.isnan(released)).sum() < 12:
        return Validation(at_random, [])
    newest = released > np.quantile(released[dated], 1 - NEWEST)
    hidden = [cells & newest for cells in hidden]
    effort, rng, older = Effort.on(scores), board.options.rng("forward"), dated & ~newest
    effort = effort._replace(draws=min(effort.draws, 150))
    trial = holdout.joined([holdout.trial(scores, cells, effort, rng, older) for cells in hidden])
    return Validation(at_random, list(_accuracies(scores, hidden, trial, older)))


def _first_seen(board: Board) -> Floats:
    """Each model's release, or else the first snapshot that lists it."""
    if not (np.isnan(board.details.released).all() and (history := board.history)):
        return board.details.released
    first = history.days[(~np.isnan(history.values)).any(axis=1).argmax(axis=0)]
    return np.asarray(first[np.isin(history.models, board.models)])


def _accuracies(
    scores: Scores, hidden: Sequence[Bools], trial: holdout.Trial, teaches: Bools | None
) -> Iterator[Accuracy]:
    if not (ours := _of_model(scores, trial)):
        return
    yield ours
    for method, by_model in _BASELINES.items():
        folds = []
        for cells in hidden:
            predicted = holdout.baseline(scores, cells, LEVEL, by_model=by_model, teaches=teaches)
            folds.append(np.array(predicted)[:, holdout.predictable(scores, cells, teaches)])
        yield _accuracy(method, scores, trial, np.hstack(folds))


def _of_model(scores: Scores, trial: holdout.Trial) -> Accuracy | None:
    if np.isnan(scores.top[trial.benchmark]).all():
        return None
    tail = (1 - LEVEL) / 2
    return _accuracy("model", scores, trial, np.quantile(trial.draws, [0.5, tail, 1 - tail], 0))


def _accuracy(method: str, scores: Scores, trial: holdout.Trial, predicted: Floats) -> Accuracy:
    """``predicted`` has the estimate and both ends, for each of the trial's cells."""
    top = scores.top[trial.benchmark]
    bounded = ~np.isnan(top)
    values, top = scores.values[trial.benchmark, trial.model][bounded], top[bounded]
    estimate, low, high = predicted[:, bounded]
    slack = 1e-6 * np.abs(values)  # draws are single precision
    return Accuracy(
        method,
        median_error=float(np.median(100 * np.abs(estimate - values) / top)),
        coverage=float(((low - slack <= values) & (values <= high + slack)).mean()),
        width=float(np.median(100 * (high - low) / top)),
        n=len(values),
    )

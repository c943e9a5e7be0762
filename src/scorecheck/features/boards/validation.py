"""How well the table's own scores are predicted, beside simple baselines."""

from collections.abc import Iterator, Sequence

import numpy as np

from scorecheck.core.errors import InputError
from scorecheck.core.reporting import columns
from scorecheck.core.result import Column, Table
from scorecheck.features.boards.stats import holdout
from scorecheck.features.boards.stats.completion import Effort, Scores
from scorecheck.features.boards.trial import HoldoutTrial
from scorecheck.stats import Bools, Floats

LEVEL = 0.9
NEWEST = 0.25  # of the models, for the test forward in time
OURS = "model"
_BASELINES = {"benchmark mean": False, "benchmark and model means": True}
METHOD = (
    f"Validation hides a third of each model's scores at a time, and uses {LEVEL:.0%} intervals. "
    "Forward in time, the newest quarter of the models teach nothing about the benchmarks or their "
    "developers. Errors and widths are medians, in points of 100, over benchmarks with full marks."
)


def _figures(scores: Scores, trial: holdout.Trial, *predicted: Floats) -> dict[str, float]:
    estimate, low, high = predicted
    values, top = scores.values[trial.benchmark, trial.model], scores.top[trial.benchmark]
    bounded = ~np.isnan(top)
    if not bounded.any():
        return {}
    slack = 1e-6 * np.abs(values)  # draws are single precision
    return {
        "median_error": float(np.median((100 * np.abs(estimate - values) / top)[bounded])),
        "coverage": float(((low - slack <= values) & (values <= high + slack))[bounded].mean()),
        "width": float(np.median((100 * (high - low) / top)[bounded])),
        "n": int(bounded.sum()),
    }


def _ours(scores: Scores, trial: holdout.Trial) -> dict[str, float]:
    tail = (1 - LEVEL) / 2
    return _figures(scores, trial, *np.quantile(trial.draws, [0.5, tail, 1 - tail], axis=0))


def own(tried: HoldoutTrial) -> dict[str, float]:
    return _ours(tried.scores, tried.trial)


def _rows(
    test: str, scores: Scores, hidden: Sequence[Bools], trial: holdout.Trial, teaches: Bools | None
) -> Iterator[dict[str, object]]:
    if not (len(trial.model) and (ours := _ours(scores, trial))):
        return
    yield {"test": test, "method": OURS, **ours}
    for method, by_model in _BASELINES.items():
        each = [
            np.array(holdout.baseline(scores, cells, LEVEL, by_model=by_model, teaches=teaches))[
                :, holdout.predictable(scores, cells, teaches)
            ]
            for cells in hidden
        ]
        yield {"test": test, "method": method, **_figures(scores, trial, *np.hstack(each))}


def table(tried: HoldoutTrial) -> Table:
    board, scores = tried.board, tried.scores
    hidden = [tried.folds == fold for fold in range(holdout.FOLDS)]
    rows = list(_rows("hidden", scores, hidden, tried.trial, None))
    if not rows:
        hint = "It needs models with two or more scores, on benchmarks that have full marks."
        raise InputError("No score can be hidden to validate on.", hint)
    released = _first_seen(tried)
    if (dated := ~np.isnan(released)).sum() >= 12:
        newest = released > np.quantile(released[dated], 1 - NEWEST)
        hidden = [cells & newest for cells in hidden]
        effort, rng, old = Effort.on(scores), board.options.rng("forward"), dated & ~newest
        effort = effort._replace(draws=min(effort.draws, 150))
        trials = [holdout.trial(scores, cells, effort, rng, old) for cells in hidden]
        rows += _rows("forward", scores, hidden, holdout.joined(trials), old)
    shown = (
        *columns("label", "test", "method"),
        Column("median_error", "number"),
        Column("coverage", "share", header=f"{LEVEL:.0%} held"),
        Column("width", "number"),
        Column("n", "count", header="scores"),
    )
    return Table.of("Predictions of hidden scores, in points", shown, rows)


def _first_seen(tried: HoldoutTrial) -> Floats:
    """Each model's release, or else the first snapshot that lists it."""
    board = tried.board
    days = board.facts.released
    if np.isnan(days).all() and (history := board.history):
        first = history.days[(~np.isnan(history.values)).any(axis=1).argmax(axis=0)]
        days = first[np.isin(history.models, board.models)]
    return days[tried.models]


def verdict(found: Table) -> str:
    errors = {(row["test"], row["method"]): row["median_error"] for row in found}
    simple = min(errors["hidden", method] for method in _BASELINES)
    better = errors["hidden", OURS] < 0.95 * simple
    said = f"The model {'beats' if better else 'does no better than'} simple averages here."
    if ("forward", OURS) not in errors:
        return f"{said} A test forward in time needs a column named released."
    return f"{said} For the newest models its error is {errors['forward', OURS]:.1f} points."

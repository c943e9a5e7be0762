"""How much selective practice would reproduce this board, and can the board say?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scorecheck.core.errors import InputError
from scorecheck.features.boards.standing import Standing
from scorecheck.features.boards.stats import practices
from scorecheck.features.boards.stats.practices import Ecosystem, Fits
from scorecheck.stats import Floats
from scorecheck.stats.sample import ratio

FEWEST = 50
PLANTED = ((0.0, 0.0), (0.4, 0.5), (0.8, 1.0))  # cherry-picking; the share of omissions that select
# A quantity is identified if its fits, and its errors on planted boards, stay within this.
_WITHIN = {"cherry_picking": 0.2, "selective_reporting": 0.2, "inflation": 0.5}
_WORST_LOSS = 15  # beyond it, the simulation fits the board badly


class FittedRange(NamedTuple):
    """A quantity's best fit, and its range over the near-optimal fits."""

    quantity: str
    estimate: float
    low: float
    high: float
    unit: str
    identified: bool = False
    board: int | None = None  # the simulated board that it is of, if any
    planted: float | None = None  # and its true value there


class Practices(NamedTuple):
    estimates: list[FittedRange]
    recovery: list[FittedRange]  # from the simulated boards
    fits: Floats  # a row for each near-optimal fit: its genes, inflation and loss
    misfit: bool
    omissions: bool  # some entry lacks a benchmark


def _observed(standing: Standing) -> Ecosystem:
    board = standing.board
    points = board.scores.points[standing.utility.used & ~np.isnan(board.scores.top)]
    kept = ~np.isnan(points).all(axis=0)
    if kept.sum() < FEWEST:
        cause = f"--practices needs {FEWEST} or more entries, on benchmarks that have full marks."
        raise InputError(cause, "Leave it out for this board.")
    points, size = points[:, kept], np.log(board.details.sizes[kept])
    # An entry that lacks a hard benchmark must not look better for that alone.
    levels = np.nanmean(points, axis=1, keepdims=True)
    points = points - levels + levels.mean()
    average, known = np.nanmean(points, axis=0), size[~np.isnan(size)]
    size = (
        ratio(np.nan_to_num(size - known.mean()), known.std(), 0.0) if len(known) else 0 * average
    )
    free = np.isfinite(points).sum() - len(average)
    within = np.sqrt(np.nansum((points - average) ** 2) / max(free, 1))
    omits = 1.0 * np.isnan(points).any(axis=0)
    return Ecosystem(average, size, omits, standing.clusters[kept], len(points), float(within))


def _estimates(fits: Fits) -> Iterator[FittedRange]:
    for name, own in zip(_WITHIN, (*fits.genes.T[:2], fits.inflation), strict=True):
        unit = "raw" if name == "inflation" else "fraction"
        yield FittedRange(name, float(own[0]), float(own.min()), float(own.max()), unit)


def _recovery(observed: Ecosystem, best: Floats, rng: np.random.Generator) -> Iterator[FittedRange]:
    omitting = min(float(observed.omits.mean()), 0.999)
    for number, (picking, selecting) in enumerate(PLANTED, 1):
        drops = selecting * omitting
        genes = np.r_[picking, drops, (omitting - drops) / (1 - drops), best[3:]]
        simulated, inflation = practices.planted(observed, genes, rng)
        found = _estimates(practices.fit(simulated, rng))
        for each, truth in zip(found, (picking, drops, inflation), strict=True):
            yield each._replace(board=number, planted=truth)


def practices_of(standing: Standing) -> Practices:
    """Fit the simulation to a board, and to boards like it with planted practices."""
    observed, rng = _observed(standing), standing.board.options.rng("practices")
    fits = practices.fit(observed, rng)
    recovery = list(_recovery(observed, fits.genes[0], rng))
    misfit, omissions, estimates = fits.loss[0] > _WORST_LOSS, bool(observed.omits.any()), []
    for own in _estimates(fits):
        alike = [each for each in recovery if each.quantity == own.quantity]
        errors = [abs(each.estimate - each.planted) for each in alike if each.planted is not None]
        sharp = max(own.high - own.low, *errors) <= _WITHIN[own.quantity]
        visible = omissions or own.quantity != "selective_reporting"
        estimates.append(own._replace(identified=bool(sharp and visible and not misfit)))
    every = np.c_[fits.genes, fits.inflation, fits.loss]
    distinct = np.sort(np.unique(every[:, :2].round(2), axis=0, return_index=True)[1])
    return Practices(estimates, recovery, every[distinct], misfit, omissions)

"""A score in excess of what other scores predict (after ConStat, arXiv:2405.16281)."""

from typing import NamedTuple

import numpy as np
from scipy import special

from scorecheck.stats import Bools, Floats

FEWEST = 5
_TRUST = 2  # degrees of freedom granted to known sampling error, where it is all of the scatter
_FARTHEST = 0.5  # beyond the others, as a share of their range


class Excess(NamedTuple):
    """For each model; NaN where it lies too far beyond the others."""

    expected: Floats
    low: Floats
    high: Floats
    p: Floats
    detectable: Floats
    used: Bools  # whether it shaped the others' expectations


def _stretched(scores: Floats) -> Floats:
    """On this scale a share's sampling error is the same everywhere."""
    return np.asarray(np.arcsin(np.sqrt(scores.clip(0, 1))))


def _back(angles: Floats) -> Floats:
    return np.asarray(np.sin(angles.clip(0, np.pi / 2)) ** 2)


def _left_out(x: Floats, y: Floats, noise: Floats, used: Bools) -> tuple[Floats, Floats, Floats]:
    """Each model's residual from the others' curve, its standard error, and the freedom of that."""
    degree = min(1 + (used.sum() >= 12) + (used.sum() >= 30), len(np.unique(x[used])) - 1)
    design = np.vander((x - x[used].mean()) / (x[used].std() or 1), degree + 1)
    inverse = np.linalg.pinv(design[used].T @ design[used])
    residual = y - design @ inverse @ design[used].T @ y[used]
    leverage = ((design @ inverse) * design).sum(axis=1)
    growth = np.where(used, 1 / np.maximum(1 - leverage, 1e-9), 1 + leverage)
    freedom = used.sum() - degree - 1 - used
    squares = residual[used] @ residual[used] - used * residual**2 * growth
    scatter, usual = np.maximum(squares, 0) / freedom, max(noise[used].mean(), 1e-12)
    variance = np.maximum(scatter, usual)
    freedom = freedom + _TRUST * (usual / variance) * (usual > 1e-12)
    se = np.sqrt(variance * growth + np.maximum(noise - usual, 0))
    return residual * np.where(used, growth, 1), se, freedom


def excess(reference: Floats, scores: Floats, errors: Floats, alpha: float, tests: int) -> Excess:
    """Models with a clear excess are left out of the curve, lest they hide one another."""
    x, y = _stretched(reference), _stretched(scores)
    noise = np.nan_to_num(errors**2 / np.maximum(4 * scores * (1 - scores), 0.01))
    trial, used = np.ones(len(x), dtype=bool), np.ones(len(x), dtype=bool)
    for _ in range(min(len(x) // 4, len(x) - FEWEST - 1, 50)):  # as in Rosner's test for outliers
        residual, se, freedom = _left_out(x, y, noise, trial)
        worst = int(np.where(trial, residual / se, -np.inf).argmax())
        trial[worst] = False
        if 2 * special.stdtr(freedom[worst], -residual[worst] / se[worst]) <= alpha / tests:
            used = trial.copy()
    residual, se, freedom = _left_out(x, y, noise, used)
    order = np.sort(x[used])
    lowest, highest = (
        np.where(x == order[0], order[1], order[0]),
        np.where(x == order[-1], order[-2], order[-1]),
    )
    beyond = np.maximum(lowest - x, x - highest) > _FARTHEST * (highest - lowest)
    centre = np.where(beyond, np.nan, y - residual)
    reach, strict = (-special.stdtrit(freedom, each / 2) * se for each in (alpha, alpha / tests))
    p = np.where(beyond, np.nan, 2 * special.stdtr(freedom, -np.abs(residual) / se))
    low, high = (scores - _back(centre + each) for each in (reach, -reach))
    return Excess(
        _back(centre), low, high, p, _back(centre + strict + 0.84 * se) - _back(centre), used
    )

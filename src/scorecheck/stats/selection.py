"""The winner's curse: what is left of the best of several attempts."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from scipy import special

from scorecheck.stats import Floats
from scorecheck.stats.resample import joint_normals

MOST_ATTEMPTS = 10**6
_GRID = np.linspace(-9, 9, 3601)


def expected_best(attempts: float) -> float:
    """The mean of the largest of so many standard normals.

    >>> [round(expected_best(n), 3) for n in (2, 5, 10, 20, 27, 50)]
    [0.564, 1.163, 1.539, 1.867, 1.998, 2.249]
    """
    below = special.ndtr(_GRID + (_GRID[1] - _GRID[0]) / 2)
    return round(float(_GRID @ np.diff(below**attempts, prepend=0)), 12) + 0.0


def attempts_to_gain(errors: float) -> int | None:
    """The fewest equal attempts whose best is expected to gain so many standard errors."""
    fewest = bisect_left(range(MOST_ATTEMPTS + 1), errors, lo=2, key=expected_best)
    return fewest if fewest <= MOST_ATTEMPTS else None


def shrunk(estimates: Floats, covariance: Floats) -> Floats:
    """The estimates, shrunk to their mean by empirical Bayes. Noise that all share is left out."""
    n = len(estimates)
    centring = np.eye(n) - 1 / n
    noise = np.maximum(np.diag(centring @ covariance @ centring) * n / (n - 1), 1e-300)
    true = max(0.0, estimates.var(ddof=1) - noise.mean())
    mean = np.average(estimates, weights=1 / (true + noise))
    return np.asarray(mean + true / (true + noise) * (estimates - mean))


class BestEstimate(NamedTuple):
    which: int
    estimate: float
    low: float
    high: float


def winner(
    estimates: Floats, covariance: Floats, alpha: float, rng: np.random.Generator
) -> BestEstimate:
    """The largest estimate, shrunk, with the hybrid interval of Andrews et al. (2024).

    That interval holds whatever the attempts' true values are.
    """
    from scipy import optimize, stats

    best, beta = int(estimates.argmax()), alpha / 10
    errors = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    draws = joint_normals(covariance / np.outer(errors, errors), 20_000, rng)
    critical = float(np.quantile(np.abs(draws).max(axis=1), 1 - beta))

    # In the winner's errors, from its estimate: how far that could move and still be the largest.
    slope = 1 - covariance[best] / errors[best] ** 2
    lead = (estimates[best] - estimates) / errors[best]
    floor = min(np.max(-lead[slope > 1e-9] / slope[slope > 1e-9], initial=-np.inf), -1e-6)
    ceiling = max(np.min(-lead[slope < -1e-9] / slope[slope < -1e-9], initial=np.inf), 1e-6)

    def solving(tail: float) -> float:
        def gap(mean: float) -> float:
            ends = max(floor - mean, -critical), min(ceiling - mean, critical)
            return float(stats.truncnorm.cdf(-mean, *ends)) - tail

        ends = -critical + 1e-9, critical - 1e-9
        if gap(ends[0]) * gap(ends[1]) > 0:
            return ends[gap(ends[0]) > 0]
        return float(optimize.brentq(gap, *ends, xtol=1e-4))

    tail = (alpha - beta) / (2 * (1 - beta))
    low, high = (estimates[best] + errors[best] * solving(each) for each in (1 - tail, tail))
    middle = float(shrunk(estimates, covariance)[best])
    return BestEstimate(best, middle, float(min(low, middle)), float(max(high, middle)))

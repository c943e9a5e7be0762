"""Intervals and gaps for scores known only as a summary: a mean, and perhaps se and n."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from scorecheck.stats import Floats, Ints
from scorecheck.stats.intervals import exact_interval, t_quantile, wilson
from scorecheck.stats.multiple import bonferroni
from scorecheck.stats.paired import Tests


@dataclass(frozen=True)
class Summaries:
    """``top`` is full marks (1 or 100) where the score is a count of right answers, else NaN."""

    estimate: Floats
    se: Floats
    n: Floats
    top: Floats


def counted_se(share: float, n: float) -> float:
    """The standard error of the mean of n zeros and ones."""
    return float(np.sqrt(share * (1 - share) / (n - 1))) if n > 1 else np.nan


def is_count(share: float, n: float, rounding: float) -> bool:
    """Whether ``share``, which may be off by ``rounding``, is a whole number of n."""
    return 0 <= share <= 1 and abs(share * n - round(share * n)) <= rounding * n + 1e-6


def implied_n(share: float, se: float) -> float:
    """The number of 0/1 scores that gives exactly this mean and error; NaN if there is none."""
    if not (0 < share < 1 and se > 0):
        return np.nan
    n = share * (1 - share) / se**2 + 1
    whole = n < 1e9 and abs(n - round(n)) < 1e-4 and is_count(share, round(n), 0)
    return float(round(n)) if whole else np.nan


def summary_interval(scores: Summaries, level: float) -> tuple[Floats, Floats]:
    """Clopper-Pearson for counts; a t or normal interval otherwise; NaN with no error."""
    tail = (1 - level) / 2
    right = scores.estimate / scores.top * scores.n
    low, high = exact_interval(right, scores.n - right, tail)
    half = t_quantile(np.nan_to_num(scores.n, nan=1e12), tail) * _positive(scores.se)
    counted = ~np.isnan(right)
    return (
        np.where(counted, low * scores.top, scores.estimate - half),
        np.where(counted, high * scores.top, scores.estimate + half),
    )


def unpaired_limits(
    scores: Summaries, first: Ints, second: Ints, alpha: float
) -> tuple[Floats, Floats]:
    """Newcombe's interval for ``second - first``."""
    everyone = np.arange(len(scores.estimate))
    down, up = _arms(scores, everyone, np.full(len(everyone), -special.ndtri(alpha / 2)))
    gap = scores.estimate[second] - scores.estimate[first]
    return gap - np.hypot(down[second], up[first]), gap + np.hypot(up[second], down[first])


def unpaired_gaps(
    scores: Summaries, first: Ints, second: Ints, *, alpha: float, family: int
) -> Tests:
    """Each gap's interval, corrected for ``family`` tests, and the p at which it touches zero."""
    gap = scores.estimate[second] - scores.estimate[first]
    ahead, behind = np.where(gap > 0, second, first), np.where(gap > 0, first, second)
    small, large = np.zeros_like(gap), np.full_like(gap, 37.0)
    for _ in range(50):
        z = (small + large) / 2
        apart = np.abs(gap) > np.hypot(_arms(scores, ahead, z)[0], _arms(scores, behind, z)[1])
        small, large = np.where(apart, z, small), np.where(apart, large, z)
    low, high = unpaired_limits(scores, first, second, alpha / family)
    p = np.where(np.isnan(low), np.nan, 2 * special.ndtr(-small))
    return Tests(low, high, p, bonferroni(p, family))


def _arms(scores: Summaries, rows: Ints, z: Floats) -> tuple[Floats, Floats]:
    """How far each score's interval reaches down and up: Wilson's for counts, else z se."""
    n, top = scores.n[rows], scores.top[rows]
    share = scores.estimate[rows] / top
    centre, half = wilson(share, n, z)
    counted = ~np.isnan(centre)
    units = np.where(counted, np.nan, np.nan_to_num(n, nan=1e12))
    plain = t_quantile(units, special.ndtr(-z)) * _positive(scores.se[rows])
    return (
        np.where(counted, (share - centre + half) * top, plain),
        np.where(counted, (centre + half - share) * top, plain),
    )


def _positive(se: Floats) -> Floats:
    return np.where(se > 0, se, np.nan)

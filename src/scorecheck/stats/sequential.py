"""A test and interval for a paired gap that stay valid however often one looks.

A gambler bets a fixed share of their wealth, item after item, that the gap exceeds some value. If
it does not, the wealth is a supermartingale, and by Ville's inequality it ever reaches 1/alpha with
chance at most alpha. The values that no such gambler has beaten make up the interval (Waudby-Smith
and Ramdas, arXiv:2010.09686). Averaging over bets of fixed sizes, in place of adapting one, makes
the result independent of the order of the items.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from scorecheck.stats import Floats, Ints
from scorecheck.stats.multiple import bonferroni
from scorecheck.stats.paired import Tests, differences
from scorecheck.stats.sample import Design, Sample, ratio, sum_by

# Shares of the wealth. The best is about the gap over the share of items that flip.
BETS = np.geomspace(0.02, 0.95, 16)
TUNED = 20  # the normal boundary is tightest at about ten times this many items


def _log_wealth(values: Floats, counts: Floats, against: float) -> float:
    """The log of the wealth won by betting that values in [-1, 1] average over ``against``."""
    growth = np.log1p(np.outer(BETS, (values - against) / (1 + against))) @ counts
    return float(np.logaddexp.reduce(growth) - np.log(len(BETS)))


def _lower_limit(values: Floats, counts: Floats, alpha: float) -> float:
    low, high = -1.0, float(values @ counts / counts.sum())
    if high <= low:
        return low
    for _ in range(40):
        middle = (low + high) / 2
        beaten = _log_wealth(values, counts, middle) > np.log(2 / alpha)
        low, high = (middle, high) if beaten else (low, middle)
    return low


def sequential_test(gaps: Floats, alpha: float) -> tuple[float, float, float]:
    """The limits for the mean of independent differences in [-1, 1], and the p-value of zero.

    >>> low, high, p = sequential_test(np.array([1.0] * 40 + [0.0] * 50 + [-1.0] * 10), 0.05)
    >>> bool(0 < low < 0.3 < high), bool(p < 0.05)
    (True, True)
    """
    if not len(gaps):
        return -1.0, 1.0, 1.0
    values, tally = np.unique(np.clip(gaps, -1, 1), return_counts=True)
    counts = tally.astype(float)
    best = max(_log_wealth(side, counts, 0.0) for side in (values, -values))
    p = float(np.exp(min(0.0, np.log(2) - best)))
    return _lower_limit(values, counts, alpha), -_lower_limit(-values, counts, alpha), p


def sequential_gaps(
    scores: Floats, first: Ints, second: Ints, design: Design, *, alpha: float, family: int
) -> tuple[Sample, Tests]:
    """``paired_gaps`` by the sequential test. A cluster is one bet, so clusters count equally."""
    sample, found = differences(scores, first, second, design), []
    for one, other in zip(first, second, strict=True):
        gaps = (scores[other] - scores[one])[None]
        if design.clusters is not None:
            sizes = sum_by(1.0 - np.isnan(gaps), design.clusters)
            gaps = ratio(sum_by(np.nan_to_num(gaps), design.clusters), sizes)
        gaps = gaps[~np.isnan(gaps)]
        found.append(
            (gaps.mean(), *sequential_test(gaps, alpha / family)) if len(gaps) else [np.nan] * 4
        )
    means, low, high, p = np.array(found).T
    sample = sample if design.clusters is None else replace(sample, estimate=means)
    return sample, Tests(low, high, p, bonferroni(p, family))


def look_level(alpha: float, n: float) -> float:
    """The level at which to make any other test, at n items, so that all looks together err with
    chance ``alpha``. It is Robbins's normal mixture boundary, and so holds in large samples."""
    return float(2 * special.ndtr(-np.sqrt((1 + TUNED / n) * np.log((1 + n / TUNED) / alpha**2))))


def over_all_looks(p: Floats, n: float) -> Floats:
    """The least ``alpha`` whose :func:`look_level` a single look's p-value reaches."""
    z = special.ndtri(np.clip(p, 1e-300, 1) / 2)
    bound: Floats = np.sqrt((1 + n / TUNED) * np.exp(-(z**2) / (1 + TUNED / n)))
    return np.minimum(1.0, bound)


def as_one_look(alpha: float) -> float:
    """Roughly the level of a single test that needs as many items."""
    return alpha / 25

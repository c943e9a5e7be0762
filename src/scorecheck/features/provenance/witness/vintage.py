"""Contrasts between witnesses' surprisals: in bodies of text, and in phrases."""

from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import stdtr, stdtrit

from scorecheck.stats import Bools, Floats

_STEADY = 3.0  # times the plain weights' length, beyond which size and vintage cannot be told apart
_PRIOR = 4  # degrees of freedom that a phrase's variance borrows from the others


def older_against_newer(years: Floats, sizes: Floats | None) -> Floats:
    """Weights that sum to zero, for the oldest vintage less the newest.

    They are those of a regression on vintage; and on log size too, where the panel can tell the
    two apart.

    >>> older_against_newer(np.array([2019.0, 2024]), np.array([1e8, 4e8])).tolist()
    [1.0, -1.0]
    >>> weights = older_against_newer(np.array([2019.0, 2019, 2024]), np.array([1e8, 4e8, 4e8]))
    >>> (weights.round(6) + 0).tolist()
    [0.0, 1.0, -1.0]
    """
    age = (years.mean() - years) / np.ptp(years)
    plain: Floats = age / (age @ age)
    if sizes is None or not np.ptp(sizes):
        return plain
    size = np.log(sizes) - np.log(sizes).mean()
    apart: Floats = age - size * (size @ age) / (size @ size)
    return apart / (apart @ apart) if _STEADY**2 * (apart @ apart) > age @ age else plain


def log_contrast(units: Floats, weights: Floats) -> tuple[float, float]:
    """The weighted sum of the columns' log totals, with its leave-one-row-out standard error.

    >>> estimate, se = log_contrast(np.array([[2.0, 1], [4, 2], [6, 3]]), np.array([1, -1]))
    >>> round(float(np.exp(estimate)), 6), round(se, 6)
    (2.0, 0.0)
    """
    totals = units.sum(axis=0)
    without = np.log(np.maximum(totals - units, 1e-9)) @ weights
    estimate = np.log(np.maximum(totals, 1e-9)) @ weights
    return float(estimate), float(np.sqrt((len(units) - 1) * without.var()))


def freedom(sizes: Floats) -> float:
    """Degrees of freedom of a ratio of totals, in which a few large texts count for few (Kish).

    >>> freedom(np.ones(5)), round(freedom(np.array([1.0, 1, 1, 1, 4])), 1)
    (4.0, 2.2)
    """
    return max(float(sizes.sum() ** 2 / max(sizes @ sizes, 1e-300)) - 1, 1.0)


class Intervals(NamedTuple):
    se: Floats
    low: Floats
    high: Floats
    p: Floats  # one-sided


def moderated(means: Floats, variances: Floats, counts: Floats, level: float) -> Intervals:
    """t intervals for many means of few values. No variance is taken to be near zero."""
    usual = np.average(variances, weights=counts - 1)
    df = counts - 1 + _PRIOR
    se = np.sqrt(np.maximum((variances * (counts - 1) + usual * _PRIOR) / df / counts, 1e-12))
    half = stdtrit(df, (1 + level) / 2) * se
    return Intervals(se, means - half, means + half, stdtr(df, -means / se))


def discoveries(p: Floats, rate: float) -> Bools:
    """Which p-values pass Benjamini and Hochberg's test at this false-discovery rate.

    >>> discoveries(np.array([0.04, 0.001, 0.03, 0.5]), 0.1).tolist()
    [True, True, True, False]
    """
    return np.asarray(scipy.stats.false_discovery_control(p) <= rate)

"""What several judges are worth together. Arrays are judges by cases, with none missing."""

import numpy as np

from scorecheck.stats import Floats, Ints
from scorecheck.stats.contrasts import Estimate, mean
from scorecheck.stats.sample import ratio

FOLDS = 5


def effective(judges: int, correlation: float) -> float:
    """How many independent judges they are worth, and at most as many as they are.

    >>> round(effective(9, 0.4), 3)
    2.143
    """
    return judges / (1 + (judges - 1) * float(np.maximum(correlation, 0)))


def _standard(errors: Floats) -> Floats:
    return ratio(errors - errors.mean(axis=1, keepdims=True), errors.std(axis=1, keepdims=True))


def correlations(errors: Floats) -> Floats:
    """NaN on the diagonal, and for a judge that is always right or always wrong."""
    z = _standard(errors)
    return np.where(np.eye(len(z), dtype=bool), np.nan, z @ z.T / z.shape[1])


def mean_correlation(errors: Floats, cluster: Ints) -> Estimate:
    errors = errors[errors.std(axis=1) > 0]
    if (k := len(errors)) < 2:
        return mean(np.full(len(cluster), np.nan), cluster)
    z, each = _standard(errors), np.nansum(correlations(errors), axis=1)
    products = z.sum(axis=0) ** 2 - (z**2).sum(axis=0)
    return mean((products - each @ (z**2 - 1)) / (k * (k - 1)), cluster)


def correlation_limits(errors: Floats, cluster: Ints, alpha: float) -> tuple[float, float]:
    """Each limit is found with one more case on its side: every other judge errs, or all do.

    A sample that missed such a case shows a small error too, so the plain interval falls short.
    """
    z = _standard(errors)
    side = 1 if np.nansum(z**3) > 0 else -1  # that of the rarer outcome
    far, near = (side * pick(side * errors, axis=1) for pick in (np.max, np.min))
    apart, more = np.where(np.arange(len(errors)) % 2, far, near), np.r_[cluster, cluster.max() + 1]
    low, high = (mean_correlation(np.c_[errors, own], more).interval(alpha) for own in (apart, far))
    return float(np.clip(low[0], -1, 1)), float(np.clip(high[1], -1, 1))


def majority(said: Floats, gold: Floats) -> Floats:
    """The chance that the commonest verdict is right, with a coin for a draw. NaN abstains."""
    votes = np.array([(said == each).sum(axis=0) for each in said])
    top = (votes == votes.max(axis=0)) & ~np.isnan(said)
    return ratio((top & (said == gold)).sum(axis=0), top.sum(axis=0), 0.0)


def best_on_others(right: Floats, fold: Ints) -> tuple[Floats, int]:
    """On each case, the judge who did best in the other folds; and who was chosen most."""
    own = np.array([np.bincount(fold, each, FOLDS) for each in right])
    chosen = (own.sum(axis=1, keepdims=True) - own).argmax(axis=0)[fold]
    return right[chosen, np.arange(len(fold))], int(np.bincount(chosen).argmax())

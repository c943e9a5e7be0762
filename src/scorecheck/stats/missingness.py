"""Whether two models' missing replies look like accidents.

Arrays have a row for each pair of models and a column for each item. Scores are turned so that
higher is better.
"""

import numpy as np
from scipy import special

from scorecheck.stats import Bools, Floats
from scorecheck.stats.sample import ratio

UNEVEN = 0.01  # the two-sided level at which one model has more missing than the other
# In standard errors. Failures that hide wrong answers fall on items that the rival finds hard;
# it takes more to believe that failures hid right ones.
HARDER, EASIER = -1.75, 3.0
RULED_OUT = 1.65


def are_few(missing: Floats, scored: Floats) -> Bools:
    """Whether the missing are at most 3% of the replies plus three, and at most a tenth."""
    replies = missing + scored
    return np.asarray(missing <= np.minimum(0.03 * replies + 3, 0.1 * replies))


def are_even(first: Floats, second: Floats) -> Bools:
    """Whether both have some, in numbers that an exact binomial test does not tell apart."""
    fewer, more = np.minimum(first, second), np.maximum(first, second)
    p = 2 * special.betainc(np.maximum(more, 1), fewer + 1, 0.5)
    return np.asarray((fewer > 0) & (p > UNEVEN))


def flattered(missing: Floats, rival_missing: Floats, own: Floats, rival: Floats) -> Bools:
    """Whether a model's missing replies seem to be its wrong ones, or its rival's the right."""
    return np.asarray((_z(missing, rival) < HARDER) | (_z(rival_missing, own) > EASIER))


def could_hide(missing: Floats, own: Floats, rival: Floats) -> Bools:
    """Whether the rival's scores leave it open that a model's missing replies are its poor ones.

    They rule that out only if they follow the model's own closely enough to have shown it.
    """
    poor = (_centred(own) < 0) & ~np.isnan(rival)
    spread = np.sqrt(ratio((_centred(rival) ** 2).sum(axis=1), (~np.isnan(rival)).sum(axis=1)))
    lower = ratio(ratio((poor * _centred(rival)).sum(axis=1), poor.sum(axis=1), 0.0), spread, 0.0)
    return np.asarray(_z(missing, rival) - lower * np.sqrt(_effective(missing)) < RULED_OUT)


def _centred(scores: Floats) -> Floats:
    """The scores less each row's mean; zero where there is no score."""
    mean = ratio(np.nansum(scores, axis=1), (~np.isnan(scores)).sum(axis=1))
    return np.nan_to_num(scores - mean[:, None])


def _effective(weights: Floats) -> Floats:
    return ratio(weights.sum(axis=1) ** 2, (weights**2).sum(axis=1), 0.0)


def _z(weights: Floats, scores: Floats) -> Floats:
    """How many standard errors each row's weighted mean lies from its plain mean."""
    present, centred = ~np.isnan(scores), _centred(scores)
    n, weights = present.sum(axis=1), weights * present
    spread = (weights**2).sum(axis=1) - ratio(weights.sum(axis=1) ** 2, n)
    variance = ratio((centred**2).sum(axis=1), n - 1) * spread
    return ratio((weights * centred).sum(axis=1), np.sqrt(np.maximum(variance, 0)), 0.0)

"""Whether two models' missing replies look like accidents."""

from collections.abc import Sequence

import numpy as np

from scorecheck.stats import Bools, Floats, special
from scorecheck.stats.sample import ratio

FEW = 0.05  # of a model's replies
UNEVEN = 0.02  # the two-sided level at which one model has more missing than the other
# Failures that hide wrong answers fall on hard items, so the evidence needed is less on that side.
HARDER, EASIER = -1.75, 2.6


def are_few(missing: Floats, scored: Floats) -> Bools:
    """Two more than the share are allowed, which is what chance adds in a small suite."""
    return np.asarray((missing <= FEW * (missing + scored) + 2) & (missing < scored))


def at_random(missing: Sequence[Floats], merits: Sequence[Floats]) -> Bools:
    """For each pair: do both miss about equally many, on items where the rival does as usual?

    Each argument has an array of pairs by items for the first model, and one for the second:
    the number of missing replies, and the scores, turned so that higher is better.
    """
    first, second = (own.sum(axis=1) for own in missing)
    fewer, more = np.minimum(first, second), np.maximum(first, second)
    even = (fewer > 0) & (2 * special.betainc(np.maximum(more, 1), fewer + 1, 0.5) > UNEVEN)
    for own, rival in zip(missing, merits[::-1], strict=True):
        z = _unusual(own, rival)
        even &= ~((z < HARDER) | (z > EASIER))
    return np.asarray(even)


def _unusual(weights: Floats, scores: Floats) -> Floats:
    """How many standard errors each row's weighted mean lies from its plain mean."""
    present = ~np.isnan(scores)
    n = present.sum(axis=1).astype(float)
    centred = np.where(present, scores - ratio(np.nansum(scores, axis=1), n)[:, None], 0.0)
    weights = weights * present
    spread = (weights**2).sum(axis=1) - ratio(weights.sum(axis=1) ** 2, n)
    variance = ratio((centred**2).sum(axis=1), n - 1) * spread
    return ratio((weights * centred).sum(axis=1), np.sqrt(np.maximum(variance, 0)), 0.0)

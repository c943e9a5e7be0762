"""Which models are near copies of each other, judged by their results alone."""

import numpy as np
import scipy
from scipy.special import expit

from scorecheck.stats import Floats, Ints
from scorecheck.stats.sample import ratio

NEAR = 0.4  # of the disagreement that two unrelated models of the same abilities would show


def _expected(scores: Floats) -> Floats:
    """Each cell's chance from its model's and its item's totals."""
    seen, filled = ~np.isnan(scores), np.nan_to_num(scores)
    rows, columns = np.zeros(len(scores)), np.zeros(scores.shape[1])
    for _ in range(12):
        for effects, axis in ((rows, 1), (columns, 0)):
            chances = expit(rows[:, None] + columns)
            pull = (seen * (filled - chances)).sum(axis) - 0.05 * effects
            effects += np.clip(pull / ((seen * chances * (1 - chances)).sum(axis) + 0.05), -1, 1)
    return expit(rows[:, None] + columns)


def _disagreements(scores: Floats, seen: Floats) -> Floats:
    one_way = (scores * seen) @ ((1 - scores) * seen).T
    return np.asarray(one_way + one_way.T)


def families(scores: Floats) -> Ints:
    """A label for each model. Chains of near copies share one."""
    scores = scores[:, :: 1 + scores.shape[1] // 2000]  # so many items show it well enough
    seen, filled = 1.0 - np.isnan(scores), np.nan_to_num(scores)
    squares = filled**2 @ seen.T
    observed = squares + squares.T - 2 * filled @ filled.T
    # Fractions vary less about their expectation than coin flips do.
    mean = np.nanmean(scores)
    share = 1 - np.nanmean(scores * (1 - scores)) / max(mean * (1 - mean), 1e-12)
    near = observed <= NEAR * share * _disagreements(_expected(scores), seen) + 1e-9
    return np.asarray(
        scipy.sparse.csgraph.connected_components(near & (seen @ seen.T >= 20), directed=False)[1]
    )


def witness_weights(answers: Ints) -> Floats:
    """How much of an independent witness each model is: one of k copies counts 1/k.

    ``answers`` is models by items, negative where there is none. Two models are alike by how much
    less they disagree than the median pair of distinct models does.
    """
    seen = answers >= 0
    distance = np.array(
        [
            ratio(((answers != row) & seen & had).sum(1), (seen & had).sum(1), 1.0)
            for row, had in zip(answers, seen, strict=True)
        ]
    )
    np.fill_diagonal(distance, 0)
    distinct = np.flatnonzero(~np.tril(distance <= 0.1 * distance.max(), -1).any(axis=1))
    apart = distance[np.ix_(distinct, distinct)][np.triu_indices(len(distinct), 1)]
    usual = max(float(np.median(apart)), 1e-9) if len(apart) else 1e-9
    return np.asarray(1 / np.clip(1 - distance / usual, 0, 1).sum(axis=1))

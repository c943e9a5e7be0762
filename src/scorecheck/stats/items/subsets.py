"""Choosing a few items that predict a model's score on all of them.

Item scores are taken as jointly normal over models. Their covariance is that of the item response
curves, plus what is left over, shrunk. Items are added one at a time, each the one that most
reduces the variance of the full score given those before it.
"""

from dataclasses import dataclass

import numpy as np

from scorecheck.stats import Floats, Ints
from scorecheck.stats.sample import ratio


@dataclass(frozen=True)
class Moments:
    """The covariance is factor' factor + diag(own), which is never formed."""

    mean: Floats
    factor: Floats
    own: Floats

    def with_total(self, shares: Floats) -> Floats:
        return np.asarray(self.factor @ shares @ self.factor + self.own * shares)

    def among(self, items: Ints) -> Floats:
        return np.asarray(
            self.factor[:, items].T @ self.factor[:, items] + np.diag(self.own[items])
        )


def moments_of(scores: Floats, curves: Floats) -> Moments:
    """From models by items, and the same cells as an item response model expects them."""
    scores, root = np.where(np.isnan(scores), curves, scores), np.sqrt(len(scores))
    mean = scores.mean(axis=0)
    centred, smooth = (scores - mean) / root, (curves - curves.mean(axis=0)) / root
    rest = centred - smooth
    standard = rest / np.sqrt((rest**2).sum(axis=0) + 5e-3)
    strengths, patterns = np.linalg.eigh(standard @ standard.T)
    # Pure noise would give patterns up to this strong (Marchenko and Pastur).
    noise = (1 + np.sqrt(scores.shape[1] / len(scores))) ** 2
    strengths = np.maximum(strengths, 0)
    kept = 0.2 + 0.8 * strengths / (strengths + 3 * noise)
    factor = smooth + patterns * np.sqrt(kept) @ patterns.T @ rest
    own = np.maximum((centred**2).sum(axis=0) - (factor**2).sum(axis=0), 0) + 2e-3
    return Moments(mean, factor, own)


def most_telling(moments: Moments, shares: Floats, size: int) -> Ints:
    """In the order chosen, so that any first part is a good subset too."""
    factor, with_total = moments.factor, moments.with_total(shares)
    variance, chosen = (factor**2).sum(axis=0) + moments.own, np.empty(size, dtype=np.int64)
    pivots = np.zeros((size, len(shares)))  # a Cholesky factor, a row at a time
    for step in range(size):
        gains = with_total**2 / np.maximum(variance, 1e-9)
        gains[chosen[:step]] = -1
        chosen[step] = item = gains.argmax()
        row = factor[:, item] @ factor - pivots[:step, item] @ pivots[:step]
        row[item] += moments.own[item]
        pivots[step] = row = row / np.sqrt(variance[item])
        with_total, variance = with_total - row * (row @ shares), variance - row**2
    return chosen


def spread_evenly(scores: Floats, subjects: Ints, size: int, rng: np.random.Generator) -> Ints:
    """A systematic sample along subjects and difficulty. Every item has the same chance."""
    easiness = ratio(np.nansum(scores, axis=0), (~np.isnan(scores)).sum(axis=0), 0.5)
    # Subjects run from hard to easy and back by turns, so that neighbours are alike.
    order = np.lexsort((rng.random(len(easiness)), easiness * (-1) ** (subjects % 2), subjects))
    return np.asarray(order[((np.arange(size) + rng.random()) * len(order) / size).astype(int)])


def smallest_ranked_gap(truth: Floats, estimate: Floats, groups: Ints) -> float:
    """MDAD: the first half-point band of true gaps in which 80% of pairs keep their order.

    Pairs are taken within groups, and a tie is a failure. NaN if no band with ten pairs does
    (Yauney et al., arXiv:2510.08730).
    """
    kept, total = np.zeros(201), np.zeros(201)
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        first, second = (own[each] for each in np.triu_indices(len(own), 1))
        gaps = truth[first] - truth[second]
        bands = np.rint(np.abs(gaps) * 200).astype(int)
        total += np.bincount(bands, minlength=201)
        kept += np.bincount(bands, gaps * (estimate[first] - estimate[second]) > 1e-15, 201)
    reached = np.flatnonzero(((total >= 10) & (kept >= 0.8 * total))[1:])
    return float(reached[0] + 1) / 200 if len(reached) else np.nan

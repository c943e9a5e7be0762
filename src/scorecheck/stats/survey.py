"""Stratified samples: drawing one, and estimating a share from one."""

import numpy as np

from scorecheck.stats import Floats, Ints
from scorecheck.stats.intervals import Interval, exact_interval


def stratified_share(hits: Floats, sampled: Floats, sizes: Floats, level: float) -> Interval:
    """A share of a finite population, with its interval. Every stratum needs a sample.

    The interval is Clopper-Pearson's at the effective sample size (Korn and Graubard), narrowed
    for what was seen. A stratum that was seen whole adds no doubt.

    >>> stratified_share(np.array([57.0]), np.array([100.0]), np.array([100.0]), 0.95)
    Interval(estimate=0.57, low=0.57, high=0.57)
    """
    total, open_ = sizes.sum(), sampled < sizes
    known = float(hits[~open_].sum() / total)
    if not open_.any():
        return Interval(known, known, known)
    hits, sampled, sizes = hits[open_], sampled[open_], sizes[open_]
    weights, rates, tail = sizes / sizes.sum(), hits / sampled, (1 - level) / 2
    share, parts = float(weights @ rates), weights**2 / sampled
    variance = weights**2 @ (rates * (1 - rates) / np.maximum(sampled - 1, 1))
    size = min(1 / parts.sum(), share * (1 - share) / variance if variance else np.inf)
    low, high = exact_interval(share * size, (1 - share) * size, tail)
    unseen = np.sqrt(parts @ (1 - sampled / sizes) / parts.sum())
    ends = share + (np.array([share, low, high]) - share) * unseen
    ends = np.clip(ends * sizes.sum(), hits.sum(), (sizes - sampled + hits).sum()) / total + known
    return Interval(*ends.tolist())


def allocate(traffic: Floats, available: Ints, size: int) -> Ints:
    """Each stratum's sample size: in proportion to traffic, at least a few, at most all it has."""
    taken = np.minimum(available, max(1, min(5, size // (2 * len(traffic)))))
    for _ in range(min(size, int(available.sum())) - int(taken.sum())):
        taken[np.where(taken < available, traffic / (taken + 0.5), -1).argmax()] += 1
    return np.asarray(taken)


def draw_by_size(counts: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """A systematic sample with chances in proportion to ``counts``, and those chances."""
    certain, chances = np.zeros(len(counts), dtype=bool), counts * size / counts.sum()
    while (over := ~certain & (chances >= 1 - 1e-9)).any():
        certain |= over
        chances = counts * (size - certain.sum()) / max(counts[~certain].sum(), 1)
    chances[certain] = 1
    order = rng.permutation(len(counts))
    marks = np.searchsorted(
        np.cumsum(chances[order]), rng.uniform(1e-6, 1 - 1e-6) + np.arange(size)
    )
    return order[marks], chances[order[marks]]

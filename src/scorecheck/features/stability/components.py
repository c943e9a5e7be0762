"""Variance components of a crossed design, in which cells may be missing."""

from collections.abc import Iterator
from itertools import combinations
from math import prod
from typing import NamedTuple

import numpy as np

from scorecheck.stats import Floats

Axes = tuple[int, ...]


class Component(NamedTuple):
    variance: float  # unbiased, so it can be negative; NaN if the design cannot show it
    freedom: int
    mean_square: float  # NaN if any cell is missing


def _subsets(axes: Axes) -> Iterator[Axes]:
    return (each for size in range(len(axes) + 1) for each in combinations(axes, size))


def components(values: Floats) -> dict[Axes, Component]:
    """For every axis of an array and every interaction, with all effects taken as random.

    Two cells covary by the components of the axes on which they agree. So the mean product over
    pairs that agree on just those axes, less that of every smaller set, estimates each component.
    With no cell missing, this is the usual estimate from the analysis of variance.

    >>> table = np.array([[1.0, 2.0, 6.0], [3.0, 4.0, 8.0]])
    >>> [round(each.variance, 9) + 0.0 for each in components(table).values()]
    [2.0, 7.0, 0.0]
    """
    every = tuple(range(values.ndim))
    present = ~np.isnan(values)
    centred = np.where(present, values - np.nanmean(values), 0.0)

    def squares(array: Floats, kept: Axes) -> float:
        return float((array.sum(axis=tuple(a for a in every if a not in kept)) ** 2).sum())

    # Over the pairs of cells that agree on at least these axes: the products, and their number.
    at_least = {
        axes: np.array([squares(centred, axes), squares(present.astype(float), axes)])
        for axes in _subsets(every)
    }
    covariance = {}
    for axes in at_least:
        wider = [other for other in at_least if set(axes) <= set(other)]
        total, pairs = np.sum([(-1) ** (len(o) - len(axes)) * at_least[o] for o in wider], axis=0)
        covariance[axes] = total / pairs if pairs > 0.5 else np.nan

    found = {}
    for axes in filter(None, at_least):
        signs = {part: (-1) ** (len(axes) - len(part)) for part in _subsets(axes)}
        freedom = prod(values.shape[axis] - 1 for axis in axes)
        sum_of_squares = sum(
            sign * at_least[part][0] * prod(values.shape[axis] for axis in part) / values.size
            for part, sign in signs.items()
        )
        found[axes] = Component(
            float(sum(sign * covariance[part] for part, sign in signs.items())),
            freedom,
            float(sum_of_squares / freedom) if present.all() else np.nan,
        )
    return found

"""Where the variation comes from, and so where the next requests are best spent."""

from collections.abc import Iterator
from itertools import combinations
from math import prod
from typing import Annotated, NamedTuple

import numpy as np

from scorecheck.core.result import brief
from scorecheck.features.stability.contests import Contest
from scorecheck.features.stability.profiles import Profile
from scorecheck.stats import Floats
from scorecheck.stats.spread import mean_over
from scorecheck.study.panel import Panel

Axes = tuple[int, ...]


class Component(NamedTuple):
    variance: float  # unbiased, so it can be negative; NaN if the design cannot show it
    df: int
    mean_square: float  # NaN if any cell is missing


def _subsets(axes: Axes) -> Iterator[Axes]:
    return (each for size in range(len(axes) + 1) for each in combinations(axes, size))


def components(values: Floats) -> dict[Axes, Component]:
    """The variance component of each axis of an array and each interaction. NaN is missing.

    All effects are taken as random, so two cells covary by the components of the axes on which they
    agree. The mean product over pairs that agree on just those axes, less that of every smaller
    set, estimates each. With no cell missing, this is the analysis of variance's usual estimate.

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


def sources_in(panel: Panel) -> dict[str, Component]:
    """The variance components by name, such as ``model x item``. None is below zero.

    They are over the variants that every model has, lest a variant's effect be taken for a model's.
    """
    having = np.asarray(panel.counts.any(axis=2))
    models = having.any(axis=1)
    chosen = np.ix_(models, having[models].all(axis=0), panel.counts.any(axis=(0, 1)))
    scores, counts = panel.scores[chosen], panel.counts[chosen]
    if not counts.any():
        return {}
    within = mean_over(panel.within[chosen].ravel(), 0).item()
    per_mean = float((1 / counts[counts > 0]).mean())  # of a repeat's variance, in a cell's mean
    names = [
        n for n, size in zip(("model", panel.noun, "item"), scores.shape, strict=True) if size > 1
    ]
    found = {}
    for axes, (variance, df, mean_square) in components(scores.squeeze()).items():
        source = " x ".join(names[axis] for axis in axes)
        if len(axes) == len(names):  # the last interaction holds the repeats' noise too
            variance -= np.nan_to_num(within) * per_mean
            source = "residual" if np.isnan(within) and len(axes) > 1 else source
        found[source] = Component(np.maximum(variance, 0), df, mean_square / per_mean)
    if not np.isnan(within):
        found["repeat"] = Component(within, int(np.maximum(counts - 1, 0).sum()), within)
    return found


class Doubling(NamedTuple):
    """What twice as many items, variants or repeats would do to a standard error."""

    double: Annotated[str, brief("text")]
    more_replies: Annotated[float, brief("count")]
    se_now: Annotated[float, brief("error")]
    se: Annotated[float, brief("error")]  # NaN for what has not been varied, and so is unknown


def doublings(focus: Contest | Profile) -> list[Doubling]:
    """The three ways to double the requests behind a gap or a score, the best first."""
    panel, size, spread = focus.panel, len(focus.variants), focus.spread
    if isinstance(focus, Contest):
        sides, by_item = [focus.baseline, focus.candidate], float(focus.as_run.se[0] ** 2)
    else:
        sides, by_item = [focus], float(panel.whole.sample.se[focus.index] ** 2)
    counts = [panel.counts[side.index, focus.variants] for side in sides]
    if not by_item > 0:
        return []
    by_repeat = sum(
        mean_over(panel.within[side.index, focus.variants].ravel(), 0).item()
        * (1 / own[own > 0]).sum() / (own > 0).sum() ** 2
        for side, own in zip(sides, counts, strict=True)
    )  # fmt: skip
    by_variant = spread.real / size if spread else 0.0
    removed = {
        "items": by_item / 2,
        f"{panel.noun if size > 1 else 'template'}s": (
            (by_variant + min(by_item, spread.expected / size)) / 2 if spread else np.nan
        ),
        "repeats": np.minimum(by_item, by_repeat) / 2,
    }
    now, replies = by_item + by_variant, sum(own.sum() for own in counts)
    best_first = sorted(removed, key=lambda name: -np.nan_to_num(removed[name], nan=-1))
    return [Doubling(name, replies, now**0.5, np.sqrt(now - removed[name])) for name in best_first]

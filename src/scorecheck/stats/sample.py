"""Means and standard errors of per-item values, under clusters, weights and strata."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from scorecheck.stats import Bools, Floats, Ints


@dataclass(frozen=True)
class Design:
    """How the items were drawn. Each array has one entry per item; labels count from 0.

    Strata are the fixed tasks of a harness's group. With ``equal_strata`` each task counts the
    same, however many items it has.
    """

    clusters: Ints | None = None
    weights: Floats | None = None
    strata: Ints | None = None
    equal_strata: bool = False

    @property
    def plain(self) -> bool:
        """Whether items are independent and count equally."""
        return self.clusters is None and self.weights is None and not self.equal_strata

    def take(self, items: Bools) -> "Design":
        arrays = (self.clusters, self.weights, self.strata)
        clusters, weights, strata = (None if a is None else a[items] for a in arrays)
        return Design(clusters, weights, strata, self.equal_strata)  # type: ignore[arg-type]

    def shares(self, present: Bools) -> Floats:
        """Each item's share of each row's mean; zero where the item is missing."""
        weights = present * (1.0 if self.weights is None else self.weights)
        if self.equal_strata and self.strata is not None:
            labels = np.unique(self.strata, return_inverse=True)[1]
            weights = ratio(weights, sum_by(weights, labels)[:, labels], 0.0)
        return ratio(weights, weights.sum(axis=1, keepdims=True), 0.0)


@dataclass(frozen=True)
class Sample:
    """What intervals and tests need to know about each row of values.

    A *unit* is what was drawn independently: a cluster, or else an item.
    """

    estimate: Floats
    se: Floats  # the conventional figure, as a harness would report it
    n: Floats  # items
    clusters: Floats  # units
    units: Floats  # units, discounted for unequal size (Kish)
    variance: Floats  # of the estimate, corrected for leverage; what intervals use
    peak: Floats  # the largest distance of a unit's mean from the estimate
    breadth: Floats  # how many units the variance rests on: (sum e^2)^2 / sum e^4
    ups: Floats  # items above zero
    downs: Floats  # items below zero

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def ratio(top: Floats | Ints | Bools, bottom: Floats | Ints, otherwise: float = np.nan) -> Floats:
    """``top / bottom``, or ``otherwise`` where the divisor is not positive."""
    out = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), otherwise, dtype=float)
    np.divide(top, bottom, out=out, where=bottom > 0)
    return out


def sum_by(values: Floats, labels: Ints) -> Floats:
    """Sum each row's columns by label. Labels that do not occur get no column."""
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order].astype(np.int64), prepend=-1))
    return np.add.reduceat(values[:, order], starts, axis=1)


def blocks(rows: int, columns: int) -> list[slice]:
    """Slices of rows small enough that working copies of them stay in the processor's cache."""
    step = max(1, 100_000 // max(columns, 1))
    return [slice(start, start + step) for start in range(0, max(rows, 1), step)]


def summarise(values: Floats, design: Design) -> Sample:
    """Summarise each row of a rows-by-items array, in which NaN means missing.

    ``se`` is the sample standard deviation over root n; with clusters or weights, the sandwich
    error with the G / (G - 1) factor (Miller, arXiv:2411.00640, plus that factor); with strata
    alone, the tasks' errors pooled as lm-eval pools them.

    >>> summarise(np.array([[1.0, 0.0, 1.0, 1.0]]), Design()).se
    array([0.25])
    """
    return Sample.concat([_summarise(values[rows], design) for rows in blocks(*values.shape)])


def _summarise(values: Floats, design: Design) -> Sample:
    present = ~np.isnan(values)
    filled = np.where(present, values, 0.0)
    n = present.sum(axis=1).astype(float)
    shares = design.shares(present)
    estimate: Floats = ratio(filled.sum(axis=1), n)
    if design.weights is not None or design.equal_strata:
        estimate = np.where(shares.any(axis=1), (shares * filled).sum(axis=1), np.nan)
    scale = np.abs(filled).max(axis=1, initial=0.0)
    estimate = np.where(np.abs(estimate) < 1e-14 * scale, 0.0, estimate)  # a tie, but for rounding
    pulls: Floats = shares * (filled - np.nan_to_num(estimate)[:, None])
    variance = _leveraged(pulls, shares)
    by_item = _breadth(pulls, scale)
    if design.clusters is not None:
        pulls, shares = sum_by(pulls, design.clusters), sum_by(shares, design.clusters)
        # Clusters that look more alike than chance allows earn no narrower interval.
        variance = np.maximum(variance, _leveraged(pulls, shares))
    clusters = (shares > 0).sum(axis=1).astype(float)
    se: Floats = np.sqrt(ratio(clusters * (pulls**2).sum(axis=1), clusters - 1))
    if design.strata is not None and design.clusters is None and design.weights is None:
        pooled = _pooled_se(filled, present, design.strata, design.equal_strata)
        se = np.where(np.isnan(pooled), se, pooled)
    units = ratio(np.ones_like(n), (shares**2).sum(axis=1), 0.0)
    breadth = _breadth(pulls, scale)
    return Sample(
        estimate=estimate,
        se=se * (breadth > 0),
        n=n,
        clusters=clusters,
        units=units,
        variance=variance * (by_item > 0),
        peak=np.abs(pulls).max(axis=1, initial=0.0) * units * (breadth > 0),
        breadth=np.maximum(np.where(breadth > 0, breadth, np.minimum(by_item, units)), 1.0),
        ups=(filled > 0).sum(axis=1).astype(float),
        downs=(filled < 0).sum(axis=1).astype(float),
    )


def _breadth(pulls: Floats, scale: Floats) -> Floats:
    """How many units each row's variance rests on. Zero if its residuals are only rounding."""
    squares = ratio(pulls, scale[:, None], 0.0) ** 2
    total = squares.sum(axis=1)
    return np.where(total > 1e-26, ratio(total**2, (squares**2).sum(axis=1)), 0.0)


def _leveraged(pulls: Floats, shares: Floats) -> Floats:
    """The sandwich variance with each unit's residual inflated by its leverage (CR2)."""
    return np.asarray(ratio(pulls**2, np.where(shares < 1 - 1e-9, 1 - shares, 0), 0.0).sum(axis=1))


def _pooled_se(filled: Floats, present: Bools, strata: Ints, equal: bool) -> Floats:
    sizes = sum_by(present.astype(float), strata)
    squares = sum_by(filled**2, strata) - ratio(sum_by(filled, strata) ** 2, sizes, 0.0)
    squares = np.maximum(squares, 0.0)
    n, tasks = sizes.sum(axis=1), (sizes > 0).sum(axis=1).astype(float)
    if equal:
        each = np.where(sizes > 0, ratio(squares, sizes * (sizes - 1)), 0.0)
        return ratio(np.sqrt(each.sum(axis=1)), tasks)
    return np.sqrt(ratio(squares.sum(axis=1), (n - tasks) * n))

"""Tests for what items or replies share: a group of items, or a whole run."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from scorecheck.stats import Floats, Ints
from scorecheck.stats.sample import ratio, sum_by


def group_effect(values: Floats, labels: Ints, free_rows: int) -> tuple[float, float]:
    """One-way analysis of variance of rows of values by their items' labels: F, and its p-value.

    F is about the factor by which the grouping multiplies the variance of a row's mean. NaN is
    missing. The rows are pooled, and ``free_rows`` of them are independent.

    >>> f, p = group_effect(np.array([[1.0, 2, 3, 5, 6, 7]]), np.array([0, 0, 0, 1, 1, 1]), 1)
    >>> round(f), round(p, 4)
    (24, 0.008)
    """
    present = ~np.isnan(values)
    means = ratio(np.nansum(values, axis=1), present.sum(axis=1), 0.0)
    centred = np.where(present, values - means[:, None], 0.0)
    sizes = sum_by(present.astype(float), labels)
    between = float(ratio(sum_by(centred, labels) ** 2, sizes, 0.0).sum())
    within = max(float((centred**2).sum()) - between, 1e-12 * between)
    groups, share = int((sizes > 0).sum()), free_rows / len(values)
    top, bottom = groups - int(present.any(axis=1).sum()), int(present.sum()) - groups
    if min(top, bottom) < 1 or not between:
        return 1.0, 1.0
    f = (between / top) / (within / bottom)
    return f, float(special.fdtrc(top * share, bottom * share, f))


@dataclass(frozen=True)
class Runs:
    """How each of some models' scores varies from one whole run to the next."""

    count: Floats
    variance: Floats  # of the runs' scores; zero with one run
    noise: Floats  # what the randomness of single replies would make that, with no effect of a run
    noise_df: Floats
    level: Floats  # at which an effect of the run is believed

    def take(self, rows: Ints) -> "Runs":
        return Runs(*(each[rows] for each in vars(self).values()))


@dataclass(frozen=True)
class RunEffect:
    """What runs add to the variance of some estimates. Zero where no effect is believed."""

    variance: Floats
    uncertainty: Floats  # half the variance of that estimate, as Satterthwaite's formula takes it

    def degrees(self, rest: Floats) -> Floats:
        """The degrees of freedom of this variance together with a well-known one."""
        return np.minimum(ratio((self.variance + rest) ** 2, self.uncertainty, np.inf), 1e6)


def run_effect(*sides: Runs) -> RunEffect:
    """The variance that runs add to each model's mean or, given two sides, to each gap.

    An F test pools the sides. A side with one run is taken to vary as the other does.
    """
    count, variance, noise, noise_df, level = (
        np.array(each) for each in zip(*(vars(side).values() for side in sides), strict=True)
    )
    df = count - 1
    top, seen, expected = df.sum(axis=0), (df * variance).sum(axis=0), (df * noise).sum(axis=0)
    f = ratio(seen, np.maximum(expected, 1e-12 * seen), 0.0)
    p = special.fdtrc(np.maximum(top, 1), np.maximum(noise_df.sum(axis=0), 1), f)
    # So few runs hide an effect easily, and the test is made twice as ready to believe one.
    believed = (top > 0) & (p < (level * (df > 0)).max(axis=0) * np.where(top < 4, 2, 1))
    weight = (df > 0) * (1 / count + (df == 0).sum(axis=0))
    added = np.maximum((weight * (variance - noise)).sum(axis=0), 0) * believed
    return RunEffect(added, ratio((weight * variance) ** 2, df, 0.0).sum(axis=0))

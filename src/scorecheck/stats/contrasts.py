"""Means and smooth functions of them, with errors that allow for clusters (the delta method)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.sample import ratio


@dataclass(frozen=True)
class Estimate:
    value: float
    pulls: Floats  # each cluster's influence on it
    units: float  # the fewest clusters that any of its parts rests on
    guard: float = 0.0  # variance for a rare outcome that a small sample may have missed

    def _with(self, other: "Self | float", value: float, mine: float, theirs: float) -> "Estimate":
        if not isinstance(other, Estimate):
            return Estimate(value, mine * self.pulls, self.units, mine**2 * self.guard)
        guard = mine**2 * self.guard + theirs**2 * other.guard
        pulls = np.zeros(max(len(self.pulls), len(other.pulls)))
        pulls[: len(self.pulls)] += mine * self.pulls
        pulls[: len(other.pulls)] += theirs * other.pulls
        return Estimate(value, pulls, min(self.units, other.units), guard)

    def __add__(self, other: "Self | float") -> "Estimate":
        return self._with(other, self.value + float(other), 1, 1)

    def __sub__(self, other: "Self | float") -> "Estimate":
        return self._with(other, self.value - float(other), 1, -1)

    def __rsub__(self, other: float) -> "Estimate":
        return self * -1.0 + other

    def __mul__(self, other: "Self | float") -> "Estimate":
        return self._with(other, self.value * float(other), float(other), self.value)

    def __truediv__(self, other: "Self | float") -> "Estimate":
        under = float(other) or np.nan
        return self._with(other, self.value / under, 1 / under, -self.value / under**2)

    def __float__(self) -> float:
        return self.value

    @property
    def se(self) -> float:
        if not self.units > 1.5:
            return np.nan
        return float(np.sqrt(self.pulls @ self.pulls * self.units / (self.units - 1) + self.guard))

    def interval(self, alpha: float) -> tuple[float, float]:
        if np.isnan(se := self.se):
            return np.nan, np.nan
        half_width = -float(special.stdtrit(self.units - 1, alpha / 2)) * se
        return self.value - half_width, self.value + half_width

    def p(self) -> float:
        """The two-sided p-value of zero."""
        if not self.se > 0:
            return np.nan
        return 2 * float(special.stdtr(self.units - 1, -abs(self.value) / self.se))


def mean(
    values: Floats, cluster: Ints, weights: Floats | Bools | None = None, span: float = 1.0
) -> Estimate:
    """The weighted mean, with any NaN left out. ``span`` is the range that values could have."""
    known = ~np.isnan(values)
    weights = known * (1.0 if weights is None else weights)
    if not (total := weights.sum()):
        return Estimate(np.nan, np.zeros(cluster.max(initial=-1) + 1), 0.0)
    shares, values = weights / total, np.where(known, values, 0)
    value = float(shares @ values)
    sizes = np.bincount(cluster, shares)
    pulls = np.asarray(np.bincount(cluster, shares * (values - value)), float)
    return Estimate(value, pulls, float(1 / (sizes @ sizes)), float(span * shares @ shares) ** 2)


def balancing(side: Bools, stratum: Ints, used: Bools) -> Floats:
    """Weights under which both sides count equally in each stratum; zero where one is absent."""
    cell = 2 * stratum + side
    counts = np.bincount(cell, used, 2 * stratum.max(initial=0) + 2).reshape(-1, 2)
    return used * ratio(counts[:, ::-1], counts.sum(axis=1, keepdims=True), 0.0).ravel()[cell]


def effect(
    values: Floats, side: Bools, stratum: Ints, cluster: Ints, span: float = 1.0
) -> Estimate:
    """The mean on one side less that on the other, within strata. A NaN is left out."""
    used = ~np.isnan(values)
    weights = balancing(side, stratum, used)
    # Taking out a stratum's mean leaves the estimate as it is. In a small one it would hide noise.
    sizes, sums = (np.bincount(stratum, own) for own in (used, np.nan_to_num(values)))
    centres = np.where(sizes >= 20, ratio(sums, sizes), sums.sum() / max(sizes.sum(), 1))
    values = values - centres[stratum]
    one, other = (mean(values, cluster, weights * each, span) for each in (side, ~side))
    return one - other

"""How many items a gap needs, and what gap a number of items can show.

``variance`` is that of one item's difference between two models, repeats averaged:
between-item variance plus the two models' within-item variances over the number of repeats
(Miller, arXiv:2411.00640). His formula is for the normal test. The tests that ``compare`` runs
ask a little more of a small sample, and a plan has to allow for that.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from scorecheck.stats import Floats
from scorecheck.stats.intervals import PART


@dataclass(frozen=True)
class Test:
    """The test planned for: McNemar's if ``exact``, the guarded t-test if there is an
    ``unseen_distance`` (of a unit that holds ``unit`` items), and otherwise the normal test."""

    __test__ = False

    exact: bool = False
    unseen_distance: Floats | float | None = None
    unit: Floats | float = 1.0
    rare: Floats | float = 0.0  # how far a rare value, not yet seen, could move an item's gap


def detectable_gap(
    variance: Floats | float, n: Floats | float, test: Test, *, alpha: float, power: float
) -> Floats:
    """The smallest true gap that n items find with probability ``power``."""
    return _Curve(variance, test, alpha, power).at(n)


def items_needed(
    variance: Floats | float, gap: Floats | float, test: Test, *, alpha: float, power: float
) -> Floats:
    """Items at which a true ``gap`` is found with probability ``power``.

    >>> float(items_needed(1 / 9, 0.03, Test(), alpha=0.05, power=0.8))
    969.0
    """
    curve = _Curve(variance, test, alpha, power)
    few = np.ones(np.broadcast(variance, gap).shape)
    enough = few * 1e15
    for _ in range(60):  # bisect on a log scale
        middle = np.sqrt(few * enough)
        seen = curve.at(middle) <= gap
        few, enough = np.where(seen, few, middle), np.where(seen, middle, enough)
    return np.where(enough < 1e15, np.maximum(np.ceil(enough - 1e-6), 2.0), np.nan)


class _Curve:
    """The detectable gap as a function of the number of items."""

    def __init__(self, variance: Floats | float, test: Test, alpha: float, power: float) -> None:
        self.variance, self.test, self.alpha = variance, test, alpha
        self.z, self.z_power = -special.ndtri(alpha / 2), special.ndtri(power)
        # The exact test needs some flips (six, at 95%) however little variance a pilot showed.
        many = 5000  # items, among which flips are then nearly Poisson
        self.flips = many * special.betaincinv(np.floor(np.log2(2 / alpha)) + 1, many, power)

    def at(self, n: Floats | float) -> Floats:
        z, variance, unseen_distance = self.z, self.variance / n, self.test.unseen_distance
        if self.test.exact:  # about one flip more than the normal test
            gap = 1 / n + np.sqrt(1 / n**2 + (z + self.z_power) ** 2 * variance)
            return np.asarray(np.maximum(gap, self.flips / n))
        if unseen_distance is None:
            return np.asarray((z + self.z_power) * np.sqrt(variance))
        units = np.maximum(n / self.test.unit, 1.01)
        df = units - 1
        t = z * (1 + (z**2 + 1) / (4 * df) + (5 * z**4 + 16 * z**2 + 3) / (96 * df**2))
        spread = np.sqrt(variance + PART * (unseen_distance / units) ** 2)
        unseen = self.test.rare * -np.expm1(np.log(self.alpha) / n)
        least = np.maximum(PART * unseen_distance / units + t * spread, unseen)
        return np.asarray(least + self.z_power * np.sqrt(variance))

"""How alike two models' errors are (arXiv:2506.07962 and 2502.04313)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.contrasts import Estimate, mean
from scorecheck.stats.sample import ratio


def _kappa(same: Bools, a: Floats, b: Floats, luck: Floats, used: Bools, cluster: Ints) -> Estimate:
    """Agreement beyond that of independent models. ``luck`` is the chance that two errors agree."""
    if not used.any():
        return mean(np.empty(0), cluster[used])
    agree, a, b, luck = same[used], a[used], b[used], luck[used]
    seen, p, q, chance = (float(own.mean()) for own in (agree, a, b, luck))
    room = 1 - p * q - (1 - p) * (1 - q) * chance or np.nan
    moves = a * (q - (1 - q) * chance) + b * (p - (1 - p) * chance) + luck * (1 - p) * (1 - q)
    linear = mean((agree - moves * (1 - seen) / room) / room, cluster[used])
    return replace(linear, value=1 - (1 - seen) / room)


@dataclass(frozen=True)
class Answers:
    """Arrays are models by items."""

    right: Floats  # 1, 0, or NaN for missing
    answer: Ints  # a code for each answer, or -1 where there is none
    luck: Floats  # by item: the chance that two blind wrong guesses agree, or NaN
    cluster: Ints

    @cached_property
    def wrong(self) -> Bools:
        """Wrong with an answer. Two replies that give none do not agree."""
        return np.asarray((self.right == 0) & (self.answer >= 0))

    @cached_property
    def company(self) -> Floats:
        """For each wrong answer, how many models gave it."""
        items = np.nonzero(self.wrong)[1]
        keys = items * (int(self.answer.max()) + 1) + self.answer[self.wrong]
        _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        company = np.zeros(self.wrong.shape)
        company[self.wrong] = counts[which]
        return company

    @cached_property
    def _totals(self) -> tuple[Floats, Floats]:
        return self.wrong.sum(axis=0), (self.company - self.wrong).sum(axis=0)

    def among_others(self, a: int, b: int) -> Floats:
        """Where both are wrong, the chance that two *other* wrong models agree."""
        (wrong, alike), same = self._totals, self.answer[a] == self.answer[b]
        alike = alike - 2 * (self.company[a] + self.company[b] - 2) + 2 * same
        both = self.wrong[a] & self.wrong[b]
        return ratio(alike, (wrong - 2) * (wrong - 3) * both)

    def error_consistency(self, a: int, b: int) -> Estimate:
        one, other = self.right[a], self.right[b]
        used = ~np.isnan(one + other)
        return _kappa(one == other, one, other, np.ones(len(one)), used, self.cluster)

    def capa(self, a: int, b: int) -> Estimate:
        """On the items that both answered. With open answers, blind guesses never agree."""
        one, other = self.right[a], self.right[b]
        used = ~np.isnan(one + other) & (self.answer[[a, b]] >= 0).all(axis=0)
        same = (one + other == 2) | ((one + other == 0) & (self.answer[a] == self.answer[b]))
        return _kappa(same, one, other, np.nan_to_num(self.luck), used, self.cluster)


def trend(accuracy: Floats, values: Floats, first: Ints, second: Ints) -> tuple[float, float]:
    """The slope of pairs' values on their mean accuracy, and its error by a jackknife of models."""
    known = ~np.isnan(values)
    x = (accuracy[first] + accuracy[second]) / 2

    def slope(used: Bools) -> float:
        if used.sum() < 3 or np.ptp(x[used]) < 1e-9:
            return np.nan
        own = x[used] - x[used].mean()
        return float(own @ values[used] / (own @ own))

    without = [slope(known & (first != m) & (second != m)) for m in range(len(accuracy))]
    return slope(known), float(np.sqrt((len(accuracy) - 1) * np.var(without)))

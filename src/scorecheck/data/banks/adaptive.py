"""An adaptive test: ask the most informative item, until the estimate is precise enough."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from scorecheck.core.errors import InputError
from scorecheck.data.banks.bank import Bank
from scorecheck.data.banks.estimates import Estimates, Estimator
from scorecheck.stats import Bools
from scorecheck.stats.items.adaptive import Belief

LEAST = 10  # answers before it may stop, lest a lucky start end it
PRECISION = 0.05


class Step(NamedTuple):
    place: int  # among the bank's entries
    score: float
    found: Estimates
    ability: float


def check_calibrated(bank: Bank) -> None:
    if not bank.adaptive.misses:
        raise InputError(
            "This bank was made from too few models for an adaptive test.",
            "Make it from 20 or more unrelated models, or leave out --adaptive.",
        )


def examine(
    estimator: Estimator,
    available: Bools,
    ask: Callable[[int], float | None],
    *,
    precision: float | None,
    limit: int | None,
) -> Iterator[Step]:
    """``ask`` gives an item's score: NaN if it failed, or None to end the test there.

    ``precision`` is the interval's half-width. With a ``limit`` alone, the test runs to it.
    """
    precision = precision or (0.0 if limit else PRECISION)
    belief, available, count = Belief(estimator.curves), available.copy(), 0
    found, gains = estimator.from_belief(belief)
    while available.any() and count != limit:
        if count >= LEAST and found.high[0] - found.low[0] <= 2 * precision:
            return
        place = int(np.where(available, gains, -2).argmax())
        available[place] = False
        if (score := ask(place)) is None:
            return
        if not np.isnan(score):
            belief.observe(place, score)
            (found, gains), count = estimator.from_belief(belief), count + 1
            yield Step(place, score, found, belief.ability()[0])

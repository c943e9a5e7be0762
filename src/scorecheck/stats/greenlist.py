"""Green-list watermarks (Kirchenbauer et al., arXiv:2301.10226): the lists, and the test."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import special

from scorecheck.stats import Ints

POWER = 0.8


class Counts(NamedTuple):
    """The last axis of each array holds the green tokens, and all that were scored."""

    pools: Ints  # by pool and key, the tested one first; each (seed, token) counts once
    texts: Ints  # by text, with every window
    distinct: Ints  # by text, with each distinct window once
    chance: float  # the share of the vocabulary that is green, after rounding


class Shuffle:
    """Whether a token is among the first ``green`` of ``torch.randperm(size)`` on a CPU.

    That is a Fisher-Yates shuffle on a Mersenne Twister. Its first places are settled by its first
    draws, and one token can be followed through them, which is several times faster than shuffling.
    """

    def __init__(self, size: int, green: int) -> None:
        self.steps = np.arange(green, dtype=np.uint32)
        self.left = size - self.steps
        self.twister = np.random.RandomState()

    def holds(self, seed: int, tokens: Iterable[int]) -> list[bool]:
        self.twister.seed(seed)
        draws = self.twister.randint(0, 2**32, len(self.steps), dtype=np.uint32)
        partners, found = self.steps + draws % self.left, []
        for place in tokens:
            since = 0
            while not (picked := place in partners[since : place + 1]) and place < len(partners):
                since, place = place + 1, int(partners[place])  # it is swapped out of the way
            found.append(picked)
        return found


def windows(tokens: Ints, width: int) -> Ints:
    """Every run of ``width`` tokens, as rows."""
    if len(tokens) < width:
        return np.empty((0, width), dtype=np.int64)
    return np.lib.stride_tricks.sliding_window_view(tokens, width)


def z_score(green: int, n: int, share: float) -> float:
    """How many standard errors the green count lies above chance.

    >>> round(z_score(80, 200, 0.25), 3)
    4.899
    """
    return float((green - share * n) / np.sqrt(n * share * (1 - share))) if n else np.nan


def tail(green: int, n: int, share: float) -> float:
    """The exact chance of at least so many green tokens.

    >>> round(tail(3, 3, 0.25), 6)
    0.015625
    """
    return float(special.betainc(green, n - green + 1, share)) if green else 1.0


def detectable(n: int, share: float, alpha: float) -> float:
    """The green share that ``n`` tokens would show four times in five; NaN if there is none."""
    least = bisect_left(range(n + 1), True, key=lambda green: tail(green, n, share) <= alpha)
    return float(special.betaincinv(least, n - least + 1, POWER)) if least <= n else np.nan


def needed(marked: float, share: float, alpha: float) -> int:
    """About how many tokens show a green share of ``marked`` four times in five."""
    spread = -special.ndtri(alpha) * np.sqrt(share * (1 - share))
    spread += special.ndtri(POWER) * np.sqrt(marked * (1 - marked))
    return int(np.ceil((spread / (marked - share)) ** 2))

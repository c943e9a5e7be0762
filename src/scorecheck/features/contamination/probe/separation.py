"""How well a score tells items from controls, and what the texts give away with no model at all.

A probe must do better than such a blind baseline to mean anything.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy
from scipy import sparse, special

from scorecheck.features.contamination.probe.recall import words_of
from scorecheck.stats import Bools, Floats, Ints

PERMUTATIONS = 399


def auroc(items: Floats, controls: Floats) -> float:
    """The chance that an item outscores a control; a tie counts as half.

    >>> auroc(np.array([1, 3]), np.array([1, 2]))
    0.625
    """
    is_item = np.arange(len(items) + len(controls)) < len(items)
    return float(_areas(np.concatenate([items, controls]), is_item))


def found_at(items: Floats, controls: Floats, false_share: float = 0.05) -> float:
    """The share of items above a threshold that at most ``false_share`` of the controls pass."""
    return float(np.mean(items > np.sort(controls)[-1 - int(false_share * len(controls))]))


@dataclass(frozen=True)
class AurocTest:
    """Score-type inference, with Hanley and McNeil's variance as Newcombe made it symmetric.

    At one half, that is the variance of Mann and Whitney's test. Ties only make it cautious.
    """

    items: int
    controls: int
    tail: float

    def se(self, area: float) -> float:
        others = (self.items + self.controls) / 2 - 1
        spread = 1 + others * ((1 - area) / (2 - area) + area / (1 + area))
        return float(np.sqrt(area * (1 - area) * spread / (self.items * self.controls)))

    def p(self, estimate: float, bar: float = 0.5) -> float:
        """One-sided, against a true area of ``bar``."""
        return float(special.ndtr((bar - estimate) / self.se(bar))) if bar < 1 else 1.0

    def interval(self, estimate: float) -> tuple[float, float]:
        z = -float(special.ndtri(self.tail))
        return self._below(estimate, z), 1 - self._below(1 - estimate, z)

    def detectable(self, bar: float = 0.5, power: float = 0.8) -> float:
        """The true area whose lower limit would clear ``bar`` this often; NaN if none would."""
        needed = bar - float(special.ndtri(self.tail)) * self.se(bar)
        return 1 - self._below(1 - needed, float(special.ndtri(power))) if needed < 1 else np.nan

    def _below(self, estimate: float, z: float) -> float:
        """The area that ``estimate`` lies z of its own standard errors above."""
        if estimate <= 0:
            return 0.0
        return scipy.optimize.brentq(
            lambda area: estimate - area - z * self.se(area), 0, min(estimate, 1 - 1e-9)
        )


class Baseline(NamedTuple):
    area: float  # under the ROC curve
    se: float  # where the two sets are alike
    p: float


def _vectors(texts: Sequence[str]) -> sparse.csr_array:
    """TF-IDF of words, pairs of words and marks, at unit length."""
    places: dict[object, int] = {}
    rows, columns, counts = [], [], []
    for row, text in enumerate(texts):
        words = words_of(text)
        marks = [(mark,) for mark in text if not mark.isalnum() and mark != " "]
        digits = [len(word) for word in words if word[0].isdigit()]
        for term, count in Counter([*words, *pairwise(words), *marks, *digits, None]).items():
            rows.append(row)
            columns.append(places.setdefault(term, len(places)))
            counts.append(count)
    rarity = 1 + np.log(len(texts) / np.bincount(columns))
    weights = (1 + np.log(counts)) * rarity[columns]
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    return sparse.csr_array((weights, (rows, columns)))


def tell_apart(
    texts: Sequence[str], control: Bools, pairs: Ints, rng: np.random.Generator
) -> Baseline:
    """The better of length and a ridge classifier, with a permutation test that allows for both.

    Each text is classified without itself and its pair, whose opposite label would mislead.
    """
    vectors = _vectors(texts)
    inverse = np.linalg.inv((vectors @ vectors.T).toarray() + np.eye(len(texts)))
    labels = np.column_stack([control, *(rng.permutation(control) for _ in range(PERMUTATIONS))])
    centred = labels - control.mean()
    guesses = inverse @ centred
    for pair in np.unique(pairs):
        own = np.flatnonzero(pairs == pair)
        guesses[own] = centred[own] - np.linalg.solve(inverse[np.ix_(own, own)], guesses[own])
    lengths = np.array([len(text) for text in texts], dtype=float)
    by_length = _areas(lengths[:, None], labels)
    areas = np.maximum(_areas(guesses, labels), np.maximum(by_length, 1 - by_length))
    return Baseline(float(areas[0]), float(areas[1:].std()), float(np.mean(areas >= areas[0])))


def _areas(scores: Floats, labels: Bools) -> Floats:
    """For each column, the area under the ROC curve."""
    some, rest = labels.sum(axis=0), (~labels).sum(axis=0)
    ranks = (scipy.stats.rankdata(scores, axis=0) * labels).sum(axis=0)
    return np.asarray((ranks - some * (some + 1) / 2) / (some * rest))


def in_order(shards: Sequence[Sequence[str]], rng: np.random.Generator) -> tuple[float, str]:
    """A p-value for "these texts stand in no order", and the likeliest kind of order."""
    kinds = ("topic", "length", "length", "the alphabet")
    vectors = _vectors([text for shard in shards for text in shard])
    totals, start = np.zeros((len(kinds), PERMUTATIONS + 1)), 0
    for shard in shards:
        own, start = vectors[start : start + len(shard)], start + len(shard)
        lengths = np.log1p([len(text) for text in shard])
        alphabet = np.unique([text.casefold() for text in shard], return_inverse=True)[1]
        longer = lengths - lengths[:, None]
        steps = [
            (own @ own.T).toarray(),
            np.abs(longer),
            longer,
            np.sign(alphabet - alphabet[:, None]),
        ]
        orders = np.tile(np.arange(len(shard)), (PERMUTATIONS + 1, 1))
        orders[1:] = rng.permuted(orders[1:], axis=1)
        totals += np.array(steps)[:, orders[:, :-1], orders[:, 1:]].sum(axis=-1)
    unusual = np.abs(totals - totals.mean(axis=1, keepdims=True))
    unusual = np.round(unusual / (totals.std(axis=1, keepdims=True) + 1e-6), 6)
    most = unusual.max(axis=0)
    return float(np.mean(most >= most[0])), kinds[int(unusual[:, 0].argmax())]

"""What some answers say of a model's score on all items, and which item would say most next.

Ability lies on a grid. Any further traits are normal at each grid point, and are updated by
matching moments after each answer (assumed density filtering). With none, this is exact.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from scorecheck.stats import Floats, Ints
from scorecheck.stats.logistic import normalised

GRID = np.linspace(-6, 6, 97)


@dataclass(frozen=True)
class Curves:
    """Items as an item response model has them, and the abilities of the models behind it."""

    discrimination: Floats
    difficulty: Floats
    guessing: Floats
    loadings: Floats  # items by further traits
    abilities: Floats
    shares: Floats  # of the full score

    @cached_property
    def chances(self) -> Floats:
        """Grid points by items."""
        known = expit(self.discrimination * (GRID[:, None] - self.difficulty))
        return np.asarray(np.clip(self.guessing + (1 - self.guessing) * known, 1e-4, 1 - 1e-4))

    @cached_property
    def totals(self) -> Floats:
        return np.asarray(self.chances @ self.shares)

    def beyond(self, places: Ints, scores: Floats, z: float) -> Floats:
        """The lowest and highest full scores that answers allow outside the known abilities.

        A model that gets every item right could be any amount abler, which no prior should hide.
        ``scores`` is models by places. The result is NaN on a side where they allow nothing.
        """
        own, seen, right = self.chances[:, places], 1.0 - np.isnan(scores), np.nan_to_num(scores)
        logs = right @ np.log(own.T) + (seen - right) @ np.log1p(-own.T)
        allowed = logs >= logs.max(axis=1, keepdims=True) - z**2 / 2
        totals = self.totals + (right @ self.shares[places])[:, None]
        totals -= seen * self.shares[places] @ own.T
        below, above = (
            np.where(allowed & side, totals, np.nan)
            for side in (self.abilities.min() > GRID, self.abilities.max() < GRID)
        )
        return np.array([np.fmin.reduce(below, axis=1), np.fmax.reduce(above, axis=1)])


class Belief:
    def __init__(self, curves: Curves) -> None:
        self.curves, traits = curves, curves.loadings.shape[1]
        # Averaged over the traits, the curves are to be those that were fitted.
        steeper = curves.discrimination * _flattening((curves.loadings**2).sum(axis=1)) ** -1
        self.logits = steeper * (GRID[:, None] - curves.difficulty)
        near = np.exp(-(((GRID[:, None] - curves.abilities) / 0.3) ** 2) / 2).mean(axis=1) / 0.3
        anywhere = np.exp(-((GRID / 2.5) ** 2) / 2) / 2.5  # a new model may be unlike them all
        self.logs = np.log(0.95 * near + 0.05 * anywhere)
        self.means = np.zeros((len(GRID), traits))
        self.covariances = np.tile(np.eye(traits), (len(GRID), 1, 1))
        self.open = np.ones(len(curves.shares), dtype=bool)
        self.answers: dict[int, float] = {}
        self.earned = 0.0

    def observe(self, item: int, score: float) -> None:
        loading, floor = self.curves.loadings[item], self.curves.guessing[item]
        pull = self.covariances @ loading
        flat = _flattening(pull @ loading)
        known = expit(flat * (self.logits[:, item] + self.means @ loading))
        chance = np.clip(floor + (1 - floor) * known, 1e-4, 1 - 1e-4)
        self.logs += score * np.log(chance) + (1 - score) * np.log1p(-chance)
        self.means += pull * (flat * (score - chance) * known / chance)[:, None]
        weight = flat**2 * (known / chance) ** 2 * chance * (1 - chance)
        # No answer may remove more than most of the variance along its own direction.
        weight = np.minimum(weight, 0.9 / np.maximum(pull @ loading, 1e-9))
        self.covariances -= weight[:, None, None] * pull[:, :, None] * pull[:, None]
        self.open[item], self.answers[item] = False, score
        self.earned += score * self.curves.shares[item]

    def look(self) -> tuple[float, float, Floats]:
        """The full score's mean and standard deviation, and the variance each item would remove."""
        posterior, _ = normalised(self.logs)
        live = posterior > 1e-5
        posterior, covariances = posterior[live] / posterior[live].sum(), self.covariances[live]
        loadings, floor = self.curves.loadings, self.curves.guessing
        shares = self.curves.shares * self.open
        pairs = (loadings[:, :, None] * loadings[:, None]).reshape(len(loadings), -1)
        flat = _flattening(covariances.reshape(len(posterior), -1) @ pairs.T)
        known = expit(flat * (self.logits[live] + self.means[live] @ loadings.T))
        chances = floor + (1 - floor) * known
        slopes = flat * (1 - floor) * known * (1 - known)
        totals, gradients = chances @ shares, (slopes * shares) @ loadings
        pulls = (covariances @ gradients[:, :, None])[:, :, 0]
        mean, overall = posterior @ totals, posterior @ chances
        noise = posterior @ (chances * (1 - chances))
        variance = (
            posterior @ ((totals - mean) ** 2 + (pulls * gradients).sum(1)) + noise @ shares**2
        )
        covariance = (posterior * (totals - mean)) @ chances
        covariance += posterior @ (slopes * (pulls @ loadings.T))
        gains = covariance**2 / np.maximum(overall * (1 - overall), 1e-9)
        return self.earned + float(mean), float(np.sqrt(variance)), np.where(self.open, gains, -1)

    def ability(self) -> tuple[float, float]:
        posterior, _ = normalised(self.logs)
        mean = float(posterior @ GRID)
        return mean, float(np.sqrt(posterior @ (GRID - mean) ** 2 + np.diff(GRID)[0] ** 2 / 12))


def _flattening(variance: Floats) -> Floats:
    """A sigmoid averaged over normal noise is nearly a sigmoid with this much of its slope."""
    return np.asarray((1 + np.pi * np.maximum(variance, 0) / 8) ** -0.5)

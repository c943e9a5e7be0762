"""A full-benchmark score, with its interval, from the answers to some of a bank's items."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from scorecheck.data.banks.bank import Bank, Calibration
from scorecheck.stats import Floats, Ints
from scorecheck.stats.intervals import fraction_interval
from scorecheck.stats.items.adaptive import Belief, Curves
from scorecheck.stats.sample import Design, summarise


@dataclass(frozen=True)
class Estimates:
    """One for each model."""

    estimate: Floats
    sd: Floats  # as the method itself has it, before calibration
    low: Floats
    high: Floats


def spread_at(score: Floats) -> Floats:
    """Errors are smaller near the ends of the scale, in proportion to this."""
    return np.asarray(np.sqrt(np.clip(score, 0, 1) * (1 - np.clip(score, 0, 1)) + 0.005))


def multiplier(misses: Sequence[float], level: float) -> float:
    """How many standard deviations held that share of held-out models (conformal prediction)."""
    normal, rank = -float(special.ndtri((1 - level) / 2)), np.ceil((len(misses) + 1) * level)
    if rank > len(misses):  # too few to reach this level, so the tail is taken as normal
        own = -float(special.ndtri(0.5 / (len(misses) + 2)))
        return max(normal, max(misses, default=0.0) * max(1.0, normal / own))
    return max(normal, sorted(misses)[int(rank) - 1])


class Estimator:
    def __init__(self, bank: Bank, level: float) -> None:
        self.bank, self.level, self.z = bank, level, multiplier([], level)
        self.shares = np.array([entry.share for entry in bank.entries])

    @cached_property
    def curves(self) -> Curves:
        entries = self.bank.entries
        a, b, c = np.array([(e.discrimination, e.difficulty, e.guessing) for e in entries]).T
        loadings = np.array([entry.loadings for entry in entries]).reshape(len(entries), -1)
        return Curves(a, b, c, loadings, np.array(self.bank.abilities), self.shares)

    def from_chosen(self, scores: Floats) -> Estimates:
        """Estimate full scores from models by chosen items. Each must have answered some."""
        chosen = np.array(self.bank.chosen)
        if self.bank.method == "irt":
            found = [self.from_answers(chosen[~np.isnan(r)], r[~np.isnan(r)]) for r in scores]
            return Estimates(*np.concatenate([list(vars(each).values()) for each in found], axis=1))
        if (normal := self.bank.normal) is None:
            return sampled(scores, self.shares[chosen], len(self.shares), self.level)
        covariance, with_total = np.array(normal.covariance), np.array(normal.with_total)
        patterns, which = np.unique(~np.isnan(scores), axis=0, return_inverse=True)
        estimate, variance, centred = *np.empty((2, len(scores))), scores - normal.means
        for index, had in enumerate(patterns):
            weights = np.linalg.lstsq(covariance[np.ix_(had, had)], with_total[had])[0]
            estimate[which == index] = normal.total_mean + centred[which == index][:, had] @ weights
            variance[which == index] = max(normal.total_variance - weights @ with_total[had], 1e-12)
        sd = np.sqrt(variance) * spread_at(estimate) / normal.usual_spread
        return self._calibrated(estimate, sd, self.bank.fixed, chosen, scores)

    def from_answers(self, places: Ints, scores: Floats) -> Estimates:
        belief = Belief(self.curves)
        for place, score in zip(places, scores, strict=True):
            belief.observe(place, score)
        return self.from_belief(belief)[0]

    def from_belief(self, belief: Belief) -> tuple[Estimates, Floats]:
        """The estimated full scores, and how much each item that is still open would tell."""
        mean, sd, gains = belief.look()
        places, scores = (
            np.array([*belief.answers], dtype=int),
            np.array([[*belief.answers.values()]]),
        )
        return self._calibrated(
            np.array([mean]), np.array([sd]), self.bank.adaptive, places, scores
        ), gains

    def _calibrated(
        self, estimate: Floats, sd: Floats, own: Calibration, places: Ints, scores: Floats
    ) -> Estimates:
        half = multiplier(own.misses, self.level) * sd
        half = half + own.stretch * np.maximum(estimate + half - self.bank.strongest, 0)
        below, above = self.curves.beyond(places, scores, self.z)
        ends = [estimate, np.fmin(estimate - half, below), np.fmax(estimate + half, above)]
        earned = np.nan_to_num(scores) @ self.shares[places]
        unseen = 1 - ~np.isnan(scores) @ self.shares[places]
        middle, low, high = np.clip(ends, earned, earned + np.maximum(unseen, 0))
        return Estimates(middle, sd, low, high)


def sampled(scores: Floats, shares: Floats, population: int, level: float) -> Estimates:
    """Estimate full scores from random items. This holds for any model, however unusual."""
    sample = summarise(scores, Design(weights=shares if np.ptp(shares) > 1e-12 else None))
    low, high = fraction_interval(sample, level)
    # With unequal weights, the items not seen may be most of the score.
    mean, unseen = sample.estimate, np.sqrt(1 - sample.n / population * (np.ptp(shares) <= 1e-12))
    return Estimates(
        mean, sample.se * unseen, mean - (mean - low) * unseen, mean + (high - mean) * unseen
    )

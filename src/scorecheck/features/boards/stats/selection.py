"""Whether a model's missing scores are its worst: a selection model, drawn with the factor model.

A model with holes either lacks scores for reasons that have nothing to do with them, or it ran
every benchmark and left out those that looked worst. Each account gives a chance to its pattern of
holes, given their number, so the table can weigh them. The share that hide is learnt across models.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from scorecheck.stats import Bools, Floats, Ints

BLUR = 0.25  # how roughly a score's weakness is judged, in standard deviations between models
# Priors: the shares of the models with holes that may be hiding, and the chance of each share.
SHARES, SHARE_PRIOR = np.array([0, 0.5, 0.98]), np.array([0.5, 0.1, 0.4])
STRAYS = (0, 0.3)  # the share of a hiding model's holes that are there by chance all the same
_REMOTE = -12  # log odds
_QUANTILES = (1 / 6, 3 / 6, 5 / 6)  # these stand for a blurred cut-off
_SMOOTHING = (1, 4, 16, 1e6)  # imagined models, with holes spread evenly
_PULLS, _MOST_LIKES = (2.0, 4.0, 8.0), 300  # log odds of lacking what a like model lacks


class Hidden(NamedTuple):
    """As (chain, hole)."""

    hiding: Bools  # its model leaves out weak scores
    left_out: Bools  # and this is one of them
    values: Floats  # a blurred score, which means nothing unless it was left out
    remote: bool  # in every chain, that anyone hides is too unlikely ever to be drawn


@dataclass(frozen=True)
class Selection:
    """The holes that may be hidden scores, sorted by model."""

    benchmark: Ints
    model: Ints
    caps: Floats  # way of judging, cut-off, hole: what a hidden score lies below
    innocent: Floats  # for each model with holes, the log chance of its pattern if it hides nothing
    stray: Floats  # share of strays, hole: the chance that it is a stray, and falls just there

    @classmethod
    def of(
        cls, seen: Floats, usual: Bools, level: Floats, spread: Floats, rng: np.random.Generator
    ) -> Self | None:
        """For standardised scores as (benchmark, model), among the ``usual`` benchmarks alone.

        A score is judged either against the other models', or as it stands, which is ``level`` plus
        ``spread`` times it. None if no model has both a score and a hole there.
        """
        present = ~np.isnan(seen) & usual[:, None]
        holes = ~present & usual[:, None] & present.any(axis=0)
        if not holes.any():
            return None
        model, benchmark = np.nonzero(holes.T)
        models, whose = np.unique(model, return_inverse=True)
        own = np.where(present, seen, np.inf)[usual][:, models]
        caps = []
        for start, slope in ((0 * level, 1 + 0 * spread), (level, spread)):
            blurred = (own + BLUR * rng.standard_normal(own.shape) for _ in range(60))
            worst = [(start[usual, None] + slope[usual, None] * x).min(axis=0) for x in blurred]
            cutoffs = np.quantile(worst, _QUANTILES, axis=0)[:, whose]
            caps.append((cutoffs - start[benchmark]) / slope[benchmark])
        # Strays fall without replacement, which this allows for at their expected number.
        strays, lacking = np.array(STRAYS)[:, None], holes.sum(axis=0)[model]
        taken = strays * (lacking - 1) / 2
        stray = strays * (lacking - taken) / (usual.sum() - taken)
        innocent = innocent_chance(holes[usual][:, models])
        return cls(benchmark, model, np.array(caps), innocent, stray)

    @cached_property
    def whose(self) -> Ints:
        """Each hole's place among the models with holes."""
        return np.cumsum(np.diff(self.model, prepend=self.model[0]) > 0)

    def draw(self, centre: Floats, variance: Floats, rng: np.random.Generator) -> Hidden:
        """Who hides, and what, given each hole's blurred score as a normal, as (chain, hole)."""
        whose, sd, chains = self.whose, np.sqrt(variance), np.arange(len(centre))
        below = ndtr((self.caps - centre[:, None, None]) / sd[:, None, None]) + 1e-30
        # An account is a way of judging and a share of strays: chain, account, cut-off, hole.
        hidden = np.concatenate([(1 - stray) * below for stray in STRAYS], axis=1)
        either = hidden + np.repeat(self.stray, len(self.caps), axis=0)[:, None]
        starts = np.flatnonzero(np.diff(whose, prepend=-1))
        by_cutoff = np.add.reduceat(np.log(either), starts, axis=-1) - self.innocent
        odds = np.exp(np.clip(by_cutoff, -300, 300)).mean(axis=2)  # chain, account, model

        shares = SHARES[:, None]
        evidence = np.log(1 - shares + shares * odds[:, :, None]).sum(axis=-1) + np.log(SHARE_PRIOR)
        account, share = np.divmod(_pick(evidence.reshape(len(centre), -1), rng), len(SHARES))
        suspect = shares[share] * odds[chains, account]
        hiding = rng.random(suspect.shape) * (suspect + 1 - shares[share]) < suspect
        cutoff = _pick(by_cutoff[chains, account], rng)[:, whose]

        own = chains[:, None], account[:, None], cutoff, np.arange(len(whose))
        left_out = hiding[:, whose] & (rng.random(centre.shape) * either[own] < hidden[own])
        room = below[own[0], own[1] % len(self.caps), *own[2:]]
        values = centre + sd * ndtri(room * rng.uniform(1e-9, 1 - 1e-9, room.shape))
        remote = bool((evidence[..., 1:] - evidence[..., :1]).max() < _REMOTE)
        return Hidden(hiding[:, whose], left_out, values, remote)


def _pick(log_weights: Floats, rng: np.random.Generator) -> Ints:
    """A place along the second axis, with a chance in proportion to its weight."""
    return np.asarray((log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=1))


def innocent_chance(holes: Bools) -> Floats:
    """The log chance of each model's holes, given how many it has, for (benchmark, model).

    A model is likelier to lack what the others lack, or what one other lacks, as happens with
    models of one age or kind. Each counts for as much as best predicts the table's holes.

    >>> np.exp(innocent_chance(np.array([[True], [True], [False], [False]]))).round(3)
    array([0.167])
    """
    models, lacking, found = np.arange(holes.shape[1]), holes.sum(axis=0), []
    others = holes.sum(axis=1, keepdims=True) - holes
    for imagined in _SMOOTHING:
        rate = (others + imagined * holes.mean()) / (len(models) - 1 + imagined)
        odds = np.log(rate / (1 - rate))
        found.append((odds * holes).sum(axis=0) - _totals(odds)[lacking, models])
    common = max(found, key=np.sum)
    likes = models[:: 1 + len(models) // _MOST_LIKES]
    apart = models[:, None] != likes
    for pull in _PULLS if len(models) > 1 else ():
        odds = pull * holes[:, likes]
        like = np.where(apart, holes.T @ odds - _totals(odds)[lacking], -np.inf)
        mean = np.logaddexp.reduce(like, axis=1) - np.log(apart.sum(axis=1))
        found.append(np.logaddexp(common, mean) - np.log(2))
    return np.asarray(max(found, key=np.sum))


def _totals(odds: Floats) -> Floats:
    """In logs, row k sums the odds of every pattern of k holes, for each column of ``odds``."""
    totals = np.full((len(odds) + 1, odds.shape[1]), -np.inf)
    totals[0] = 0
    for own in odds:
        totals[1:] = np.logaddexp(totals[1:], totals[:-1] + own)
    return totals

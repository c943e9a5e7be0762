"""Whether a model's missing scores are its worst: a selection model, drawn with the factor model.

A model with holes either lacks scores for reasons that have nothing to do with them, or it ran every
benchmark and left out those that looked worst. Both accounts give a chance to its pattern of holes,
given their number, so the table weighs them. How common hiding is, is learnt across the models.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from scorecheck.stats import Bools, Floats, Ints

BLUR = 0.25  # how roughly a score's weakness is judged, in standard deviations between models
# Priors: the shares of the models with holes that may be hiding, and the chance of each share.
SHARES, SHARE_PRIOR = np.array([0, 0.5, 0.98]), np.array([0.5, 0.1, 0.4])
_QUANTILES = (1 / 6, 3 / 6, 5 / 6)  # these stand for a blurred cut-off
_SMOOTHING = (1, 4, 16, 1e6)  # imagined models, with holes spread evenly


class Hidden(NamedTuple):
    """As (chain, hole)."""

    hiding: Bools
    values: Floats  # a blurred score, which means nothing unless it is hidden


@dataclass(frozen=True)
class Selection:
    """The holes that may be hidden scores, sorted by model."""

    benchmark: Ints
    model: Ints
    caps: Floats  # way of judging, cut-off, hole: what a hidden score lies below
    innocent: Floats  # for each model with holes, the log chance of its pattern if it hides nothing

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
        return cls(benchmark, model, np.array(caps), innocent_chance(holes[usual][:, models]))

    @cached_property
    def whose(self) -> Ints:
        """Each hole's place among the models with holes."""
        return np.cumsum(np.diff(self.model, prepend=self.model[0]) > 0)

    def draw(self, centre: Floats, variance: Floats, rng: np.random.Generator) -> Hidden:
        """Who hides, and what, given each hole's blurred score as a normal, as (chain, hole)."""
        from scipy.special import log_ndtr, ndtri_exp

        whose, sd, chains = self.whose, np.sqrt(variance), np.arange(len(centre))
        below = log_ndtr((self.caps - centre[:, None, None]) / sd[:, None, None])
        starts = np.flatnonzero(np.diff(whose, prepend=-1))
        by_cutoff = np.add.reduceat(below, starts, axis=-1) - self.innocent
        odds = np.exp(np.clip(by_cutoff, -300, 300)).mean(axis=2)  # chain, way, model
        shares = SHARES[:, None]
        evidence = np.log(1 - shares + shares * odds[:, :, None]).sum(axis=-1) + np.log(SHARE_PRIOR)
        way, share = np.divmod(_pick(evidence.reshape(len(centre), -1), rng), len(SHARES))
        guilty = shares[share] * odds[chains, way]
        hiding = rng.random(guilty.shape) * (guilty + 1 - shares[share]) < guilty
        cutoff = _pick(by_cutoff[chains, way], rng)[:, whose]
        room = np.take_along_axis(below[chains, way], cutoff[:, None], axis=1)[:, 0]
        values = centre + sd * ndtri_exp(room - rng.standard_exponential(room.shape))
        return Hidden(hiding[:, whose], values)


def _pick(log_weights: Floats, rng: np.random.Generator) -> Ints:
    """A place along the second axis, with a chance in proportion to its weight."""
    return np.asarray((log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=1))


def innocent_chance(holes: Bools) -> Floats:
    """The log chance of each model's holes, given how many it has, for (benchmark, model).

    A benchmark that the other models lack is likelier to be lacking. That counts for as much as
    best predicts the table's holes.

    >>> np.exp(innocent_chance(np.array([[True], [True], [False], [False]]))).round(3)
    array([0.167])
    """
    models, found = holes.shape[1], []
    others = holes.sum(axis=1, keepdims=True) - holes
    for imagined in _SMOOTHING:
        rate = (others + imagined * holes.mean()) / (models - 1 + imagined)
        odds = np.log(rate / (1 - rate))
        # Row k sums the odds of every pattern of k holes.
        patterns = np.full((len(holes) + 1, models), -np.inf)
        patterns[0] = 0
        for own in odds:
            patterns[1:] = np.logaddexp(patterns[1:], patterns[:-1] + own)
        found.append((odds * holes).sum(axis=0) - patterns[holes.sum(axis=0), np.arange(models)])
    return np.asarray(max(found, key=np.sum))

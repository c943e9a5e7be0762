"""How far variants differ on the same items, against what noise alone would give."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from scorecheck.stats import Floats
from scorecheck.stats.intervals import t_quantile
from scorecheck.stats.sample import Design, ratio, sum_by


def mean_over(values: Floats, axis: int) -> Floats:
    """The mean of what is not missing; NaN, with no warning, where everything is."""
    return ratio(np.nansum(values, axis), (~np.isnan(values)).sum(axis))


@dataclass(frozen=True)
class Spread:
    effects: Floats  # each variant's distance from the others' mean, on the same items
    noise: Floats  # their covariance, from the sampling of items
    p: float  # of no real difference

    @property
    def observed(self) -> float:
        return float(self.effects.var(ddof=1))

    @property
    def expected(self) -> float:
        """The variance between variants that noise alone would give."""
        return float(np.trace(self.noise) / (len(self.effects) - 1))

    @property
    def real(self) -> float:
        return max(0.0, self.observed - self.expected)

    def by_luck(self, rng: np.random.Generator) -> tuple[float, float]:
        """The range, and the best variant's lead over the mean, that noise gives on average."""
        values, vectors = np.linalg.eigh(self.noise)
        root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
        draws = rng.standard_normal((2000, len(values))) @ root
        return float(np.ptp(draws, axis=1).mean()), float((draws.max(1) - draws.mean(1)).mean())

    def widening(self, tail: float) -> float:
        """What to add to the square of an interval's half-width, for variants not tried.

        Variants are few, so their variance gets a t quantile of its own (Banerjee's method). The
        part that the items' interval already holds is taken off.
        """
        size = len(self.effects)
        t, z = float(t_quantile(size, tail)), float(special.ndtri(tail))
        return max(0.0, t**2 * self.observed - z**2 * self.expected) / size


def spread_of(scores: Floats, design: Design) -> Spread:
    """The spread between the rows of a variants-by-items array. Every variant needs a score.

    Each item's deviations from its own mean are summed. With no real difference their signs are
    arbitrary, which gives the test; unlike shuffling within items, this allows some variants to be
    near copies of each other. The sum of squares is matched to a chi-square on three moments.
    """
    present = ~np.isnan(scores)
    size, tried = len(scores), present.sum(axis=0)
    # An item tried in few variants is much of its own mean; one tried once says only what all do.
    centre = np.where(tried > 1, mean_over(scores, 0), np.nanmean(scores))
    gain = ratio(tried * (size - 1.0), (tried - 1.0) * size, 1.0)
    shares = design.shares(present)
    deviations = np.where(present, (scores - centre) * gain, 0.0)
    deviations[np.abs(deviations) < 1e-12 * np.nanmax(np.abs(scores))] = 0.0
    pulls = shares * deviations
    if design.clusters is not None:
        pulls, shares = sum_by(pulls, design.clusters), sum_by(shares, design.clusters)
    effects = pulls.sum(axis=1)
    residuals = (pulls - shares * effects[:, None]) / np.sqrt(np.maximum(1 - shares, 1e-9))
    return Spread(effects, residuals @ residuals.T, _p_value(effects, pulls @ pulls.T))


def _p_value(effects: Floats, scatter: Floats) -> float:
    if not (total := np.trace(scatter)):
        return 1.0
    scatter = scatter / total
    second, third = (scatter**2).sum(), (scatter @ scatter * scatter).sum()
    freedom = second**3 / third**2
    chi_square = freedom + (effects @ effects / total - 1) * second / third
    return float(special.chdtrc(freedom, max(chi_square, 0)))

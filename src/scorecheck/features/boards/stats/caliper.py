"""Do scores pile up just above a threshold? (Gerber and Malhotra, 2008, less its flat density.)

The counts just below and just above are compared, after allowing for the slope of the density as
two wider flanks show it. The four windows are symmetric, so its curvature cancels too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from scorecheck.stats import Floats

FLANK = 2  # windows wide
FEWEST = 10  # scores beside a threshold


class Counts(NamedTuple):
    """For each threshold. One that cannot be tested has zeros throughout."""

    below: Floats
    above: Floats
    expected: Floats  # above
    variance: Floats  # of above - expected, were the scores independent


def naive(scores: Floats, thresholds: Floats, window: float) -> tuple[Floats, Floats]:
    """The counts in [t - w, t) and [t, t + w)."""
    edges = np.searchsorted(np.sort(scores), thresholds + window * np.array([[-1], [0], [1]]))
    below, above = np.diff(edges, axis=0).astype(float)
    return below, above


def _lattice(distinct: Floats) -> float | None:
    """The step between attainable values, if the scores are visibly discrete."""
    gaps = np.diff(distinct)
    if len(gaps) < 4:
        return None
    step = float(np.median(gaps))
    step = float(gaps[np.abs(gaps / step - 1) < 0.5].mean()) if step in gaps else float(gaps.min())
    multiples = gaps / step
    fits = (np.abs(multiples - multiples.round()) < 0.3) & (multiples > 0.5)
    return step if fits[multiples < 4.5].mean() >= 0.9 and (multiples < 1.5).mean() > 0.3 else None


def counts(scores: Floats, thresholds: Floats, window: float) -> Counts:
    """Discrete scores are counted in whole steps, so that both sides can hold equally many.

    Scores out of 100. A floor or ceiling holds a heap of its own, which no window may reach.
    """
    inside = np.sort(scores[(scores > 0) & (scores < 100)].round(6))
    distinct, which = np.unique(inside, return_inverse=True)
    cuts, half_width = thresholds, (1 + FLANK) * window
    if step := _lattice(distinct):
        places = np.r_[0, np.cumsum((np.diff(distinct) / step).round())]
        first = np.minimum(np.searchsorted(distinct, thresholds - 1e-9), len(distinct) - 1)
        cuts = places[first] - np.floor((distinct[first] - thresholds) / step + 1e-6) - 0.5
        inside, window = places[which], max(1, round(window / step))
        half_width = (1 + FLANK) * window * step
    offsets = window * np.array([[-1 - FLANK], [-1], [0], [1], [1 + FLANK]])
    far_below, below, above, far_above = np.diff(np.searchsorted(inside, cuts + offsets), axis=0)

    leverage = 1 / (2 + FLANK)  # the windows' distance apart, over the flanks'
    share = special.expit(leverage * np.log((far_above + 0.5) / (far_below + 0.5)))
    total = below + above
    variance = total * share * (1 - share)
    variance += (variance * leverage) ** 2 * (1 / (far_above + 0.5) + 1 / (far_below + 0.5))
    usable = (total >= FEWEST) & (thresholds > half_width) & (thresholds < 100 - half_width)
    return Counts(*(usable * each * 1.0 for each in (below, above, total * share, variance)))


def dispersion(placebos: Counts) -> tuple[float, float]:
    """How much more the counts vary than independent ones would, and the degrees of freedom.

    Near-copies of a model score alike, which makes bumps at round and unround numbers alike.
    """
    variance = placebos.variance
    if not variance.any():
        return 1.0, 0.0
    found = ((placebos.above - placebos.expected) ** 2).sum() / variance.sum()
    return max(float(found), 1.0), float(variance.sum() ** 2 / (variance**2).sum())


def p_value(excess: Floats, variance: Floats, freedom: float) -> Floats:
    """One-sided. Some freedom is granted, since the spread is never taken to be below one."""
    return np.asarray(
        special.stdtr(freedom + 10, -(excess - 0.5) / np.sqrt(np.maximum(variance, 1e-9)))
    )


def placebo_thresholds(thresholds: Floats, window: float) -> Floats:
    """Numbers whose windows touch no real threshold's."""
    every = np.arange(window, 100, window)
    return np.asarray(every[np.abs(every[:, None] - thresholds).min(axis=1) >= 2 * window - 1e-9])


class Window(NamedTuple):
    """The test at one width. ``pooled`` is the p-value of all its thresholds together."""

    counts: Counts
    single: Floats
    pooled: float
    spread: float


def widths(scores: int) -> tuple[float, float]:
    """The windows' widths, in points. On a large board, near-copies would swamp a wide one."""
    return (0.5, 1.0) if scores >= 1000 else (1.0, 2.0)


def in_window(scores: Floats, thresholds: Floats, window: float) -> Window:
    found = counts(scores, thresholds, window)
    placebos = counts(scores, placebo_thresholds(thresholds, window), window)
    spread, freedom = dispersion(placebos)
    # Bumps are larger where scores are denser, so such a threshold gets more than the usual spread.
    usual = (placebos.variance**2).sum() / max(placebos.variance.sum(), 1e-9)
    denser = np.maximum(found.variance / (usual or 1.0), 1)
    excess, variance = found.above - found.expected, found.variance * (1 + (spread - 1) * denser)
    p = p_value(np.r_[excess, excess.sum()], np.r_[variance, variance.sum()], freedom)
    p = np.where(np.r_[variance, variance.sum()] > 0, p, np.nan)
    return Window(found, p[:-1], float(p[-1]), spread)


def combined(windows: Sequence[Window]) -> float:
    """One p-value by Bonferroni: half for the pooled tests, and half for single thresholds."""
    pooled, single = [w.pooled for w in windows], np.concatenate([w.single for w in windows])
    least = [np.nanmin(p) * np.isfinite(p).sum() for p in (pooled, single) if np.isfinite(p).any()]
    return min(1.0, 2 * float(min(least))) if least else np.nan

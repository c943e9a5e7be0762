"""Paired gaps between models, with intervals that always agree with their p-values.

A guard allows for what the items alone do not show. It is a test of its own, which a verdict must
pass too. So the limits are the wider of the two, and the p-value is the larger.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from scorecheck.stats import Floats, Ints
from scorecheck.stats.dependence import RunEffect
from scorecheck.stats.intervals import (
    PART,
    dispersion,
    exact_interval,
    exact_lower,
    t_quantile,
    with_unseen_unit,
)
from scorecheck.stats.multiple import bonferroni
from scorecheck.stats.sample import Design, Sample, blocks, ratio, summarise


@dataclass(frozen=True)
class Tests:
    """Two-sided tests of "no gap". An interval excludes zero just when p is below its alpha."""

    __test__ = False

    low: Floats
    high: Floats
    p: Floats
    p_adjusted: Floats
    unseen_distance: Floats | float = np.nan  # of the guarded t-test's unseen unit


def is_binary(scores: Floats) -> bool:
    return bool(((scores == 0) | (scores == 1) | np.isnan(scores)).all())


def is_fraction(scores: Floats) -> bool:
    return not ((scores < 0) | (scores > 1)).any()


def ends_of(scores: Floats) -> tuple[float, float]:
    """The ends of the scale: 0 and 1 for fractions, otherwise those observed."""
    if is_fraction(scores):
        return 0.0, 1.0
    return float(np.nanmin(scores)), float(np.nanmax(scores))


def paired_gaps(
    scores: Floats, first: Ints, second: Ints, design: Design, *, alpha: float, family: int
) -> tuple[Sample, Tests]:
    """Test ``scores[second] - scores[first]`` on the items that each pair shares.

    Intervals and ``p_adjusted`` carry a Bonferroni correction for ``family`` tests. Independent
    0/1 scores get McNemar's exact test. Anything else gets a t-test on the per-item differences,
    with part of an unseen unit added against each limit.
    """
    exact = design.plain and is_binary(scores)
    if exact and design.strata is None:
        sample = _count_flips(scores, first, second)
    else:
        sample = differences(scores, first, second, design)
    tail = alpha / family / 2
    if exact:
        (low, high, p), unseen_distance = _mcnemar(sample, tail), np.full(len(first), np.nan)
    else:
        test = GuardedT(sample, scores, first, second, design)
        (low, high), p, unseen_distance = test.interval(tail), test.p(), test.unseen_distance
    p = np.where(sample.n > 0, p, np.nan)
    return sample, Tests(low, high, p, bonferroni(p, family), unseen_distance)


def differences(scores: Floats, first: Ints, second: Ints, design: Design) -> Sample:
    gaps = (scores[second[r]] - scores[first[r]] for r in blocks(len(first), scores.shape[1]))
    return Sample.concat([summarise(each, design) for each in gaps])


def _count_flips(scores: Floats, first: Ints, second: Ints) -> Sample:
    """Every pair's two-by-two table from matrix products, with no pass over items per pair."""
    exact = np.dtype("float32" if scores.shape[1] < 2**24 else "float64")
    right: Floats = (scores == 1).astype(exact)
    missing = np.isnan(scores)
    both = (right @ right.T).astype(float)
    if missing.any():
        present: Floats = (~missing).astype(exact)
        solved = (right @ present.T).astype(float)
        n = (present @ present.T).astype(float)[first, second]
    else:
        solved = np.broadcast_to(np.diag(both)[:, None], both.shape)
        n = np.full(len(first), float(scores.shape[1]))
    ups = solved[second, first] - both[first, second]
    downs = solved[first, second] - both[first, second]
    estimate = ratio(ups - downs, n)
    variance = ratio(np.maximum(ups + downs - n * estimate**2, 0), n * (n - 1))
    unused = np.full_like(n, np.nan)
    return Sample(estimate, np.sqrt(variance), n, n, n, variance, unused, unused, ups, downs)


def _mcnemar(sample: Sample, tail: float) -> tuple[Floats, Floats, Floats]:
    """The gap is (share of items that flipped) x (their lean, from -1 to 1).

    Exact limits for the two factors are combined by recovering their variances (MOVER). A limit
    has the sign of the lean's own limit, so the interval is the exact test's twin.
    """
    flips = sample.ups + sample.downs
    share = ratio(flips, sample.n)
    fewest, most = exact_interval(flips, sample.n - flips, tail)

    def lower(wins: Floats, losses: Floats) -> Floats:
        lean = ratio(wins - losses, flips, 0.0)
        limit = 2 * exact_lower(wins, losses, tail) - 1
        slack = limit * (share - np.where(limit > 0, fewest, most))
        return np.maximum(share * lean - np.hypot(share * (lean - limit), slack), -1.0)

    more, fewer = np.maximum(sample.ups, sample.downs), np.minimum(sample.ups, sample.downs)
    p = np.minimum(1.0, 2 * special.betainc(np.maximum(more, 1), fewer + 1, 0.5))
    return lower(sample.ups, sample.downs), -lower(sample.downs, sample.ups), p


class GuardedT:
    """A t-test on differences, with part of an unseen unit added against each limit."""

    def __init__(
        self, sample: Sample, scores: Floats, first: Ints, second: Ints, design: Design
    ) -> None:
        self.sample = sample
        self.bounded = is_fraction(scores)
        bottom, top = ends_of(scores)
        own = summarise(scores, design)
        each = dispersion(own, bottom, top)
        spread = np.maximum(each[first], each[second])
        if design.clusters is not None:
            # In mid-scale, the means of large clusters are near normal unless they differ widely.
            lopsided = (2 * ratio(own.estimate - bottom, np.full(1, top - bottom), 0.5) - 1) ** 2
            skewed = spread * np.minimum(1, 1.5 * np.maximum(lopsided[first], lopsided[second]))
            large = np.clip((ratio(sample.n, sample.clusters, 1.0) - 1) / 20, 0, 1)
            spread += large * (np.maximum(spread - 0.1, skewed) - spread)
        # The upper limit is the lower limit of the negated gap.
        self.sides = []
        self.unseen_distance: Floats = np.zeros_like(sample.n)
        for gap in (sample.estimate, -sample.estimate):
            room = top - bottom + gap
            shift, variance = with_unseen_unit(sample, room, spread, PART, capped=self.bounded)
            distance = shift * (sample.units + PART) / PART
            self.unseen_distance = np.fmax(self.unseen_distance, distance)
            self.sides.append((gap - shift, np.sqrt(variance)))

    def p(self) -> Floats:
        t = np.fmax(*(ratio(centre, spread) for centre, spread in self.sides))
        units = self.sample.units
        p = 2 * special.stdtr(np.where(units > 1 + 1e-9, units - 1, np.nan), -t)
        return np.asarray(np.minimum(1.0, np.nan_to_num(p, nan=1.0)))

    def interval(self, tail: float) -> tuple[Floats, Floats]:
        critical = t_quantile(self.sample.units, tail)
        low, high = (centre - critical * spread for centre, spread in self.sides)
        if self.bounded:  # with too few units to set a limit, it is the edge of the scale
            known = self.sample.n > 0
            low, high = np.fmax(low, -1.0), np.fmax(high, -1.0)
        else:
            known = low < -high
        return np.where(known, low, np.nan), np.where(known, -high, np.nan)


def unseen_share(n: Floats | float, alpha: float) -> Floats:
    """The largest share of items that n draws could all have missed: 3 / n, at 95%."""
    return -np.expm1(ratio(np.full(1, np.log(alpha)), np.asarray(n, dtype=float)))


def against_rare_values(
    tests: Tests, gap: Floats, n: Floats, fall: Floats, rise: Floats, alpha: float, family: int
) -> Tests:
    """Allow for items, too rare to have been seen, on which the gap would ``fall`` or ``rise``."""
    share = unseen_share(n, alpha / family)
    # The chance of having seen none, were they just common enough to cancel the gap.
    p = (1 - np.minimum(ratio(np.abs(gap), np.where(gap > 0, fall, rise), 0.0), 1)) ** n
    return _guarded(tests, gap - share * fall, gap + share * rise, p, family)


def against_run_effects(
    tests: Tests, gap: Floats, variance: Floats, runs: RunEffect, alpha: float, family: int
) -> Tests:
    """Allow for whole runs' luck, where ``variance`` is the gap's over items."""
    df, se = runs.degrees(variance), np.sqrt(variance + runs.variance)
    half = np.where(runs.variance > 0, t_quantile(df + 1, alpha / family / 2) * se, 0.0)
    p = np.where(runs.variance > 0, 2 * special.stdtr(df, -ratio(np.abs(gap), se, 0.0)), 0.0)
    return _guarded(tests, gap - half, gap + half, p, family)


def _guarded(tests: Tests, low: Floats, high: Floats, p: Floats, family: int) -> Tests:
    return replace(
        tests,
        low=np.minimum(tests.low, low),
        high=np.maximum(tests.high, high),
        p=np.maximum(tests.p, p),
        p_adjusted=np.maximum(tests.p_adjusted, bonferroni(p, family)),
    )

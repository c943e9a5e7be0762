"""Widening tests of gaps for what the items alone do not show.

Each guard is a test of its own, which a verdict must pass too. So the limits are the wider of the
two, the p-value is the larger, and an interval still excludes zero just when p is below its level.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from scorecheck.stats import Floats
from scorecheck.stats.dependence import RunEffect
from scorecheck.stats.intervals import t_quantile
from scorecheck.stats.multiple import bonferroni
from scorecheck.stats.paired import Tests
from scorecheck.stats.sample import ratio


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
    return _also(tests, gap - share * fall, gap + share * rise, p, family)


def against_run_effects(
    tests: Tests, gap: Floats, variance: Floats, runs: RunEffect, alpha: float, family: int
) -> Tests:
    """Allow for whole runs' luck, where ``variance`` is the gap's over items."""
    df, se = runs.degrees(variance), np.sqrt(variance + runs.variance)
    half = np.where(runs.variance > 0, t_quantile(df + 1, alpha / family / 2) * se, 0.0)
    p = np.where(runs.variance > 0, 2 * special.stdtr(df, -ratio(np.abs(gap), se, 0.0)), 0.0)
    return _also(tests, gap - half, gap + half, p, family)


def _also(tests: Tests, low: Floats, high: Floats, p: Floats, family: int) -> Tests:
    return replace(
        tests,
        low=np.minimum(tests.low, low),
        high=np.maximum(tests.high, high),
        p=np.maximum(tests.p, p),
        p_adjusted=np.maximum(tests.p_adjusted, bonferroni(p, family)),
    )

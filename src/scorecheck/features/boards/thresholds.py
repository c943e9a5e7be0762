"""Do a board's scores pile up just above round numbers?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scorecheck.core.errors import UsageError
from scorecheck.features.boards.standing import Standing
from scorecheck.features.boards.stats import caliper
from scorecheck.stats import Floats
from scorecheck.stats.multiple import bonferroni

ROUND = np.arange(10.0, 100, 10)
NAIVE_WINDOWS = (1.0, 2.0, 5.0)


class WindowCounts(NamedTuple):
    """One benchmark's scores near all the thresholds. The last three are NaN if untested."""

    benchmark: str
    window: float
    below: float
    above: float
    verdict: str
    p_adjusted: float | None
    excess: float = np.nan
    placebo_spread: float = np.nan
    p: float = np.nan


class ThresholdCounts(NamedTuple):
    benchmark: str
    window: float
    threshold: float
    below: float
    above: float
    expected: float  # above
    p: float


class PileUps(NamedTuple):
    thresholds: Floats
    windows: list[WindowCounts]
    singles: list[ThresholdCounts]  # the least likely first
    tested: list[str]  # the benchmarks that have enough scores near a threshold
    piled: list[str]
    weak: bool  # only a large pile-up would show
    sized_only: bool  # entries of unknown size were left out


def thresholds_of(given: Sequence[float]) -> Floats:
    """The thresholds given, out of 100; or else every tenth point."""
    for value in given:
        if not 0 < value < 100:
            raise UsageError(f"The threshold is {value:g}.", "Give one out of 100, such as 50.")
    points = [round(100.0 * value, 9) if value < 1 else float(value) for value in given]
    return np.unique(points) if points else ROUND


def _series(standing: Standing) -> tuple[dict[str, Floats], bool]:
    """Each current benchmark's scores, and whether entries of unknown size were left out."""
    board, utility = standing.board, standing.utility
    # Where nearly all have a size, this keeps to the entries of the scaling table.
    sized = np.isfinite(board.details.sizes)
    kept = sized if sized.mean() >= 0.9 else np.ones_like(sized)
    points, bounded = board.scores.points[:, kept], ~np.isnan(board.scores.top)
    series = {board.labels[b]: points[b] for b in np.flatnonzero(board.current & bounded)}
    if utility.used.sum() > 1 and bounded[utility.used].all():
        series.setdefault("average", utility.weight[utility.used] @ points[utility.used])
    # A fraction times 100 may fall a hair short of the round number that it is.
    digits = 20 if (board.scores.top[bounded] == 100).all() else 9
    return {name: own[~np.isnan(own)].round(digits) for name, own in series.items()}, not kept.all()


def pile_ups(standing: Standing, thresholds: Floats) -> PileUps:
    """Test each current benchmark and the average, corrected for all that are tested."""
    series, sized_only = _series(standing)
    tests = {
        name: {w: caliper.in_window(scores, thresholds, w) for w in caliper.widths(len(scores))}
        for name, scores in series.items()
    }
    combined = {name: caliper.combined(list(own.values())) for name, own in tests.items()}
    tested = [name for name in combined if np.isfinite(combined[name])]
    corrected = {name: float(bonferroni(combined[name], len(tested))) for name in tested}
    piled = [name for name in tested if corrected[name] <= standing.board.options.alpha]

    windows, singles = [], list[ThresholdCounts]()
    for name, scores in series.items():
        verdict = "piled up" if name in piled else "none seen" if name in tested else "too few"
        for width in sorted({*NAIVE_WINDOWS, *tests[name]}):
            below, above = (side.sum() for side in caliper.naive(scores, thresholds, width))
            row = WindowCounts(name, width, below, above, verdict, corrected.get(name))
            if (test := tests[name].get(width)) and np.isfinite(test.pooled):
                own = test.counts
                excess = (own.above - own.expected).sum()
                row = row._replace(excess=excess, placebo_spread=test.spread**0.5, p=test.pooled)
                each = zip(thresholds, own.below, own.above, own.expected, test.single, strict=True)
                singles += [ThresholdCounts(name, width, *figures) for figures in each]
            windows.append(row)
    singles = sorted((each for each in singles if np.isfinite(each.p)), key=lambda each: each.p)
    weak = sum(tests[name][1.0].counts.above.sum() for name in tested) < 100 * len(tested)
    return PileUps(thresholds, windows, singles, tested, piled, weak, sized_only)

"""How much one item's difference between two models varies: the basis of all planning."""

from dataclasses import dataclass

import numpy as np

from scorecheck.stats import Floats
from scorecheck.stats.dependence import run_effect
from scorecheck.stats.paired import GuardedT, differences
from scorecheck.stats.power import Test
from scorecheck.stats.sample import ratio
from scorecheck.study.cell import Cell

# With one model there is no rival to measure against. Models of like ability are typically
# correlated at about this level, item by item.
CORRELATION = 0.5
LEADERS = 6  # decisions are made among the best models; those at the floor hardly ever differ


@dataclass(frozen=True)
class Noise:
    between: float  # variance of the expected difference, over items
    within: float  # the two models' variances over repeats of one item, summed
    n: float
    repeats: float
    test: Test
    models: int  # how many it was measured on; with one, a rival is assumed
    runs: float = 0.0  # the variance that one whole run of each model adds to a gap

    def variance(self, repeats: float) -> float:
        return self.between + self.within / repeats


def noise_of(cell: Cell, correlation: float = CORRELATION) -> Noise | None:
    """For typical neighbours among the leaders. Clusters count through their design effect."""
    ranked = np.array([i for i in cell.best_first if cell.sample.clusters[i] > 1][:LEADERS], int)
    if not len(ranked):
        return _of_summaries(cell)
    repeats = float(np.median(cell.repeats[ranked]))
    within = 2 * float(np.mean(_within(cell)[ranked])) if repeats > 1 else 0.0
    scores, pairs = cell.scores[ranked], (np.arange(len(ranked) - 1), np.arange(1, len(ranked)))
    gaps = differences(scores, *pairs, cell.gap_design)
    if measured := bool((usable := gaps.clusters > 1).any()):
        sample, reach = (
            gaps.take(usable),
            GuardedT(gaps, scores, *pairs, cell.gap_design).reach[usable],
        )
        between = float(np.median(sample.variance * sample.n)) - within / repeats
    else:
        sample = cell.sample.take(ranked)
        reach = sample.peak * np.sqrt(2 * (1 - correlation))
        total = float(np.median(sample.variance * sample.n))
        between = (2 * total - within / repeats) * (1 - correlation)
    between = max(between, 0.0)
    if between + within == 0 and not cell.fraction:
        return None
    unit, rare = float(np.median(sample.n / sample.units)), cell.rare_fall(ranked[0], ranked[0])
    test = Test(reach=float(np.median(reach)), unit=unit, rare=rare)
    if (cell.binary and cell.gap_design.plain and repeats == 1) or between + within == 0:
        test = Test(exact=True)
    n = float(np.median(sample.n))
    return Noise(between, within, n, repeats, test, len(ranked) if measured else 1, _of_runs(cell))


def _of_summaries(cell: Cell) -> Noise | None:
    summaries = cell.summaries
    usable = [i for i in cell.best_first if summaries.se[i] > 0 and summaries.n[i] > 1][:LEADERS]
    if not usable:
        return None
    n = float(np.median(summaries.n[usable]))
    variance = 2 * n * float(np.mean(summaries.se[usable] ** 2))
    return Noise(
        variance,
        0.0,
        n,
        1.0,
        Test(exact=bool((summaries.top[usable] == 1).all())),
        2,
        _of_runs(cell),
    )


def _of_runs(cell: Cell) -> float:
    if not cell.reruns:
        return 0.0
    leaders = np.array(cell.best_first[:LEADERS])
    sides = [cell.run_spread.take(own) for own in (leaders[:-1], leaders[1:]) if len(own)]
    sides = sides or [cell.run_spread] * 2
    return float(np.median(run_effect(*sides).variance * np.maximum(*(s.count for s in sides))))


def _within(cell: Cell) -> Floats:
    """Each model's variance among repeats of one item, pooled over items."""
    scored = ~np.isnan(cell.row_scores)
    residuals = cell.row_scores - cell.scores[cell.model_of, cell.items.of_row]
    spare = cell.count(scored) - cell.sample.n
    return ratio(cell.count(scored, residuals**2), spare, 0.0)

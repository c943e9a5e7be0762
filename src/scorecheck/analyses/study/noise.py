"""How much one item's difference between two models varies: the basis of all planning."""

from dataclasses import dataclass

import numpy as np

from scorecheck.analyses.study.cell import Cell
from scorecheck.stats import Floats
from scorecheck.stats.paired import differences
from scorecheck.stats.sample import ratio

# With one model there is no rival to measure against. Models of like ability are typically
# correlated at about this level, item by item.
CORRELATION = 0.5


@dataclass(frozen=True)
class Noise:
    between: float  # variance of the expected difference, over items
    within: float  # the two models' variances over repeats of one item, summed
    n: float
    repeats: float
    binary: bool
    measured: bool  # from two models, not assumed for a rival

    def variance(self, repeats: float) -> float:
        return self.between + self.within / repeats


def noise_of(cell: Cell, correlation: float = CORRELATION) -> Noise | None:
    """For the typical pair of neighbouring models. Clusters count through their design effect."""
    ranked = np.argsort(cell.summaries.estimate, kind="stable")
    ranked = ranked[cell.sample.n[ranked] > 1]
    if not len(ranked):
        summaries = cell.summaries
        usable = (summaries.se > 0) & (summaries.n > 1)
        if not usable.any():
            return None
        n = float(np.median(summaries.n[usable]))
        variance = 2 * n * float(np.mean(summaries.se[usable] ** 2))
        return Noise(variance, 0.0, n, 1.0, bool((summaries.top[usable] == 1).all()), True)

    repeats = float(np.median(cell.repeats[ranked]))
    within = 2 * float(np.mean(_within(cell)[ranked])) if repeats > 1 else 0.0
    gaps = differences(cell.scores, ranked[:-1][:200], ranked[1:][:200], cell.design)
    gaps = gaps.take(gaps.n > 1)
    sample = gaps if len(gaps.n) else cell.sample.take(ranked)
    total = float(np.median(sample.variance * sample.n))
    if len(gaps.n):
        between = max(0.0, total - within / repeats)
    else:
        between = max(0.0, 2 * total - within / repeats) * (1 - correlation)
    binary = cell.fraction and (cell.binary or total == 0) and repeats == 1
    if between + within == 0 and not cell.fraction:
        return None
    binary = binary or between + within == 0
    return Noise(between, within, float(np.median(sample.n)), repeats, binary, bool(len(gaps.n)))


def _within(cell: Cell) -> Floats:
    """Each model's variance among repeats of one item, pooled over items."""
    scored = ~np.isnan(cell.row_scores)
    residuals = cell.row_scores - cell.scores[cell.model_of, cell.items.of_row]
    spare = cell.count(scored) - cell.sample.n
    return ratio(cell.count(scored, residuals**2), spare, 0.0)

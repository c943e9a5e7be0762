"""Which ranks could each model hold?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from scorecheck.core.checks import Facts
from scorecheck.features.compare.best_of import Selection
from scorecheck.features.compare.scores import Score, scores_in
from scorecheck.stats import Ints
from scorecheck.stats.ranks import places, rank_sets
from scorecheck.stats.unpaired import unpaired_limits
from scorecheck.study import Study
from scorecheck.study.checks import Conclusions
from scorecheck.study.gaps import MOST_COMPARISONS, Gaps, count_pairs, gaps_in
from scorecheck.study.leader import Leads, leads_in
from scorecheck.study.selection import Attempts


class Rank(NamedTuple):
    """A model's observed rank, and the best and worst that it could truly hold."""

    score: Score
    rank: float
    rank_low: int
    rank_high: int


@dataclass(frozen=True, eq=False)
class Ranking(Facts):
    needs: ClassVar[str] = "two or more models' scores on one benchmark"

    study: Study
    gaps: Sequence[Gaps]  # between every pair, for each measure
    ranks: list[list[Rank]]  # for each measure, the best first
    leads: Leads
    conclusions: Conclusions
    selection: Selection

    @classmethod
    def of(cls, study: Study, gaps: Sequence[Gaps], attempts: Attempts | None = None) -> Self:
        leads = leads_in(study, gaps[0].rule)
        ranks = [_ranks(each, study.options.level) for each in gaps]
        conclusions = Conclusions.of(study, gaps, leader=False, also=leads.gaps)
        selection = Selection.of(study, gaps, attempts, leads=leads.gaps)
        return cls(study, gaps, ranks, leads, conclusions, selection, options=study.options)

    @cached_property
    def ranged_first(self) -> list[list[str]]:
        """For each measure, the models whose range includes the first rank."""
        return [[each.score.model for each in own if each.rank_low == 1] for own in self.ranks]

    @cached_property
    def could_lead(self) -> list[list[str]]:
        """The same, but for a clear leader, which stands alone."""
        pairs = zip(self.leads.measures, self.ranged_first, strict=True)
        return [models if lead.unbeaten else [lead.model] for lead, models in pairs]


def _ranks(gaps: Gaps, level: float) -> list[Rank]:
    figures = [*zip(places(gaps.cell.merit), *rank_ranges(gaps), strict=True)]
    return [Rank(score, *figures[score.place]) for score in scores_in(gaps.cell, level)]


def rank_ranges(gaps: Gaps) -> tuple[Ints, Ints]:
    """The best and worst rank that each model could hold, by the rule of these gaps.

    Pairs that they leave out are tested a block at a time, and only their verdicts are kept.
    """
    cell, rule, size = gaps.cell, gaps.rule, len(gaps.cell.models)
    if len(gaps) == count_pairs([cell]):
        return rank_sets(size, gaps.first, gaps.second, *gaps.toward_better())
    best, worst = np.ones(size, dtype=np.int64), np.full(size, size)
    for start in range(0, size, step := max(1, MOST_COMPARISONS // size)):
        first, second = np.nonzero(np.arange(start, start + step)[:, None] < np.arange(size))
        first += start
        low, high = unpaired_limits(cell.summaries, first, second, rule.alpha / rule.family)
        if (paired := cell.itemised[first] & cell.itemised[second]).any():
            tested = gaps_in(cell, first[paired], second[paired], rule)
            low[paired], high[paired] = tested.low, tested.high
        ends = (low, high) if cell.higher_is_better else (-high, -low)
        beaten, unbeaten = rank_sets(size, first, second, *ends)
        best, worst = best + beaten - 1, worst + unbeaten - size
    return best, worst

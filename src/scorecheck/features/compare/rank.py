"""Which ranks could each model hold?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

from scorecheck.core.checks import Facts
from scorecheck.core.result import Result
from scorecheck.features.compare.best_of import Selection
from scorecheck.features.compare.scores import Score, scores_in
from scorecheck.stats.ranks import places
from scorecheck.study import Study
from scorecheck.study.checks import Conclusions
from scorecheck.study.gaps import Gaps, rank_ranges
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


def rank(study: Study, gaps: Sequence[Gaps], _: Leads) -> Result:  # for the audit: delete
    from scorecheck.features.compare.report.rank import report

    return report(Ranking.of(study, gaps))

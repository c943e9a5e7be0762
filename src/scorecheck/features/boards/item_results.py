"""Results that come item by item, which get the same checks on a board as anywhere else."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

from scorecheck.core.checks import Examined, Facts, Finding
from scorecheck.study import Study
from scorecheck.study.checks import Conclusions, directions, guessing, size
from scorecheck.study.gaps import Rule
from scorecheck.study.leader import leads_in

_LEFT_OUT = {
    # These speak of one score's own interval, which a board does not show.
    *(size.summary_only, size.single_run, size.few_items, guessing.ceiling, guessing.floor),
    # And these are examined with the board's own benchmarks.
    *(directions.assumed_direction, directions.lower_is_better),
}


@dataclass(frozen=True, eq=False)
class ItemResults(Facts):
    needs: ClassVar[str] = "per-item results"

    scores: Conclusions  # of each score
    leads: Conclusions  # of each measure's leader, as in `rank`

    @classmethod
    def of(cls, study: Study) -> Self:
        """The readers' notices are left to the board."""
        found = leads_in(study, Rule(study.options.alpha, family=1))
        measures, suites = ([lead.gaps for lead in own] for own in (found.measures, found.suites))
        scores = replace(Conclusions.of(study), notices=())
        leads = replace(Conclusions.of(study, measures, also=suites), notices=())
        return cls(scores, leads, options=study.options)

    @cached_property
    def examined(self) -> tuple[Examined, ...]:
        """Each check's outcome for the scores, unless it finds what blocks a leader.

        A lesser flaw in the leads alone is not reported, and nor is its check called clear.
        """
        kept = []
        for own, lead in zip(self.scores.examined, self.leads.examined, strict=True):
            if isinstance(lead.outcome, Finding) and lead.outcome.severity == "blocker":
                kept.append(lead)
            elif own.caveat or not lead.caveat:
                kept.append(own)
        return tuple(each for each in kept if each.check not in _LEFT_OUT)

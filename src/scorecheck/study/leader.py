"""Is the model with the best score really the best?

It is if it beats each rival at the plain level, with no correction for their number: a wrong
leader must beat the true one, and a two-sided test already pays for its having been picked
(Hung and Fithian, arXiv:1610.03944).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scorecheck.study import Cell, Study
from scorecheck.study.gaps import BETTER, Gap, Gaps, Rule, gaps_in
from scorecheck.study.suites import Suite


@dataclass(frozen=True)
class Lead:
    """The leader's gap to each rival, the best rival first."""

    gaps: Gaps

    @property
    def model(self) -> str:
        return self.gaps.cell.models[int(self.gaps.second[0])]

    @property
    def unbeaten(self) -> list[str]:
        return [self.gaps.cell.models[i] for i in self.gaps.first[self.gaps.verdicts != BETTER]]

    @property
    def closest(self) -> Gap:
        """The gap to the best rival that is not beaten or, if all are, to the runner-up."""
        return self.gaps.at(int(np.argmax(self.gaps.verdicts != BETTER)))


@dataclass(frozen=True)
class Leads:
    suites: list[Lead]
    measures: list[Lead]
    by_suite: Suite | None  # the first of the suites, if it heads the result

    @property
    def gaps(self) -> list[Gaps]:
        return [lead.gaps for lead in (*self.suites, *self.measures)]

    @property
    def deciding(self) -> list[Lead]:
        """The leads that the verdict on the leader rests on."""
        return self.suites[:1] if self.by_suite else self.measures


def leads_in(study: Study, rule: Rule) -> Leads:
    """Each measure's leader, allowing for the number of measures; and likewise each suite's."""
    plain = replace(rule, margin=None, require=None, resamples=None, measures={})

    def family(cells: Sequence[Cell]) -> list[Lead]:
        own, found = replace(plain, family=len(cells)), []
        for cell in cells:
            leader, *rivals = cell.best_first
            found.append(Lead(gaps_in(cell, np.array(rivals), np.full(len(rivals), leader), own)))
        return found

    suites = [suite for suite in study.suites if suite.main.models[1:]]
    ran = {model for cell in suites[0].parts for model in cell.models} if suites else set()
    whole = bool(suites) and suites[0].contenders and len(ran) == len(study.models)
    return Leads(
        family([suite.main for suite in suites]),
        family([cell for cell in study.top if cell.models[1:]]),
        suites[0] if whole and study.led_by(suites) else None,
    )

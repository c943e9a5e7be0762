"""Is the model with the best score really the best?

It is if it beats each rival at the plain level, with no correction for their number: a wrong
leader must beat the true one, and a two-sided test already pays for its having been picked
(Hung and Fithian, arXiv:1610.03944).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core.result import Column, Table
from scorecheck.features.compare import overall
from scorecheck.study import Cell, Study
from scorecheck.study.gaps import BETTER, Gaps, Rule, gaps_in

_COLUMNS = (
    Column("model", "model", brief=True),
    Column("runner_up", "model", brief=True),
    *common.KEY,
    *common.estimate_columns("difference"),
    Column("p", "probability"),
    Column("verdict", "verdict", brief=True),
    common.UNIT,
)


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
    def row(self) -> int:
        """That of the runner-up or, if it is beaten, of the best rival that is not."""
        return int(np.argmax(self.gaps.verdicts != BETTER))

    @property
    def rival(self) -> str:
        return self.gaps.cell.models[int(self.gaps.first[self.row])]


@dataclass(frozen=True)
class Leads:
    suites: list[Lead]
    measures: list[Lead]
    by_suite: bool  # whether the first suite heads the result

    @property
    def gaps(self) -> list[Gaps]:
        return [lead.gaps for lead in (*self.suites, *self.measures)]


def leads_in(study: Study, rule: Rule) -> Leads:
    """Each measure's leader, allowing for the number of measures; and likewise each suite's."""

    def family(cells: Sequence[Cell]) -> list[Lead]:
        plain = replace(rule, family=len(cells), margin=None, require=None, resamples=None)
        plain = replace(plain, measures={})
        found = []
        for cell in cells:
            leader, *rivals = cell.best_first
            found.append(Lead(gaps_in(cell, np.array(rivals), np.full(len(rivals), leader), plain)))
        return found

    suites = [suite for suite in study.suites if suite.main.models[1:]]
    ran = {model for cell in suites[0].parts for model in cell.models} if suites else set()
    whole = bool(suites) and suites[0].contenders and len(ran) == len(study.models)
    return Leads(
        family([suite.main for suite in suites]),
        family([cell for cell in study.top if cell.models[1:]]),
        whole and overall.leads(study, suites),
    )


def leader_table(leads: Leads) -> Table:
    rows = []
    for lead in (*leads.suites, *leads.measures):
        figures = ("estimate", "se", "low", "high", "n", "p")
        rows += lead.gaps.cell.table_rows(
            model=[lead.model],
            runner_up=[lead.rival],
            **{name: [float(getattr(lead.gaps, name)[lead.row])] for name in figures},
            verdict=["undecided" if lead.unbeaten else "better"],
        )
    return Table.of("The leader", _COLUMNS, rows)

"""Is the candidate better than the baseline, and what lies behind the gap?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from scorecheck.core.checks import Facts
from scorecheck.features.compare.best_of import Selection
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.sample import ratio
from scorecheck.stats.spread import mean_over
from scorecheck.study import Cell, Study, gate
from scorecheck.study.checks import Conclusions
from scorecheck.study.comparison import ComparisonOptions, Pairs
from scorecheck.study.gaps import (
    UNDECIDED,
    WORSE,
    Gap,
    Gaps,
    Rule,
    all_gaps,
    gaps_in,
    holds_a_pair,
    pairs_of,
)
from scorecheck.study.suites import Average, Suite

MOST_PAIRS = 3  # beyond this, name a pair to see its items and subjects
MOST_FLIPS = 5000  # in each direction, for each pair and cell


class SuiteGaps(NamedTuple):
    """The same pairs' gaps under each of a suite's averages."""

    suite: Suite
    gaps: dict[Average, Gaps]

    @property
    def main(self) -> Gaps:
        return next(iter(self.gaps.values()))

    @property
    def disagree(self) -> Bools:
        """For each pair, whether the average by item and that by benchmark differ in verdict."""
        return np.asarray(self.main.verdicts != self.gaps["benchmarks"].verdicts)


class SubjectGap(NamedTuple):
    cell: Cell  # that the subject is a part of
    subject: str
    gap: Gap


class Flips(NamedTuple):
    """The items on which one pair differs, the largest change first."""

    gap: Gap
    lost: Ints
    gained: Ints


class MeanUsage(NamedTuple):
    """A model's means per reply on one benchmark. One that is not logged is NaN."""

    model: str
    benchmark: str | None
    tokens: float
    cost: float
    latency: float


@dataclass(frozen=True, eq=False)
class Comparison(Facts):
    needs: ClassVar[str] = "two or more models' scores on one benchmark"

    study: Study
    question: ComparisonOptions
    pairs: list[tuple[str, str]]  # each (baseline, candidate) that was compared
    gaps: Sequence[Gaps]  # for each measure
    suites: list[SuiteGaps]
    conclusions: Conclusions
    selection: Selection

    @classmethod
    def of(
        cls, study: Study, gaps: Sequence[Gaps], question: ComparisonOptions,
        selection: Selection | None = None,
    ) -> Self:  # fmt: skip
        pairs, options = pairs_of(gaps), study.options
        baselines = [baseline for baseline, _ in pairs]
        if len(study.inputs) == 2 and not (question.baseline or question.candidate):
            baselines = study.inputs[0]
        suites = suite_gaps(study, pairs, gaps[0].rule)
        averages = [each.main for each in suites]
        conclusions = Conclusions.of(study, gaps, baselines=baselines, also=averages)
        selection = selection or Selection.of(study, gaps, None)
        return cls(study, question, pairs, gaps, suites, conclusions, selection, options=options)

    @property
    def leading_suites(self) -> list[SuiteGaps]:
        """The suites, if they hold most of the measures; otherwise none."""
        return self.suites if self.study.led_by([each.suite for each in self.suites]) else []

    @cached_property
    def by_suite(self) -> SuiteGaps | None:
        """The suite that heads the verdict: one with a loss, or else the largest."""
        suites = self.leading_suites
        first = max(suites, key=lambda each: (each.main.verdicts == WORSE).all(), default=None)
        return first if first and len(first.main) == len(self.pairs) else None

    @property
    def cheapest_to_settle(self) -> Gap | None:
        """Of the undecided gaps that the verdict rests on, the one that needs the fewest items."""
        by_suite = None if self.gaps[0].rule.require else self.by_suite
        cheapest = [
            each.at(int(rows[each.cost[rows].argmin()]))
            for each in ([by_suite.main] if by_suite else self.gaps)
            if len(rows := np.flatnonzero(each.verdicts == UNDECIDED))
        ]
        return min(cheapest, key=lambda gap: gap.gaps.cost[gap.row], default=None)

    @cached_property
    def gating(self) -> gate.Gating | None:
        cells = [each.cell for each in self.gaps]
        averages = gate.averages(self.study, cells, self.pairs, self.gaps[0].rule)
        return gate.gating(self.study, [*self.gaps, *averages], self.question.require, self.caveats)

    @cached_property
    def flips(self) -> list[Flips]:
        if len(self.pairs) > MOST_PAIRS:
            return []
        return [_flips(each, int(row)) for each in self.gaps for row in np.flatnonzero(each.paired)]

    @cached_property
    def subjects(self) -> list[SubjectGap]:
        """The clearest first. They are a family of their own: of many, some always seem to move."""
        if len(self.pairs) > MOST_PAIRS:
            return []
        parts = {part: (each.cell, name) for each in self.gaps for name, part in _slices(each.cell)}
        found = [
            SubjectGap(*parts[each.cell], each.at(int(row)))
            for each in all_gaps([*parts], self.pairs, self.gaps[0].rule.analytic)
            for row in np.flatnonzero(~np.isnan(each.estimate))
        ]
        return sorted(found, key=lambda s: (np.nan_to_num(s.gap.p, nan=1), -abs(s.gap.estimate)))

    @cached_property
    def usage(self) -> list[MeanUsage]:
        found: dict[tuple[str, str | None], MeanUsage] = {}
        for cell in (each.cell for each in self.gaps):
            means = np.column_stack([_mean_of(cell, name) for name in MeanUsage._fields[2:]])
            for place in np.flatnonzero(~np.isnan(means).all(axis=1)):
                key = cell.models[place], cell.key.benchmark
                found.setdefault(key, MeanUsage(*key, *means[place]))
        return [*found.values()]

    def mean_usage(self, model: str) -> MeanUsage:
        """A model's usage, averaged over its benchmarks."""
        figures = np.array([each[2:] for each in self.usage if each.model == model])
        return MeanUsage(model, None, *mean_over(figures.reshape(-1, 3), 0))


def suite_gaps(study: Study, pairs: Pairs, rule: Rule) -> list[SuiteGaps]:
    """The gaps in each suite's averages. The suites are a family apart from their benchmarks."""
    suites = [suite for suite in study.suites if holds_a_pair(suite.main, pairs)]
    mains = all_gaps([suite.main for suite in suites], pairs, rule.analytic)

    def again(main: Gaps, cell: Cell) -> Gaps:
        return main if cell is main.cell else gaps_in(cell, main.first, main.second, main.rule)

    return [
        SuiteGaps(suite, {name: again(main, cell) for name, cell in suite.averages.items()})
        for suite, main in zip(suites, mains, strict=True)
    ]


def _flips(gaps: Gaps, row: int) -> Flips:
    scores = gaps.cell.scores
    change = (scores[gaps.second[row]] - scores[gaps.first[row]]) * gaps.cell.sign
    order = np.argsort(-np.abs(change), kind="stable")
    lost, gained = order[change[order] < 0], order[change[order] > 0]
    return Flips(gaps.at(row), lost[:MOST_FLIPS], gained[:MOST_FLIPS])


def _slices(cell: Cell) -> Iterator[tuple[str, Cell]]:
    """A group's tasks or, failing that, the cell cut down to each subject."""
    if cell.tasks:
        yield from ((str(task.key.benchmark), task) for task in cell.tasks)
    elif (found := cell.labels("subject")) and 1 < len(found[1]) <= 500:
        for label, name in enumerate(found[1]):
            yield name, cell.among(found[0] == label)


def _mean_of(cell: Cell, column: str) -> Floats:
    """Each model's mean of a column of the replies."""
    if column not in cell.rows.columns:
        return np.full(len(cell.models), np.nan)
    known = ~np.isnan(values := cell.rows[column].to_numpy())
    return ratio(cell.count(known, values), cell.count(known))

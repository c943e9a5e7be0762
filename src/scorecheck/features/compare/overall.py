"""Scores and gaps over a suite of benchmarks, and the benchmarks that go the other way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.result import Column, Table
from scorecheck.study import Study
from scorecheck.study.gaps import (
    BETTER,
    VERDICTS,
    WORSE,
    Gaps,
    Rule,
    all_gaps,
    gaps_in,
    holds_a_pair,
)
from scorecheck.study.suites import Suite

METHOD = (
    " Table overall averages the benchmarks that share a measure, once with each item counting "
    "equally and once with each benchmark. It is about these benchmarks, and not others like them."
)
_AVERAGE = (Column("average", "label", brief=True), Column("benchmarks", "count"))
_SCORES = (
    Column("model", "model", brief=True),
    *common.KEY,
    *_AVERAGE,
    *common.estimate_columns("score"),
    common.UNIT,
)
_GAPS = (
    Column("baseline", "model", brief=True),
    Column("candidate", "model", brief=True),
    *common.KEY,
    *_AVERAGE,
    Column("baseline_score", "score", names="baseline"),
    Column("candidate_score", "score", names="candidate"),
    *common.estimate_columns("difference"),
    Column("p", "probability"),
    Column("p_adjusted", "probability"),
    Column("verdict", "verdict", brief=True),
    common.UNIT,
)


@dataclass(frozen=True)
class Overall:
    """The same pairs' gaps under each of a suite's averages."""

    suite: Suite
    gaps: dict[str, Gaps]

    @property
    def main(self) -> Gaps:
        return next(iter(self.gaps.values()))


def overall_gaps(
    study: Study, pairs: Sequence[tuple[str, str]] | None, rule: Rule
) -> list[Overall]:
    """The suites are a family of their own, apart from their benchmarks."""
    suites = [suite for suite in study.suites if holds_a_pair(suite.main, pairs)]
    mains = all_gaps([suite.main for suite in suites], pairs, replace(rule, resamples=None))
    return [
        Overall(
            suite,
            {
                name: main
                if cell is main.cell
                else gaps_in(cell, main.first, main.second, main.rule)
                for name, cell in suite.averages.items()
            },
        )
        for suite, main in zip(suites, mains, strict=True)
    ]


def leads(study: Study, suites: Sequence[Suite]) -> bool:
    """Whether some suites hold enough of the measures for their averages to head a result."""
    return 2 * sum(len(suite.parts) for suite in suites) > len(study.top)


def gaps_table(overall: Sequence[Overall]) -> dict[str, Table]:
    rows = []
    for each in overall:
        for name, gaps in each.gaps.items():
            models = np.array(gaps.cell.models, dtype=object)
            about = {"average": name, "benchmarks": len(each.suite.parts)}
            figures = ("estimate", "se", "low", "high", "n", "p", "p_adjusted")
            own = gaps.cell.table_rows(
                baseline=models[gaps.first],
                candidate=models[gaps.second],
                baseline_score=gaps.means[0],
                candidate_score=gaps.means[1],
                **{figure: getattr(gaps, figure) for figure in figures},
                verdict=np.array(VERDICTS)[gaps.verdicts],
            )
            rows += [{**row, **about} for row in own]
    return {"overall": Table.of("Over the benchmarks", _GAPS, rows)} if rows else {}


def scores_table(study: Study) -> dict[str, Table]:
    rows = []
    for suite in study.suites:
        for name, cell in suite.averages.items():
            low, high = cell.interval(study.options.level)
            scores, about = cell.summaries, {"average": name, "benchmarks": len(suite.parts)}
            own = cell.table_rows(
                model=cell.models, estimate=scores.estimate, se=scores.se, low=low, high=high,
                n=scores.n,
            )  # fmt: skip
            rows += [{**own[index], **about} for index in cell.best_first]
    return {"overall": Table.of("Over the benchmarks", _SCORES, rows)} if rows else {}


def averaged(suite: Suite) -> str:
    """How a suite's main average was taken, to follow its name. Empty where both are the same."""
    if len(suite.averages) == 1:
        return " (each counting equally)"
    return " (by item)" if suite.by_benchmark else ""


def other_average(study: Study, overall: Overall) -> str:
    """A sentence on one pair's gap with each benchmark counting equally, where that differs."""
    if len(overall.gaps) == 1 or not averaged(overall.suite):
        return ""
    gaps = overall.gaps["benchmarks"]
    low, high, fraction = gaps.low[0], gaps.high[0], gaps.cell.fraction
    size = wording.figure(gaps.estimate[0], fraction, signed=True, like=np.nan_to_num(high - low))
    ends = common.interval_words(low, high, fraction, study.options.level, signed=True)
    unit = " points" if fraction else ""
    verdict = VERDICTS[gaps.verdicts[0]]
    return f"With each benchmark counting equally, the gap is {size}{unit} ({ends}): {verdict}."


def exceptions(study: Study, overall: Overall, gaps: Sequence[Gaps], name: str) -> str:
    """A sentence on where one pair's gaps go against their average, which hides a profile.

    ``gaps`` are those on every measure, and ``name`` is the candidate's.
    """

    def named(chosen: Sequence[Gaps]) -> str:
        ordered = sorted(chosen, key=lambda each: each.p[0])
        return wording.listing([_with_size(study, each) for each in ordered], 3)

    verdict = overall.main.verdicts[0]
    clear = [
        f"{VERDICTS[way]} on {named(own)}"
        for way in (WORSE, BETTER)
        if way != verdict and (own := [each for each in gaps if each.verdicts[0] == way])
    ]
    if clear:
        return f"But {name} is clearly {', and '.join(clear)}."
    parts = [each for each in gaps if each.cell in overall.suite.parts]
    leaning = [each for each in parts if each.estimate[0] * overall.main.estimate[0] < 0]
    if verdict not in (BETTER, WORSE) or not leaning:
        return ""
    which = named(leaning) if len(leaning) <= 2 else f"{len(leaning)} of them"
    return f"It goes the other way on {which}, though not clearly."


def _with_size(study: Study, gaps: Gaps) -> str:
    size = wording.figure(gaps.estimate[0], gaps.cell.fraction, signed=True)
    return f"{study.describe(gaps.cell)} ({size})".replace(") (", ", ")

"""Is the candidate better than the baseline?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice, product
from typing import Any

import numpy as np

from scorecheck import wording
from scorecheck.analyses.artefacts import Stakes, check
from scorecheck.analyses.options import Options
from scorecheck.analyses.scores import common, gate, movement, overall, verdict
from scorecheck.analyses.scores.best_of import Chosen
from scorecheck.analyses.scores.outcomes import outcomes
from scorecheck.analyses.study import Study, prepare
from scorecheck.analyses.study.bridge import bridged
from scorecheck.analyses.study.gaps import (
    BETTER,
    MOST_COMPARISONS,
    OTHERS,
    VERDICTS,
    WORSE,
    Gaps,
    Requirement,
    Rule,
    all_gaps,
    count_pairs,
    holds_a_pair,
    leaders_gaps,
)
from scorecheck.analyses.study.study import find_model
from scorecheck.errors import InputError, UsageError
from scorecheck.result import Chart, Column, Result, Table, ordered
from scorecheck.tables import Data

Pairs = Sequence[tuple[str, str]] | None  # None is every pair

METHOD = (
    "Each estimate is candidate minus baseline, on the items that both answered, matched by id and "
    "content. 0/1 scores get McNemar's exact test and the interval that matches it; others get a "
    "paired t-test, guarded against values not yet seen; summaries get an unpaired test. Clusters "
    "and the effect of a whole run are allowed for where the data suggest them. {correction}"
)
SEQUENTIAL = (
    "Each estimate is candidate minus baseline, on the items that both answered. Intervals and "
    "p-values come from a betting confidence sequence, and stay valid however often "
    "they are looked "
    "at, if items are added in random order. Any clusters count equally. {correction}"
)
COLUMNS = (
    Column("baseline", "model", brief=True),
    Column("candidate", "model", brief=True),
    *common.KEY,
    Column("baseline_score", "score", brief=True, names="baseline"),
    Column("candidate_score", "score", brief=True, names="candidate"),
    *common.estimate_columns("difference"),
    Column("p", "probability"),
    Column("p_adjusted", "probability"),
    Column("verdict", "verdict", brief=True),
    Column("n_needed", "count"),
    *common.columns("number", "ratio", "ratio_low", "ratio_high"),
    Column("n_up", "count"),
    Column("n_down", "count"),
    Column("paired", "flag"),
    common.UNIT,
)


@dataclass(frozen=True)
class Question:
    """Which models to compare, and what would count as an answer."""

    baseline: str | None = None
    candidate: str | None = None
    margin: float | None = None
    require: str | None = None
    resamples: int | None = None
    sequential: bool = False
    measures: Mapping[str, Requirement] | None = None  # rules of their own, by name

    def __post_init__(self) -> None:
        if self.margin is not None and not 0 < self.margin < np.inf:
            raise UsageError(
                f"The margin must be above 0, not {self.margin}.", "Two points is --margin 0.02."
            )
        if self.resamples is not None and not 0 < self.resamples <= 1_000_000:
            raise UsageError("Resamples must number 1 to 1,000,000.", "Try --resamples 9999.")
        if self.resamples and self.sequential:
            raise UsageError("A bootstrap is valid for one look only.", "Leave out --resamples.")
        gate.check_rule(self.require, self.margin)


def arrange(inputs: Sequence[Data], options: Options, question: Question) -> tuple[Study, Pairs]:
    """The study, and its (baseline, candidate) pairs."""
    named = [name for name in (question.baseline, question.candidate) if name is not None]
    sides = not named and _two_sides(inputs)
    study = prepare(inputs, options, only=named if len(named) == 2 else (), by_input=sides)
    if named:
        found = [find_model(name, study.models) for name in named]
        if len(found) > len(set(found)):
            raise UsageError("The baseline and the candidate are the same.", "Name two models.")
        others = [model for model in study.models if model not in found]
        if len(found) == 2:
            return study, [(found[0], found[1])]
        return study, [(found[0], m) if question.baseline else (m, found[0]) for m in others]
    if sides:
        return study, _across(study)
    if question.require and len(study.models) > 1:
        raise UsageError(
            "--require needs to know which model is the baseline.",
            f"Pass two inputs, or add --baseline with one of: {wording.listing(study.models, 6)}.",
        )
    return study, None


def _across(study: Study) -> Pairs:
    """Each model of the first input against each of the second.

    If several are in both, as before and after a change, each is set against itself alone.
    """
    own = {name: run.model for cell in study.cells for name, run in cell.runs.items()}
    later = defaultdict(list)
    for name in study.inputs[1]:
        later[own.get(name, name)].append(name)
    twins = [(a, b) for a in study.inputs[0] for b in later[own.get(a, a)]]
    if len({own.get(a, a) for a, _ in twins}) > 1:
        return twins
    _check_number(len(study.inputs[0]) * len(study.inputs[1]))
    return [*product(study.inputs[0], study.inputs[1])]


def check_size(study: Study, pairs: Pairs) -> None:
    """Refuse a table of comparisons that would not fit in memory."""
    _check_number(count_pairs(study.top) if pairs is None else len(pairs) * len(study.top))


def _check_number(comparisons: int) -> None:
    if comparisons > MOST_COMPARISONS:
        raise UsageError(
            f"That is {comparisons:,} comparisons, and the limit is {MOST_COMPARISONS:,}.",
            "Set every model against one with --baseline NAME, or order them all with "
            "`scorecheck rank`.",
        )


def _two_sides(inputs: Sequence[Data]) -> bool:
    """Two inputs are baseline and candidate, unless they are two tests of the same models."""
    if len(inputs) != 2:
        return False

    def values(data: Data, column: str) -> set[str]:
        frames = (data.responses, data.scores)
        return {value for frame in frames if column in frame for value in frame[column].unique()}

    models, benchmarks = (
        [values(data, name) for data in inputs] for name in ("model", "benchmark")
    )
    apart = all(benchmarks) and not benchmarks[0] & benchmarks[1]
    return not (apart and len(models[0] & models[1]) > 1)


def rule_for(study: Study, question: Question) -> Rule:
    """A run that stopped when it saw a verdict has been looked at many times, asked or not."""
    stopped = any(run.settings.get("sequential") for c in study.top for run in c.runs.values())
    alpha, seed = study.options.alpha, study.options.seed
    rule = Rule(alpha, 1, question.margin, question.resamples, seed, question.sequential or stopped)
    measures = (question.measures or {}) if question.require else {}
    if measures and question.require:
        measures = {**measures, OTHERS: Requirement(require=question.require, margin=rule.margin)}
    return replace(rule, require=question.require, measures=measures)


def measure(study: Study, pairs: Pairs, question: Question) -> tuple[Study, list[Gaps]]:
    """The gaps, and the study that they rest on. Raises if there is nothing to compare.

    Where every pair would be too many to hold, these are the gaps to each measure's leader.
    """
    if len(study.models) < 2:
        raise InputError(
            f"There is only one model here ({study.models[0]}), so nothing to compare it with.",
            "Pass a second input, or use `scorecheck scores`.",
        )
    if not any(holds_a_pair(cell, pairs) for cell in study.top):
        candidates = [*islice(combinations(study.models, 2), 11)] if pairs is None else pairs
        study = bridged(study, candidates) if len(candidates) <= 10 else study
    rule = rule_for(study, question)
    if (margin := max((rule.on(c).margin or 0 for c in study.top if c.fraction), default=0)) >= 1:
        raise UsageError(
            f"A margin of {margin:g} covers every possible gap, as these scores run from 0 to 1.",
            f"For {margin:g} points, use --margin {margin / 100:g}. For a metric on another scale, "
            "select it with --metric, or give it a rule of its own in a policy.",
        )
    if pairs is None and count_pairs(study.top) > MOST_COMPARISONS:
        gaps = leaders_gaps(study.top, rule)
    else:
        gaps = all_gaps(study.top, pairs, rule)
    if not gaps:
        ran = {
            study.short[model]: wording.listing(
                [" ".join(filter(None, cell.key)) for cell in study.top if model in cell.models], 3
            )
            for model in study.models[:3]
        }
        raise InputError(
            "The models have no benchmark, metric or question in common: "
            + "; ".join(f"{model} has {cells}" for model, cells in ran.items())
            + ".",
            "Run them on the same task, or see each alone with `scorecheck scores`.",
        )
    if all(_disjoint(each) for each in gaps):
        cell = gaps[0].cell
        firsts = [cell.rows["item"][int(np.argmax(cell.model_of == i))] for i in range(2)]
        raise InputError(
            f"The models have no items in common: {study.short[cell.models[0]]} starts with "
            f"{firsts[0]!r}, and {study.short[cell.models[1]]} with {firsts[1]!r}.",
            "Run them on the same items, and check that both spell the ids alike.",
        )
    return study, gaps


def _disjoint(gaps: Gaps) -> bool:
    """Whether the ids never meet. Ids that clash, or whose requests failed, get a caveat."""
    return bool((gaps.n == 0).all() and gaps.paired.all() and not gaps.cell.items.conflicts)


def compare(
    study: Study, gaps: Sequence[Gaps], question: Question, chosen: Chosen | None = None
) -> Result:
    baselines = [baseline for baseline, _ in verdict.pairs_of(gaps)]
    if len(study.inputs) == 2 and not (question.baseline or question.candidate):
        baselines = study.inputs[0]
    pairs = verdict.pairs_of(gaps)
    suites = overall.overall_gaps(study, pairs, gaps[0].rule)
    stakes = Stakes(study, gaps)
    caveats, checks = check(study, stakes, baselines, also=[each.main for each in suites])
    chosen = chosen or Chosen()
    caveats = ordered([*caveats, *chosen.caveats])
    rows = [row for each in gaps for row in _rows(each)]
    if len(gaps) > 10:  # too many to read through: the clearest first
        rows.sort(key=lambda row: row["p"] if row["p"] >= 0 else 2)
    headline, backing, advice = verdict.summarise(study, gaps, suites, caveats)
    what = "this gap" if len(pairs) == 1 else "these gaps"
    headline, steps = common.conclude(what, headline, advice, caveats)
    tables, findings = movement.describe(study, gaps)
    family, sequential = gaps[0].rule.family, gaps[0].rule.sequential
    findings = [
        *["The intervals allow for repeated looks."] * sequential,
        *chosen.findings,
        *backing,
        *findings,
    ]
    if len(pairs) == 1 and len(gaps) > 1:
        findings += _rare_harms(study, gaps)
    if verdict.one_run_a_side(gaps):
        findings.append(verdict.ONE_RUN)
    tables = {**overall.gaps_table(suites), **tables, **outcomes(study), **chosen.tables}
    how = (
        f"max-t over {question.resamples:,} bootstrap resamples"
        if question.resamples
        else "Bonferroni"
    )
    correction = f"Intervals, p_adjusted and verdicts allow for all {family:,} comparisons ({how})."
    pooled = gate.averages(study, [each.cell for each in gaps], pairs, gaps[0].rule)
    pair = {"label": "candidate", "against": "baseline"}
    charts = [Chart("interval", "comparisons", "Gaps and their intervals", pair)]
    if len(pairs) > 2:
        charts.insert(0, Chart("heatmap", "comparisons", "Each model against each other", pair))
    if "subjects" in tables and len(pairs) == 1:
        charts.append(Chart("interval", "subjects", "Gaps by subject", {"label": "subject"}))
    return Result(
        analysis="compare",
        headline=headline,
        tables={"comparisons": Table.of("Comparisons", COLUMNS, rows), **tables, "checks": checks},
        charts=(*charts, *chosen.charts),
        caveats=caveats,
        findings=tuple(findings),
        next=steps,
        gate=gate.judge(study, [*gaps, *pooled], question.require, caveats),
        method=(SEQUENTIAL if sequential else METHOD)
        .format(correction=correction if family > 1 or question.resamples else "")
        .strip()
        + (overall.METHOD if suites else "")
        + chosen.method,
        settings=study.options.settings(
            **vars(question) | {"sequential": sequential}, comparisons=family
        ),
    )


def _rare_harms(study: Study, gaps: Sequence[Gaps]) -> list[str]:
    """One pair's ratios, where a rare harm clearly moved."""
    said = []
    for each in (each for each in gaps if each.verdicts[0] in (BETTER, WORSE)):
        if words := verdict.rate_words(each):
            before, after = (wording.score(mean[0], True) for mean in each.means)
            said.append(f"On {study.describe(each.cell)}, {before} became {after}. {words}")
    return said[:2]


def _rows(gaps: Gaps) -> list[Mapping[str, Any]]:
    """The pairs among the best models come first."""
    models, place = np.array(gaps.cell.models, dtype=object), np.argsort(gaps.cell.best_first)
    order = np.lexsort(np.sort([place[gaps.first], place[gaps.second]], axis=0))
    rows = common.rows_of(
        gaps.cell,
        baseline=models[gaps.first],
        candidate=models[gaps.second],
        baseline_score=gaps.means[0],
        candidate_score=gaps.means[1],
        **{name: getattr(gaps, name) for name in ("estimate", "se", "low", "high", "n", "p")},
        p_adjusted=gaps.p_adjusted,
        verdict=np.array(VERDICTS)[gaps.verdicts],
        n_needed=gaps.needed,
        **dict(zip(("ratio", "ratio_low", "ratio_high"), gaps.rate_ratios, strict=True)),
        n_up=gaps.ups,
        n_down=gaps.downs,
        paired=gaps.paired & (gaps.n > 0),
    )
    return [rows[index] for index in order]

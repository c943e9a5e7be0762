"""Which models are set against which, also across harnesses, and the gaps between them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice, product

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.options import Options, Require
from scorecheck.data import Data, stack
from scorecheck.data.schema import optional, text
from scorecheck.data.settings import DEFAULT
from scorecheck.study import Study, gate, prepare
from scorecheck.study.assembly import build_cell
from scorecheck.study.cell import WHO, Cell, Key, Run
from scorecheck.study.changes import RunSettings
from scorecheck.study.gaps import (
    MOST_COMPARISONS,
    OTHERS,
    Gaps,
    Requirement,
    Rule,
    all_gaps,
    count_pairs,
    gaps_in,
    holds_a_pair,
)

Pairs = Sequence[tuple[str, str]] | None  # None is every pair
Side = tuple[Cell, pl.DataFrame]  # a cell, and one model's rows in it
MOST_PAIRINGS = 24  # of one run's metrics with the other's


@dataclass(frozen=True)
class ComparisonOptions:
    """Which models to compare, and what would count as an answer."""

    baseline: str | None = None
    candidate: str | None = None
    margin: float | None = None
    require: Require | None = None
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


def arrange(
    inputs: Sequence[Data], options: Options, question: ComparisonOptions
) -> tuple[Study, Pairs]:
    """The study, and its (baseline, candidate) pairs."""
    named = [name for name in (question.baseline, question.candidate) if name is not None]
    sides = not named and _two_sides(inputs)
    study = prepare(inputs, options, only=named if len(named) == 2 else (), by_input=sides)
    if named:
        found = [study.find(name) for name in named]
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
    own = {name: study.systems[name].model for name in study.models}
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
    models, benchmarks = ([data.values(n) for data in inputs] for n in ("model", "benchmark"))
    apart = all(benchmarks) and not benchmarks[0] & benchmarks[1]
    return not (apart and len(models[0] & models[1]) > 1)


def rule_for(study: Study, question: ComparisonOptions) -> Rule:
    """How to judge the gaps. If a run stopped on seeing a verdict, that is sequentially."""
    stopped = any(run.recorded.sequential for c in study.top for run in c.runs.values())
    alpha, seed = study.options.alpha, study.options.seed
    rule = Rule(alpha, 1, question.margin, question.resamples, seed, question.sequential or stopped)
    measures = (question.measures or {}) if question.require else {}
    if measures and question.require:
        measures = {**measures, OTHERS: Requirement(require=question.require, margin=rule.margin)}
    return replace(rule, require=question.require, measures=measures)


def measure(study: Study, pairs: Pairs, question: ComparisonOptions) -> tuple[Study, list[Gaps]]:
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
        study = _match_across_harnesses(study, candidates) if len(candidates) <= 10 else study
    rule = rule_for(study, question)
    if (margin := max((rule.on(c).margin or 0 for c in study.top if c.fraction), default=0)) >= 1:
        raise UsageError(
            f"A margin of {margin:g} covers every possible gap, as these scores run from 0 to 1.",
            f"For {margin:g} points, use --margin {margin / 100:g}. For a metric on another scale, "
            "select it with --metric, or give it a rule of its own in a policy.",
        )
    if pairs is None and count_pairs(study.top) > MOST_COMPARISONS:
        gaps = _leaders_gaps(study.top, rule)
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


def _match_across_harnesses(study: Study, pairs: Sequence[tuple[str, str]]) -> Study:
    """The study with a joint cell wherever two models' own cells hold the same questions."""
    cells, used, unmatched = [], [], []
    for pair in pairs:
        first, second = (
            [(cell, rows) for cell in study.top if (rows := _rows(cell, name)).height]
            for name in pair
        )
        matches = [(a, b) for a in first for b in second if _same_questions(a, b)]
        alike = [(a, b) for a, b in matches if a[0].key.metric == b[0].key.metric]
        harnesses = {run.harness for cell, _ in (*first, *second) for run in cell.runs.values()}
        if alike and len(harnesses) == 1:  # a metric that one side lacks was skipped, not renamed
            shared = {one.key.metric for (one, _), _ in alike}
            unmatched += [cell for cell, _ in (*first, *second) if cell.key.metric not in shared]
        if len(matches := _closest(alike, pair) or matches) > MOST_PAIRINGS:
            metrics = sorted({str(cell.key.metric) for match in matches for cell, _ in match})
            raise UsageError(
                "The runs name their metrics differently.",
                f"Choose one of each with --metric, twice, from: {', '.join(metrics)}.",
            )
        for (one, ones), (other, others) in matches:
            if one.higher_is_better != other.higher_is_better or one.fraction != other.fraction:
                continue
            key = Key(*(_joint(a, b) for a, b in zip(one.key, other.key, strict=True)))
            runs = {pair[0]: _run(one, pair[0]), pair[1]: _run(other, pair[1])}
            rows = stack([ones, others])
            cell = build_cell(key, rows, {}, runs, pair, one.measure, cluster=study.options.cluster)
            cells.append(cell)
            used += [one, other]
    rest = [c for c in study.top if c.key.benchmark not in {cell.key.benchmark for cell in used}]
    rest += [c for c in dict.fromkeys(unmatched) if c not in used and c not in rest]
    return replace(study, cells=[*cells, *rest]) if cells else study


def _closest(
    matches: Sequence[tuple[Side, Side]], pair: tuple[str, str]
) -> list[tuple[Side, Side]]:
    """Keep, for each cell, the matches whose settings are most like its own.

    So a strict reading is never set against a lenient one while there is another strict one.
    """
    ends = [(one, other) for (one, _), (other, _) in matches]
    settings = {cell: RunSettings(cell) for cell in {cell for both in ends for cell in both}}
    distances, least = [], dict[Cell, tuple[int, int]]()
    for one, other in ends:
        first, second = one.models.index(pair[0]), other.models.index(pair[1])
        changes = settings[one].changes(first, second, settings[other])
        distances.append(own := (sum(each.setting.instrument for each in changes), len(changes)))
        least |= {cell: min(least.get(cell, own), own) for cell in (one, other)}
    return [
        match
        for match, (one, other), own in zip(matches, ends, distances, strict=True)
        if own == least[one] or (own == least[other] and own[0] == least[one][0])
    ]


def _run(cell: Cell, model: str) -> Run:
    """A model's run, with its cell's key among its settings, since the joint cell has another.

    The judge and the template have their own columns, as has every part of a store's variant.
    """
    run, (benchmark, metric, variant) = cell.runs[model], cell.key
    if variant and run.harness != "scorecheck":
        variant = cell.rows.select(optional(cell.rows, "variant").first()).item() or DEFAULT
    else:
        variant = None
    names = {"benchmark": benchmark, "metric": None if metric == "score" else metric}
    return replace(run, settings={**run.settings, **names, "variant": variant})


def _rows(cell: Cell, model: str) -> pl.DataFrame:
    return cell.rows.filter(text(WHO) == model) if cell.rows.height else cell.rows


def _same_questions(one: Side, other: Side) -> bool:
    (first, ones), (second, others) = one, other
    columns = [
        name
        for name in ("question_hash", "content_hash")
        if all(name in rows and rows[name].null_count() < rows.height for rows in (ones, others))
    ]
    # Bare ids are evidence only if nothing says that these are different benchmarks.
    names = {first.key.benchmark, second.key.benchmark} - {None}
    if not columns and len(names) < 2:
        columns = ["item"]
    return any(ones[name].is_in(others[name].drop_nulls().implode()).any() for name in columns)


def _joint(first: str | None, second: str | None) -> str | None:
    names = [name for name in dict.fromkeys((first, second)) if name not in (None, "none")]
    return " vs ".join(map(str, names)) or None


def _leaders_gaps(cells: Sequence[Cell], rule: Rule) -> list[Gaps]:
    """The gaps between each cell's leader and the rest, corrected as for every pair."""
    rule, found = replace(rule, family=count_pairs(cells)), []
    for cell in (cell for cell in cells if cell.models[1:]):
        leader, *rest = cell.best_first
        found.append(gaps_in(cell, np.minimum(leader, rest), np.maximum(leader, rest), rule))
    return found

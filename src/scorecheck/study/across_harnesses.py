"""Comparing runs that asked the same questions under different names, as harnesses do."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from scorecheck.core.errors import UsageError
from scorecheck.data import stack
from scorecheck.data.schema import optional, text
from scorecheck.data.settings import DEFAULT
from scorecheck.study.assembly import build_cell
from scorecheck.study.cell import WHO, Cell, Key, Run
from scorecheck.study.changes import RunSettings
from scorecheck.study.study import Study

MOST_PAIRINGS = 24  # pairings of one run's metrics with the other's
Side = tuple[Cell, pl.DataFrame]  # a cell, and one model's rows in it


def match_across_harnesses(study: Study, pairs: Sequence[tuple[str, str]]) -> Study:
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

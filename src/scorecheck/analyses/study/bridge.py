"""Comparing runs that asked the same questions under different names, as harnesses do."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from scorecheck.analyses.study.cell import WHO, Cell, Key, build_cell
from scorecheck.analyses.study.study import Study
from scorecheck.errors import UsageError
from scorecheck.tables import stack
from scorecheck.tables.schema import text

MOST = 24  # pairings of one run's metrics with the other's


def bridged(study: Study, pairs: Sequence[tuple[str, str]]) -> Study:
    """The study with a joint cell wherever two models' own cells hold the same questions."""
    cells, used = [], []
    for pair in pairs:
        first, second = (
            [(cell, rows) for cell in study.top if (rows := _rows(cell, name)).height]
            for name in pair
        )
        matches = [(a, b) for a in first for b in second if _same_questions(a, b)]
        alike = [(a, b) for a, b in matches if a[0].key.metric == b[0].key.metric]
        if len(matches := alike or matches) > MOST:
            metrics = sorted({str(cell.key.metric) for match in matches for cell, _ in match})
            raise UsageError(
                "The runs name their metrics differently.",
                f"Choose one of each with --metric, twice, from: {', '.join(metrics)}.",
            )
        for (one, ones), (other, others) in matches:
            if one.higher_is_better != other.higher_is_better or one.fraction != other.fraction:
                continue
            key = Key(*(_joint(a, b) for a, b in zip(one.key, other.key, strict=True)))
            runs = {
                name: replace(run, settings={**run.settings, **cell.key._asdict()})
                for name, cell in zip(pair, (one, other), strict=True)
                for run in [cell.runs[name]]
            }
            rows = stack([ones, others])
            cell = build_cell(key, rows, {}, runs, pair, one.measure, cluster=study.options.cluster)
            cells.append(cell)
            used += [one, other]
    rest = [c for c in study.top if c.key.benchmark not in {cell.key.benchmark for cell in used}]
    return replace(study, cells=[*cells, *rest]) if cells else study


def _rows(cell: Cell, model: str) -> pl.DataFrame:
    return cell.rows.filter(text(WHO) == model) if cell.rows.height else cell.rows


def _same_questions(one: tuple[Cell, pl.DataFrame], other: tuple[Cell, pl.DataFrame]) -> bool:
    (first, ones), (second, others) = one, other
    columns = [
        name
        for name in ("question_hash", "content_hash")
        if all(name in rows and rows[name].null_count() < rows.height for rows in (ones, others))
    ]
    # Bare ids are evidence only if nothing says that these are different benchmarks.
    names = {first.key.benchmark, second.key.benchmark} - {None}
    columns = columns or ["item"] * (len(names) < 2)
    return any(ones[name].is_in(others[name].drop_nulls().implode()).any() for name in columns)


def _joint(first: str | None, second: str | None) -> str | None:
    names = [name for name in dict.fromkeys((first, second)) if name not in (None, "none")]
    return " vs ".join(map(str, names)) or None

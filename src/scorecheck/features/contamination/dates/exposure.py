"""What dates alone say: could a model have seen a benchmark?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from fnmatch import fnmatchcase
from typing import Final, Literal

import numpy as np
import polars as pl

from scorecheck.core.errors import InputError, UsageError, suggest
from scorecheck.core.options import Dates, several
from scorecheck.data import Data, stack
from scorecheck.data.items import Item
from scorecheck.features.contamination.dates.published import day_of, published
from scorecheck.stats import Floats
from scorecheck.study import Cell, Study

Exposure = Literal[
    "unknown", "public before the cutoff", "partly before the cutoff", "newer than the cutoff",
    "generated", "declared private",
]  # fmt: skip
UNKNOWN: Final = "unknown"
PUBLIC: Final = "public before the cutoff"
PARTLY: Final = "partly before the cutoff"
NEWER: Final = "newer than the cutoff"
GENERATED: Final = "generated"
PRIVATE: Final = "declared private"


@dataclass(frozen=True)
class Declared:
    """What the user says. Keys of ``cutoffs`` may be patterns."""

    cutoffs: Mapping[str, date] = field(default_factory=dict)
    published: Mapping[str, date] = field(default_factory=dict)
    private: bool = False


def _as_dates(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Date:
        return column
    days = column.cast(pl.String).str.head(10).str.to_date("%Y-%m-%d", strict=False)
    if days.null_count() > column.null_count():
        odd = column.filter(days.is_null() & column.is_not_null())[0]
        cause = f"{odd!r} in column {column.name!r} is not a date."
        raise InputError(cause, "Write it as 2025-03-04.")
    return days


def cutoffs_of(study: Study, inputs: Sequence[Data], declared: Declared) -> dict[str, date]:
    """Each contender's cutoff. An option goes before a column; of two dates the later holds."""
    frames = (frame for data in inputs for frame in (data.responses, data.scores, data.models))
    pairs = (own.select("model", "cutoff").unique() for own in frames if "cutoff" in own.columns)
    rows = stack(
        [pl.DataFrame([p["model"].cast(pl.String), _as_dates(p["cutoff"])]) for p in pairs]
    )
    stated = dict(rows.drop_nulls().sort("cutoff").rows()) if len(rows) else {}
    run_by = {name: run.model for cell in study.cells for name, run in cell.runs.items()}
    base = {m: m if m in stated else run_by.get(m) or m for m in study.models}
    found = {model: stated[name] for model, name in base.items() if name in stated}
    if stated and not found and not declared.cutoffs:
        cause = f"No cutoff is for a model of the results: the first is for {next(iter(stated))!r}."
        raise InputError(cause, f"Spell the names alike, as in {study.models[0]!r}.")
    for pattern, day in sorted(declared.cutoffs.items(), key=lambda pair: "*" not in pair[0]):
        own = [m for m in study.models if pattern in (m, study.short[m], base[m])]
        own = own or [m for m in study.models if _matches(pattern, m, study.short[m])]
        if not own:
            raise UsageError(f"No model matches {pattern!r}.", suggest(pattern, study.models))
        found |= dict.fromkeys(own, day)
    return found


def _matches(pattern: str, *names: str) -> bool:
    return any(fnmatchcase(name, pattern) for name in names)


def release_days(cell: Cell, questions: Sequence[Item] = ()) -> Floats:
    """Each item's ``date.toordinal``, or NaN. Of two dates the earlier holds."""
    days = np.full(cell.scores.shape[1], np.nan)
    if "released" in cell.rows.columns:
        own = _as_dates(cell.rows["released"]).cast(pl.Int32).cast(pl.Float64).to_numpy()
        np.fmin.at(days, cell.items.of_row, own + date(1970, 1, 1).toordinal())
    stated = {q.id: str(q.fields["released"]) for q in questions if q.fields.get("released")}
    if stated and len(days):
        texts = cell.items.ids.replace_strict(stated, default=None, return_dtype=pl.String)
        own = _as_dates(texts.alias("released")).cast(pl.Int32).cast(pl.Float64).to_numpy()
        days = np.fmin(days, own + date(1970, 1, 1).toordinal())
    return days


def _generated(cell: Cell) -> bool:
    if "generated" not in cell.rows.columns or cell.rows.is_empty():
        return False
    marks = cell.rows["generated"].unique().cast(pl.String).str.to_lowercase()
    return not marks.has_nulls() and marks.is_in(["true", "1", "1.0", "yes"]).all()


def exposure(cell: Cell, days: Floats, cutoff: date | None, declared: Declared) -> Exposure:
    if declared.private or _generated(cell):
        return PRIVATE if declared.private else GENERATED
    if cutoff is None:
        return UNKNOWN
    if (dated := ~np.isnan(days)).any():
        before = days[dated] <= cutoff.toordinal()
        if before.any():
            return PUBLIC if before.all() else PARTLY
        return NEWER if dated.all() else UNKNOWN
    if not (known := published(cell.key.benchmark, declared.published)):
        return UNKNOWN
    return PUBLIC if known.day <= cutoff else NEWER if known.new else UNKNOWN


def _dates(given: Dates | None, *, late: bool) -> dict[str, date]:
    if not isinstance(given, Mapping):
        parts = (each.rpartition("=") for each in several(given))
        given = {name or "*": day for name, _, day in parts}
    return {name: day_of(day, late=late) for name, day in given.items()}


def declared(cutoff: Dates | None, published: Dates | None, private: bool) -> Declared:
    return Declared(_dates(cutoff, late=True), _dates(published, late=False), private)

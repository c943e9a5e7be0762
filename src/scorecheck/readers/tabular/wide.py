"""Wide tables, with a column for each model, item, benchmark or metric; and totals."""

import re

import polars as pl

from scorecheck.readers.options import ReadOptions
from scorecheck.readers.tabular import values
from scorecheck.readers.tabular.sheet import Sheet
from scorecheck.tables import streamed
from scorecheck.tables.schema import LABEL, LINE, text
from scorecheck.wording import listing

_SURE = r"(grand |sub-?)?totals?|overall|average|gesamt|summe"
_TOTAL = rf"(?i)^\W*({_SURE}|avg|mean|sum|all|accuracy)( scores?| accuracy)?\W*$"
_ABOUT = (
    r"(?i)^(rank|#|index|column_\d+|unnamed.*|year|size|.*params?.*|.*parameters.*|difficulty)$"
)
_ID = r"(?i)^((q|i|item|question|task|problem|sample|case|test|id)\W?_?)?\d+$|[/#]\d+$"


def drop_totals(sheet: Sheet, found: dict[str, str]) -> None:
    """Drop rows that sum up the others. An item that is merely named ``sum`` stays."""
    frame = sheet.frame
    keys = [found[key] for key in ("model", "item", "benchmark") if key in found]
    drop = pl.repeat(False, frame.height, eager=True)
    for name in dict.fromkeys([*keys, *sheet.columns[:1]]):
        if frame[name].dtype not in (pl.String, LABEL):
            continue
        rows = streamed(
            frame.lazy().filter(text(name).str.contains(_TOTAL)).with_columns(text(name))
        )
        if rows.is_empty():
            continue
        blank = [values.labels(rows[key]).is_null() for key in keys if key != name]
        is_total = pl.select(pl.any_horizontal(pl.lit(False), *blank, rows[LINE] < 0)).to_series()
        if name in keys and name != found.get("benchmark" if "model" in found else ""):
            is_total |= rows[name].str.contains(rf"(?i)^\W*({_SURE})\W*$")
            # A label that occurs once, at the foot, beside a figure that no other row holds.
            foot = rows[name].is_unique() & rows[LINE].is_in(frame[LINE].tail(2).to_list())
            for column in (c for c in sheet.columns if c not in keys and foot.any()):
                own = values.text(rows[column]).str.strip_chars()
                above = values.text(frame[column].head(-2).head(10_000)).str.strip_chars()
                novel = own.str.contains(r"\d") & ~own.is_in(above.implode())
                plain = own.str.contains(r"^([01]([.,]0+)?|(10)?0([.,]0+)? ?%)$")
                is_total |= foot & (novel & ~plain).fill_null(False)
        drop |= frame[LINE].is_in(rows.filter(is_total)[LINE].to_list())
    if drop.any():
        lines = ", ".join(map(str, frame[LINE].filter(drop).head(3)))
        sheet.guesses.append(f"left out {drop.sum()} totals row(s) (line {lines})")
        sheet.frame = frame.filter(~drop)


def lengthen(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> bool:
    """Stack the score columns of a wide table, and add them to ``found``. False if it is none."""
    candidates = [
        name
        for name in sheet.columns
        if name not in found.values()
        and name not in options.keep
        and values.is_numeric(sheet.frame[name])
    ]
    measured = [n for n in candidates if not re.search(_TOTAL, n) and not re.search(_ABOUT, n)]
    kind = options.wide or _kind(sheet, found, measured)
    if not kind or not measured or kind in found:
        return False
    if others := [name for name in sheet.columns if name not in {*measured, *found.values()}]:
        sheet.guesses.append(f"no scores are taken from {listing([*map(repr, others)], 8)}")
    sheet.guesses.append(f"each of {len(measured)} columns is one {kind} (--wide changes that)")
    index = [LINE, *(name for name in sheet.columns if name not in candidates)]
    frame = sheet.frame
    if len({frame[name].dtype for name in measured}) > 1:
        frame = frame.with_columns(values.text(frame[name]) for name in measured)
    sheet.stacked = found[kind] = f"_{kind}"
    found["score"] = "_score"
    sheet.frame = frame.unpivot(
        measured, index=index, variable_name=found[kind], value_name="_score"
    )
    return True


def _kind(sheet: Sheet, found: dict[str, str], measured: list[str]) -> str | None:
    if len(measured) < 2:
        return None
    if "model" not in found:
        return "model" if found.keys() & {"item", "question", "benchmark"} else None
    if "item" in found:
        return None  # benchmarks or metrics? Averaging either would be wrong, so ask.
    if all(re.search(_ID, name) for name in measured):
        return "item"
    cells = {
        cell.strip().casefold()
        for name in measured[:200]
        for cell in values.text(sheet.frame[name]).drop_nulls().unique()
    }
    right_or_wrong = cells <= {"0", "1", "0.0", "1.0", "0,0", "1,0", *values.WORDS, *values.MISSING}
    if right_or_wrong:
        return "item"
    return "metric" if "benchmark" in found else "benchmark"

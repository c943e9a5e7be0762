"""Dates in the usual spellings. A column has one order of day and month, or it is ambiguous."""

import re
import warnings
from datetime import date, datetime, timedelta

import polars as pl

from scorecheck.io.tabular import values
from scorecheck.io.tabular.sheet import Sheet

_NUMERIC = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)\b")


def dates(sheet: Sheet, column: pl.Series, order: str | None, *, late: bool = False) -> pl.Series:
    """A bare month or year is its first day, or its last if ``late``."""
    if column.dtype in (pl.Date, pl.Datetime, pl.Null):
        return column.cast(pl.Date)
    cells = values.labels(column)
    distinct = [
        cell
        for cell in cells.drop_nulls().unique(maintain_order=True)
        if cell.casefold() not in values.MISSING
    ]
    day_first = order == "dmy" if order else _day_first(sheet, cells, distinct)
    parsed = {}
    for cell in distinct:
        try:
            parsed[cell] = _parse(cell, day_first, late)
        except (ValueError, OverflowError, ArithmeticError):
            values.refuse(sheet, cells, cells == cell, "is not a date", "Write it as 2025-03-04.")
    if not parsed:
        return pl.Series(column.name, [None] * len(column), pl.Date)
    return cells.replace_strict(parsed, default=None, return_dtype=pl.Date)


def _day_first(sheet: Sheet, cells: pl.Series, distinct: list[str]) -> bool:
    parts = {cell: found for cell in distinct if (found := _NUMERIC.match(cell))}
    if any(int(found[1]) > 12 for found in parts.values()):
        return True
    if any(int(found[3]) > 12 for found in parts.values()):
        return False
    unclear = [
        c for c, found in parts.items() if found[2] != "." and int(found[1]) != int(found[3])
    ]
    if unclear:
        values.refuse(
            sheet,
            cells,
            cells.is_in(unclear),
            "is ambiguous: it could be day/month or month/day",
            "Say which with --date-order dmy or --date-order mdy.",
        )
    return True  # dates written with dots put the day first


def _parse(cell: str, day_first: bool, late: bool) -> date:
    from dateutil import parser

    if found := _NUMERIC.match(cell):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        day, month = (first, second) if day_first else (second, first)
        return date(year + 2000 if year < 100 else year, month, day)
    if re.fullmatch(r"[2-6]\d{4}(\.\d+)?", cell):  # a spreadsheet's count of days
        return date(1899, 12, 30) + timedelta(int(float(cell)))
    if re.fullmatch(r"1\d{9}(\d{3})?", cell):  # seconds or milliseconds since 1970
        return date(1970, 1, 1) + timedelta(int(cell[:10]) // 86_400)
    rest = (12, 31) if late else (1, 1)
    with warnings.catch_warnings(action="ignore"):  # about time zones, which do not matter here
        one, other = (parser.parse(cell, default=datetime(y, *rest)) for y in (2000, 2004))
    if one != other:
        raise ValueError("no year")
    return one.date()

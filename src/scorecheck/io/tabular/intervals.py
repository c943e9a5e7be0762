"""Columns that are the ends of a score's interval, such as ``lo`` and ``hi``."""

import re

import polars as pl

from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import decorated, names, profiles, values
from scorecheck.io.tabular.profiles import figures
from scorecheck.io.tabular.sheet import Sheet

_UPPER = {"lo": "hi", "lb": "ub", "low": "high", "lower": "upper"}
_LOWER = re.compile(rf"(?<![a-z])({'|'.join(_UPPER)})(?![a-z])")


def take_ends(sheet: Sheet, options: ReadOptions) -> None:
    """Two columns named as ends are so, if one that stands before them lies between them."""
    roles = {*map(names.role, sheet.columns), *options.column}
    itemised = roles & {"item", "question"} or profiles.replies(sheet)
    spelt = {name.casefold(): name for name in sheet.columns}
    for place, low in enumerate(sheet.columns):
        high = spelt.get(_LOWER.sub(lambda end: _UPPER[end[0]], low.casefold()), low)
        if high == low or {low, high} & {*options.column.values()}:
            continue
        before = [name for name in sheet.columns[:place][::-1] if name not in sheet.ends]
        stems = [name for name in sheet.columns if low.startswith(name) and name != low]
        scores = stems if itemised else stems + before  # a case's may be those of its answer
        if score := next((n for n in scores if _is_between(sheet, n, low, high)), None):
            sheet.take([low, high], "interval", f"it is an end of the interval of {score!r}")
            counted = "n" in roles or any(map(names.counts_cases, sheet.columns))
            known = itemised or "se" in roles or f"{score}_se" in sheet.frame
            if not (known or (counted and figures(sheet, score).le(100).all())):
                _give_error(sheet, score, low, high)


def _is_between(sheet: Sheet, name: str, low: str, high: str) -> bool:
    if not all(values.is_numeric(sheet.frame[each]) for each in (name, low, high)):
        return False
    inside = figures(sheet, name).is_between(figures(sheet, low), figures(sheet, high))
    return inside.sum() > 0.9 * inside.count()


def _give_error(sheet: Sheet, score: str, low: str, high: str) -> None:
    """The ends are read as they would be in the score's own cell."""
    rows = zip(*(figures(sheet, name) for name in (score, low, high)), strict=True)
    keys = ("score", "low", "high")
    cells = [{} if None in row else dict(zip(keys, map(str, row), strict=True)) for row in rows]
    sheet.guesses += decorated.give_errors(f"{low.replace('_', ' ')} {sheet.notes}", cells)
    sign = "%" * profiles.is_percentage(sheet, score)
    errors = [cell["se"] + sign if cell else None for cell in cells]
    sheet.frame = sheet.frame.with_columns(pl.Series(f"{score}_se", errors, pl.String))

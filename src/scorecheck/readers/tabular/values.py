"""Cells as people type them, into numbers and labels."""

import re
from typing import NoReturn

import polars as pl

from scorecheck.errors import InputError
from scorecheck.readers.options import ReadOptions
from scorecheck.readers.tabular.sheet import Sheet
from scorecheck.tables.schema import LABEL, LINE

MISSING = {"", "-", "--", "\u2013", "\u2014", "?", "n/a", "na", "n.a.", "#n/a", "<na>", "nan"}
MISSING |= {"null", "none", "\\n"}
_YES = "true t yes y pass passed correct right success solved resolved ok ✓ ✔ ✅ ☑ wahr vrai"
_NO = "false f no n fail failed incorrect wrong failure unsolved unresolved ✗ ✘ ❌ ✕ ☒ falsch faux"
WORDS = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys([*_NO.split(), "\u00d7"], 0.0)
# Full-width characters, the minus sign, and the selector that makes a tick an emoji.
_PLAIN = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x2212: "-", 0xFE0F: None}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: a thousand, or just over one?
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def text(column: pl.Series) -> pl.Series:
    """A column as text, with whole numbers written as such: an id of 7.0 is 7."""
    if column.dtype.is_float() and (column.fill_nan(None).drop_nulls() % 1 == 0).all():
        column = column.cast(pl.Int64, strict=False)
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(
            column.name, [v and str(v) for v in column.to_list()], pl.String, strict=False
        )
    return column.cast(pl.String)


def _distinct(column: pl.Series) -> pl.Series:
    """Text that holds each of the column's values, and is short where that is cheap."""
    return column.unique().cast(pl.String) if column.dtype == LABEL else column


def unguard(column: pl.Series) -> pl.Series:
    """Drop the apostrophe that keeps a spreadsheet from running a cell such as =1+1."""
    if _distinct(column).str.starts_with("'").any():
        column = text(column).str.replace(r"^'('*[=+\-@\t\r])", "$1")
    return column


def labels(column: pl.Series) -> pl.Series:
    """Text without padding; a blank is missing. ``007`` and ``1e5`` stay as they are."""
    column = column if column.dtype == LABEL else text(column)
    if _distinct(column).str.contains(r'^(\s|="|$)|[\s\x00]$|[\xa0\p{Mn}]').any():
        column = text(column).str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
        column = (
            column.str.strip_chars("\0")
            .str.strip_chars()
            .str.replace(r'^="(.*)"$', "$1")
            .replace("", None)
        )
    return column


def is_numeric(column: pl.Series) -> bool:
    """Whether most of a column's filled cells could be scores."""
    if column.dtype not in (pl.String, LABEL):
        return column.dtype.is_numeric() or column.dtype == pl.Boolean
    cells = [_clean(cell) for cell in column.drop_nulls().head(500)]
    cells = [cell for cell in cells if cell not in MISSING]
    numeric = sum(
        (cell in WORDS and cell != "ok") or bool(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?%?", cell))
        for cell in cells
    )
    return numeric > len(cells) / 2


def numbers(
    sheet: Sheet, column: pl.Series, options: ReadOptions, *, whole: bool = False
) -> tuple[pl.Series, pl.Series | None]:
    """A column's numbers, and which of them bore a percent sign (``None`` if none did).

    ``whole`` says that the column counts things, so that ``1,234`` needs no asking about.
    """
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        values = column.cast(pl.Float64).fill_nan(None)
        if (huge := values.abs() > 1e100).any():
            refuse(sheet, column, huge, "is not a number that can be averaged")
        return values, None
    cells = text(column)
    values = cells.cast(pl.Float64, strict=False).fill_nan(None)
    odd = cells.is_not_null() & (values.is_null() | (values.abs() > 1e100))
    if options.decimal == "," or (whole and sheet.delimiter == ";"):
        odd |= cells.str.contains(".", literal=True).fill_null(False)
    if not odd.any():
        return values, None

    distinct = {cell: _clean(cell) for cell in cells.filter(odd).unique(maintain_order=True)}
    decimal = options.decimal or _decimal_mark(sheet, cells, odd, distinct, whole)
    parsed = {}
    for cell, clean in distinct.items():
        try:
            parsed[cell] = None if clean in MISSING else _number(clean, decimal)
        except ValueError:
            refuse(sheet, column, cells == cell, "is not a number")
    slow = cells.replace_strict(parsed, default=None, return_dtype=pl.Float64)
    percent = cells.is_in([cell for cell, clean in distinct.items() if clean.endswith("%")])
    return slow.zip_with(odd, values), percent.fill_null(False) if percent.any() else None


def refuse(
    sheet: Sheet, column: pl.Series, rows: pl.Series, cause: str, hint: str = ""
) -> NoReturn:
    """Stop at the first of some rows."""
    row = int(rows.fill_null(False).arg_true()[0])
    hint = hint or "Use a number, true or false, or leave the cell empty if it is missing."
    name = sheet.frame[sheet.stacked][row] if column.name == "_score" else column.name
    raise InputError(
        f"{str(column[row])[:40]!r} in column {name!r} {cause}.",
        hint,
        sheet.at(sheet.frame[LINE][row]),
    )


def _clean(cell: str) -> str:
    cell = cell.strip().casefold().translate(_PLAIN)
    cell = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}(\D|$))|\s(?=[%$€£])|[$€£]\s?", "", cell)
    return cell.removeprefix("'")


def _decimal_mark(
    sheet: Sheet, cells: pl.Series, odd: pl.Series, distinct: dict[str, str], whole: bool
) -> str:
    marked = {cell: clean.rstrip("%") for cell, clean in distinct.items() if "," in clean}
    if whole:
        return (
            ","
            if sheet.delimiter == ";" and not any(map(_EITHER.fullmatch, marked.values()))
            else "."
        )
    for clean in marked.values():
        if "." in clean:
            return "," if clean.rfind(",") > clean.rfind(".") else "."
        if not _EITHER.fullmatch(clean):
            return "," if clean.count(",") == 1 else "."
    if not marked or cells.filter(~odd).str.contains(".", literal=True).any():
        return "."
    if sheet.delimiter == ";":
        return ","
    refuse(
        sheet,
        cells,
        cells.is_in(list(marked)),
        "could hold a decimal comma or a thousands separator",
        "Say which with --decimal , or --decimal .",
    )


def _number(clean: str, decimal: str) -> float:
    if clean in WORDS:
        return WORDS[clean]
    clean, thousands = clean.removesuffix("%"), "." if decimal == "," else ","
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(\{thousands}\d{{3}})+(\{decimal}\d*)?", clean):
        clean = clean.replace(thousands, "")
    clean = clean.replace(",", ".") if decimal == "," else clean
    if not _NUMBER.fullmatch(clean) or abs(float(clean)) > 1e100:
        raise ValueError(clean)
    return float(clean)

"""Faults in delimited text that a parser passes over: a stray quote, and rows that are short."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.data.schema import text
from scorecheck.io.tabular import values


def _is_figure(cell: str) -> bool:
    cell = cell.strip().casefold()
    return cell in values.WORDS or bool(re.fullmatch(r"[-+]?\d[\d.,]*(e[-+]?\d+)? ?%?", cell))


def _alike(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether two rows have figures in the same places, or a label such as the model in common."""
    figures = [*map(_is_figure, one)]
    shared = any(a == b != "" and not _is_figure(a) for a, b in zip(one, other, strict=False))
    return shared or (any(figures) and figures == [*map(_is_figure, other)])


def _cells(line: str, delimiter: str) -> list[str]:
    """A sentence is one cell if its commas mark thousands, and any others come before a space."""
    if delimiter == "," and line.count(" ") > 1:
        rest, marks = re.subn(r"(?<=\d),(?=\d{3}(?!\d))", "", line)
        if marks and not re.search(r",(?! )", rest):
            return [line]
    return line.split(delimiter)


def swallowed(row: Sequence[str], delimiter: str) -> int:
    """How many of the table's rows a quoted cell of this one holds.

    A reply may well run over several lines and hold commas. So a line counts only if it is as wide
    as the table, and resembles the line that the cell opens on.
    """
    width = len(row)
    for at, cell in enumerate(row):
        if "\n" not in cell or cell.count(delimiter) < width - 1:
            continue
        lines = [_cells(line, delimiter) for line in cell.split("\n")]
        lines[0][:0] = row[:at]
        lines[-1] += row[at + 1 :]
        first, *rest = (
            [*line[:at], *line[len(line) - (width - 1 - at) :]] if len(line) >= width else []
            for line in lines
            if line != [""] or line is lines[0]
        )
        if first and 2 * sum(_alike(first, line) for line in rest) >= len(rest) > 0:
            return len(rest)
    return 0


def refuse_stray_quote(row: Sequence[str], delimiter: str, where: str) -> None:
    if count := swallowed(row, delimiter):
        raise InputError(
            f"A quote opens here, and takes the next {count:,} row(s) of the table into one cell.",
            'Remove it, or put the cell in quotes and write the quote as "". If the cell does hold '
            "those lines, save the table with all its text in quotes, or as JSON Lines.",
            where,
        )


def has_stray_quote(frame: pl.DataFrame, delimiter: str) -> bool:
    suspect = (
        text(name).str.contains("\n", literal=True)
        & (text(name).str.count_matches(delimiter, literal=True) >= frame.width - 1)
        for name in frame.columns
    )
    rows = frame.filter(pl.any_horizontal(suspect)).fill_null("").iter_rows()
    return any(swallowed(row, delimiter) for row in rows)


def widths(block: bytes, delimiter: str) -> pl.Series:
    """The number of cells in each row of a block."""
    codes = np.frombuffer(block if block.endswith(b"\n") else block + b"\n", np.uint8)
    marks = codes[(codes == ord(delimiter)) | (codes == ord("\n")) | (codes == ord('"'))]
    quotes = marks == ord('"')
    marks = marks[~(np.logical_xor.accumulate(quotes) | quotes)]
    return pl.Series(np.diff(np.flatnonzero(marks == ord("\n")), prepend=-1), dtype=pl.UInt32)

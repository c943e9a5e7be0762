"""Sheets from what only tables of questions or texts can be: lists, and single columns."""

import csv
import io
import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from scorecheck.core.errors import InputError, UsageError
from scorecheck.data.schema import LINE
from scorecheck.io import tabular
from scorecheck.io.files.source import Source
from scorecheck.io.tabular import delimited, records
from scorecheck.io.tabular.sheet import Sheet


def sheet_of(given: Any) -> Sheet:
    """A frame, or a list of texts or of dictionaries."""
    if isinstance(given, pl.DataFrame | pl.LazyFrame):
        frame = given.lazy().collect()
    elif hasattr(given, "iloc") and hasattr(given, "columns"):
        frame = tabular.from_pandas(given)
    elif not hasattr(given, "__iter__") or isinstance(given, Mapping | bytes):
        hint = "Pass a path, a frame, or a list of texts or of dictionaries."
        raise UsageError(f"A {type(given).__name__} cannot be read as texts.", hint)
    elif rows := [{"output": row} if isinstance(row, str) else row for row in given]:
        frame = records.frame_of(rows, "the list")
    else:
        raise InputError("The list is empty.", "Pass some texts.")
    return Sheet.of(frame, "the frame", "", "frame")


def heading(source: Source) -> str:
    """The first line, unless it names several columns."""
    first = re.split("[\r\n]", source.start, maxsplit=1)[0].strip('" ')
    return "" if re.search(r"[,;\t|{\[]", first) else first


def one_column(source: Source, noun: str) -> Sheet:
    """A list under a heading has no separator to be known by, and its commas may be unquoted."""
    reader = delimited.parser(io.StringIO(source.text(), newline=""), "\0", strict=True)
    try:
        found = [(reader.line_num, row[0]) for row in reader if "".join(row).strip()][1:]
    except csv.Error as error:
        hint = f'Put the whole {noun} in quotes, and write each quote inside it as "".'
        where = f"{source.label}, line {reader.line_num}"
        raise InputError(f"The {noun} cannot be read ({error}).", hint, where) from None
    frame = pl.DataFrame(found, {LINE: pl.UInt32, heading(source): pl.String}, orient="row")
    return Sheet(frame, source.label, source.stem, "CSV")

"""A table a batch of rows at a time, so that memory does not follow its size."""

import codecs
import csv
import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import polars as pl

from scorecheck.core.errors import InputError, NoResults
from scorecheck.data.schema import LINE
from scorecheck.io import tabular
from scorecheck.io.corpus.files import Packed
from scorecheck.io.corpus.stream import rows_of
from scorecheck.io.files import jsonl, limits
from scorecheck.io.tabular import delimited, records
from scorecheck.io.tabular.sheet import Sheet, from_rows, header_index

ROWS = 2000


def batches(source: Packed, *, whole: bool = False) -> Iterator[Sheet]:
    """Parquet, JSON Lines and large CSV files are streamed. Other formats are read whole."""
    kind = tabular.kind_of(source)
    if kind is None:
        hint = "Pass CSV, JSON Lines, Parquet or a workbook, with a column of dates or years."
        raise NoResults("This holds no table.", hint, source)
    if whole:
        yield from tabular.sheets(source)
    elif kind == "Parquet":
        yield from _parquet(source)
    elif kind == "JSON Lines":
        yield from _lines(source)
    elif kind == "CSV" and source.size > delimited.LARGE:
        yield from _delimited(source)
    else:
        yield from tabular.sheets(source)


def _parquet(source: Packed) -> Iterator[Sheet]:
    try:
        with rows_of(source) as rows:
            first = 1
            for frame in rows.collect_batches(chunk_size=ROWS):
                yield Sheet.of(frame, source.label, source.stem, "Parquet", first)
                first += frame.height
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = f"The Parquet file is cut off or damaged ({str(error).splitlines()[0][:100]})."
        raise InputError(cause, "Write or fetch it again.", source) from None


def _lines(source: Packed) -> Iterator[Sheet]:
    blocks = jsonl.batches(source)
    while some := list(islice(blocks, 8)):
        lines = [line for numbers, _ in some for line in numbers]
        if rows := [row for _, own in some for row in own]:
            frame = records.frame_of(rows, source.label, lines).drop(LINE, strict=False)
            frame = frame.with_columns(pl.Series(LINE, lines, pl.UInt32))
            yield Sheet(frame, source.label, source.stem, "JSON Lines")


def _delimited(source: Packed) -> Iterator[Sheet]:
    delimiter = delimited.dialect(source.start) or ","
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    texts = (jsonl.as_text(block.removeprefix(codecs.BOM_UTF8)) for block in source.blocks())
    lines = chain.from_iterable(io.StringIO(text, newline="") for text in texts)
    parser = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)

    def numbered() -> Iterator[tuple[int, Any]]:
        line = 1
        try:
            for row in parser:
                yield line, row
                line = parser.line_num + 1
        except csv.Error as error:
            cause = f"The file is cut off or is not valid CSV ({error})."
            hint = 'Close the quote, or write a quote inside a cell as "".'
            raise InputError(cause, hint, f"{source}, line {line}") from None
        if source.ended_early:
            source.cut_off(line - 2)

    rows = numbered()
    start = list(islice(rows, 200))
    at = header_index([row for _, row in start]) or 0
    rest = chain(start[at + 1 :], rows)
    while some := list(islice(rest, ROWS)):
        numbers, cells = zip(start[at], *some, strict=True)
        sheet = from_rows(cells, numbers, source.label, source.stem, "CSV")
        sheet.delimiter = delimiter
        yield sheet

"""A large table a batch of rows at a time, for readers that need not hold it whole."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.data.schema import LINE
from scorecheck.io import tabular
from scorecheck.io.files import jsonl, limits
from scorecheck.io.files.document import Document
from scorecheck.io.files.source import Source
from scorecheck.io.tabular import delimited, records
from scorecheck.io.tabular.sheet import Sheet, from_rows, header_index

ROWS = 2000  # in a batch


def batches(source: Source) -> Iterator[Sheet] | None:
    """Parquet, JSON Lines, and large CSV files and JSON lists; ``None`` for what is read whole."""
    large = source.size > delimited.LARGE
    match tabular.kind_of(source):
        case "Parquet":
            return _parquet(source)
        case "JSON Lines":
            return _lines(source)
        case "CSV" if large:
            return _delimited(source)
        case "JSON" if large and re.match(r"\[\s*\{", source.start):
            return _array(source)
    return None


def _parquet(source: Source) -> Iterator[Sheet]:
    try:
        with source.seekable() as file:
            rows = (
                pl.scan_parquet(file)
                if source.packing
                else pl.scan_parquet(source.path, glob=False)
            )
            first = 1
            for frame in rows.collect_batches(chunk_size=ROWS):
                yield Sheet.of(frame, source.label, source.stem, "Parquet", first)
                first += frame.height
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = f"The Parquet file is cut off or damaged ({str(error).splitlines()[0][:100]})."
        raise InputError(cause, "Write or fetch it again.", source) from None


def _lines(source: Source) -> Iterator[Sheet]:
    blocks = jsonl.batches(source)
    while some := list(islice(blocks, 8)):
        lines = [line for numbers, _ in some for line in numbers]
        if rows := [row for _, own in some for row in own]:
            frame = records.frame_of(rows, source.label, lines).drop(LINE, strict=False)
            frame = frame.with_columns(pl.Series(LINE, lines, pl.UInt32))
            yield Sheet(frame, source.label, source.stem, "JSON Lines")


def _delimited(source: Source) -> Iterator[Sheet]:
    delimiter = delimited.dialect(source.start) or ","
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    texts = (jsonl.as_text(block) for block in source.blocks())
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


def _array(source: Source) -> Iterator[Sheet]:
    with Document(source) as document:
        elements, first = document.elements(), 1
        while rows := list(islice(elements, ROWS)):
            frame = records.frame_of(rows, source.label, range(first, first + ROWS))
            yield Sheet.of(frame, source.label, source.stem, "JSON", first)
            first += ROWS
        document.finish()

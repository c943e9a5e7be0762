"""CSV and its relatives, with any separator, encoding and line end."""

import csv
import io
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import polars as pl

from scorecheck.core.decoding import decode
from scorecheck.core.errors import InputError
from scorecheck.io.files import limits
from scorecheck.io.files.source import Source
from scorecheck.io.tabular import faults, headings, names
from scorecheck.io.tabular.sheet import (
    Sheet,
    column_names,
    compact,
    filled,
    from_rows,
    header_index,
    tidy,
)

# Smaller files go through the csv module, which knows the line of every cell; larger ones through
# polars, which is some fifty times faster.
LARGE, BLOCK = 2**21, 2**24
_END = "\ud800"  # follows the last line; no decoded text can hold it
_DECLARED = re.compile(r'"?sep=(.)"?[ \t]*(\r\n?|\n)', re.IGNORECASE)


class _Row(NamedTuple):
    line: int  # that it starts on
    cells: list[str]
    closed: bool  # by a line end
    final: bool = False


def dialect(start: str) -> str | None:
    """The separator under which the first rows look most like a table."""
    if declared := _DECLARED.match(start):
        return declared[1] if declared[1] not in '"\r\n' else None
    best, chosen = (0, 0.0, 0), None
    for delimiter in filter(start.__contains__, ",;\t|"):
        try:
            rows = list(islice(parser(io.StringIO(start, newline=""), delimiter), 50))
        except csv.Error:
            continue
        if (header := header_index(rows)) is None:
            continue
        widths = Counter(len(row) for row in rows[header:] if filled(row))
        width = len(rows[header])
        merit = (names.known(rows[header]), round(widths[width] / widths.total(), 1), width)
        if merit > best and (merit[0] or merit[1] > 0.5):
            best, chosen = merit, delimiter
    return chosen


def parser(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    padded = delimiter not in " \0"
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=strict)


def sheet(source: Source) -> Sheet:
    delimiter = dialect(source.start) or ","
    with tempfile.TemporaryFile() as copy:
        size = sum(copy.write(decode(block).encode()) for block in source.blocks())
        if size > LARGE and (found := _fast(source, copy, delimiter)):
            return found
        copy.seek(0)
        return _careful(source, list(_rows(source, map(bytes.decode, copy), delimiter)), delimiter)


def batches(source: Source, size: int) -> Iterator[Sheet]:
    delimiter = dialect(source.start) or ","
    rows = _rows(source, map(decode, source.blocks()), delimiter)
    start = list(islice(rows, 200))
    at = header_index([row.cells for row in start]) or 0
    rest, done = chain(start[at + 1 :], rows), 0
    while some := list(islice(rest, size)):
        yield _careful(source, [start[at], *some], delimiter, done)
        done += len(some)


def _rows(source: Source, blocks: Iterable[str], delimiter: str) -> Iterator[_Row]:
    closed = True

    def lines() -> Iterator[str]:
        nonlocal closed
        split = chain.from_iterable(io.StringIO(block, newline="") for block in blocks)
        for number, line in enumerate(split):
            closed = line.endswith(("\n", "\r"))
            yield "\n" if number == 0 and _DECLARED.match(line) else line.rstrip("\x1a\0")
        closed = False  # the parser asks for more only from inside an open quote
        yield _END

    reader, line, held = parser(lines(), delimiter), 1, None
    try:
        for cells in reader:
            if cells != [_END]:
                yield from [held] if held else ()
                held = _Row(line, cells, closed)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"This is not valid CSV ({error}).", "Save it again.", source) from None
    yield from [held._replace(final=True)] if held else ()


def _careful(source: Source, found: list[_Row], delimiter: str, before: int = 0) -> Sheet:
    """A sheet of these rows, which follow so many ``before`` them."""
    rows, lines = [row.cells for row in found], [row.line for row in found]
    header = header_index(rows)
    if header is not None and header < len(rows) - 1 and found[-1].final:
        line, last, closed, _ = found[-1]
        in_quote = last[-1:] and last[-1].endswith(_END)
        if in_quote and last[-1].count("\n") > 1 and last[-1].count(delimiter) > 1:
            raise InputError(
                "A quote opens here and never closes, so the file is cut off or ill-formed.",
                'Close the quote, or write a quote inside a cell as "".',
                f"{source}, line {line}",
            )
        is_note = len(last) == 1 and re.search(r"^\s*([#*]|```)|\S\s+\S", last[0])
        short = not closed and len(last) < len(rows[header]) and filled(last) and not is_note
        if in_quote or short or source.ended_early:
            if not closed:
                del rows[-1], lines[-1]
            source.cut_off(before + sum(bool(filled(row)) for row in rows[header + 1 :]), line)
    if rows and rows[-1][-1:] and rows[-1][-1].endswith(_END):  # cut off within the header
        source.cut_off(0, lines[-1])
    if header is not None and header < len(rows) and not _quotes_all(source, rows[header]):
        for line, row in zip(lines[header + 1 :], rows[header + 1 :], strict=True):
            faults.refuse_stray_quote(row, delimiter, f"{source}, line {line}")
    own = from_rows(rows, lines, source.label, source.stem, "TSV" if delimiter == "\t" else "CSV")
    return replace(own, delimiter=delimiter)


def _quotes_all(source: Source, header: list[str]) -> bool:
    """A program that quotes even its column names leaves no stray quotes."""
    return all(f'"{name}"' in source.start for name in header[:3] if name)


def _fast(source: Source, file: IO[bytes], delimiter: str) -> Sheet | None:
    """``None`` if anything is irregular, so that the careful parser can explain it."""
    file.seek(-(2**16), io.SEEK_END)
    last = file.read().rsplit(b"\n", 1)[-1]
    file.seek(0)
    first = list(islice(_rows(source, map(bytes.decode, file), delimiter), 200))
    header = header_index(rows := [row.cells for row in first])
    if header is None or header + 1 == len(first) or source.ended_early:
        return None
    if headings.two_rows(rows, header) or f'{delimiter} "' in source.start:
        return None
    columns, line = column_names(rows[header], source.label), first[header + 1].line
    if (last and last.count(delimiter.encode()) < len(columns) - 1) or not delimiter.isascii():
        return None
    frames: list[pl.DataFrame] = []
    schema = dict.fromkeys(columns, pl.String)
    wary, done = not _quotes_all(source, rows[header]), 0
    short = [pl.DataFrame(schema={"line": pl.UInt32, "cells": pl.UInt32})]
    file.seek(0)
    for _ in range(line - 1):
        file.readline()
    while block := _whole_rows(file):
        try:
            frame = pl.read_csv(block, separator=delimiter, has_header=False, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        spans_lines = b'"' in block and block.count(b"\n") > frame.height - (last != b"")
        if wary and spans_lines and faults.has_stray_quote(frame, delimiter):
            return None
        if frame[columns[-1]].has_nulls():
            cells = faults.widths(block, delimiter).to_frame("cells")
            if cells.height == frame.height:  # or a quote within a cell has upset the count
                cells = cells.with_row_index("line", line + done)
                short.append(cells.filter(pl.col("cells") < len(columns)))
        done += frame.height
        frames.append(compact(frame, frames[0] if frames else None))
    kind = "TSV" if delimiter == "\t" else "CSV"
    found = Sheet.of(pl.concat(frames, rechunk=False), source.label, source.stem, kind, line)
    found.note_short(columns, *pl.concat(short).get_columns())
    if any(map(filled, rows[:header])):
        found.guesses.append(f"the header is on line {first[header].line}")
    return tidy(replace(found, delimiter=delimiter))


def _whole_rows(file: IO[bytes]) -> bytes:
    """The next block, ending at a line end that is outside quotes."""
    parts = [file.read(BLOCK), file.readline()]
    quotes = sum(part.count(b'"') for part in parts)
    while quotes % 2 and (line := file.readline()):
        parts.append(line)
        quotes += line.count(b'"')
    return b"".join(parts)

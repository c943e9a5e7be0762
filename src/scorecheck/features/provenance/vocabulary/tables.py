"""A table of dated words: which column is which, and its rows a batch at a time, to save memory."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import polars as pl

from scorecheck.core.errors import InputError, NoResults, UsageError, suggest
from scorecheck.data.schema import LINE
from scorecheck.io import tabular
from scorecheck.io.corpus.files import Packed
from scorecheck.io.corpus.stream import rows_of
from scorecheck.io.files import jsonl, limits
from scorecheck.io.tabular import delimited, records
from scorecheck.io.tabular.sheet import Sheet, from_rows, header_index

ROWS = 2000  # in a batch
# For each of ours, groups of usual names. An earlier group wins; two of one group are rivals.
_USUAL = {
    "date": (
        "year",
        "date",
        "pub_year publication_year",
        "published publication_date pub_date",
        "created created_at timestamp",
    ),
    "output": ("output", "text", "abstract body content document words tokens review response"),
    "word": ("word", "term token"),
    "count": ("count", "n_with_word documents_with_word n_with doc_count df", "n"),
    "frequency": ("frequency", "freq share rate proportion"),
    "total": ("total", "n_abstracts n_documents n_docs n_texts total_documents total_docs", "n"),
    "kind": ("kind", "type"),
}
_ALSO = {"year": "date", "text": "output", "term": "word"}


def plain(name: str) -> str:
    return re.sub(r"\(.*?\)|[\W_]", "", name).casefold()


def resolve(columns: Sequence[str], given: Mapping[str, str], label: str) -> dict[str, str]:
    """Map our names to theirs. The table holds counts if ``word`` is among them.

    >>> resolve(["id", "Abstract", "Year"], {}, "")
    {'date': 'Year', 'output': 'Abstract'}
    """
    found = {}
    for name, theirs in given.items():
        if (ours := _ALSO.get(name, name)) not in _USUAL:
            raise UsageError(f"No column of ours is named {name!r}.", suggest(name, _USUAL))
        alike = [each for each in columns if each.casefold() == theirs.strip().casefold()]
        if not alike:
            cause = f"There is no column {theirs!r} to be the {name}."
            raise UsageError(cause, suggest(theirs, columns), label)
        found[ours] = theirs if theirs in alike else alike[0]
    for ours, groups in _USUAL.items():
        for usual in (set(map(plain, group.split())) for group in groups):
            fit = [c for c in columns if plain(c) in usual and c not in found.values()]
            if ours in found or not fit or (ours == "count" and _n_is_total(fit, columns)):
                continue
            if len(fit) > 1:
                cause = f"Both {fit[0]!r} and {fit[1]!r} could be the {ours} column."
                raise InputError(cause, f"Say which, as in --column {ours}={fit[0]}.", label)
            found[ours] = fit[0]
    if {"date", "word"} <= found.keys() and found.keys() & {"count", "frequency"}:
        return found
    if {"date", "output"} <= found.keys():
        return {ours: found[ours] for ours in ("date", "output")}
    lacking = "date" if "date" not in found else "count" if "word" in found else "output"
    raise NoResults(
        f"No column gives the {'text' if lacking == 'output' else lacking}.",
        "Documents need a date or year, and a text. Counts need word, year, and count with total "
        f"or frequency. Name yours with --column {lacking}=NAME.",
        label,
    )


def _n_is_total(fit: Sequence[str], columns: Sequence[str]) -> bool:
    frequencies = " ".join(_USUAL["frequency"]).split()
    return plain(fit[0]) == "n" and any(plain(name) in frequencies for name in columns)


def batches(source: Packed, *, whole: bool = False) -> Iterator[Sheet]:
    """Parquet, JSON Lines and large CSV files are streamed. Other formats are read whole."""
    kind = tabular.kind_of(source)
    if kind is None:
        hint = "Pass CSV, JSON Lines, Parquet or a workbook, with a column of dates or years."
        raise NoResults("This holds no table.", hint, source)
    streamed = {"Parquet": _parquet, "JSON Lines": _lines}
    if source.size > delimited.LARGE:
        streamed["CSV"] = _delimited
    yield from streamed[kind](source) if kind in streamed and not whole else tabular.sheets(source)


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


def frame_of(given: Any) -> pl.DataFrame:
    if isinstance(given, pl.LazyFrame | pl.DataFrame):
        return given.lazy().collect()
    if isinstance(given, list):
        return records.frame_of(given, "the rows")
    if not hasattr(given, "iloc"):
        raise UsageError(f"A {type(given).__name__} cannot be read.", "Pass a path or a frame.")
    return tabular.from_pandas(given)

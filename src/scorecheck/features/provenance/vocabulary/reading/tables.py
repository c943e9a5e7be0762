"""The inputs of one analysis: all yearly counts, or all dated documents."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from scorecheck.core.errors import InputError, UsageError, suggest
from scorecheck.core.result import Caveat
from scorecheck.core.wording import count, listing
from scorecheck.data.tables import Notice
from scorecheck.data.words import WordCounts
from scorecheck.features.provenance.vocabulary.reading.batches import batches
from scorecheck.features.provenance.vocabulary.reading.columns import resolve
from scorecheck.features.provenance.vocabulary.reading.counts import count_rows, word_counts
from scorecheck.io import progress, tabular
from scorecheck.io.corpus.files import Packed
from scorecheck.io.detect import DATA_SUFFIXES
from scorecheck.io.files.source import spool
from scorecheck.io.folders import walk
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import records, values
from scorecheck.io.tabular.dates import dates
from scorecheck.io.tabular.sheet import Sheet

_YEAR = r"^(?:\d{1,2}[-/.] ?\d{1,2}[-/.] ?)?((?:1[5-9]|2[01])\d\d)(?:$|[-/.,T ])"
_SLICE = 2**21  # bytes of text that are handed on at once


class Dated:
    """Standard input is copied to a file that lasts as long as ``scratch``."""

    def __init__(
        self,
        inputs: Sequence[Any],
        options: ReadOptions,
        where: Mapping[str, Sequence[str]],
        scratch: ExitStack,
    ) -> None:
        if not inputs:
            raise UsageError("No input was given.", "Name dated documents, or yearly word counts.")
        self.options, self.where = options, where
        self._notices: dict[Caveat, None] = {}
        self.inputs = [each for given in inputs for each in self._opened(given, scratch)]
        first = next(self._sheets(), None)
        if first is None:
            raise InputError("The table is empty: it has no rows.", "Check the export.")
        self.counted = "word" in first[1]

    @property
    def notices(self) -> list[Caveat]:
        return list(self._notices)

    def counts(self) -> WordCounts:
        rows = [
            count_rows(sheet, found, years(sheet, found["date"], self.options), self.options)
            for sheet, found in self._selected(whole=True)
        ]
        found, notices = word_counts(pl.concat(rows))
        self._notices |= dict.fromkeys(notices)
        return found

    def documents(self) -> Iterator[pl.DataFrame]:
        lacking = kept = 0
        with progress.showing(sum(each.size for each in self.inputs if isinstance(each, Packed))):
            for sheet, found in self._selected(whole=False):
                year = years(sheet, found["date"], self.options)
                frame = pl.DataFrame({"year": year, "text": _text(sheet.frame[found["output"]])})
                frame = frame.filter(pl.col("year").is_not_null(), ~values.blank("text"))
                lacking += sheet.frame.height - frame.height
                kept += frame.height
                if frame["text"].str.contains(r"\p{Mn}").any():
                    frame = frame.with_columns(pl.col("text").str.normalize("NFC"))
                size = int(frame["text"].str.len_bytes().sum())
                yield from frame.iter_slices(max(1, frame.height * _SLICE // max(size, 1)))
        if not kept:
            raise InputError("No row has both a date and a text.", "Name them with --column.")
        if lacking:
            message = f"Left out for want of a date or a text: {count(lacking, 'row')}."
            self._notices[Notice("undated", message, "Check that they are like the rest.")] = None

    def _opened(self, given: Any, scratch: ExitStack) -> list[Packed | Sheet]:
        if not isinstance(given, str | os.PathLike):
            return [Sheet.of(frame_of(given), "the frame", "", "frame")]
        if given != "-" and (given == "" or not os.path.exists(given)):  # noqa: PTH110
            raise InputError("No such file or folder.", "Check the path.", str(given)[:200])
        if given == "-" or not Path(given).is_dir():
            label = "stdin" if given == "-" else str(given)
            return [Packed(spool(given, scratch), label=label, partial=self.options.partial)]
        files = [Packed(path, partial=self.options.partial) for path in walk(Path(given))]
        tables = [f for f in files if f.suffix in (*DATA_SUFFIXES, ".bz2", ".xz")]
        if not tables:
            hint = "Put the documents in CSV, JSON Lines or Parquet, with a column of dates."
            raise InputError("The folder holds no table.", hint, given)
        if others := sorted({f.name for f in files} - {f.name for f in tables}):
            message = f"Not tables, so not read: {listing(others)}."
            self._notices[Notice("skipped_files", message, "Pass one by name to see why.")] = None
        return [*tables]

    def _sheets(self, whole: bool = False) -> Iterator[tuple[Sheet, dict[str, str]]]:
        for each in self.inputs:
            for sheet in [each] if isinstance(each, Sheet) else batches(each, whole=whole):
                if sheet.frame.height:
                    yield sheet, resolve(sheet.columns, self.options.column, sheet.label)
            if isinstance(each, Packed):
                self._notices |= dict.fromkeys(each.notices)
                each.forget()

    def _selected(self, whole: bool) -> Iterator[tuple[Sheet, dict[str, str]]]:
        kept = False
        for sheet, found in self._sheets(whole):
            if ("word" in found) != self.counted:
                cause = "Word counts and documents cannot be read together."
                raise InputError(cause, "Pass one kind at a time.", sheet.label)
            frame = sheet.frame
            for name, wanted in self.where.items():
                if name not in sheet.columns:
                    cause = f"There is no column {name!r} to select on."
                    raise UsageError(cause, suggest(name, sheet.columns), sheet.label)
                truths = [each.lower() for each in wanted if each.lower() in ("true", "false")]
                cells = values.labels(frame[name]).cast(pl.String)
                frame = frame.filter(cells.is_in([*wanted, *truths]))
            if frame.height:
                kept = True
                yield replace(sheet, frame=frame), found
        if not kept:
            raise InputError("No row meets every condition.", "Loosen --where.")


def frame_of(given: Any) -> pl.DataFrame:
    if isinstance(given, pl.LazyFrame | pl.DataFrame):
        return given.lazy().collect()
    if isinstance(given, list):
        return records.frame_of(given, "the rows")
    if not hasattr(given, "iloc"):
        raise UsageError(f"A {type(given).__name__} cannot be read.", "Pass a path or a frame.")
    return tabular.from_pandas(given)


def years(sheet: Sheet, name: str, options: ReadOptions) -> pl.Series:
    """Only the year matters, so the order of day and month mostly does not."""
    column = sheet.frame[name]
    if column.dtype not in (pl.Date, pl.Datetime):
        cells = values.labels(column).cast(pl.String).str.replace(r"^([12])[,.' ](\d{3})$", "$1$2")
        year = cells.str.extract(_YEAR).cast(pl.Int32)
        if year.null_count() == cells.null_count():
            return year
        rest = cells.set(year.is_not_null(), None)
        return year.fill_null(dates(sheet, rest, options.date_order).dt.year())
    return column.dt.year()


def _text(column: pl.Series) -> pl.Series:
    """A document may be a list of its words."""
    if column.dtype in (pl.String, pl.Binary) and (text := column.cast(pl.String)).len():
        if not text.str.starts_with('["').all():
            return text
        with suppress(pl.exceptions.PolarsError):
            column = text.str.json_decode(pl.List(pl.String))
    if column.dtype == pl.List:
        return column.cast(pl.List(pl.String)).list.join(" ")
    return values.text(column)

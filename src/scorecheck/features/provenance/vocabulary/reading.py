"""The inputs of one analysis: all dated documents, or all yearly counts or frequencies of words."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from scorecheck.core.errors import InputError, NoResults, UsageError, suggest
from scorecheck.core.result import Caveat
from scorecheck.data.schema import LINE
from scorecheck.features.provenance.vocabulary import checks
from scorecheck.features.provenance.words import WordCounts
from scorecheck.io import progress, tabular
from scorecheck.io.corpus.files import Packed
from scorecheck.io.dated_columns import resolve
from scorecheck.io.detect import DATA_SUFFIXES
from scorecheck.io.files.source import spool
from scorecheck.io.folders import walk
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import values
from scorecheck.io.tabular.batches import batches
from scorecheck.io.tabular.dates import dates
from scorecheck.io.tabular.sheet import Sheet
from scorecheck.io.unscored import sheet_of

_YEAR = r"^(?:\d{1,2}[-/.] ?\d{1,2}[-/.] ?)?((?:1[5-9]|2[01])\d\d)(?:$|[-/.,T ])"
_SLICE = 2**21  # bytes of text that are handed on at once


class DatedInputs:
    """Reads the inputs as often as asked. Standard input is kept as long as ``scratch``."""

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
            _count_rows(sheet, found, years(sheet, found["date"], self.options), self.options)
            for sheet, found in self._selected(whole=True)
        ]
        found, notices = _word_counts(pl.concat(rows))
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
            self._notices[checks.undated(lacking)] = None

    def _opened(self, given: Any, scratch: ExitStack) -> list[Packed | Sheet]:
        if not isinstance(given, str | os.PathLike):
            return [sheet_of(given)]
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
            self._notices[checks.skipped_files(others)] = None
        return [*tables]

    def _sheets(self, whole: bool = False) -> Iterator[tuple[Sheet, dict[str, str]]]:
        for each in self.inputs:
            for sheet in [each] if isinstance(each, Sheet) else _sheets_of(each, whole):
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


def _sheets_of(source: Packed, whole: bool) -> Iterator[Sheet]:
    if tabular.kind_of(source) is None:
        hint = "Pass CSV, JSON Lines, Parquet or a workbook, with a column of dates or years."
        raise NoResults("This holds no table.", hint, source)
    return (None if whole else batches(source)) or tabular.sheets(source)


def years(sheet: Sheet, name: str, options: ReadOptions) -> pl.Series:
    """The year of each date in a column, for which the order of day and month rarely matters."""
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


def _count_rows(
    sheet: Sheet, found: dict[str, str], year: pl.Series, options: ReadOptions
) -> pl.DataFrame:
    def refuse(ours: str, rows: pl.Series, cause: str, hint: str) -> None:
        if rows.any():
            values.refuse(sheet, sheet.frame[found[ours]], rows, cause, hint)

    def numbers(ours: str) -> pl.Series:
        if ours not in found:
            return pl.repeat(None, sheet.frame.height, dtype=pl.Float64, eager=True)
        column, whole = sheet.frame[found[ours]], ours != "frequency"
        figures, percent = values.numbers(sheet, column, options, whole=whole)
        refuse(ours, figures < 0, "is negative", "Check the export.")
        if whole:
            hint = "Count documents; for shares, use --column frequency=NAME."
            refuse(ours, figures % 1 != 0, "is not a whole number", hint)
        elif values.says_percent(column.name):
            return figures / 100
        return figures if percent is None else (figures / 100).zip_with(percent, figures)

    hits, total = numbers("count"), numbers("total")
    if "count" in found and "total" in found:
        hint = "Count the documents that hold a word, not its occurrences."
        refuse("count", hits > total, "is more than the year's documents", hint)
        refuse("total", total.is_null() & hits.is_not_null(), "is missing", "Fill it in.")
        rate = (hits + 1) / (total + 1)
    elif "frequency" in found:
        rate = numbers("frequency")
        hint = "Give the share of documents that hold the word, as 0.12 or 12%."
        refuse("frequency", rate > 1, "is above 1", hint)
    else:
        hint = "Add a column total, or name yours with --column total=NAME."
        raise InputError("Counts need each year's number of documents.", hint, sheet.label)
    term = values.unguard(values.labels(sheet.frame[found["word"]])).cast(pl.String)
    refuse("date", year.is_null() & rate.is_not_null(), "is no year", "Give every row a year.")
    kind = values.text(sheet.frame[found["kind"]]) if "kind" in found else pl.lit("")
    rows = pl.DataFrame({"term": term, "year": year, "rate": rate, "hits": hits, "total": total})
    return rows.with_columns(
        is_set=kind.str.contains(r"(?i)(^|[\W_]|word)set\s*$").fill_null(False),
        place=sheet.at(0).removesuffix("0") + sheet.frame[LINE].cast(pl.String),
    ).drop_nulls(["term", "rate"])


def _word_counts(rows: pl.DataFrame) -> tuple[WordCounts, list[Caveat]]:
    if rows.is_empty():
        raise InputError("No row has both a word and a figure.", "Check the export.")
    again = rows.filter(~pl.struct("term", "year").is_first_distinct())
    for row in again.head(1).iter_rows(named=True):
        cause = f"{row['term']!r} has a second row for {row['year']}."
        raise InputError(cause, "Keep one, or choose one corpus with --where.", row["place"])
    uneven = rows.filter(pl.col("total") < 0.99 * pl.col("total").max().over("year"))
    for row in uneven.head(1).iter_rows(named=True):
        cause = f"The rows of {row['year']} differ in their number of documents."
        hint = "The total is that of all the year's documents. Choose one corpus with --where."
        raise InputError(cause, hint, row["place"])
    rows = rows.filter(pl.col("total").fill_null(1) > 0)
    terms, years = rows["term"].unique().sort(), rows["year"].unique().sort()
    across = years.search_sorted(rows["year"]).to_numpy()
    totals = np.zeros(len(years))
    np.maximum.at(totals, across, rows["total"].fill_null(0).to_numpy())
    totals[totals == 0] = np.inf
    rates = np.full((len(terms), len(years)), np.nan)
    rates[terms.search_sorted(rows["term"]).to_numpy(), across] = rows["rate"].to_numpy()
    sets, notices = frozenset(rows.filter("is_set")["term"]), []
    if absent := int(np.isnan(rates).sum()):
        as_zero = rows["hits"].min() == 1 and not sets  # a table that lists all but its zeros
        if as_zero:
            rates = np.where(np.isnan(rates), 1 / (totals + 1), rates)
        notices.append(checks.absent_counts(absent, as_zero))
    return WordCounts(terms.to_list(), years.to_list(), rates, totals, sets), notices

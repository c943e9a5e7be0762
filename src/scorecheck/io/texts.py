"""Texts from tables, folders, plain files, frames and logs, as one table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import polars as pl

from scorecheck.core.errors import InputError, NoResults, ScorecheckError, UsageError, suggest
from scorecheck.data import Data
from scorecheck.data.schema import LABEL, optional, text
from scorecheck.data.select import select
from scorecheck.io import ReadOptions, read, tabular, text_columns
from scorecheck.io.detect import DATA_SUFFIXES, reader_for, refuse_non_data, refuse_wrapped_json
from scorecheck.io.files.source import Source, refusing_unreadable
from scorecheck.io.folders import walk
from scorecheck.io.kinds import PLAIN, header_of, is_folder, is_log
from scorecheck.io.tabular import values
from scorecheck.io.tabular.sheet import Sheet
from scorecheck.io.unscored import heading, one_column, sheet_of

_SHAPE = "Pass a table with a column named output, plain .txt files, or a harness's log."


def read_texts(
    sources: Sequence[Any],
    column: Mapping[str, str],
    where: Mapping[str, Sequence[str]],
    *,
    date_order: str | None = None,
    partial: bool = False,
) -> pl.DataFrame:
    """``output``, and whichever of ``model``, ``item``, ``repeat``, ``generation``, ``date`` and
    ``question`` are there, with any other columns.

    ``output`` is unaltered and never null. ``date`` is a date, and a bare year is its first day;
    the others are text. A source that is itself a list holds rows, or texts. A plain file is one
    text. Where nothing names the models, the names of several tables do, or of the folders that
    hold plain files.
    """
    text_columns.check_given(column)
    if not sources:
        raise UsageError("No input was given.", _SHAPE)
    reader = _Reader(column, date_order, partial, replays="replay" in where)
    with refusing_unreadable():
        parts = [part for source in sources for part in reader.parts(source)]
    for ours, theirs in column.items():
        if theirs and theirs.strip().casefold() not in map(str.casefold, reader.headers):
            cause = f"There is no column {theirs!r} to be the {ours}."
            raise UsageError(cause, suggest(theirs, reader.headers))
    if len({name for name, _ in parts}) > 1 and column.get("model") != "":
        parts = [
            (name, part if "model" in part or not name else part.with_columns(model=pl.lit(name)))
            for name, part in parts
        ]
    frame = _stacked([part for _, part in parts])
    if frame.is_empty():
        raise InputError("The table is empty: it has no rows.", "Check the export.")
    if where:
        frame = select([Data(responses=frame)], where)[0].responses
        if frame.is_empty():
            raise InputError("No row meets every condition.", "Loosen --where.")
    if "_logged" in frame:  # a log repeats a reply for each metric and filter
        key = [name for name in ("model", "item", "repeat", "_logged", "output") if name in frame]
        first = pl.col("_logged").is_null() | pl.struct(key).is_first_distinct()
        frame = frame.filter(first).drop("_logged")
    leading = [name for name in text_columns.OURS if name in frame]
    return frame.select(*leading, *(name for name in frame.columns if name not in leading))


def _stacked(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """A column whose type differs between the parts becomes text."""
    types: dict[str, set[pl.DataType]] = {}
    for part in parts:
        for name, dtype in part.schema.items():
            types.setdefault(name, set()).add(dtype)
    loose = {name for name, own in types.items() if len(own) > 1 or LABEL in own}
    alike = [p.with_columns(values.text(c) for c in p if c.name in loose) for p in parts]
    return pl.concat(alike, how="diagonal")


Part = tuple[str, pl.DataFrame]  # the model's name if no column gives one, and the rows


class _Reader:
    def __init__(
        self, column: Mapping[str, str], date_order: str | None, partial: bool, replays: bool
    ) -> None:
        self.column, self.date_order = column, date_order
        self.partial, self.replays = partial, replays
        self.headers: dict[str, None] = {}

    def parts(self, given: Any) -> list[Part]:
        if isinstance(given, Data):
            return [self._replies(given)]
        if not isinstance(given, str | os.PathLike):
            return [("", self._table(sheet_of(given)))]
        if given != "-" and is_folder(given):
            return self._folder(Path(given))
        with ExitStack() as scratch:
            source = Source.named(given, scratch, partial=self.partial)
            if is_log(source):
                return self._logs(source.path, frozenset())
            refuse_non_data(source, InputError)
            if self._is_plain(source):
                return [("", self._plain([source]))]
            return list(self._tables(source))

    def _folder(self, folder: Path) -> list[Part]:
        """Logs and tables of texts; or, if it has neither, plain files."""
        logs, tables, plain, found = [], [], [], []
        for source in (Source(each, partial=self.partial) for each in walk(folder)):
            if is_log(source):
                logs.append(source)
            elif source.suffix in (*DATA_SUFFIXES, ".xlsm"):
                tables.append(source)
            elif source.suffix in PLAIN and source.stem.upper() not in ("README", "LICENSE"):
                plain.append(source)
            source.forget()
        problems = []
        for source in tables:
            try:
                refuse_non_data(source, InputError)
                found += [part for part in self._tables(source) if "model" in part[1] or not logs]
            except NoResults as error:
                problems.append(error)
        if any(source.name == "model_outputs.json" for source in tables):  # verdicts repeat these
            logs = [each for each in logs if reader_for(each).name != "AlpacaEval"]
        if logs:
            found += self._logs(folder, frozenset(walk(folder)) - {each.path for each in logs})
        if not found:
            homes: dict[Path, list[Source]] = {}
            for source in plain:
                homes.setdefault(source.path.parent, []).append(source)
            found = [(home.resolve().name, self._plain(own)) for home, own in homes.items()]
        if not found:
            raise problems[0] if problems else InputError("No texts were found.", _SHAPE, folder)
        return found

    def _is_plain(self, source: Source) -> bool:
        if source.suffix in DATA_SUFFIXES or "\0" in source.start:
            return False
        with suppress(ScorecheckError):
            if tabular.kind_of(source) not in (None, "CSV"):
                return False
            header = header_of(source.path)
            return "output" not in text_columns.resolve(header, self.column, source.label)
        return source.suffix in PLAIN

    def _plain(self, sources: Sequence[Source]) -> pl.DataFrame:
        rows = {
            "output": [each.text().replace("\r\n", "\n") for each in sources],
            "item": [each.stem for each in sources],
        }
        sheet = Sheet.of(pl.DataFrame(rows), sources[0].label, "", "frame")
        places = {
            "file": [each.stem for each in sources],
            "folder": [each.path.resolve().parent.name for each in sources],
        }
        sheet.frame = sheet.frame.with_columns(pl.Series(n, own) for n, own in places.items())
        return self._table(sheet)

    def _tables(self, source: Source) -> Iterator[Part]:
        sheets = [one_column(source, "text")] if self._is_one_column(source) else []
        refuse_wrapped_json(source, InputError)
        if not sheets and tabular.kind_of(source) is None:
            raise NoResults("The format is not recognised.", _SHAPE, source)
        problems, folder = [], source.path.resolve().parent.name
        sheets = sheets or list(tabular.sheets(source))
        for sheet in sheets:
            sheet.locate(source.stem, folder)
            try:
                yield sheet.name, self._table(sheet)
            except NoResults as error:
                problems.append(error)
        if len(problems) == len(sheets):
            raise problems[0] if problems else NoResults("The workbook is empty.", _SHAPE, source)

    def _is_one_column(self, source: Source) -> bool:
        return "output" in text_columns.resolve([heading(source)], self.column, source.label)

    def _table(self, sheet: Sheet) -> pl.DataFrame:
        self.headers |= dict.fromkeys([*sheet.columns, *sheet.place])
        return text_columns.canonical(sheet, self.column, self.date_order)

    def _logs(self, path: Path, leave_out: frozenset[Path]) -> list[Part]:
        options = ReadOptions(whole=True, partial=self.partial, leave_out=leave_out)
        return [self._replies(data) for data in read([path], options)]

    def _replies(self, data: Data) -> Part:
        frame = data.responses
        if "output" in frame:
            frame = frame.drop_nulls("output")
        if "output" not in frame or frame.is_empty():
            hint = "Use a task in which the model writes, and log its samples."
            raise InputError("These results hold no written replies.", hint, data.name)
        if "replay" in frame and not self.replays and (frame["replay"] == "original").any():
            frame = frame.filter(text("replay").fill_null("original") == "original")
        if "benchmark" in frame and frame["benchmark"].n_unique() > 1:
            frame = frame.with_columns(item=pl.concat_str(text("benchmark"), "item", separator="/"))
        asked = [optional(frame, name).fill_null("") for name in ("run", "template")]
        frame = frame.with_columns(_logged=pl.concat_str(asked, separator="/"))
        return "", self._table(Sheet.of(frame, data.name, "", "frame"))

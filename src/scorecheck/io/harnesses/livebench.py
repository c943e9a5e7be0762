"""LiveBench's releases as its site holds them: a table and a map of categories for each."""

import re
from collections.abc import Hashable, Sequence
from pathlib import Path

import polars as pl

from scorecheck.core.errors import InputError, NoResults
from scorecheck.data import Data
from scorecheck.data.schema import LABEL, LINE
from scorecheck.io.files.document import whole
from scorecheck.io.files.source import Source
from scorecheck.io.options import ReadOptions
from scorecheck.io.reader import Reader

_NAME = re.compile(r"(?:table|categories)_(\d{4}_\d\d_\d\d)\.(?:csv|json)")


def _files(source: Source) -> tuple[Path, Path] | None:
    if not (found := _NAME.fullmatch(source.path.name)):
        return None
    table, categories = f"table_{found[1]}.csv", f"categories_{found[1]}.json"
    return source.path.with_name(table), source.path.with_name(categories)


def _matches(source: Source) -> bool:
    return (files := _files(source)) is not None and all(path.is_file() for path in files)


def _run_of(source: Source) -> Hashable:
    return source.path.parent


def _categories(source: Source) -> dict[str, str]:
    held = whole(source)
    if not (isinstance(held, dict) and all(isinstance(v, list) for v in held.values())):
        hint = 'It should read like {"Coding": ["LCB_generation"]}.'
        raise InputError("This is not a map of categories to tasks.", hint, source)
    return {str(task): category for category, tasks in held.items() for task in tasks}


def _release(source: Source, table: Path, categories: Path, options: ReadOptions) -> Data:
    from scorecheck.io.tabular import delimited, repeated
    from scorecheck.io.tabular.canonical import canonical

    sheet = delimited.sheet(source.sibling(table))
    if "model" not in sheet.columns:
        raise NoResults("There is no column named model.", "Fetch the table again.", table)
    category = _categories(source.sibling(categories))
    frame = repeated.kept_apart(sheet, sheet.frame, "model", [], [])
    frame = frame.cast(dict.fromkeys(sheet.columns, pl.String))
    sheet.frame = frame.unpivot(index=[LINE, "model"], variable_name="task", value_name="score")
    sheet.frame = sheet.frame.with_columns(
        release=pl.lit(table.stem.removeprefix("table_").replace("_", "-")),
        category=pl.col("task").replace_strict(category, default=None, return_dtype=LABEL),
    )
    return canonical(sheet, options)


def _read(sources: Sequence[Source], options: ReadOptions) -> Data:
    pairs = sorted({files for source in sources if (files := _files(source))})
    return Data.merge([_release(sources[0], *pair, options) for pair in pairs])


READER = Reader("LiveBench", _matches, _read, _run_of)

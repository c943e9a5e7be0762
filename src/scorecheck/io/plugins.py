"""Readers that other packages add through the ``scorecheck.io`` entry point."""

import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

import polars as pl

from scorecheck.core.errors import InputError, ScorecheckError
from scorecheck.data import Data
from scorecheck.io.files.source import Source
from scorecheck.io.options import ReadOptions
from scorecheck.io.reader import Reader
from scorecheck.io.tabular import from_frame


@cache
def readers() -> list[Reader]:
    found = sorted(entry_points(group="scorecheck.io"), key=lambda entry: entry.name)
    return [Reader(entry.name, partial(_matches, entry), partial(_read, entry)) for entry in found]


def _matches(entry: EntryPoint, source: Source) -> bool:
    """Somebody else's fault must not stop the built-in readers."""
    try:
        return bool(entry.load().matches(source.path, source.head))
    except Exception as error:
        warnings.warn(f"The {entry.name!r} reader was skipped: {error!r:.200}", stacklevel=1)
        return False


@contextmanager
def _unpacked(source: Source) -> Iterator[Path]:
    """The file or, if it is compressed, an unpacked copy: a plugin sees what ``matches`` saw."""
    if not source.packing:
        yield source.path
        return
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, source.name or "log")).open("wb") as file:
            file.writelines(source.unpacked())
        if source.ended_early:
            raise InputError("The file is cut off mid-write.", "Fetch it again.", source)
        yield path


def _read(entry: EntryPoint, sources: Sequence[Source], options: ReadOptions) -> Data:
    (source,) = sources
    try:
        with _unpacked(source) as path:
            rows = entry.load().read(path)
            rows = rows.collect() if isinstance(rows, pl.LazyFrame) else rows
            rows = rows if hasattr(rows, "columns") else list(rows)
    except ScorecheckError:
        raise
    except Exception as error:
        raise InputError(
            f"The {entry.name!r} reader failed: {error!r:.200}.",
            f"Check the file, or report this to the makers of {entry.module}.",
            source,
        ) from error
    data = from_frame(rows, options, source.stem, source.label)
    return replace(data, runs=data.runs.with_columns(harness=pl.lit(entry.name)))

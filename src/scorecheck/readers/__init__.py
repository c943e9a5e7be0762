"""Files, folders and frames in; canonical tables out."""

import os
import shutil
import sys
import tempfile
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import polars as pl

from scorecheck.errors import InputError, UsageError, suggest
from scorecheck.readers.detect import DATA_SUFFIXES, reader_for
from scorecheck.readers.files.limits import NoResults
from scorecheck.readers.files.source import Source
from scorecheck.readers.folders import listed, protect_inputs, skipped_notices, walk
from scorecheck.readers.jobs import Job, run_all
from scorecheck.readers.options import ReadOptions
from scorecheck.tables import Data
from scorecheck.tables.schema import LABEL, RESPONSES, text

__all__ = ["ReadOptions", "protect_inputs", "read"]


def read(inputs: Sequence[Any], options: ReadOptions) -> list[Data]:
    """Read each input: a path, ``-`` for standard input, a frame, or data already loaded."""
    if options.column:
        from scorecheck.readers.tabular.names import check_given

        check_given(options.column)
    found = [_read(each, options, position) for position, each in enumerate(inputs, 1)]
    if options.scale is None and any(data.runs["harness"].has_nulls() for data in found):
        from scorecheck.readers.tabular.scale import check_alike

        check_alike(found)
    return found


def _read(given: Any, options: ReadOptions, position: int) -> Data:
    if isinstance(given, Data):
        return _renamed(given, options)
    if isinstance(given, str) and given == "-":
        return _read_stream(sys.stdin.buffer, "stdin", options)
    if isinstance(given, str | os.PathLike):
        return _read_path(Path(given), options)
    if isinstance(given, pl.DataFrame | pl.LazyFrame | list) or hasattr(given, "iloc"):
        from scorecheck.readers.tabular import from_frame

        name = f"input {position}"
        return replace(from_frame(given, options, name), name=name)
    raise UsageError(
        f"A {type(given).__name__} cannot be read.", "Pass a path, or a polars or pandas frame."
    )


def _read_path(path: Path, options: ReadOptions) -> Data:
    try:
        if path.is_dir():
            sources = [Source(file, partial=options.partial) for file in walk(path)]
            return _read_files(sources, options, str(path), path)
        if not path.exists():
            beside = os.listdir(path.parent) if path.parent.is_dir() else []  # noqa: PTH208
            hint = suggest(path.name, beside)
            hint = hint if hint.startswith("Did") else "Check the path."
            raise InputError("No such file or folder.", hint, path)
        if not path.is_file():
            with path.open("rb") as pipe:
                return _read_stream(pipe, str(path), options)
        source = Source(path, partial=options.partial)
        return _read_files([source], options, source.label, None)
    except OSError as error:
        where = error.filename or path
        raise InputError(f"This cannot be read ({error.strerror}).", "Check it.", where) from None


def _read_stream(stream: IO[bytes], label: str, options: ReadOptions) -> Data:
    """A pipe can be read only once, so it is copied to a file first."""
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "stdin")).open("wb") as file:
            shutil.copyfileobj(stream, file)
        source = Source(path, label=label, partial=options.partial)
        return _read_files([source], options, source.label, None)


def _read_files(
    sources: Sequence[Source], options: ReadOptions, name: str, folder: Path | None
) -> Data:
    jobs: dict[Hashable, Job] = {}
    skipped: list[tuple[Source, NoResults]] = []
    for source in sources:
        try:
            reader = reader_for(source)
        except NoResults as error:
            skipped.append((source, error))
        else:
            key = (reader.name, reader.run_of(source))
            jobs.setdefault(key, Job(reader, [], options)).sources.append(source)
    parts = []
    for job, outcome in zip(jobs.values(), run_all(list(jobs.values())), strict=True):
        if isinstance(outcome, NoResults):
            skipped.append((job.sources[0], outcome))
        else:
            parts.append(_renamed(outcome, options))
    if not parts:
        meant = [error for source, error in skipped if source.suffix in DATA_SUFFIXES]
        if folder is None or meant:
            raise (meant or [skipped[0][1]])[0]
        held = f"It holds only {listed(skipped, folder)}." if skipped else "It is empty."
        raise InputError(f"No logs or tables were found. {held}", "Check the path.", folder)
    notices = skipped_notices(skipped, folder) if folder else ()
    return Data.merge([*parts, Data(notices=notices)], name)


def _renamed(data: Data, options: ReadOptions) -> Data:
    """Apply ``--column`` to a log's extra columns. A table's reader has applied it already."""
    frame = data.responses
    moves = [
        text(theirs).cast(RESPONSES[ours]).alias(ours)
        for ours, theirs in options.column.items()
        if theirs in frame.columns and RESPONSES.get(ours) in (LABEL, pl.String)
        if not data.runs["harness"].has_nulls()
    ]
    return replace(data, responses=frame.with_columns(moves)) if moves else data

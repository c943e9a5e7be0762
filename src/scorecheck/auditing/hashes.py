"""What identifies an input, so that a reader of a card can tell that they hold the same one."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.data import Data
from scorecheck.io.folders import walk

_REPORTS = (".md", ".markdown", ".html", ".htm", ".tex")


def hashes_of(inputs: Sequence[Any], leave_out: Collection[Path] = ()) -> list[dict[str, Any]]:
    """A row for each file, with its SHA-256 as `sha256sum` gives it."""
    try:
        return [row for given in inputs for row in _rows(given, leave_out)]
    except OSError as error:
        cause = f"This cannot be read ({error.strerror or error})."
        raise InputError(cause, "Check its permissions.", error.filename or "") from None


def _rows(given: Any, leave_out: Collection[Path]) -> Iterator[dict[str, Any]]:
    if not isinstance(given, str | os.PathLike):
        content = _in_memory(given)
        yield {"file": "(passed in memory)", "sha256": hashlib.sha256(content).hexdigest()}
    elif Path(given).is_dir():
        for path in walk(Path(given)):
            if path.resolve() not in leave_out and path.suffix.lower() not in _REPORTS:
                yield from () if _is_result(path) else _rows(path, ())
    elif Path(given).is_file():
        with Path(given).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            yield {"file": os.fspath(given), "bytes": file.tell(), "sha256": digest}
        # A store that is open, or was cut off, holds its latest rows in a second file.
        if (log := Path(f"{os.fspath(given)}-wal")).is_file() and log.stat().st_size:
            yield from _rows(log, ())
    else:  # standard input, a pipe or a hub's data set, which cannot be read twice
        yield {"file": os.fspath(given)}


def _is_result(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix == ".json" and bool(re.match(rb'\{"schema": \d+, "', file.read(30)))


def _in_memory(given: Any) -> bytes:
    if isinstance(given, Data):
        return b"".join(map(_in_memory, (given.responses, given.scores, given.votes)))
    if isinstance(given, pl.DataFrame | pl.LazyFrame):
        return given.lazy().collect().write_ndjson().encode()
    return str(given.to_json() if hasattr(given, "to_json") else given).encode()

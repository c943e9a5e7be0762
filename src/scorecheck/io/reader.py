"""The one interface of a reader, whether it is built in or another package's."""

import inspect
import tempfile
import warnings
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from scorecheck.core.errors import InputError, ScorecheckError
from scorecheck.data import Data
from scorecheck.io.files import limits
from scorecheck.io.files.source import Source
from scorecheck.io.log import Log
from scorecheck.io.options import ReadOptions

ENTRY_POINT = "scorecheck.readers"
_ARGUMENTS = ("path", "head", "source", "sources", "options")
# Readers walk parsed JSON, where any field can be absent or of the wrong type.
_ILL_FORMED = (
    LookupError, TypeError, AttributeError, ValueError, ArithmeticError, msgspec.MsgspecError,
    pl.exceptions.PolarsError,
)  # fmt: skip


@dataclass(frozen=True)
class Reader:
    """A format. Each function is given what its parameters name; see docs/plugins.md.

    ``matches`` judges a file by its first bytes. Files that it accepts and for which ``run_of``
    gives the same value are handed to ``read`` together.
    """

    name: str
    matches: Callable[..., object]
    read: Callable[..., object]
    run_of: Callable[..., Hashable] = lambda path: path
    package: str = ""  # the plug-in's, which its faults are put down to

    def recognises(self, source: Source) -> bool:
        try:
            return bool(_call(self.matches, path=source.path, head=source.head, source=source))
        except Exception as error:
            if not self.package:
                raise
            _skip(self.name, error)
            return False

    def run_key(self, source: Source) -> Any:
        return _call(self.run_of, path=source.path, head=source.head, source=source)

    def read_run(self, sources: Sequence[Source], options: ReadOptions) -> Data:
        """The canonical tables of one run's files. Whatever goes wrong becomes a clear error."""
        main = sources[0]
        try:
            with ExitStack() as scratch:
                path = _unpacked(main, scratch) if "path" in _parameters(self.read) else None
                found = _call(self.read, path=path, source=main, sources=sources, options=options)
                return found if isinstance(found, Data) else self._tables(found, main, options)
        except RecursionError:
            raise limits.too_deep(main) from None
        except Exception as error:
            if self.package and not isinstance(error, ScorecheckError):
                cause = f"The {self.name!r} reader failed: {error!r:.200}."
                hint = f"Check the file, or report this to the makers of {self.package}."
            elif isinstance(error, _ILL_FORMED):
                what = f"no field {error}" if isinstance(error, KeyError) else str(error)[:120]
                cause = f"This looks like {self.name} output, but is not laid out like it ({what})."
                hint = "Check that the file is unedited. If it is, please report its version."
            else:
                raise
            raise InputError(cause, hint, main) from error

    def _tables(self, found: Any, source: Source, options: ReadOptions) -> Data:
        """Join what ``read`` gave: a log or a frame, or any number of logs, frames and rows."""
        from scorecheck.io.tabular import from_frame

        def is_whole(part: object) -> bool:
            return isinstance(part, Log | pl.LazyFrame) or hasattr(part, "columns")

        given = [found] if is_whole(found) else list(found)
        tables = [part for part in given if is_whole(part) and not isinstance(part, Log)]
        if rows := [part for part in given if not is_whole(part)]:
            tables.append(rows)
        parts = [part.data() for part in given if isinstance(part, Log)]
        for table in tables:
            data = from_frame(table, options, source.stem, source.label)
            parts.append(replace(data, runs=data.runs.with_columns(harness=pl.lit(self.name))))
        return Data.merge([*parts, Data(notices=tuple(source.notices))])


@cache
def _parameters(function: Callable[..., object]) -> list[str]:
    """What a function asks for. A parameter of another name goes by its place: path, then head."""
    return [
        it.name if it.name in _ARGUMENTS else _ARGUMENTS[place]
        for place, it in enumerate(inspect.signature(function).parameters.values())
        if it.kind < it.VAR_POSITIONAL and (it.name in _ARGUMENTS or it.default is it.empty)
    ]


def _call(function: Callable[..., object], **offered: object) -> object:
    return function(*(offered[name] for name in _parameters(function)))


def _unpacked(source: Source, scratch: ExitStack) -> Path:
    """The file or, if it is compressed, an unpacked copy, which starts as its ``head`` does."""
    if not source.packing:
        return source.path
    path = Path(scratch.enter_context(tempfile.TemporaryDirectory()), source.name or "log")
    with path.open("wb") as file:
        file.writelines(source.unpacked())
    if source.ended_early:
        raise InputError("The file is cut off mid-write.", "Fetch it again.", source)
    return path


@cache
def plugin_readers() -> list[Reader]:
    """Other packages' readers. An entry point names a Reader, or anything with its functions."""
    from importlib.metadata import entry_points

    readers = []
    for entry in sorted(entry_points(group=ENTRY_POINT), key=lambda entry: entry.name):
        try:
            own = entry.load()
            run_of = getattr(own, "run_of", Reader.run_of)
            readers.append(Reader(entry.name, own.matches, own.read, run_of, entry.module))
        except Exception as error:
            _skip(entry.name, error)
    return readers


def _skip(name: str, error: Exception) -> None:
    """Somebody else's fault must not stop the built-in readers."""
    warnings.warn(f"The {name!r} reader was skipped: {error!r:.200}", stacklevel=1)

"""Sheets that were parsed to learn their kind wait here for their reader."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from scorecheck.io.files.source import Source

if TYPE_CHECKING:
    from scorecheck.io.tabular.sheet import Sheet

_MOST_FILES = 50
_WAITING = ContextVar[dict[str, list["Sheet"]] | None]("waiting", default=None)


@contextmanager
def parsing_once() -> Iterator[None]:
    """Within this, files are taken not to change."""
    outer = _WAITING.get()
    token = _WAITING.set({} if outer is None else outer)
    try:
        yield
    finally:
        _WAITING.reset(token)


def keep(source: Source, sheets: list["Sheet"]) -> None:
    """A file that is cut off is parsed again, as only its reader knows whether that may pass."""
    waiting = _WAITING.get()
    if waiting is not None and len(waiting) < _MOST_FILES and not source.notices:
        waiting[source.label] = sheets


def kept(source: Source) -> list["Sheet"] | None:
    return (_WAITING.get() or {}).get(source.label)


def taken(source: Source) -> list["Sheet"] | None:
    """As ``kept``, for a reader: it will change the sheets, so they wait no longer."""
    return (_WAITING.get() or {}).pop(source.label, None)

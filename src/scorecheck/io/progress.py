"""A progress bar on standard error, for long reads in a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LONG = 50 * 2**20  # bytes

_advance: ContextVar[Callable[[int], None] | None] = ContextVar("advance", default=None)


def advance(size: int) -> None:
    """Report bytes read."""
    if report := _advance.get():
        report(size)


@contextmanager
def showing(total: int) -> Iterator[None]:
    if total < LONG or not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
    console = Console(stderr=True)
    with progress.Progress("Reading", *columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=total)
        token = _advance.set(lambda size: bar.advance(task, size))
        try:
            yield
        finally:
            _advance.reset(token)

"""A progress bar with the time left, on standard error, in a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from scorecheck.core.wording import plain

Advance = Callable[[], None]
AddBar = Callable[[str, int], Advance]  # takes a name and a total


@contextmanager
def showing() -> Iterator[AddBar]:
    """Gives a function that adds a bar, and that returns the one that moves it on."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda name, total: lambda: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=120,  # a local model finishes in batches
    ) as bars:

        def add(name: str, total: int) -> Advance:
            bar = bars.add_task(plain(name)[-36:], total=total)
            return lambda: bars.advance(bar)

        yield add

"""Reading on several cores.

Parsing JSON holds the interpreter's lock, so this takes processes. They come from loky, which,
unlike ``multiprocessing``, neither forks polars' threads nor reruns the caller's script.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from threading import Lock
from typing import TypeVar

from scorecheck.io import progress

T = TypeVar("T")

WORTHWHILE = 64 * 2**20  # bytes; starting a process takes as long as reading half of that
MOST = 4  # processes, each of which needs about 100 MB

_inside: ContextVar[bool] = ContextVar("inside", default=False)


def processes(size: int, most: int = MOST) -> int:
    """How many processes should read this many bytes."""
    if size < WORTHWHILE or _inside.get():
        return 1
    if (chosen := os.environ.get("SCORECHECK_JOBS", "")).isdecimal():
        return max(1, int(chosen))
    import loky

    return min(most, int(loky.cpu_count()))


def each(tasks: Sequence[Callable[[], T]], sizes: Sequence[int]) -> list[T]:
    """Run the tasks, and return their results in order. The first in order to fail raises."""
    # One task that dwarfs the rest does better to split itself.
    helpers = min(processes(sum(sizes) - max(sizes, default=0)), len(tasks)) - 1
    if helpers < 1:
        return [task() for task in tasks]
    done: dict[int, T] = {}
    share_out(tasks, sizes, helpers, done.__setitem__)
    return [done[index] for index in range(len(tasks))]


def share_out(
    tasks: Sequence[Callable[[], T]],
    sizes: Sequence[int],
    helpers: int,
    then: Callable[[int, T], None],
) -> None:
    """Run the tasks here and in other processes. ``then`` gets each result, one at a time."""
    import loky

    waiting, turn = deque(range(len(tasks))), Lock()
    failed: dict[int, Exception] = {}

    def work(pool: Executor | None) -> None:
        while not failed:
            try:
                index = waiting.popleft()
            except IndexError:
                return
            try:
                if pool is None:
                    result = _alone(tasks[index])
                else:
                    result = pool.submit(_alone, tasks[index]).result()
                    progress.advance(sizes[index])
                with turn:
                    then(index, result)
            except Exception as error:
                failed[index] = error

    # This process takes tasks too, so it is busy while the others start.
    pool = loky.ProcessPoolExecutor(
        helpers, env={"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    )
    with pool, ThreadPoolExecutor(helpers) as feeders:
        try:
            for _ in range(helpers):
                feeders.submit(copy_context().run, work, pool)
            work(None)
        finally:
            waiting.clear()
    if failed:
        raise failed[min(failed)]


def _alone(task: Callable[[], T]) -> T:
    token = _inside.set(True)
    try:
        return task()
    finally:
        _inside.reset(token)

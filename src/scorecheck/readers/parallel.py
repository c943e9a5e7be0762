"""Reading on several cores.

Parsing JSON holds the interpreter's lock, so this takes processes. They come from loky, which,
unlike ``multiprocessing``, neither forks polars' threads nor reruns the caller's script.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import TypeVar

from scorecheck.readers import progress

T = TypeVar("T")

WORTHWHILE = 64 * 2**20  # bytes; starting a process takes as long as reading half of that
MOST = 4  # processes, each of which needs about 100 MB

_inside: ContextVar[bool] = ContextVar("inside", default=False)


def processes(size: int) -> int:
    """How many processes should read this many bytes."""
    if size < WORTHWHILE or _inside.get():
        return 1
    if (chosen := os.environ.get("SCORECHECK_JOBS", "")).isdecimal():
        return max(1, int(chosen))
    import loky

    return min(MOST, int(loky.cpu_count()))


def each(tasks: Sequence[Callable[[], T]], sizes: Sequence[int]) -> list[T]:
    """Run the tasks, and return their results in order. The first in order to fail raises."""
    # One task that dwarfs the rest does better to split itself.
    helpers = min(processes(sum(sizes) - max(sizes, default=0)), len(tasks)) - 1
    if helpers < 1:
        return [task() for task in tasks]
    import loky

    waiting = deque(range(len(tasks)))
    done: dict[int, T] = {}
    failed: dict[int, Exception] = {}

    def work(pool: Executor | None) -> None:
        while not failed:
            try:
                index = waiting.popleft()
            except IndexError:
                return
            try:
                if pool is None:
                    done[index] = _alone(tasks[index])
                else:
                    done[index] = pool.submit(_alone, tasks[index]).result()
                    progress.advance(sizes[index])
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
    return [done[index] for index in range(len(tasks))]


def _alone(task: Callable[[], T]) -> T:
    token = _inside.set(True)
    try:
        return task()
    finally:
        _inside.reset(token)

"""What became of each task, and the two denominators that a score can have."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scorecheck.core.errors import InputError
from scorecheck.data.schema import Fault
from scorecheck.io.checks import denominator, not_submitted
from scorecheck.io.log import Log, digest

METRIC, ALL, SUBMITTED = "resolved", "all tasks", "submitted"


def ids(content: Mapping[str, Any], *keys: str) -> set[str]:
    """The task ids in some of a file's lists."""
    found: set[str] = set()
    for key in keys:
        listed = content.get(key) or []
        if not isinstance(listed, list) or not all(isinstance(task, str) for task in listed):
            raise TypeError(f"{key} is not a list of task ids")
        found.update(listed)
    return found


def count(content: Mapping[str, Any], key: str) -> int:
    if not str(content[key]).removesuffix(".0").isdecimal():
        raise ValueError(f"{key} is {content[key]!r}, not a count")
    return int(float(content[key]))


class Failure(NamedTuple):
    error: str
    fault: Fault | None = None


@dataclass
class Outcomes:
    """``tasks`` are those known by name, which may be fewer than ``total``."""

    total: int | None
    tasks: set[str]
    resolved: set[str]
    absent: set[str]  # not submitted
    failed: dict[str, Failure]  # submitted, but the tests gave no verdict to rely on
    empty: set[str] = field(default_factory=set)
    costs: Mapping[str, float | None] = field(default_factory=dict)
    names_submitted: bool = True  # whether every submitted task is among ``tasks``

    def record(self, log: Log, benchmark: str) -> None:
        if self.total is not None and len(self.tasks) > self.total:
            raise InputError(
                f"It names {len(self.tasks):,} tasks, but the benchmark has {self.total:,}.",
                "Check that the file is unedited, and that it lies in the right folder.",
                log.source,
            )
        complete = len(self.tasks) == self.total
        log.higher_is_better[METRIC] = True
        failed = {task: each for task, each in self.failed.items() if task not in self.resolved}
        own = {task: each for task, each in failed.items() if each.fault == "system"}
        for task in sorted(self.tasks):
            if complete:
                self._respond(log, benchmark, task, ALL, own.get(task))
            if (complete or self.names_submitted) and task not in self.absent:
                self._respond(log, benchmark, task, SUBMITTED, failed.get(task))
        if self.total and not complete:
            sizes = {ALL: self.total}
            if not self.names_submitted:
                left_out = (self.absent | failed.keys()) - self.resolved - own.keys()
                sizes[SUBMITTED] = self.total - len(left_out)
            for variant, n in sizes.items():
                if n:
                    log.report(benchmark, METRIC, len(self.resolved) / n, variant=variant, n=n)
        log.note(denominator())
        named = len(self.tasks - self.absent)
        missing = (self.total or 0) - named if self.names_submitted else len(self.absent)
        if self.total and missing > 0.05 * self.total:
            log.note(not_submitted(log.model, self.total - missing, self.total))

    def _respond(
        self, log: Log, benchmark: str, task: str, variant: str, failure: Failure | None
    ) -> None:
        error, fault = failure or (None, None)
        log.respond(
            benchmark,
            task,
            {METRIC: float(task in self.resolved)},
            variant=variant,
            output="" if task in self.empty else None,
            error=error,
            fault="system" if task in self.empty else fault,
            content_hash=digest(task),  # an id means the same task in every edition
            subject=task.rpartition("-")[0].replace("__", "/") or None,
            cost=self.costs.get(task),
        )

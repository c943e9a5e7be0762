"""The report that the harness writes after a run, as ``<model>.<run id>.json``."""

import re
from collections.abc import Mapping
from typing import Any

from scorecheck.core.errors import InputError
from scorecheck.data import Data
from scorecheck.io.files.document import whole
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.swe_bench.outcomes import ALL, METRIC, Failure, Outcomes, count, ids
from scorecheck.io.log import Log
from scorecheck.io.options import ReadOptions

_BENCHMARK = "SWE-bench"  # a report does not say which edition was run


def matches(source: Source) -> bool:
    counts = source.has("total_instances") or source.has("completed_instances")
    lists = source.has("completed_ids") or source.has("resolved_ids")
    return source.start.startswith("{") and counts and lists


def read(source: Source, options: ReadOptions) -> Data:
    content = whole(source)
    total, claimed = count(content, "total_instances"), count(content, "resolved_instances")
    resolved, unresolved = ids(content, "resolved_ids"), ids(content, "unresolved_ids")
    empty, absent = ids(content, "empty_patch_ids"), ids(content, "incomplete_ids")
    if clash := resolved & (unresolved | empty | absent):
        raise InputError(
            f"Task {min(clash)!r} is listed both as resolved and as not resolved.",
            "Get the unedited report.",
            source,
        )
    if claimed != len(resolved):
        raise InputError(
            f"It counts {claimed:,} resolved tasks, but resolved_ids lists {len(resolved):,}.",
            "Get the unedited report.",
            source,
        )
    judged = resolved | unresolved | empty
    tasks = judged | absent | ids(content, "completed_ids", "error_ids")
    if len(tasks) < total:  # otherwise, further predictions were for tasks outside the benchmark
        tasks |= ids(content, "submitted_ids")
    failed = _failures(content, tasks - judged - absent)
    # A dot between digits is part of a version, as in gpt-4.1.
    named = re.fullmatch(r"(.+)(?:(?<!\d)\.|\.(?!\d))(.+)", source.stem)
    model, run = named.groups() if named else (source.stem, source.stem)
    log = Log(source, options, harness="SWE-bench", model=model.replace("__", "/"), run=run)
    Outcomes(total, tasks, resolved, absent, failed, empty).record(log, _BENCHMARK)
    if total and len(tasks) == total:
        log.report(_BENCHMARK, METRIC, claimed / total, variant=ALL, n=total)
    return log.data()


def _failures(content: Mapping[str, Any], unjudged: set[str]) -> dict[str, Failure]:
    """A patch that does not apply, tests that hang and a broken image all leave no verdict.

    Newer reports list apart the failures whose logs show that the environment was, or may have
    been, the cause. The rest are then the patch's. Older reports do not tell them apart.
    """
    if "infra_failure_ids" not in content:
        return dict.fromkeys(unjudged, Failure("No verdict, and the report does not say why."))
    failed = dict.fromkeys(unjudged, Failure("The patch could not be applied or run.", "system"))
    for task in unjudged & ids(content, "completed_ids"):
        failed[task] = Failure("The task's own report was unreadable.", "infrastructure")
    for task in unjudged - ids(content, "completed_ids", "error_ids"):
        failed[task] = Failure("The report gives no outcome.")
    reasons = content.get("failure_reasons") or {}
    for task in ids(content, "ambiguous_failure_ids"):
        failed[task] = Failure(f"The cause may be the patch: {reasons.get(task, 'unknown')}.")
    for task in ids(content, "infra_failure_ids"):
        failed[task] = Failure(str(reasons.get(task, "The environment failed.")), "infrastructure")
    return failed

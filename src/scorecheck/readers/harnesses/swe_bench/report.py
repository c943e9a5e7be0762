"""The report that the harness writes after a run, as ``<model>.<run id>.json``."""

import re

from scorecheck.errors import InputError
from scorecheck.readers.files.document import whole
from scorecheck.readers.files.source import Source
from scorecheck.readers.harnesses.swe_bench.outcomes import ALL, METRIC, Outcomes, count, ids
from scorecheck.readers.log import Log
from scorecheck.readers.options import ReadOptions
from scorecheck.tables import Data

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
    reasons = content.get("failure_reasons") or {}
    failed = {
        task: str(reasons.get(task, "The harness could not evaluate the patch."))
        for task in (tasks - judged - absent) | ids(content, "infra_failure_ids")
    }
    # A dot between digits is part of a version, as in gpt-4.1.
    named = re.fullmatch(r"(.+)(?:(?<!\d)\.|\.(?!\d))(.+)", source.stem)
    model, run = named.groups() if named else (source.stem, source.stem)
    log = Log(source, options, harness="SWE-bench", model=model.replace("__", "/"), run=run)
    Outcomes(total, tasks, resolved, absent, failed, empty).record(log, _BENCHMARK)
    if total and len(tasks) == total:
        log.report(_BENCHMARK, METRIC, claimed / total, variant=ALL, n=total)
    return log.data()

"""Leaderboard submissions: ``<split>/<submission>/results/results.json`` and its companions.

Most name only the tasks that were resolved or never evaluated. The benchmark's size then comes
from ``resolved_by_repo.json`` or the split's folder, and the other tasks' names from any
submissions that are read along with it.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from scorecheck.core.errors import InputError, NoResults
from scorecheck.data import Data
from scorecheck.io.checks import guessed, unnamed_tasks
from scorecheck.io.files.document import whole
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.swe_bench.outcomes import Failure, Outcomes, count, ids
from scorecheck.io.log import Log, number
from scorecheck.io.options import ReadOptions

_SPLITS = {
    "lite": ("SWE-bench Lite", 300),
    "verified": ("SWE-bench Verified", 500),
    "bash-only": ("SWE-bench Verified", 500),
    "test": ("SWE-bench", 2294),
    "multimodal": ("SWE-bench Multimodal", None),
    "multilingual": ("SWE-bench Multilingual", None),
}
_LISTS = (
    "no_generation", "generated", "with_logs", "no_logs", "install_fail", "reset_failed",
    "no_apply", "applied", "test_errored", "test_timeout", "resolved",
)  # fmt: skip
# A later list overrules an earlier one. Tests can hang or crash through the patch or without it.
_FAILURES = {
    "no_logs": Failure("The task has no test log."),
    "test_errored": Failure("The tests gave no result."),
    "test_timeout": Failure("The tests did not end."),
    "install_fail": Failure("The setup failed.", "infrastructure"),
    "reset_failed": Failure("The setup failed.", "infrastructure"),
    "no_apply": Failure("The patch does not apply.", "system"),
}
_TASK = r'"[\w.-]+__[\w.-]+-\d+"'
_PLACES = {
    "results": "results/results.json",
    "by_repo": "results/resolved_by_repo.json",
    "details": "per_instance_details.json",
}


def kind(source: Source) -> str | None:
    start = source.start
    if re.match(rf'\{{\s*"({"|".join(_LISTS)})"\s*:\s*\[', start):
        is_results = re.search(_TASK, start) or source.has("no_generation", "resolved")
        return "results" if is_results else None
    if re.match(rf"\{{\s*{_TASK}\s*:\s*\{{", start) and source.has("resolved"):
        return None if source.has("patch_exists") else "details"  # that is one task's own report
    if source.stem in ("resolved_by_repo", "resolved_by_time") and source.has("resolved", "total"):
        return source.stem.removeprefix("resolved_")
    return None


def _submission(source: Source) -> Path:
    """Its folder; or, for a file that was renamed, a path of that name."""
    folder = source.path.absolute().parent
    if source.stem not in ("results", "per_instance_details") and "resolved_by" not in source.stem:
        return folder / source.stem
    return folder.parent if folder.name == "results" else folder


def board_of(source: Source) -> Path:
    return _submission(source).parent


def _split(board: Path) -> tuple[str, int | None]:
    """Any folder may be called test, so that name counts only under ``evaluation``."""
    name = board.name.lower()
    if name not in _SPLITS or (name == "test" and board.parent.name != "evaluation"):
        return "SWE-bench", None
    return _SPLITS[name]


def read(sources: Sequence[Source], options: ReadOptions) -> Data:
    files: dict[Path, dict[str, Source]] = defaultdict(dict)
    for source in sources:
        if files[_submission(source)].setdefault(str(kind(source)), source) is not source:
            raise InputError("The submission holds this file twice.", "Remove one copy.", source)
    benchmark, size = _split(board_of(sources[0]))
    found = []
    for folder, own in files.items():
        first = next(iter(own.values()))
        for name, place in _PLACES.items():
            for path in (*folder.glob(f"{place}*"), *folder.glob(f"{Path(place).name}*")):
                if name not in own and kind(other := first.sibling(path)) == name:
                    own[name] = other
        if main := own.get("results") or own.get("details"):
            log = Log(
                main,
                options,
                harness="SWE-bench",
                model=folder.name,
                run=f"{folder.parent.name}/{folder.name}",
            )
            found.append((log, _outcomes(own, size, main)))
    if not found:
        raise NoResults("It holds only subtotals.", "Pass results.json with it.", sources[0])

    lists = [outcomes.tasks for _, outcomes in found]
    lists.append(set().union(*lists))
    for log, outcomes in found:
        full = (each for each in lists if len(each) == outcomes.total and each >= outcomes.tasks)
        if tasks := next(full, None):
            if outcomes.names_submitted:
                outcomes.absent |= tasks - outcomes.tasks
            outcomes.tasks = tasks
        elif not outcomes.names_submitted:
            log.note(unnamed_tasks())
        outcomes.record(log, benchmark)
    return Data.merge([log.data() for log, _ in found])


def _outcomes(files: dict[str, Source], total: int | None, main: Source) -> Outcomes:
    results = whole(files["results"]) if "results" in files else {}
    details = whole(files["details"]) if "details" in files else {}
    if "by_repo" in files:
        total = sum(count(entry, "total") for entry in whole(files["by_repo"]).values())
    elif total and len(ids(results, *_LISTS) | details.keys()) < total:
        guess = f"The folder {board_of(main).name!r} was taken to mean {total:,} tasks"
        main.notices.append(guessed(guess, "Add resolved_by_repo.json to be sure."))
    if results and "resolved" not in results:
        raise KeyError("resolved")
    if any(entry["resolved"] not in (True, False, None) for entry in details.values()):
        raise ValueError("resolved is neither true nor false")
    detailed = {task for task, entry in details.items() if entry["resolved"]}
    resolved = ids(results, "resolved") if results else detailed
    if details and (differing := resolved ^ detailed):
        raise InputError(
            f"It disagrees with {files['details'].name} on whether {min(differing)!r} was "
            f"resolved ({len(differing):,} such in all).",
            "Find out which is right, and move the other away.",
            main,
        )
    names_submitted = "generated" in results or bool(details)
    if total is None and not names_submitted:
        raise InputError(
            f"It lists {len(resolved):,} resolved tasks, but not how many tasks there were.",
            "Put resolved_by_repo.json beside it, or keep it as "
            "evaluation/SPLIT/NAME/results/results.json, where SPLIT is lite, verified or test.",
            main,
        )
    failed = {task: Failure("No verdict.") for task, e in details.items() if e["resolved"] is None}
    failed |= {task: each for name, each in _FAILURES.items() for task in ids(results, name)}
    # Beside "generated" these are empty patches. Newer files mix in tasks with no prediction.
    patchless = ids(results, "no_generation") - resolved
    empty = patchless if "generated" in results else set()
    return Outcomes(
        total,
        ids(results, *_LISTS) | details.keys(),
        resolved,
        patchless - empty,
        failed,
        empty,
        costs={task: number(entry.get("cost")) for task, entry in details.items()},
        names_submitted=names_submitted,
    )

"""The file behind SWE-bench's site, which holds all its boards."""

import re
from typing import Any

from scorecheck.core.errors import InputError
from scorecheck.data import Data
from scorecheck.io.files.document import whole
from scorecheck.io.files.source import Source
from scorecheck.io.options import ReadOptions

_KEPT = {
    "name": "name",
    "checked": "checked",
    "os_model": "open_model",
    "os_system": "open_system",
    "instance_cost": "instance_cost",
}


def matches(source: Source) -> bool:
    return bool(re.match(r'\{\s*"leaderboards"\s*:\s*\[', source.start))


def _tag(result: dict[str, Any], prefix: str) -> str | None:
    tags = (tag for tag in result.get("tags") or () if str(tag).startswith(prefix))
    return ", ".join(tag.removeprefix(prefix).strip() for tag in tags) or None


def _row(board: str, result: dict[str, Any]) -> dict[str, Any]:
    submission = result.get("folder") or result["name"]
    # A folder's name starts with the day, and the site's own date is sometimes garbled.
    day = re.match(r"(20\d\d)-?(\d\d)-?(\d\d)", str(result.get("date")))
    day = day or re.match(r"(20\d\d)(\d\d)(\d\d)", submission)
    return {
        "board": board,
        "submission": submission,
        "resolved_pct": result["resolved"],
        "date": day and "-".join(day.groups()),
        "model": _tag(result, "Model:"),
        "org": _tag(result, "Org:"),
        "attempts": _tag(result, "System: Attempts -"),
    } | {ours: result.get(theirs) for theirs, ours in _KEPT.items()}


def read(source: Source, options: ReadOptions) -> Data:
    from scorecheck.io.tabular import from_frame

    try:
        boards = whole(source)["leaderboards"]
        rows = [_row(board["name"], result) for board in boards for result in board["results"]]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"This is not laid out as SWE-bench's boards are ({type(error).__name__}: {error}).",
            "Each board needs a name and results, and each result a folder and resolved.",
            source,
        ) from None
    return from_frame(rows, options, source.stem, source.label)

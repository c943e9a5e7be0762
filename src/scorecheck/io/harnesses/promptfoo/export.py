"""promptfoo's CSV, turned into the rows of its JSON output.

A row is a test: its variables, and then a block of columns for each provider and prompt. Earlier
versions put a result's status and scores at the start of its reply.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any

from scorecheck.core import decoding
from scorecheck.core.errors import InputError
from scorecheck.io.files import limits
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.configuration import Json
from scorecheck.io.harnesses.promptfoo.grading import ASSERTION_FAILED, ERRED, unplaced_check
from scorecheck.io.log import figure

_COLUMN = re.compile(r"\[(.+?)\] (.*)", re.DOTALL)
_DETAIL = re.compile(r"Reasoning|Status|Score|Named Scores|Metric: .+|Grader Reason|Comment")
_MARKED = re.compile(
    r"\[(PASS|FAIL|ERROR)\]\s*(?:\((-?\d+\.\d\d)(?:, (.*?))?\)(?:\n\s*|$))?"
    r"(.*?)(?:\s*(?:Pass|Fail) Reason: (.*))?",
    re.DOTALL,
)
_REASONS = {"PASS": None, "FAIL": ASSERTION_FAILED, "ERROR": ERRED}


def _parsed(lines: Iterable[str], separator: str) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    return csv.reader(lines, delimiter=separator)


def separator_of(source: Source) -> str | None:
    """What separates the columns, if this is such a file."""
    if not re.search(r"Named Scores|\[(PASS|FAIL|ERROR)\]", source.start):
        return None
    for separator in ",;\t":
        with suppress(csv.Error):
            header, *first = islice(_parsed(io.StringIO(source.start, newline=""), separator), 2)
            if _blocks(header, first[0] if first else []):
                return separator
    return None


def _blocks(header: Sequence[str], first: Sequence[str]) -> dict[int, list[str]]:
    """Where each provider and prompt starts, and the columns that follow its reply."""
    found = {}
    for at, name in enumerate(header):
        details = list(takewhile(_DETAIL.fullmatch, header[at + 1 :]))
        marked = _COLUMN.fullmatch(name) and at < len(first) and _MARKED.fullmatch(first[at])
        if marked or ({"Status", "Named Scores"} <= {*details} and not _DETAIL.fullmatch(name)):
            found[at] = details
    if found and not any("Status" in details for details in found.values()):
        later = (at for at in range(len(header)) if _COLUMN.fullmatch(header[at]))
        found = {at: found.get(at, found[min(found)]) for at in later}
    return found


def rows(source: Source, separator: str) -> Iterator[tuple[int, Json]]:
    """Each result, with its test's line."""
    texts = (io.StringIO(decoding.decode(block), newline="") for block in source.blocks())
    parser = _parsed((line for text in texts for line in text), separator)
    table = (cells for cells in parser if any(cells))
    header, blocks = next(table), dict[int, list[str]]()
    for done, cells in enumerate(table):
        blocks, line = blocks or _blocks(header, cells), parser.line_num
        if len(cells) < len(header) and next(table, None) is None:
            source.cut_off(done, line)
            return
        if len(cells) != len(header):
            cause = f"This row has {len(cells)} cells, and the header has {len(header)}."
            raise InputError(cause, "Export it again.", f"{source}, line {line}")
        given = dict(zip(header[: min(blocks)], cells, strict=False))
        description = given.pop("Description", None) if header[0] == "Description" else None
        test = {"vars": given, "description": description or None}
        results = {
            at: _result(cells[at], dict(zip(details, cells[at + 1 :], strict=False)), line)
            for at, details in blocks.items()
        }
        named = {name: None for each in results.values() for name in each.get("namedScores", ())}
        for at, result in results.items():
            column = _COLUMN.fullmatch(header[at])
            provider, label = column.groups() if column else (None, header[at])
            whose = {"provider": provider, "prompt": {"label": label}, "promptIdx": at}
            if result["failureReason"] == ERRED:  # it lacks what the test's other results have
                result["namedScores"] = named
            yield line, {**result, **whose, "testCase": test}


def _result(reply: str, cells: dict[str, str], line: int) -> dict[str, Any]:
    status, score, reason = (cells.get(name, "") for name in ("Status", "Score", "Grader Reason"))
    named: dict[str, Any] = json.loads(cells.get("Named Scores") or "{}")
    named = {
        k.removeprefix("Metric: "): v for k, v in cells.items() if "Metric: " in k and v
    } | named
    if "Status" not in cells and (marked := _MARKED.fullmatch(reply)):
        status, score, scores, reply, given = marked.groups("")
        named, reason = dict(re.findall(r"(.+?): ([^,]*)(?:, |$)", scores)), reason or given
    if not status and not reply:
        return {"success": False, "failureReason": ERRED, "error": "Aborted: there is no result."}
    if status not in _REASONS:
        raise ValueError(f"the status is {status or reply[:20]!r} on line {line}")
    erred = status == "ERROR"
    return {
        "success": status == "PASS",
        "failureReason": _REASONS[status],
        "error": (reply or reason) if erred else None,
        "score": figure(score.replace(",", ".")),
        "namedScores": {name: figure(str(v).replace(",", ".")) for name, v in named.items()},
        "response": {} if erred else {"output": reply},
        "gradingResult": {
            "reason": reason,
            "componentResults": [unplaced_check(reason)] if status == "FAIL" else [],
        },
    }

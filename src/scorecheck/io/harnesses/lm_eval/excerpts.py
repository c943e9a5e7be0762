"""What people keep in place of a results file, as the content of one: blocks, or printed tables."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from scorecheck.core.errors import InputError
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.configuration import Json
from scorecheck.io.harnesses.lm_eval.results import BOOKKEEPING, arguments

_HEADER = re.compile(
    r"\| *(Tasks?|Groups) *\| *Version *\|( *Filter *\|)?( *n-shot *\|)? *Metric *\|"
    r"( *\|)? *Value *\| *\| *Stderr *\|"
)
_RUN = re.compile(
    r"([\w-]+) \((.*?)\), (?:gen_kwargs: \((.*)\), )?limit: [^,]*, .*?num_fewshot: (\d+)?"
)
_PROGRESS = re.compile(r"lm[_-]eval|Running (loglikelihood|generate_until)")
_LONGEST = 2**26  # bytes of a terminal's output
_ARROWS = {"↑": True, "↓": False}


def read(source: Source) -> list[Json]:
    """The content of each run in the file."""
    return [found] if (found := blocks(source)) else list(_printed(source))


def blocks(source: Source) -> Json | None:
    """The content of a file that holds one task's figures, or just what stands under results."""
    if not source.start.startswith("{") or not re.search(r'(_stderr,|,none")', source.start):
        return None
    try:
        found = json.loads(source.start)
    except (ValueError, RecursionError):
        return None
    if _is_block(found):
        return {"results": {_alias(found) or "lm-eval": found}}
    # Blocks that do not name different tasks may be those of different models.
    tasks = {_alias(block) for block in found.values() if _is_block(block)} - {""}
    return {"results": found} if len(tasks) == len(found) else None


def _is_block(value: object) -> bool:
    return isinstance(value, dict) and all("," in key or key in BOOKKEEPING for key in value)


def _alias(block: Json) -> str:
    return str(block.get("name") or block.get("alias") or "").lstrip(" -")


def is_printed(source: Source) -> bool:
    """In a terminal's whole output, the table comes after many lines of progress."""
    if source.start.startswith(("{", "[{", "[\n")):
        return False
    is_output = source.suffix in (".log", ".out", ".txt", "") and _PROGRESS.search(source.start)
    whole = is_output and not source.packing and source.size < _LONGEST
    return bool(_HEADER.search(source.text() if whole else source.start))


def _printed(source: Source) -> Iterator[Json]:
    """The content of each run whose table the text holds. A table of groups repeats its rows."""
    lines = re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", source.text()).split("\n")
    config: Json | None = None
    has_tasks = False
    for at, line in enumerate(lines):
        if "num_fewshot: " in line and (run := _RUN.search(line[-5000:])):
            config, has_tasks = _config(*run.groups()), False
        elif (header := _HEADER.search(line)) and not (header[1] == "Groups" and has_tasks):
            yield {"config": config, **_table(source, lines, at, _cells(header[0]))}
            config, has_tasks = None, True


def _config(back_end: str, model_args: str, gen_kwargs: str | None, shots: str | None) -> Json:
    given = _arguments(model_args)
    return {
        "model": back_end,
        "model_args": given,
        "model_dtype": None if given.get("dtype") in (None, "auto") else f"torch.{given['dtype']}",
        "gen_kwargs": _arguments(gen_kwargs),
        "num_fewshot": shots and int(shots),
    }


def _arguments(text: str | None) -> dict[str, Any]:
    with suppress(ValueError, SyntaxError, TypeError, RecursionError):
        return arguments(ast.literal_eval(text or "None"))
    return arguments(text)


def _cells(line: str) -> list[str]:
    return line.split("|")[1:-1]


def _table(source: Source, lines: list[str], start: int, header: list[str]) -> Json:
    names = [name.strip() for name in header]
    parts = ("results", "versions", "n-shot", "higher_is_better", "group_subtasks")
    content: dict[str, dict[str, Any]] = {part: {} for part in parts}
    above: dict[int, str] = {}  # the latest task or group at each depth
    task = ""
    for number, line in enumerate(lines[start + 1 :], start + 2):
        if "|" not in line or _HEADER.search(line) or "%|" in line:
            break
        cells = _cells(line)
        if not line.strip("#|:- \r"):
            continue
        if len(cells) != len(names) or not (task or cells[0].strip()):
            cause = f"This row of lm-eval's table lacks its task, or has not {len(names)} cells."
            hint = "Paste it again without wrapping its lines, or pass the results file."
            raise InputError(cause, hint, f"{source}, line {number}")
        row = dict(zip(names, map(str.strip, cells), strict=True))
        if task_named := cells[0].strip().removeprefix("- "):
            depth = cells[0].index("-") + 1 if cells[0].lstrip().startswith("- ") else 0
            above = {level: name for level, name in above.items() if level < depth}
            group = above[max(above)] if above else None
            if group or task_named != task:  # tasks of two groups can share an alias
                taken = group and task_named in content["results"]
                task = f"{group}/{task_named}" if taken else task_named
            if group:
                content["group_subtasks"].setdefault(group, []).append(task)
            above[depth] = task
            content["versions"][task] = (
                row["Version"] if row["Version"] not in ("", "N/A") else None
            )
        figures = content["results"].setdefault(task, {})
        if row.get("n-shot", "").isdecimal():
            content["n-shot"][task] = int(row["n-shot"])
        if metric := row["Metric"].strip():
            variant = f",{row['Filter']}" if row.get("Filter") else ""
            if figures.setdefault(metric + variant, row["Value"]) != row["Value"]:
                cause = f"This table gives {task} two values of {metric}."
                raise InputError(cause, "Give each run a table.", f"{source}, line {number}")
            figures[f"{metric}_stderr{variant}"] = row["Stderr"]
            if (arrow := cells[names.index("Metric") + 1].strip()) in _ARROWS:
                content["higher_is_better"].setdefault(task, {})[metric] = _ARROWS[arrow]
    return content

"""A declared tool's rows, as cases with their grades."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from scorecheck.core.errors import InputError
from scorecheck.data.schema import LINE
from scorecheck.io.files import jsonl
from scorecheck.io.files.document import Document
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.configuration import Json, changed_decoding
from scorecheck.io.harnesses.tools.layout import Grade, Place, Tool, at
from scorecheck.io.log import digest, figure, number
from scorecheck.io.options import ReadOptions
from scorecheck.io.replies import answers_in, is_drawn, stand_in
from scorecheck.io.tabular import delimited, names, records, values

_TEXTS = ("question", "output", "answer", "gold", "error", "finish_reason", "cluster")
_AMOUNTS = ("tokens", "cost", "latency")
_ABOUT = ("model", "run", "benchmark", "decoding", "unfinished")


class OwnTable(Exception):
    """The file only looked like the tool's."""


@dataclass
class Case:
    source: Source
    item: str
    grades: dict[str, Grade]
    reply: dict[str, Any]  # as ``Log.respond`` takes it
    about: dict[str, Any]  # of its run


def cases_in(source: Source, tool: Tool, place: Place, options: ReadOptions) -> list[Case]:
    header: dict[str, Any] = {}
    cases: list[Case] = []
    for line, row in tool.gather(_rows(source, tool, header)):
        reply: dict[str, Any] = {name: _text(at(row, getattr(tool, name))) for name in _TEXTS}
        reply |= {name: figure(at(row, getattr(tool, name))) for name in _AMOUNTS}
        extra = at(row, tool.metadata)
        reply |= {"extra": extra if isinstance(extra, dict) else None}
        reply |= {"line": line, "subject": place.subset}
        if (reply["error"] or "").casefold() in (*values.MISSING, "false"):
            reply["error"] = None
        question = reply["question"]
        item = _text(at(row, tool.item)) or (digest(question) if question else str(len(cases)))
        item = f"{place.subset}/{item}" if place.subset else item
        reply["all_gold"] = [] if _is_list(reply["output"]) else answers_in(reply["gold"])
        if reply["output"] and not (options.whole or (reply["gold"] and is_drawn(item, options))):
            reply["output"] = stand_in(reply["output"])
        cases.append(Case(source, item, _grades(tool, row), reply, _about(tool, row)))
    if not any(case.grades or case.reply["error"] for case in cases):
        raise OwnTable
    named = {case.about["model"] for case in cases} - {None}
    model = named.pop() if len(named) == 1 else place.model  # a failed case may not name it
    shared = {"model": model, "benchmark": place.benchmark or tool.name}
    shared |= {name: value for name, value in _about(tool, {"^": header}, "^").items() if value}
    for case in cases:
        case.about = {name: case.about[name] or shared.get(name) for name in _ABOUT}
    return cases


def _is_list(reply: str | None) -> bool:
    return (reply or "").lstrip().startswith("[")


def _about(tool: Tool, row: Json, start: str = "") -> dict[str, Any]:
    paths = {name: getattr(tool, name) for name in _ABOUT}
    found = {name: at(row, path) for name, path in paths.items() if str(path).startswith(start)}
    texts = {name: _text(found.get(name)) or None for name in ("model", "run", "benchmark")}
    return found | texts | {"decoding": changed_decoding(found.get("decoding"))}


def _rows(source: Source, tool: Tool, header: dict[str, Any]) -> Iterator[tuple[int, Json]]:
    for position, (line, row) in enumerate(_parsed(source, tool, header)):
        if isinstance(row, list) and "columns" in header:  # pandas' orient="split"
            row = dict(zip(header["columns"], row, strict=True))
        if not position and not (
            isinstance(row, dict) and all(re.fullmatch(tool.fields, key) for key in row)
        ):
            raise OwnTable
        yield line, row


def _parsed(source: Source, tool: Tool, header: dict[str, Any]) -> Iterator[tuple[int, Any]]:
    if source.start[0] not in "{[":
        for row in delimited.sheet(source).frame.iter_rows(named=True):
            yield row.pop(LINE), {name: cell or None for name, cell in row.items()}
    elif records.is_lines(source):
        yield from jsonl.records(source)
    else:
        with Document(source) as document:
            yield from enumerate(_walk(document, tool, header), 1)
            document.finish()


def _walk(document: Document, tool: Tool, header: dict[str, Any]) -> Iterator[Any]:
    if document.peek() != "{":
        yield from document.elements()
        return
    for key in document.keys():  # noqa: SIM118
        if key not in tool.rows:
            header[key] = document.value()
        elif tool.keyed:
            yield from ({name: document.value()} for name in document.keys())  # noqa: SIM118
        else:
            yield from _walk(document, tool, header)


def _text(value: object) -> str | None:
    if isinstance(value, dict):
        value = {key: each for key, each in value.items() if not names.is_secret(key)}
    while isinstance(value, dict | list) and len(value) == 1:
        (value,) = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict | list):
        return json.dumps(value, sort_keys=True, ensure_ascii=False)
    return records.as_cell(value)


def _grades(tool: Tool, row: Json) -> dict[str, Grade]:
    grades, seen = {}, Counter[str]()
    for grade in tool.grades(row):
        seen[grade.name] += 1
        name = f"{grade.name} ({seen[grade.name]})" if seen[grade.name] > 1 else str(grade.name)
        grades[name] = replace(grade, value=None if grade.error else _value(grade.value))
    return grades


def _value(value: object) -> float | str | None:
    """A number, or else a word."""
    word = (records.as_cell(value) or "").strip().casefold()
    amount = figure(re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", word))
    return None if word in values.MISSING else word if amount is None else amount


def score_of(grade: Grade) -> float | None:
    return values.WORDS.get(grade.value) if isinstance(grade.value, str) else number(grade.value)


def metrics_of(cases: list[Case]) -> tuple[list[str], list[str]]:
    """The evaluators that give scores, and those that give labels."""
    grades = [(name, it, case) for case in cases for name, it in case.grades.items()]
    numeric = {name for name, it, _ in grades if isinstance(it.value, float)}
    labels = {n: case for n, it, case in grades if it.value is not None and score_of(it) is None}
    for name, case in labels.items():
        if name in numeric:
            raise InputError(
                f"{name!r} gives numbers, and also {case.grades[name].value!r:.40}.",
                "Give a number there, or leave it empty if the evaluator failed.",
                f"{case.source}, row {case.reply['line']}",
            )
    scored = dict.fromkeys(name for name, it, _ in grades if not it.error and name not in labels)
    return list(scored), list(labels)

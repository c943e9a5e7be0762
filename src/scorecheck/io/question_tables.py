"""Telling tables of questions from tables of results, and reading production traffic."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from scorecheck.core.errors import InputError, check_among
from scorecheck.io import questions, tabular
from scorecheck.io.detect import DATA_SUFFIXES, reader_for
from scorecheck.io.files.source import Source
from scorecheck.io.folders import walk
from scorecheck.io.question_rows import as_json, rows_of
from scorecheck.io.tabular import names
from scorecheck.io.tabular.records import as_cell

_LARGEST = 200e6  # bytes; a larger file is taken to hold results, and not read twice to find out
_TEXTS = (
    "question",
    "prompt",
    "input",
    "query",
    "messages",
    "message",
    "text",
    "request",
    "content",
)
_STRATA = ("subject", "category", "topic", "intent")


def _only_questions(columns: Sequence[str]) -> bool:
    roles = {names.role(column) for column in columns}
    asks = any(questions.role_of(column) == "question" for column in columns)
    keyed = any(questions.role_of(column) in ("gold", "choices") for column in columns)
    return asks and keyed and not roles & {"score", "model", "output"}


def _holds_questions(path: Path) -> bool:
    with suppress(InputError, OSError, pl.exceptions.PolarsError):
        source = Source(path)
        if source.size > _LARGEST or reader_for(source).name != "table":
            return False
        if tabular.kind_of(source) == "Parquet":
            with source.seekable() as file:
                return _only_questions(list(pl.read_parquet_schema(file)))
        start = source.start.casefold()
        if tabular.kind_of(source) == "Excel" or any(name in start for name in questions.ASKING):
            return _only_questions(rows_of(path).columns)
    return False


def _only_holds_questions(folder: Path) -> bool:
    files = [
        file for file in walk(folder) if file.suffix in (*DATA_SUFFIXES, ".sqlite", ".gz", ".zst")
    ]
    return bool(files) and all(map(_holds_questions, files))


def holds_results(given: Any, questions: Sequence[Any]) -> bool:
    """Whether anything is left of an input beside its tables of ``questions``."""
    if not questions or any(table is given for table in questions):
        return not questions
    return not _only_holds_questions(Path(given))


def questions_among(given: Any) -> list[Any]:
    """The input itself, or the files in it, that hold questions and no results."""
    if isinstance(given, str | os.PathLike):
        path = Path(given)
        if path.is_dir() and _only_holds_questions(path):
            return [file for file in walk(path) if file.suffix in DATA_SUFFIXES]
        if path.is_dir():
            return [
                file
                for file in walk(path)
                if file.stem.startswith(("items", "questions")) and _holds_questions(file)
            ]
        is_data_set = str(given).startswith("hf:")
        return [given] if is_data_set or (path.is_file() and _holds_questions(path)) else []
    columns = given[0] if isinstance(given, list) and given else getattr(given, "columns", ())
    return [given] if _only_questions([str(column) for column in columns]) else []


class Traffic(NamedTuple):
    rows: list[dict[str, Any]]
    column: str  # the one that holds the prompt
    texts: list[str]
    strata: list[str] | None
    by: list[str]
    empty: int  # rows that were left out for want of a prompt


def _text_of(value: Any) -> str:
    """A cell's text or, if it holds a chat, the user's turns."""
    if isinstance(value, str) and value.startswith("[{"):
        with suppress(InputError):
            value = as_json(value, "")
    if isinstance(value, list) and all(isinstance(turn, dict) for turn in value):
        return "\n".join(str(turn.get("content")) for turn in value if turn.get("role") == "user")
    return as_cell(value) or ""


def read_traffic(sources: Sequence[Any], column: str | None, by: Sequence[str]) -> Traffic:
    files = [
        each
        for source in sources
        for each in (
            walk(Path(source))
            if isinstance(source, str | os.PathLike) and Path(source).is_dir()
            else [source]
        )
    ]
    rows = [row for source in files for row in rows_of(source).rows]
    columns = list(dict.fromkeys(name for row in rows for name in row))
    for name in filter(None, (column, *by)):
        check_among("column", name, columns)
    found = [column] if column else [name for name in columns if name.casefold() in _TEXTS]
    if len(found) != 1:
        cause = f"Both {found[0]!r} and {found[1]!r} could be" if found else "No column is named as"
        raise InputError(
            f"{cause} the prompt.", f"Name it with --column question={[*found, 'NAME'][0]}."
        )
    kept = [(row, text) for row in rows if (text := _text_of(row.get(found[0]))).strip()]
    if len(kept) < 2:
        raise InputError(f"Column {found[0]!r} holds fewer than two prompts.", "Check the export.")
    by = list(by) or [name for name in columns if name.casefold() in _STRATA][:1]
    strata = [
        "/".join((as_cell(row.get(n)) or "").strip() or "(none)" for n in by) for row, _ in kept
    ]
    texts = [text for _, text in kept]
    return Traffic(
        [row for row, _ in kept], found[0], texts, strata if by else None, by, len(rows) - len(kept)
    )

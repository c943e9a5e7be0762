"""Rows of questions as they were written, nested values and all."""

import ast
import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from scorecheck.core.errors import InputError, UsageError, check_among, missing_extra, suggest
from scorecheck.core.redaction import scrub
from scorecheck.data.schema import LABEL, LINE
from scorecheck.io import tabular
from scorecheck.io.detect import refuse_non_data
from scorecheck.io.files import document, jsonl
from scorecheck.io.files.source import Source, refusing_unreadable, spool
from scorecheck.io.tabular.sheet import Sheet
from scorecheck.io.tabular.values import unguard
from scorecheck.io.unscored import heading, one_column

_PROMPTS = ("question", "prompt", "input", "query", "problem", "instruction", "prefix", "text")


@dataclass
class Rows:
    rows: list[dict[str, Any]]
    label: str
    lines: Sequence[int] = ()  # for a file of lines

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))

    def check_columns(self, given: Mapping[str, str], ours: Collection[str]) -> None:
        """Refuse an unknown name on either side of a ``--column OURS=THEIRS``."""
        for role, theirs in given.items():
            check_among("column of ours named", role, ours)
            check_among("column", theirs, self.columns, where=self.label)

    def at(self, index: int) -> str:
        return f"{self.label}, {self.place(index)}"

    def place(self, index: int) -> str:
        return f"line {self.lines[index]}" if self.lines else f"row {index + 1}"


def rows_of(source: Any) -> Rows:
    if isinstance(source, str) and source.startswith("hf:"):
        table = _data_set(source)
    elif isinstance(source, str | os.PathLike):
        table = _file(source)
    elif isinstance(source, pl.DataFrame | pl.LazyFrame):
        table = Rows(_without_nulls(source.lazy().collect().to_dicts()), "the items")
    elif hasattr(source, "iloc"):
        table = Rows(source.to_dict("records"), "the items")
    elif hasattr(source, "__iter__") and not isinstance(source, dict):
        table = Rows(list(source), "the items")
    else:
        hint = "Pass a path, a frame, or a list of dictionaries."
        raise UsageError(f"A {type(source).__name__} cannot be read as items.", hint)
    if not table.rows:
        raise InputError("The table is empty: it has no rows.", "Check the export.", table.label)
    for index, row in enumerate(table.rows):
        if not isinstance(row, dict):
            hint = "Each item is an object with a question and its gold answer."
            raise InputError(f"Expected named fields, found {row!r:.40}.", hint, table.at(index))
        table.rows[index] = _json_like(row)
    return table


def as_json(value: Any, at: str) -> Any:
    """A cell that holds JSON, or a list as Python or NumPy prints one."""
    if not isinstance(value, str):
        return value
    if not value.strip():
        return None
    with suppress(ValueError, RecursionError):
        return _json_like(json.loads(value))
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        # NumPy leaves out the commas, and Python would join the strings.
        quoted = r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(\s+(?=['"]))?"""
        spaced = re.sub(quoted, lambda m: f"{m[1]}, " if m[2] else m[1], value.strip())
        return _json_like(ast.literal_eval(spaced))
    raise InputError(f"{value[:60]!r} is not JSON.", 'Write a list as ["yes", "no"].', at)


def _json_like(value: Any) -> Any:
    """The value as it will come back from the store."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return {_json_like(str(name)): _json_like(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_json_like(part) for part in value]
    if hasattr(value, "tolist"):
        return _json_like(value.tolist())
    if isinstance(value, float) and value - value != 0:
        return None
    if value is None or isinstance(value, int | float):
        return value
    return None if type(value).__name__ in ("NAType", "NaTType") else str(value)


def _without_nulls(value: Any) -> Any:
    """Columnar formats give every row every field that any row has."""
    if isinstance(value, dict):
        return {name: _without_nulls(part) for name, part in value.items() if part is not None}
    return [_without_nulls(part) for part in value] if isinstance(value, list) else value


def _file(given: str | os.PathLike[str]) -> Rows:
    path = Path(given)
    if given != "-" and not path.exists():
        hint = suggest(path.name, (p.name for p in path.parent.glob("*")))
        hint = hint if hint.startswith("Did") else "Check the path; a data set is hf:NAME."
        raise InputError("No such file.", hint, given)
    if path.is_dir():
        raise InputError("This is a folder.", "Name the file that holds the items.", given)
    with refusing_unreadable(), ExitStack() as scratch:
        return _content(Source(spool(given, scratch), label=str(given)))


def _content(source: Source) -> Rows:
    refuse_non_data(source, InputError)
    if heading(source).lower() in _PROMPTS:
        return _rows(one_column(source, "prompt"), source.label)
    kind = tabular.kind_of(source)
    if kind == "JSON Lines":  # a sheet would flatten its chats and schemas, and lose its types
        numbered = list(jsonl.records(source))
        return Rows([row for _, row in numbered], source.label, [line for line, _ in numbered])
    if kind == "JSON":
        whole = document.whole(source)
        lists = [whole] if isinstance(whole, list) else list(whole.values())
        lists = [each for each in lists if isinstance(each, list) and each[:1] != []]
        if len(lists) == 1 and isinstance(lists[0][0], dict):
            return Rows(lists[0], source.label)
    if kind is None:
        hint = "Pass a table with columns question and gold, or prompts under the heading prompt."
        raise InputError("The format is not recognised.", hint, source)
    sheets = list(tabular.sheets(source))
    if len(sheets) != 1:
        hint = "Save the sheet with the items as a file of its own."
        raise InputError(f"The workbook has {len(sheets)} tables.", hint, source)
    return _rows(sheets[0], source.label)


def _rows(sheet: Sheet, label: str) -> Rows:
    frame = sheet.frame
    if sheet.format in ("CSV", "TSV"):
        frame = frame.with_columns(unguard(c) for c in frame if c.dtype in (pl.String, LABEL))
    lines = frame[LINE].to_list() if sheet.format != "Parquet" else []
    return Rows(_without_nulls(frame.drop(LINE).to_dicts()), label, lines)


def _data_set(source: str) -> Rows:
    """``hf:NAME``, ``hf:NAME:CONFIG`` or ``hf:NAME:CONFIG:SPLIT``."""
    try:
        import datasets
    except ImportError:
        raise missing_extra("A Hugging Face data set", "datasets") from None
    name, config, split = [*source[3:].split(":", 2), "", ""][:3]
    try:
        loaded = datasets.load_dataset(name, config or None, split=split or None)
    except Exception as error:  # it has no one class for a wrong name, split or connection
        cause = f"The data set cannot be loaded ({scrub(str(error))[:300]})."
        raise InputError(cause, "Write hf:NAME:CONFIG:SPLIT.", source) from None
    if not split:
        if "test" not in loaded and len(loaded) > 1:
            hint = f"Name one, as in hf:{name}:{config}:{list(loaded)[-1]}."
            raise UsageError(f"The data set has splits {', '.join(loaded)}.", hint, source)
        loaded = loaded["test" if "test" in loaded else next(iter(loaded))]
    return Rows(_without_nulls(loaded.to_list()), source)

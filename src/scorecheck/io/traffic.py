"""Production traffic: prompts, and the strata to sample them by."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from scorecheck.core.errors import InputError, check_among
from scorecheck.io.folders import walk
from scorecheck.io.question_rows import as_json, rows_of
from scorecheck.io.tabular.records import as_cell

_TEXTS = "question prompt input query messages message text request content"
_STRATA = ("subject", "category", "topic", "intent")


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
    found = [column] if column else [name for name in columns if name.casefold() in _TEXTS.split()]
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

"""The length and Markdown of two answers, from their texts or from an arena's own counts."""

import json
import re
from collections.abc import Iterator, Mapping

import polars as pl

from scorecheck.io.tabular.sheet import Sheet

_MARKS = {
    "headers": r"(?m)^#{1,6}\s",
    "lists": r"(?m)^\s*(\d+\.|[-*+])\s",
    "bold": r"\*\*[^*\n]+\*\*|__[^_\n]+__",
}


def _reply(cell: object) -> str | None:
    """A cell's text or, if it holds a conversation, the assistant's turns."""
    if isinstance(cell, str) and cell.startswith("[{"):
        try:
            cell = json.loads(cell)
        except ValueError:
            return str(cell)
    if not isinstance(cell, list):
        return None if cell is None else str(cell)
    turns = (turn if isinstance(turn, dict) else {"content": turn} for turn in cell)
    return "\n".join(
        str(t.get("content")) for t in turns if t.get("role", "assistant") == "assistant"
    )


def measured(sheet: Sheet, found: Mapping[str, str], *, whole: bool) -> Iterator[pl.Series]:
    for side in "ab":
        if name := found.get(f"output_{side}"):
            texts = pl.Series(f"output_{side}", map(_reply, sheet.frame[name].to_list()), pl.String)
            if whole:
                yield texts
            if f"length_{side}" not in found:
                yield texts.str.len_chars().cast(pl.Float64).alias(f"length_{side}")
            for mark, pattern in _MARKS.items():
                yield texts.str.count_matches(pattern).alias(f"{mark}_{side}")
            continue
        for mark in _MARKS:
            pattern = rf"(^|\W){mark.removesuffix('s')}_count_{side}(\W|$)"
            if parts := [name for name in sheet.columns if re.search(pattern, name)]:
                total = pl.sum_horizontal(pl.col(parts).cast(pl.Float64, strict=False))
                yield sheet.frame.select(total).to_series().alias(f"{mark}_{side}")

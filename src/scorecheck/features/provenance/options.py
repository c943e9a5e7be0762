"""The options of the commands that read texts."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

import polars as pl

from scorecheck.core.options import where_of
from scorecheck.io.texts import read_texts


class TextOptions(TypedDict, total=False):
    column: Mapping[str, str]
    where: Mapping[str, object]
    partial: bool
    level: float
    seed: int


def selected_texts(sources: Sequence[Any], given: Mapping[str, Any]) -> pl.DataFrame:
    column = {**(given.get("column") or {}), "date": ""}
    return read_texts(sources, column, where_of(given), partial=bool(given.get("partial")))


class Shared(TypedDict, total=False):
    column: Mapping[str, str]
    where: Mapping[str, object]
    partial: bool
    date_order: Literal["dmy", "mdy"]
    level: float
    seed: int

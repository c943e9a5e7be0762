"""The options of the commands that read texts."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from scorecheck.core.options import DATE_ORDER, LEVEL, SEED, Selecting, where_of

if TYPE_CHECKING:
    from polars import DataFrame

Distance = Literal["quirks", "phylolm"]
SINCE = 2023  # the first whole year in which chat models were in general use


class TextOptions(Selecting, total=False):
    level: Annotated[float, LEVEL]
    seed: Annotated[int, SEED]


class DatedTextOptions(TextOptions, total=False):
    date_order: Annotated[Literal["dmy", "mdy"], DATE_ORDER]


def selected_texts(sources: Sequence[Any], given: Mapping[str, Any]) -> "DataFrame":
    """Read texts as some :class:`TextOptions` say, and leave their dates unread."""
    from scorecheck.io.texts import read_texts

    column = {**(given.get("column") or {}), "date": ""}
    return read_texts(sources, column, where_of(given), partial=bool(given.get("partial")))

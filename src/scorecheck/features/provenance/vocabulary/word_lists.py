"""The user's own words of style, in one set or several."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from scorecheck.core import decoding
from scorecheck.core.errors import InputError
from scorecheck.data.settings import plain
from scorecheck.io import tabular
from scorecheck.io.files.source import Source
from scorecheck.io.tabular import values
from scorecheck.io.unscored import sheet_of

_HEADERS = ("word", "words", "term")
_ONE = "given words"
_SHAPE = "Write one word on each line, or give a table with a column named word."


def read_word_list(given: Any) -> dict[str, list[str]]:
    """Lists of words, from a file, a frame, words between commas, a list, or lists by name.

    >>> read_word_list("Delve, pivotal")
    {'given words': ['delve', 'pivotal']}
    """
    if isinstance(given, Mapping):
        sets = {str(name): _words(own) for name, own in given.items()}
    elif isinstance(given, str | os.PathLike):
        sets = _named(given)
    elif hasattr(given, "columns"):
        sets = _table(sheet_of(given).frame, "the frame")
    else:
        sets = {_ONE: _words(given)}
    if not (sets and all(sets.values())):
        raise InputError("The word list is empty.", _SHAPE)
    return sets


def _named(given: str | os.PathLike[str]) -> dict[str, list[str]]:
    if not os.path.isfile(given):  # noqa: PTH113 (it may be too long to be a name)
        if not isinstance(given, str) or re.search(r"[./\\]", given):
            raise InputError("There is no such word list.", "Check the path.", given)
        return {_ONE: _words(given)}
    source = Source(Path(given))
    kind = tabular.kind_of(source)
    headed = re.search(r"(?im)(^|[,;\t|\"]) *(words?|term) *([,;\t|\"]|\s*$)", source.start)
    if kind in ("Parquet", "Excel") or (kind and headed and not source.start.startswith('["')):
        for sheet in tabular.sheets(source):
            return _table(sheet.frame, source.label)
    text = decoding.decode(b"".join(source.utf8()))
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    lines = lines[1:] if lines and plain(lines[0]) in _HEADERS else lines
    return {_ONE: _words(",".join(lines))}


def _table(frame: pl.DataFrame, label: str) -> dict[str, list[str]]:
    """A column ``type`` keeps the words marked style. Columns ``in_NAME`` mark sets."""
    columns = {plain(name): name for name in frame.columns}
    word = next((columns[name] for name in _HEADERS if name in columns), None)
    if word is None:
        raise InputError("The word list has no column named word.", _SHAPE, label)

    def cells(name: str) -> pl.Series:
        text = values.text(frame[name]).str.normalize("NFKC")
        return text.str.strip_chars(" .\t").str.to_lowercase().fill_null("")

    for kind in (columns[name] for name in ("type", "kind") if name in columns):
        if cells(kind).is_in(["style", "content", "topic"]).any():
            frame = frame.filter(cells(kind) == "style")
    yes = ["1", "1.0", "x", *(each for each, truth in values.WORDS.items() if truth)]
    marks = [name for name in frame.columns if re.match("(?i)in[_ ]", name)]
    sets = {name[3:].lower(): _words(cells(word).filter(cells(name).is_in(yes))) for name in marks}
    return sets or {_ONE: _words(cells(word))}


def _words(given: Iterable[Any]) -> list[str]:
    cells = re.split(r"[,;\t]", given) if isinstance(given, str) else given
    parts = (unicodedata.normalize("NFC", str(cell)) for cell in cells)
    return sorted({part.strip(" \"'[]\xa0\x1a\0").lower() for part in parts} - {""})

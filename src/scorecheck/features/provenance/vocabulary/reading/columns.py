"""Which column is the year, the text, the word or the count."""

import csv
import io
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from scorecheck.core.errors import InputError, NoResults, ScorecheckError, UsageError, suggest
from scorecheck.features.provenance.vocabulary.reading.batches import batches
from scorecheck.io import tabular
from scorecheck.io.corpus.files import Packed
from scorecheck.io.detect import DATA_SUFFIXES
from scorecheck.io.folders import walk
from scorecheck.io.tabular import delimited, names
from scorecheck.io.tabular.sheet import header_index

# For each of ours, groups of usual names. An earlier group wins; two of one group are rivals.
_USUAL = {
    "date": (
        "year",
        "date",
        "pub_year publication_year",
        "published publication_date pub_date",
        "created created_at timestamp",
    ),
    "output": ("output", "text", "abstract body content document words tokens review response"),
    "word": ("word", "term token"),
    "count": ("count", "n_with_word documents_with_word n_with doc_count df", "n"),
    "frequency": ("frequency", "freq share rate proportion"),
    "total": ("total", "n_abstracts n_documents n_docs n_texts total_documents total_docs", "n"),
    "kind": ("kind", "type"),
}
_ALSO = {"year": "date", "text": "output", "term": "word"}


def plain(name: str) -> str:
    return re.sub(r"\(.*?\)|[\W_]", "", name).casefold()


def resolve(columns: Sequence[str], given: Mapping[str, str], label: str) -> dict[str, str]:
    """Map our names to theirs. The table holds counts if ``word`` is among them.

    >>> resolve(["id", "Abstract", "Year"], {}, "")
    {'date': 'Year', 'output': 'Abstract'}
    """
    found = {}
    for name, theirs in given.items():
        if (ours := _ALSO.get(name, name)) not in _USUAL:
            raise UsageError(f"No column of ours is named {name!r}.", suggest(name, _USUAL))
        alike = [each for each in columns if each.casefold() == theirs.strip().casefold()]
        if not alike:
            cause = f"There is no column {theirs!r} to be the {name}."
            raise UsageError(cause, suggest(theirs, columns), label)
        found[ours] = theirs if theirs in alike else alike[0]
    for ours, groups in _USUAL.items():
        for usual in (set(map(plain, group.split())) for group in groups):
            fit = [c for c in columns if plain(c) in usual and c not in found.values()]
            if ours in found or not fit or (ours == "count" and _n_is_total(fit, columns)):
                continue
            if len(fit) > 1:
                cause = f"Both {fit[0]!r} and {fit[1]!r} could be the {ours} column."
                raise InputError(cause, f"Say which, as in --column {ours}={fit[0]}.", label)
            found[ours] = fit[0]
    if {"date", "word"} <= found.keys() and found.keys() & {"count", "frequency"}:
        return found
    if {"date", "output"} <= found.keys():
        return {ours: found[ours] for ours in ("date", "output")}
    lacking = "date" if "date" not in found else "count" if "word" in found else "output"
    raise NoResults(
        f"No column gives the {'text' if lacking == 'output' else lacking}.",
        "Documents need a date or year, and a text. Counts need word, year, and count with total "
        f"or frequency. Name yours with --column {lacking}=NAME.",
        label,
    )


def _n_is_total(fit: Sequence[str], columns: Sequence[str]) -> bool:
    frequencies = " ".join(_USUAL["frequency"]).split()
    return plain(fit[0]) == "n" and any(plain(name) in frequencies for name in columns)


def holds_word_counts(source: Any) -> bool:
    """Whether this is a table of yearly word counts or of dated documents, or a folder of nothing
    else. One with scores or model names is not. Only its start is looked at."""
    with suppress(ScorecheckError, OSError, csv.Error, pl.exceptions.PolarsError):
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            files = (f for f in walk(Path(source)) if Packed(f).suffix in DATA_SUFFIXES)
            first = list(islice(files, 20))
            return bool(first) and all(map(holds_word_counts, first))
        columns = _header(source)
        resolve(columns, {}, "")
        others = {"score", "model", "gold"} & set(map(names.role, columns))
        return not others and "winner" not in columns
    return False


def _header(given: Any) -> list[str]:
    if isinstance(given, pl.LazyFrame):
        return given.collect_schema().names()
    if not isinstance(given, str | os.PathLike):
        first = given[0] if isinstance(given, list) and given else None
        return [*map(str, first if isinstance(first, dict) else getattr(given, "columns", ()))]
    if not Path(given).is_file():
        return []
    kind = tabular.kind_of(source := Packed(Path(given)))
    if kind == "Parquet":
        with source.seekable() as file:
            return list(pl.read_parquet_schema(file))
    if kind == "CSV":
        lines = io.StringIO(source.start, newline="")
        rows = list(islice(csv.reader(lines, delimiter=delimited.dialect(source.start) or ","), 20))
        return rows[header_index(rows) or 0]
    dated = kind == "Excel" or re.search(r"(?i)(year|date|published|created|stamp)", source.start)
    if dated and (kind == "JSON Lines" or source.size < 2**24):
        return next((sheet.columns for sheet in batches(source)), [])
    return []

"""Many small CSV files with one header: the first is read in full, and the rest as it was.

This is only for files that leave nothing to guess: labels, ids and scores, in full rows.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from scorecheck.data import Data
from scorecheck.data.measure_names import marked, names_a_harm
from scorecheck.data.schema import FILE, LINE
from scorecheck.io.jobs import Job
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import names
from scorecheck.io.tabular.places import Tables, folder_of
from scorecheck.io.tabular.totals import TOTAL

_LARGEST = 2**16  # bytes, which a source's head holds whole
_LABEL = r"[A-Za-z0-9][A-Za-z0-9_./@+-]*"
_CELLS = {
    **dict.fromkeys(("model", "benchmark", "subject"), _LABEL),
    "item": rf"(?=[^,\n]*[0-9]){_LABEL}",  # with a digit, it is no label of a total
    "score": r"(?:[0-9](?:\.0)?|0\.[0-9]+|[Tt]rue|[Ff]alse)",
}
_VERDICTS = {"true": 1.0, "false": 0.0}


class _File(NamedTuple):
    job: Job
    cells: dict[str, Sequence[str]]  # by our names


def read_alike(jobs: Sequence[Job], options: ReadOptions) -> dict[Job, Data]:
    """The tables of whichever jobs can be read so."""
    groups = defaultdict(list)
    for job in jobs:
        source = job.sources[0]
        if job.reader.name == "table" and source.size < _LARGEST and not source.packing:
            text = source.head.decode(errors="replace")
            source.forget()
            if found := _plain(text.removeprefix("\ufeff").replace("\r\n", "\n")):
                groups[found[0]].append(_File(job, found[1]))
    return dict(pair for files in groups.values() if files[2:] for pair in _read(files, options))


def _plain(text: str) -> tuple[Hashable, dict[str, Sequence[str]]] | None:
    """What a file must share with others to be read like them, and its cells."""
    header, _, body = text.removesuffix("\n").partition("\n")
    ours = [str(names.role(name)) for name in header.split(",")]
    if not {"item", "score"} <= set(ours) <= _CELLS.keys() or len(set(ours)) < len(ours):
        return None
    row = ",".join(_CELLS[name] for name in ours)
    if not re.fullmatch(rf"{row}(?:\n{row})+", body):
        return None
    flat = body.replace("\n", ",").split(",")
    cells: dict[str, Sequence[str]] = {name: flat[i :: len(ours)] for i, name in enumerate(ours)}
    scores = cells["score"]
    for name in cells.keys() & {"model", "benchmark"}:
        labels = set(cells[name])
        if any(map(_tells, labels)) or len({x.casefold().rstrip(".") for x in labels}) < len(
            labels
        ):
            return None
    words = {each.isalpha() for each in set(scores)}
    others = sum(not each.isalpha() and float(each) not in (0, 1) for each in scores)
    if len(words) > 1 or 0 < 2 * others < len(scores):  # a few odd figures may be totals
        return None
    varied = [min(len(set(own)), 2) + (len(set(own)) == len(own)) for own in cells.values()]
    return (header, *words, bool(others), *varied), cells


@lru_cache(4096)
def _tells(label: str) -> bool:
    """Whether a label names a total, or says which way is better."""
    return bool(re.search(TOTAL, label) or marked(label) or names_a_harm(label))


def _read(files: Sequence[_File], options: ReadOptions) -> Iterator[tuple[Job, Data]]:
    first = files[0].job.run(options)
    if not isinstance(first, Tables) or len(first.parts) != 1 or first.about.notices:
        return
    like = first.parts[0]
    frame, runs = like.data.responses, like.data.runs
    if like.data.notices or runs.height != 1 or not files[0].cells.keys() <= set(frame.columns):
        return
    stacked, start = _stacked(files, frame), 0
    if not stacked.head(len(files[0].cells["item"])).equals(frame):
        return  # the reader did more to it than copy its cells
    sources = [file.job.sources[0] for file in files]
    runs = runs[[0] * len(files)].with_columns(
        run=pl.Series([each.stem for each in sources], dtype=runs.schema["run"]),
        source=pl.Series([each.label for each in sources], dtype=runs.schema["source"]),
    )
    for index, ((job, cells), source) in enumerate(zip(files, sources, strict=True)):
        rows = stacked.slice(start, len(cells["item"]))
        start += rows.height
        roles = tuple(each._replace(source=source.label) for each in like.data.columns)
        part = replace(
            like,
            data=replace(like.data, responses=rows, runs=runs.slice(index, 1), columns=roles),
            label=source.label,
            name=source.stem,
            within=folder_of(source).parts,
            guesses=[*like.guesses],
        )
        yield job, Tables(**vars(part.data), parts=(part,), about=first.about)


def _stacked(files: Sequence[_File], like: pl.DataFrame) -> pl.DataFrame:
    """All the files' rows, with the columns and types that the first one's were given."""
    columns: dict[str, list[object]] = defaultdict(list)
    for job, cells in files:
        source, height = job.sources[0], len(cells["item"])
        constants = {"model": source.stem, "run": source.stem, FILE: source.label}
        own = {name: [value] * height for name, value in constants.items()} | cells
        scores = [float(_VERDICTS.get(each.lower(), each)) for each in cells["score"]]
        for name, values in {**own, "score": scores, LINE: range(2, height + 2)}.items():
            columns[name] += values
    frame = pl.DataFrame(columns)
    return frame.select(
        (pl.col(name) if name in columns else pl.lit(like[name][0])).cast(dtype).alias(name)
        for name, dtype in like.schema.items()
    )

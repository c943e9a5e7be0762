"""Finding the results in a JSON document: its cases if it has them, and otherwise its summary."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

from scorecheck.io.tabular import names, profiles, records, score_columns
from scorecheck.io.tabular.profiles import phrase
from scorecheck.io.tabular.sheet import Sheet

Path = tuple[str, ...]
_KEYS = ("item", "repeat")
_DEPTH, _MOST_GROUPS, _MAP = 4, 10_000, 8
# Under these stand a breakdown of the scores, or what a system was given, and not its results.
_ASIDE = re.compile(
    r"\b(per|by) (?!(model|system|method|mode|config|strategy|prompt|case|question|query|item"
    r"|sample|example|test|task|doc|row|metric))|categories|classes|breakdown|confusion|distribution"
    r"|\b(config\w*|settings?|thresholds?|targets?|weights?|params?|args|deltas?|improvements?"
    r"|histogram|history|contexts?|sources?|chunks?|retrieved|citations?|messages|turns|steps)\b"
)


class Found(NamedTuple):
    path: Path
    frame: pl.DataFrame
    listed: bool  # its rows were a list, and not an object's values

    @property
    def is_aside(self) -> bool:
        return any(_ASIDE.search(phrase(key)) for key in self.path)


def _sheet(frame: pl.DataFrame) -> Sheet:
    return Sheet.of(frame, "", "", "JSON")


def _scored(frame: pl.DataFrame) -> bool:
    return not frame.is_empty() and score_columns.has_scores(_sheet(frame))


def results_in(lists: Mapping[str, pl.DataFrame], rest: Mapping[str, Any]) -> Found | None:
    """``lists`` are the document's own lists of records, and ``rest`` its other fields."""
    found = [Found((key,), frame, listed=True) for key, frame in lists.items()]
    found = [each for each in (*found, *_within(rest, ())) if not each.is_aside]
    found = [each._replace(frame=with_inner_rows(each.frame)) for each in _joined(found)]
    flat = _summary([rest])
    if _scored(flat):  # beside it, a deep list of bare figures is some other measurement
        found = [each for each in found if len(each.path) < 2 or _has_labels(each.frame)]
    if scored := [each for each in found if _scored(each.frame)]:
        best = max(scored, key=lambda each: (_merit(each), each.frame.height, -len(each.path)))
        peers = [e for e in scored if e.listed and _merit(e) == 2 and e.path[:-1] == best.path[:-1]]
        if peers[1:] and not any(_is_summary(each.frame) for each in peers):
            return Found(best.path[:-1], _as_benchmarks(peers), listed=True)
        return best if best.listed else best._replace(frame=_with_size(best.frame, rest))
    return Found((), flat, listed=False) if _scored(flat) else None


def _has_labels(frame: pl.DataFrame) -> bool:
    sheet = _sheet(frame)
    return any(
        profiles.is_text(sheet, name) or profiles.is_verdict(sheet, name) or names.role(name)
        for name in frame.columns
    )


def _is_summary(frame: pl.DataFrame) -> bool:
    sheet = _sheet(frame)
    return not any(
        profiles.is_prose(sheet, n) or names.role(n) in ("item", "question") for n in frame.columns
    )


def _as_benchmarks(lists: list[Found]) -> pl.DataFrame:
    """Lists of cases with unlike fields, side by side, are different tests of one system."""
    named = (each.frame.with_columns(benchmark=pl.lit(each.path[-1])) for each in lists)
    return pl.concat(named, how="diagonal_relaxed")


def _merit(found: Found) -> int:
    """All the cases come before some of them, such as the failures; and those before summaries."""
    if any(re.search(r"fail|error|worst|best|incorrect|wrong", key.lower()) for key in found.path):
        return 0
    return 2 if found.listed else 1


def _within(node: Mapping[str, Any], path: Path) -> Iterator[Found]:
    """Lists of records, objects that run in parallel, and maps of scores, at any depth."""
    objects = {key: value for key, value in node.items() if isinstance(value, dict) and value}
    if parallel := _parallel(objects):
        keys = records.text_column(records.INDEX, parallel)
        rows = _summary([objects[key] for key in parallel]).with_columns(keys)
        yield Found(path, rows, listed=False)
    elif _is_map(node):
        rows = records.frame_of([{"item": key, "score": value} for key, value in node.items()], "")
        yield Found(path, rows, listed=True)
    if len(path) == _DEPTH or len(parallel) > 100:
        return
    for key, value in node.items():
        if key in objects:
            yield from _within(value, (*path, key))
        elif value and isinstance(value, list) and all(isinstance(row, dict) for row in value):
            yield Found((*path, key), records.frame_of(value, ""), listed=True)


def _is_map(node: Mapping[str, Any]) -> bool:
    """``{id: score}``: many keys that are numbered, or whose values are all verdicts."""
    figures = all(isinstance(value, int | float) and abs(value) <= 100 for value in node.values())
    if len(node) < _MAP or not figures or any(map(score_columns.is_known, list(node)[:50])):
        return False
    stems = {re.sub(r"\d+", "0", key) for key in node}
    return len(stems) <= len(node) / 4 or all(isinstance(value, bool) for value in node.values())


def _leaves(node: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in node.items():
        if isinstance(value, dict):
            if prefix.count(".") < _DEPTH and not _ASIDE.search(phrase(key)):
                yield from _leaves(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield prefix + key, value


def _summary(nodes: list[Mapping[str, Any]]) -> pl.DataFrame:
    return records.frame_of([dict(_leaves(node)) for node in nodes], "")


def _parallel(objects: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """The keys of the objects that hold one and the same score."""
    holders = defaultdict(list)
    for key, own in objects.items():
        for name, value in _leaves(own) if not _ASIDE.search(phrase(key)) else ():
            if isinstance(value, int | float) and score_columns.names_a_score(name):
                holders[name].append(key)
    keys = max(holders.values(), key=len, default=[])
    return keys if keys[1:] else []


def _joined(found: list[Found]) -> Iterator[Found]:
    """Stack the lists whose paths differ in one key and whose fields agree, under that key."""
    groups = defaultdict(list)
    for each in found:
        for at in range(len(each.path)) if each.listed and _merit(each) else ():
            groups[each.path[:at], each.path[at + 1 :]].append(each)
    taken: set[Path] = set()
    for (before, after), group in groups.items():
        fields = set(group[0].frame.columns)
        alike = [
            e
            for e in group
            if len(fields & set(e.frame.columns)) > 0.7 * len(fields | set(e.frame.columns))
        ]
        if alike[1:] and not taken & {each.path for each in alike}:
            taken |= {each.path for each in alike}
            keyed = (
                e.frame.with_columns(pl.lit(e.path[len(before)]).alias(records.INDEX))
                for e in alike
            )
            yield Found((*before, *after), pl.concat(keyed, how="diagonal_relaxed"), listed=True)
    yield from (each for each in found if not (each.listed and each.path in taken))


def with_inner_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Unpack each row's own list of results, unless the rows are scored cases."""
    inner = [
        name
        for name, dtype in frame.schema.items()
        if dtype == pl.String and frame[name].head(20).str.starts_with('[{"').any()
        and not _ASIDE.search(phrase(name))
    ]  # fmt: skip
    roles = set(map(names.role, frame.columns))
    if (
        not inner
        or frame.height > _MOST_GROUPS
        or (roles & {"item", "question"} and _scored(frame))
    ):
        return frame
    for name in inner:
        try:
            lists = [json.loads(cell or "[]") for cell in frame[name]]
            places, rows = zip(
                *((i, row) for i, own in enumerate(lists) for row in own), strict=True
            )
        except (ValueError, TypeError):
            continue
        if all(isinstance(row, dict) for row in rows) and _scored(
            own := records.frame_of(rows, "")
        ):
            outer = _sheet(frame)
            labels = [
                n for n in outer.columns if profiles.is_text(outer, n) or names.role(n) in _KEYS
            ]
            kept = [name for name in labels if name not in own]
            return own.hstack(frame.select(kept)[list(places)]) if kept else own
    return frame


def _with_size(frame: pl.DataFrame, document: Mapping[str, Any]) -> pl.DataFrame:
    """Add the number of cases, if the document states just one and its rows state none."""
    parts = (document, *(each for each in document.values() if isinstance(each, dict)))
    wholes = [(key, n) for part in parts for key, n in part.items() if type(n) is int and n > 0]
    stated = {n for key, n in wholes if names.counts_cases(key)}
    others = {n for key, n in wholes if key.startswith("n_")}
    if len(stated) != 1 or others - stated or any(map(names.counts_cases, frame.columns)):
        return frame
    return frame.with_columns(n=pl.lit(str(*stated)))

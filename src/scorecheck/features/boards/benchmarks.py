"""What each column of scores is: its version, its full marks and its direction."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from scorecheck.core.errors import UsageError, check_among
from scorecheck.core.options import Options
from scorecheck.data.measures import Measure, Named, measure_of, stated_directions
from scorecheck.stats import Ints

# Two versions are one test if so many distinct scores recur exactly, for this share of the models.
FEWEST_RECURRING, SHARE_RECURRING = 3, 0.7
_SUFFIX = re.compile(r"(.+?)[\W_]*((?<![a-z])v\.?\d+(?:[._]\d+)*|20\d\d|old|new)\)?", re.IGNORECASE)
_AGES = {"old": 0, "legacy": 0, "original": 0, "previous": 0, "new": 2, "current": 2, "latest": 2}
_DAY = re.compile(r"20\d\d\D?\d\d(\D?\d\d)?")


@dataclass(frozen=True)
class Benchmark:
    """One version of a benchmark, under one metric and variant."""

    label: str
    name: str  # as the input has it
    form: str  # its label without the version
    version: str | None
    base: str  # what all its versions are called
    category: str | None
    top: float  # full marks; NaN if it has none
    stated: bool  # its full marks were given, not guessed
    measure: Measure
    current: bool = True  # no later version is in the table

    @property
    def sign(self) -> int:
        return self.measure.sign

    @property
    def unit(self) -> str:
        return "fraction" if self.top == 1 else "raw"


class ScoreColumn(NamedTuple):
    """What the input says of one column of scores."""

    benchmark: str | None
    metric: str | None
    variant: str | None
    version: str | None
    category: str | None
    title: str | None
    higher_is_better: list[bool | None]
    headed: bool  # its name was a heading in a wide table
    least: float
    most: float


def describe(
    columns: Sequence[ScoreColumn],
    measures: Mapping[Named, Measure],
    options: Options,
    full_marks: Mapping[str, float],
) -> list[Benchmark]:
    """A benchmark for each column. ``measures`` are those that are known already."""
    named = {(column.benchmark, column.metric) for column in columns}
    stated = stated_directions(named, options.higher_is_better, options.lower_is_better)
    known = {part for own in named for part in own if part}
    for name in full_marks:
        check_among("metric or benchmark named", name, known)
    found = []
    for column in columns:
        key = column.benchmark, column.metric
        measure = measures.get(key) or measure_of(
            *key,
            stated=stated.get(key),
            logged=column.higher_is_better,
            title=column.title,
            layout="headed" if column.headed else "summary",
        )
        peers = [each for each in columns if each.benchmark == column.benchmark]
        found.append(_benchmark(column, peers, measure, full_marks))
    return _with_ages(found)


def _benchmark(
    own: ScoreColumn, peers: list[ScoreColumn], measure: Measure, full_marks: Mapping[str, float]
) -> Benchmark:
    """Its label holds only the parts that tell it from its ``peers``."""
    metric = own.metric if any(peer.metric != own.metric for peer in peers) else None
    variant = own.variant if any(peer.variant != own.variant for peer in peers) else None
    version = own.version if any(peer.version != own.version for peer in peers) else None
    name = own.benchmark or own.metric or "score"
    ways = ", ".join(filter(None, (own.benchmark and metric, variant)))
    tail = f" ({ways})" if ways else ""
    label = f"{name}@{version}{tail}" if version else name + tail

    given = [full_marks[n] for n in (own.benchmark, own.metric) if n and n in full_marks]
    top = given[0] if given else np.nan if measure.open_ended else _usual_full_marks(own)
    if given and (own.most > top or own.least < 0):
        cause = f"{label} has scores outside 0 to {top:g}."
        raise UsageError(cause, "Give its full marks in the unit of its scores.")
    return Benchmark(
        label, name, name + tail, own.version, name, own.category, top, bool(given), measure
    )


def _usual_full_marks(own: ScoreColumn) -> float:
    if own.least < 0 or own.most > 100:
        return np.nan
    names = (re.sub(r"\W+", "_", n.lower()) for n in (own.benchmark, own.metric, own.title) if n)
    out_of_ten = own.most <= 10 and any(re.search("mt_?bench", name) for name in names)
    return 1.0 if own.most <= 1 else 10.0 if out_of_ten else 100.0


def _age(version: str | None) -> tuple[int, ...] | None:
    """A key that sorts later versions last; None if its name does not say."""
    if not version:
        return (0,)
    numbers = tuple(map(int, re.findall(r"\d+", version)))
    if numbers and 2000 <= numbers[-1] < 2100 and numbers[0] < 32:  # as in 11/2024
        numbers = numbers[::-1]
    rank = _AGES.get(version.lower(), 1 if numbers else None)
    return None if rank is None else (rank, *numbers)


def _with_ages(benchmarks: Sequence[Benchmark]) -> list[Benchmark]:
    """Mark those that a later version replaces. A name may hold its version, as in math_v2."""
    parts = {b.name: end.groups() for b in benchmarks if (end := _SUFFIX.fullmatch(b.name))}
    kin = defaultdict(list)
    for each in benchmarks:
        base, suffix = parts.get(each.name, (each.name, None))
        kin[base].append((each, each.version or suffix))
    # Versions that are dates, and that several benchmarks share, are releases of a whole suite.
    versions = [each.version for each in benchmarks]
    latest = max(_age(version) or () for version in versions)
    dated = all(version and _DAY.fullmatch(version) for version in versions)
    suite = dated and [*map(_age, versions)].count(latest) > 1
    found = {}
    for base, members in kin.items():
        ages = [_age(version) for _, version in members]
        newest = latest if suite else max(own or () for own in ages)
        for (each, _), own in zip(members, ages, strict=True):
            shared = base if members[1:] else each.name
            found[each.label] = replace(each, base=shared, current=None in ages or own == newest)
    return [found[each.label] for each in benchmarks]


def families(benchmarks: Sequence[Benchmark]) -> Ints:
    """A number that versions of a benchmark share, as do names that start alike: swe_bench_*."""
    stems = [re.split(r"[_\d]", each.base.lower())[0] or each.base for each in benchmarks]
    # A stem that all share, as in task_1 and task_2, says nothing.
    stems = stems if len(set(stems)) > 1 else [each.base for each in benchmarks]
    return np.unique(stems, return_inverse=True)[1]


def join_unchanged(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[tuple[object, object, object]]]:
    """Give the later version to a task that a suite's release carried over as it was.

    Where a model has both, the later score stands. Also gives each such task and its two versions.
    """
    if rows["version"].n_unique() < 2 or rows["date"].n_unique() > 1:
        return rows, []
    parts, joined = list[pl.DataFrame](), list[tuple[object, object, object]]()
    for (name, *_), task in rows.group_by("benchmark", "metric", "variant", maintain_order=True):
        versions = {key[0]: own for key, own in task.group_by("version")}
        order = sorted((v for v in versions if _age(v)), key=lambda v: (_age(v), v or ""))
        for old, new in [(a, b) for a, b in pairwise(order) if _same(versions[a], versions[b])]:
            others = versions.pop(old).join(versions[new], on="model", how="anti")
            versions[new] = pl.concat([versions[new], others.with_columns(version=pl.lit(new))])
            joined.append((name, old, new))
        parts += versions.values()
    return pl.concat(parts) if joined else rows, joined


def _same(old: pl.DataFrame, new: pl.DataFrame) -> bool:
    before, after = old.join(new, on="model").select("score", "score_right").to_numpy().T
    same = before == after
    return len(np.unique(before[same])) >= FEWEST_RECURRING and same.mean() >= SHARE_RECURRING

"""What each column of scores is: its version, its full marks and its direction."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scorecheck.core.errors import UsageError, check_among
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat
from scorecheck.core.wording import listing
from scorecheck.data.measures import HEADED, Measure, measure_of, stated_directions
from scorecheck.features.boards.table import Benchmark
from scorecheck.stats import Ints
from scorecheck.study.checks.directions import Directions

Row = Mapping[str, Any]

_SUFFIX = re.compile(r"(.+?)[\W_]*((?<![a-z])v\.?\d+(?:[._]\d+)*|20\d\d|old|new)\)?", re.IGNORECASE)
_AGES = {"old": 0, "legacy": 0, "original": 0, "previous": 0, "new": 2, "current": 2, "latest": 2}
_DAY = re.compile(r"20\d\d\D?\d\d(\D?\d\d)?")


def describe(
    rows: Sequence[Row], options: Options, full_marks: Mapping[str, float]
) -> list[Benchmark]:
    """``rows`` has a benchmark's key, its least and most score, and what the input says of it."""
    named = {(row["benchmark"], row["metric"]) for row in rows}
    stated = stated_directions(named, options.higher_is_better, options.lower_is_better)
    for name in full_marks:
        check_among(
            "metric or benchmark named", name, {part for own in named for part in own if part}
        )
    peers = defaultdict(list)
    for row in rows:
        peers[row["benchmark"]].append(row)
    found = []
    for row in rows:
        measure = row["measure"] or measure_of(
            row["benchmark"],
            row["metric"],
            stated=stated.get((row["benchmark"], row["metric"])),
            logged=row["higher_is_better"],
            title=row["title"],
            layout="headed" if row[HEADED] else "summary",
        )
        found.append(_one(row, peers[row["benchmark"]], measure, full_marks))
    return _with_ages(found)


def _one(
    row: Row, peers: Sequence[Row], measure: Measure, full_marks: Mapping[str, float]
) -> Benchmark:
    def varying(part: str) -> str | None:
        return row[part] if len({peer[part] for peer in peers}) > 1 else None

    name, own = row["benchmark"] or row["metric"] or "score", (row["benchmark"], row["metric"])
    ways = ", ".join(filter(None, (row["benchmark"] and varying("metric"), varying("variant"))))
    label = name + f"@{row['version']}" * bool(varying("version")) + f" ({ways})" * bool(ways)
    words = [re.sub(r"\W+", "_", part.lower()) for part in (*own, row["title"]) if part]
    top = next((full_marks[part] for part in own if part in full_marks), None)
    stated = top is not None
    if top is None:
        tens = row["most"] <= 10 and any(re.search("mt_?bench", word) for word in words)
        top = 1.0 if row["most"] <= 1 else 10.0 if tens else 100.0
        top = np.nan if row["least"] < 0 or row["most"] > 100 else top
        top = np.nan if measure.open_ended else top
    elif row["most"] > top or row["least"] < 0:
        cause = f"{label} has scores outside 0 to {top:g}."
        raise UsageError(cause, "Give its full marks in the unit of its scores.")
    return Benchmark(label, name, row["version"], name, row["category"], top, measure, True, stated)


def age(version: str | None) -> tuple[int, ...] | None:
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
    latest = max(age(version) or () for version in versions)
    suite = (
        all(v and _DAY.fullmatch(v) for v in versions) and [*map(age, versions)].count(latest) > 1
    )
    found = {}
    for base, members in kin.items():
        ages = [age(version) for _, version in members]
        newest = latest if suite else max(own or () for own in ages)
        for (each, _), own in zip(members, ages, strict=True):
            shared = base if members[1:] else each.name
            found[each.label] = replace(each, base=shared, current=None in ages or own == newest)
    return [found[each.label] for each in benchmarks]


def families(benchmarks: Sequence[Benchmark]) -> Ints:
    """Versions of a benchmark are kin, and so are names that start alike, as swe_bench_*."""
    stems = [re.split(r"[_\d]", each.base.lower())[0] or each.base for each in benchmarks]
    # A stem that all share, as in task_1 and task_2, says nothing.
    stems = stems if len(set(stems)) > 1 else [each.base for each in benchmarks]
    return np.unique(stems, return_inverse=True)[1]


def caveats(benchmarks: Sequence[Benchmark]) -> Iterator[Caveat]:
    yield from Directions([each.measure for each in benchmarks], options=Options()).caveats
    if old := [each.label for each in benchmarks if not each.current]:
        message = (
            f"Scores on older versions ({listing(old, 3)}) help to predict the current ones, and "
            "never stand in for them."
        )
        remedy = f"To count an older version, give it a weight: --weight '{old[0]}=1'."
        yield Caveat("old_versions", "note", message, remedy, len(old))

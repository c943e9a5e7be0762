"""Sorting the rows of each input into the cells that they belong to."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from scorecheck.core.wording import variant_name
from scorecheck.data import Data, distinct, stack
from scorecheck.data.measure_names import is_generic, named_direction
from scorecheck.data.measures import HEADED, UNNAMED, Layout, Measure, measure_of
from scorecheck.data.schema import LABEL
from scorecheck.data.settings import settings_in
from scorecheck.study.cell import WHO, Cell, Key, Run, build_cell
from scorecheck.study.contenders import Entry
from scorecheck.study.reported import Reported

_VARIANT_PARTS = ("variant", "template", "judge", "version")


class Parts:
    """What has been found for one cell."""

    def __init__(self) -> None:
        self.frames: list[pl.DataFrame] = []
        self.summaries: dict[str, Mapping[str, Any]] = {}
        self.repeats: dict[str, list[float]] = defaultdict(list)
        self.runs: dict[str, Run] = {}
        self.itemised: set[str] = set()
        self.directions: set[bool | None] = set()
        self.average: str | None = None

    def measure(self, key: Key, stated: bool | None) -> Measure:
        headed = any(run.settings.get(HEADED) for run in self.runs.values())
        layout: Layout = "items" if self.frames else "headed" if headed else "summary"
        return measure_of(*key[:2], stated=stated, logged=self.directions, layout=layout)

    def build(self, key: Key, order: Sequence[str], measure: Measure, cluster: str | None) -> Cell:
        highest = max((row["score"] for row in self.summaries.values()), default=0)
        # Only an error that fits can show that a 7.5, or an F1, is a count of right answers.
        assume = measure.countable and not 1 < highest <= 10
        top = 100.0 if highest > 1 else 1.0
        how = {"assume": assume, "bound": named_direction(key.metric or UNNAMED) is not None}
        how["bound"] &= not is_generic(key.metric or UNNAMED)  # it may be no mean over items
        reported = {
            name: Reported.of(row["score"], row.get("se"), row.get("n"), top=top, **how)
            for name, row in self.summaries.items()
        }
        for name, scores in self.repeats.items():
            if scores[1:]:  # the same items each time, so the mean is no surer than one run
                mean = sum(scores) / len(scores)
                reported[name] = replace(
                    reported[name], score=mean, top=math.nan, repeats=tuple(scores)
                )
        rows = stack(self.frames)
        return build_cell(
            key, rows, reported, self.runs, order, measure, cluster=cluster, average=self.average
        )


def gather(data: Data, names: Mapping[Entry, str], parts: dict[Key, Parts]) -> None:
    about = {(row["run"], row["benchmark"]): row for row in data.runs.to_dicts()}

    def run_of(model: str, run: str | None, benchmark: str | None, **more: Any) -> Run:
        row = about.get((run, benchmark)) or about.get((run, None))
        if row is None:
            return Run(run, settings=more, model=model)
        settings = json.loads(row["settings"] or "{}") | more
        return Run(run, row["harness"], row["status"], settings, model)

    lookup = {entry[1:]: name for entry, name in names.items()}
    for key, rows in _split(data.responses):
        present = distinct(rows, "model", "run").rows()
        held = {
            (m, r): lookup[m, r, key.benchmark]
            for m, r in present
            if (m, r, key.benchmark) in lookup
        }
        if not held:
            continue
        if len(held) < len(present) or any(model != name for (model, _), name in held.items()):
            table = pl.DataFrame(
                [(*pair, name) for pair, name in held.items()],
                dict.fromkeys(("model", "run", WHO), LABEL),
                orient="row",
            )
            rows = rows.join(table, on=["model", "run"], nulls_equal=True, maintain_order="left")
        else:
            rows = rows.with_columns(pl.col("model").alias(WHO))
        part = parts[key]
        part.frames.append(rows)
        part.itemised.update(held.values())
        if "higher_is_better" in rows.columns:
            part.directions.update(rows["higher_is_better"].unique())
        for (model, run), name in sorted(held.items(), key=str):
            part.runs[name] = run_of(model, run, key.benchmark)
    for key, rows in _split(data.scores):
        for row in rows.drop_nulls("score").to_dicts():
            if found := lookup.get((row["model"], row["run"], key.benchmark)):
                parts[key].summaries[found] = row
                if row.get("repeat") is not None:
                    parts[key].repeats[found].append(row["score"])
                own = run_of(row["model"], row["run"], key.benchmark, **settings_in(row))
                parts[key].runs.setdefault(found, own)
                parts[key].directions.add(row.get("higher_is_better"))


def _split(frame: pl.DataFrame) -> list[tuple[Key, pl.DataFrame]]:
    """A table's cells. Templates, judges and versions are variants too."""
    if frame.is_empty():
        return []
    columns = [name for name in ("benchmark", "metric", *_VARIANT_PARTS) if name in frame.columns]
    if "item" in frame.columns and "version" in columns:
        columns.remove("version")  # in responses it is the user's own column
    varied = [name for name in columns if frame[name].n_unique() > 1]
    found = []
    for rows in frame.partition_by(varied) if varied else [frame]:
        first = {name: rows[name][0] for name in columns}
        variant = variant_name(first.get(part) for part in _VARIANT_PARTS)
        found.append(
            (Key(first.get("benchmark"), first.get("metric") or UNNAMED, variant or None), rows)
        )
    return found

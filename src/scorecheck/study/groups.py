"""A harness's groups, such as MMLU and its 57 tasks."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from scorecheck.data import Data
from scorecheck.data.schema import LABEL, optional, text
from scorecheck.study.cell import WHO, Cell, Key
from scorecheck.study.contenders import Entry
from scorecheck.study.parts import Parts
from scorecheck.study.reported import Reported

# For each group and contender: its tasks, and whether they are averaged by "items" or "tasks".
Members = dict[Key, dict[str, tuple[list[Key], str]]]


def list_members(data: Data, names: Mapping[Entry, str], members: Members) -> None:
    whose = {(entry.run, entry.benchmark): name for entry, name in names.items()}
    for run, group, task, metric, variant, average in data.groups.rows():
        # A selection can leave a group's tasks without the group's own summary.
        if name := whose.get((run, group)) or whose.get((run, task)):
            tasks, _ = members[Key(group, metric, variant)].setdefault(name, ([], average))
            tasks.append(Key(task, metric, variant))


def pool(
    group: Parts, held: Mapping[str, tuple[list[Key], str]], parts: Mapping[Key, Parts]
) -> None:
    """Give a group its tasks' rows, for each contender that has rows for all of them.

    After ``--where`` there is no summary to fall back on, and the rows that are left are meant.
    """
    takers: dict[Key, list[str]] = defaultdict(list)
    for name, (tasks, average) in held.items():
        have = [task for task in tasks if task in parts and name in parts[task].itemised]
        runs = [
            parts[task].runs[name] for task in tasks if task in parts and name in parts[task].runs
        ]
        if runs:
            group.runs[name] = replace(runs[0], settings=_merged([run.settings for run in runs]))
        if have and (len(have) == len(tasks) or name not in group.summaries):
            group.average = average
            for task in have:
                takers[task].append(name)
    for task, names in takers.items():
        group.directions |= parts[task].directions
        for frame in parts[task].frames:
            group.frames.append(
                frame.filter(text(WHO).is_in(names)).with_columns(
                    item=f"{task.benchmark}/" + pl.col("item"),
                    subject=optional(frame, "subject").fill_null(task.benchmark).cast(LABEL),
                    _task=pl.lit(task.benchmark, LABEL),
                )
            )


def _merged(settings: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """One value for each setting of several tasks: a list, where they differ."""
    merged = {}
    for name in dict.fromkeys(name for each in settings for name in each):
        values = {json.dumps(each.get(name)): each.get(name) for each in settings}
        distinct = [values[key] for key in sorted(values)]
        merged[name] = distinct[0] if len(distinct) == 1 else distinct
    return merged


def _by_tasks(group: Cell, model: str) -> Reported:
    """A group's summary, with the error that its tasks imply where the harness's is unlike that.

    Some versions of lm-eval pool the errors wrongly, by a factor of several either way.
    """
    claimed = group.reported[model]
    tasks = [task.reported.get(model) for task in group.tasks]
    own = [task for task in tasks if task]
    if not own or len(own) < len(group.members.get(model, ())):
        return claimed
    scores, errors, sizes = np.array([(task.score, task.se, task.n) for task in own]).T
    for weights in (sizes, np.ones(len(own))):
        implied = Reported.mean_of(weights / weights.sum(), scores, errors, sizes)
        if abs(implied.score - claimed.score) <= max(claimed.rounding, 1e-6) and implied.se > 0:
            if abs(claimed.se - implied.se) <= 0.1 * implied.se:
                return claimed
            return replace(claimed, se=implied.se, n=implied.n, top=np.nan)
    return claimed


def nest(cells: Mapping[Key, Cell], members: Members) -> list[Cell]:
    """Mark what lies within a group, and put each group before its tasks."""
    leaves = {
        key: dict.fromkeys(task for tasks, _ in held.values() for task in tasks if task in cells)
        for key, held in members.items()
        if key in cells
    }
    for key in sorted(leaves, key=lambda key: len(leaves[key])):  # the largest group comes last
        group = cells[key]
        group.tasks = tuple(cells[task] for task in sorted(leaves[key], key=str))
        group.members = {
            model: frozenset(str(task.benchmark) for task in tasks)
            for model, (tasks, _) in members[key].items()
        }
        group.reported = {model: _by_tasks(group, model) for model in group.reported}
        group.__dict__.pop("summaries", None)
        # A model's rows that the group could not use are judged in their own task.
        pooled = {group.models[index] for index in np.flatnonzero(group.replies)}
        inner = [cells[k] for k in leaves if leaves[k] and leaves[k].keys() < leaves[key].keys()]
        for cell in (*group.tasks, *inner):
            logged = {cell.models[index] for index in np.flatnonzero(cell.replies)}
            if set(cell.models) <= set(group.models) and logged <= pooled:
                cell.group = key.benchmark
                clusters = cell.design.clusters
                if clusters is not None and clusters.min() == clusters.max():
                    # One subject of a group clustered by subject: its items are its units.
                    cell.design = replace(cell.design, clusters=None)
                    cell.__dict__.pop("sample", None)

    def place(cell: Cell) -> tuple[str | bool, ...]:
        benchmark, metric, variant = (part or "" for part in cell.key)
        return (cell.group or benchmark, metric, variant, cell.group is not None, benchmark)

    return sorted(cells.values(), key=place)

"""What lies behind a gap: the items that flipped, the subjects that moved, and the cost."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.result import Column, Table
from scorecheck.features.compare.verdict import pairs_of
from scorecheck.stats import Ints
from scorecheck.stats.sample import ratio
from scorecheck.study import Cell, Study
from scorecheck.study.gaps import BETTER, VERDICTS, WORSE, Gaps, all_gaps

MOST_PAIRS = 3  # beyond this, name a pair to see its items and subjects
MOST_FLIPS = 5000  # in each direction, for each pair and cell
_PAIR = (Column("baseline", "model", brief=True), Column("candidate", "model", brief=True))
_FLIPS = (
    *_PAIR,
    *common.KEY,
    Column("item", "text", brief=True),
    Column("change", "label", brief=True),
    Column("baseline_score", "number"),
    Column("candidate_score", "number"),
    Column("subject", "label"),
    Column("question", "text", brief=True),
    Column("gold", "text", brief=True),
    Column("baseline_answer", "text", brief=True, names="baseline"),
    Column("candidate_answer", "text", brief=True, names="candidate"),
)
_SUBJECTS = (
    *_PAIR,
    *common.KEY,
    Column("subject", "label", brief=True),
    *common.estimate_columns("difference"),
    Column("p", "probability"),
    Column("p_adjusted", "probability"),
    Column("verdict", "verdict", brief=True),
    common.UNIT,
)
_COSTS = ("tokens", "cost", "latency")


def describe(study: Study, gaps: Sequence[Gaps]) -> tuple[dict[str, Table], list[str]]:
    pairs = pairs_of(gaps)
    tables, findings = {}, []
    if len(pairs) <= MOST_PAIRS:
        flips = [row for each in gaps for row in _flips(each)]
        subjects = list(_subjects(gaps, pairs))
        if any(each.paired.any() for each in gaps):
            tables["flips"] = Table.of("Items that changed", _FLIPS, flips)
        if subjects:
            tables["subjects"] = Table.of("Gaps by subject", _SUBJECTS, subjects)
        if len(pairs) == 1:
            findings += _flip_words(study, gaps) + _subject_words(subjects)
    if usage := list(_usage(gaps)):
        columns = [Column("model", "model", brief=True), common.KEY[0]]
        columns += [Column(name, "number", brief=True) for name in _COSTS]
        tables["usage"] = Table.of(
            "Mean tokens, cost and latency (seconds) per reply", columns, usage
        )
        if len(pairs) == 1:  # a screen that is full keeps the first findings
            said, times = _usage_words(study, usage, pairs[0]), _cost_ratio(usage, pairs[0])
            findings = [*said, *findings] if times else [*findings, *said]
    return tables, findings


def _flips(gaps: Gaps) -> Iterator[Mapping[str, Any]]:
    cell = gaps.cell
    for a, b in zip(gaps.first[gaps.paired], gaps.second[gaps.paired], strict=True):
        change = (cell.scores[b] - cell.scores[a]) * cell.sign
        order = np.argsort(-np.abs(change), kind="stable")
        lost, gained = order[change[order] < 0][:MOST_FLIPS], order[change[order] > 0][:MOST_FLIPS]
        items = np.concatenate([lost, gained])
        before, after = _first_rows(cell, a, items), _first_rows(cell, b, items)
        yield from cell.table_rows(
            baseline=[cell.models[a]] * len(items),
            candidate=[cell.models[b]] * len(items),
            item=cell.items.ids.gather(items).to_list(),
            change=["lost"] * len(lost) + ["gained"] * len(gained),
            baseline_score=cell.scores[a, items],
            candidate_score=cell.scores[b, items],
            **{name: _texts(before, name) for name in ("subject", "question", "gold")},
            baseline_answer=_texts(before, "answer", "output"),
            candidate_answer=_texts(after, "answer", "output"),
        )


def _first_rows(cell: Cell, model: int, items: Ints) -> pl.DataFrame:
    own = np.flatnonzero(cell.model_of == model)[::-1]
    row_of = np.zeros(cell.scores.shape[1], dtype=np.int64)
    row_of[cell.items.of_row[own]] = own
    return cell.rows[row_of[items]]


def _texts(rows: pl.DataFrame, *columns: str) -> list[str | None]:
    held = [pl.col(name).cast(pl.String) for name in columns if name in rows.columns]
    if not held:
        return [None] * rows.height
    return rows.select(pl.coalesce(held).str.slice(0, 120)).to_series().to_list()


def _slices(cell: Cell) -> Iterator[tuple[str, Cell]]:
    """A group's tasks or, failing that, the cell cut down to each subject."""
    if cell.tasks:
        yield from ((str(task.key.benchmark), task) for task in cell.tasks)
    elif (found := cell.labels("subject")) and 1 < len(found[1]) <= 500:
        for label, name in enumerate(found[1]):
            yield name, cell.among(found[0] == label)


def _subjects(
    gaps: Sequence[Gaps], pairs: Sequence[tuple[str, str]]
) -> Iterator[Mapping[str, Any]]:
    """Subjects are a family of their own: with many, some always seem to have moved."""
    parts = {part: (each.cell, name) for each in gaps for name, part in _slices(each.cell)}
    rows = [
        row
        for each in all_gaps(list(parts), pairs, replace(gaps[0].rule, resamples=None))
        for row in parts[each.cell][0].table_rows(
            baseline=[each.cell.models[i] for i in each.first],
            candidate=[each.cell.models[i] for i in each.second],
            subject=[parts[each.cell][1]] * len(each),
            **{name: getattr(each, name) for name in ("estimate", "se", "low", "high", "n", "p")},
            p_adjusted=each.p_adjusted,
            verdict=[VERDICTS[outcome] for outcome in each.verdicts],
        )
        if not np.isnan(row["estimate"])
    ]
    return iter(
        sorted(rows, key=lambda row: (np.nan_to_num(row["p"], nan=1), -abs(row["estimate"])))
    )


def _usage(gaps: Sequence[Gaps]) -> Iterator[Mapping[str, Any]]:
    seen = set()
    for cell in (each.cell for each in gaps):
        held = [name for name in _COSTS if name in cell.rows.columns]
        means = {}
        for name in held:
            values = cell.rows[name].to_numpy()
            known = ~np.isnan(values)
            means[name] = ratio(cell.count(known, values), cell.count(known))
        for index, model in enumerate(cell.models):
            row = {name: mean[index] for name, mean in means.items() if not np.isnan(mean[index])}
            if row and (model, cell.key.benchmark) not in seen:
                seen.add((model, cell.key.benchmark))
                yield {"model": model, "benchmark": cell.key.benchmark, **row}


def _flip_words(study: Study, gaps: Sequence[Gaps]) -> list[str]:
    said = []
    for each in gaps if len(gaps) <= 2 else ():
        if each.paired[0] and each.n[0]:
            gained, lost = (each.ups[0], each.downs[0])[:: each.cell.sign]
            said.append(f"{gained:,.0f} gained and {lost:,.0f} lost{study.on(each.cell)}")
    return [f"Items that changed: {'; '.join(said)}."] if said else []


def _subject_words(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    def named(row: Mapping[str, Any]) -> str:
        change = wording.figure(row["estimate"], row["unit"] == "fraction", signed=True)
        return f"{row['subject']} ({change})"

    if not rows:
        return []
    moved = {
        row["subject"]: named(row)
        for row in reversed(rows)
        if row["verdict"] in (VERDICTS[BETTER], VERDICTS[WORSE])
    }
    total = len({row["subject"] for row in rows})
    if moved:
        listed = wording.listing([*reversed(moved.values())])
        return [f"{len(moved)} of {total} subjects clearly moved: {listed}."]
    return [f"None of the {total} subjects clearly moved; the nearest is {named(rows[0])}."]


def _cost_ratio(usage: Sequence[Mapping[str, Any]], pair: tuple[str, str]) -> float | None:
    """The candidate's cost over the baseline's, where one is much the dearer."""
    before, after = ([r["cost"] for r in usage if r["model"] == m and "cost" in r] for m in pair)
    if not (any(before) and any(after)):
        return None
    times = float(np.mean(after) / np.mean(before))
    return times if max(times, 1 / times) > 1.5 else None


def _usage_words(
    study: Study, usage: Sequence[Mapping[str, Any]], pair: tuple[str, str]
) -> list[str]:
    said = []
    for name, form in zip(_COSTS, ("{:,.0f} tokens", "a cost of {:.3g}", "{:,.1f} s"), strict=True):
        values = [[row[name] for row in usage if row["model"] == m and name in row] for m in pair]
        if all(values) and any(map(any, values)):
            before, after = (form.format(np.mean(own)) for own in values)
            said.append(f"{after} against {before.removeprefix('a cost of ').split()[0]}")
            if name == "cost" and (times := _cost_ratio(usage, pair)):
                said[-1] += f" ({times:.2g} times as much)"
    return [f"Per reply, {study.short[pair[1]]} takes {wording.listing(said)}."] if said else []

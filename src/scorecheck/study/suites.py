"""Several benchmarks on one measure, taken together. Unlike measures are never averaged."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from scorecheck.data import stack
from scorecheck.data.measure_names import is_generic, named_direction
from scorecheck.stats import Floats, Ints
from scorecheck.stats.sample import Design
from scorecheck.study.cell import Cell, Key
from scorecheck.study.clusters import ID, Grouping, find_clusters, identical_questions
from scorecheck.study.items import Items, encode
from scorecheck.study.reported import Reported
from scorecheck.study.reruns import reruns_of


@dataclass(frozen=True)
class Suite:
    """``averages`` holds a cell that weighs ``items`` equally, and one that so weighs
    ``benchmarks``. The first is absent where the numbers of items are not known."""

    parts: Sequence[Cell]
    averages: dict[str, Cell]

    @property
    def main(self) -> Cell:
        return next(iter(self.averages.values()))


def suites_of(cells: Sequence[Cell], *, find: bool) -> list[Suite]:
    """The largest first. With ``find``, items that recur across benchmarks may be clusters."""
    alike: dict[Hashable, list[Cell]] = defaultdict(list)
    within = {task for cell in cells for tasks in cell.members.values() for task in tasks}
    for cell in cells:
        if cell.key.benchmark not in within and (kind := _kind(cell)):
            alike[kind].append(cell)
    found = []
    for own in alike.values():
        parts, models = _complete(own)
        if parts[1:] and models:
            metric = parts[0].key.metric
            what = "" if len(parts) == len(cells) or metric == "score" else f" {metric}"
            name = f"the average{what} of {len(parts)} benchmarks"
            found.append(_suite(parts, models, Key(name, *parts[0].key[1:]), find))
    return sorted(found, key=lambda suite: -len(suite.parts))


def _kind(cell: Cell) -> Hashable | None:
    """What benchmarks must share to be averaged. None for one that can be averaged with nothing."""
    benchmark, metric, variant = cell.key
    named_for_its_measure = (
        is_generic(metric or "") and named_direction(benchmark or "") is not None
    )
    if benchmark is None or cell.measure.open_ended or named_for_its_measure:
        return None
    figures = cell.summaries.estimate[~np.isnan(cell.summaries.estimate)]
    if cell.fraction:
        top = 1.0
    elif cell.itemised.any():
        top = cell.scale.top if cell.scale.bounded else 0.0
    else:
        top = 100.0 if len(figures) and figures.min() >= 0 and 10 < figures.max() <= 100 else 0.0
    doubted = cell.measure.source == "assumed" and is_generic(metric or "")
    return (metric, variant, cell.higher_is_better, top) if top and not doubted else None


def _complete(cells: Sequence[Cell]) -> tuple[Sequence[Cell], list[str]]:
    """The benchmarks that every model has or, failing two, the models that have them all."""
    scored = [
        {m for m, score in zip(c.models, c.summaries.estimate, strict=True) if not np.isnan(score)}
        for c in cells
    ]
    everyone = set().union(*scored)
    shared = [cell for cell, own in zip(cells, scored, strict=True) if own == everyone]
    if shared[1:]:
        return shared, [model for model in shared[0].models if model in everyone]
    return cells, [model for model in cells[0].models if all(model in own for own in scored)]


def _suite(parts: Sequence[Cell], models: list[str], key: Key, find: bool) -> Suite:
    places = []
    for cell in parts:
        index = {model: place for place, model in enumerate(cell.models)}
        places.append(np.array([index[model] for model in models]))
    pairs = list(zip(parts, places, strict=True))
    runs = {model: parts[0].runs[model] for model in models}
    blank = replace(parts[0], key=key, models=models, runs=runs, reported={}, tasks=(), members={})
    if all(cell.itemised[own].all() for cell, own in pairs):
        return Suite(parts, _of_items(blank, pairs, find))
    return Suite(parts, _of_summaries(blank, pairs))


def _of_items(blank: Cell, pairs: Sequence[tuple[Cell, Ints]], find: bool) -> dict[str, Cell]:
    parts = [cell for cell, _ in pairs]
    sizes = [cell.scores.shape[1] for cell in parts]
    starts, strata = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(parts)), sizes)
    frames, model_of, item_of = [], [], []
    for (cell, own), start in zip(pairs, starts, strict=True):
        renumbered = np.full(len(cell.models), -1, dtype=np.int32)
        renumbered[own] = np.arange(len(own))
        kept = renumbered[cell.model_of] >= 0
        frames.append(cell.rows if kept.all() else cell.rows.filter(kept))
        model_of.append(renumbered[cell.model_of][kept])
        item_of.append((cell.items.of_row[kept] + start).astype(np.int32))
    ids = pl.concat([f"{cell.key.benchmark}/" + cell.items.ids for cell in parts])
    pooled = replace(
        blank,
        rows=stack(frames),
        model_of=np.concatenate(model_of),
        items=Items(ids, np.concatenate(item_of)),
        scores=np.hstack([cell.scores[own] for cell, own in pairs]),
        repeats=np.mean([cell.repeats[own] for cell, own in pairs], axis=0),
    )
    pooled.reruns = reruns_of(pooled)
    clusters = _clusters(pooled, parts, starts, find)
    weighed = [_weights(cell.design, size) for cell, size in zip(parts, sizes, strict=True)]
    weights = np.concatenate(weighed)
    own_weights = any(cell.design.weights is not None for cell in parts)
    by_items = Design(clusters, weights if own_weights else None, strata)
    by_benchmarks = Design(clusters, weights if np.ptp(weights) > 1e-9 else None, strata, True)
    if len(set(sizes)) == 1 and by_benchmarks.weights is None:
        by_benchmarks = by_items
    return {
        "items": replace(pooled, design=by_items),
        "benchmarks": replace(pooled, design=by_benchmarks),
    }


def _weights(design: Design, size: int) -> Floats:
    """The items' weights within their benchmark, averaging 1."""
    return np.asarray(design.shares(np.ones((1, size), dtype=bool))[0] * size)


def _clusters(pooled: Cell, parts: Sequence[Cell], starts: Ints, find: bool) -> Ints | None:
    """The benchmarks' own; or else items that recur, as in translations of one test.

    It sets the pooled cell's ``clustered_by`` and ``gaps_clustered``.
    """
    pooled.gaps_clustered, pooled.clustered_by = True, None
    if clustered := [cell for cell in parts if cell.design.clusters is not None]:
        pooled.gaps_clustered = any(cell.gaps_clustered for cell in clustered)
        own = [
            np.arange(cell.scores.shape[1])
            if cell.design.clusters is None
            else np.unique(cell.design.clusters, return_inverse=True)[1]
            for cell in parts
        ]
        return np.concatenate([labels + start for labels, start in zip(own, starts, strict=True)])
    if not find:
        return None
    same_id = Grouping(ID, encode(pl.concat([cell.items.ids for cell in parts]))[0], 0.01, 12)
    groupings = [*identical_questions(pooled.rows, pooled.items), same_id]
    if found := find_clusters(pooled.scores * pooled.sign, groupings):
        pooled.gaps_clustered, pooled.clustered_by = found.of_gaps, found.source
    return found.labels if found else None


def _of_summaries(blank: Cell, pairs: Sequence[tuple[Cell, Ints]]) -> dict[str, Cell]:
    score, se, n = (
        np.array([getattr(cell.summaries, name)[own] for cell, own in pairs])
        for name in ("estimate", "se", "n")
    )
    none = np.empty(0, dtype=np.int32)
    blank = replace(
        blank,
        rows=pl.DataFrame(),
        model_of=none,
        items=Items(pl.Series([], dtype=pl.String), none),
        scores=np.empty((len(blank.models), 0)),
        repeats=np.ones(len(blank.models)),
        design=Design(),
        clustered_by=None,
    )
    averages = {}
    for name, weights in (("items", n), ("benchmarks", np.ones_like(n))):
        if (weights > 0).all():
            shares = weights / weights.sum(axis=0)
            reported = {
                model: Reported.mean_of(
                    shares[:, m], score[:, m], se[:, m], n[:, m], _repeats(pairs, model)
                )
                for m, model in enumerate(blank.models)
            }
            averages[name] = cell = replace(blank, reported=reported)
            cell.reruns = reruns_of(cell)
    return averages


def _repeats(pairs: Sequence[tuple[Cell, Ints]], model: str) -> Floats | None:
    """Benchmarks by runs, where each benchmark has the same number of whole runs' scores."""
    own = [cell.reported[model].repeats if model in cell.reported else () for cell, _ in pairs]
    return np.array(own) if len({len(each) for each in own}) == 1 and own[0] else None

"""Several benchmarks on one measure, taken together. Unlike measures are never averaged."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from scorecheck.data import stack
from scorecheck.data.measure_names import (
    is_generic,
    named_direction,
    names_a_percentage,
    names_one_measure,
)
from scorecheck.data.measures import Scale
from scorecheck.stats import Floats, Ints
from scorecheck.stats.sample import Design
from scorecheck.study.assembly import reruns_of, summary_cell
from scorecheck.study.cell import Cell, Key, Reported
from scorecheck.study.clusters import (
    ID,
    QUESTION,
    Grouping,
    find_clusters,
    identical_questions,
    own_clusters,
)
from scorecheck.study.items import ItemIndex, encode

Average = Literal["items", "benchmarks"]


@dataclass(frozen=True)
class Suite:
    """Benchmarks that share a measure, and their averages.

    ``averages`` holds a cell that weighs ``items`` equally, and one that so weighs ``benchmarks``.
    The first is absent where the numbers of items are not known.
    """

    parts: Sequence[Cell]
    averages: dict[Average, Cell]
    contenders: bool  # whether it holds every model that could be first on it

    @property
    def main(self) -> Cell:
        return next(iter(self.averages.values()))

    @property
    def by_benchmark(self) -> list[Cell]:
        """The average in which each benchmark counts equally, if that is not the main one."""
        sizes = {float(np.fmax.reduce(cell.summaries.n)) for cell in self.parts}
        return [*self.averages.values()][1:] if len(sizes) > 1 else []

    @property
    def other_leader(self) -> str | None:
        """The model that scores best by benchmark, if it is not the main average's leader."""
        first, *others = (cell.best_first[0] for cell in (self.main, *self.by_benchmark))
        return next((self.main.models[other] for other in others if other != first), None)


def suites_of(cells: Sequence[Cell], *, find: bool) -> list[Suite]:
    """The cells' suites, the largest first. With ``find``, items that recur may be clusters."""
    alike: dict[Hashable, list[Cell]] = defaultdict(list)
    within = {task for cell in cells for tasks in cell.members.values() for task in tasks}
    for cell in cells:
        if cell.key.benchmark not in within and (kind := _kind(cell)):
            alike[kind].append(cell)
    found = []
    for own in alike.values():
        parts, models, contenders = _complete(own)
        if parts[1:] and models:
            metric = parts[0].key.metric
            what = "" if len(parts) == len(cells) or metric == "score" else f" {metric}"
            name = f"the average{what} of {len(parts)} benchmarks"
            averages = _averages(parts, models, Key(name, *parts[0].key[1:]), find)
            found.append(Suite(parts, averages, contenders))
    return sorted(found, key=lambda suite: -len(suite.parts))


def _kind(cell: Cell) -> Hashable | None:
    """What benchmarks must share to be averaged. None for one that can be averaged with nothing."""
    (benchmark, metric, variant), measure = cell.key, cell.measure
    if benchmark is None:
        return None
    named = metric is not None and not is_generic(metric)  # so that it gives the unit
    if not named:
        a_column = names_one_measure(benchmark) and not cell.itemised.any()
        a_harm = named_direction(benchmark) is False
        if measure.open_ended or measure.source == "assumed" or a_column or a_harm:
            return None
    top, an_error = _full_marks(cell, named), not (cell.higher_is_better or measure.countable)
    if named and (an_error or (measure.open_ended and not cell.scale.bounded)):
        top = np.inf
    return (metric, variant, cell.higher_is_better, top) if named or top < np.inf else None


def _full_marks(cell: Cell, named: bool) -> float:
    if cell.fraction:
        return 1.0
    if cell.itemised.any():
        return cell.scale.top if cell.scale.bounded else np.inf
    figures = cell.summaries.estimate[~np.isnan(cell.summaries.estimate)]
    if not (len(figures) and figures.min() >= 0 and figures.max() <= 100):
        return np.inf
    counted = named and names_one_measure(str(cell.key.metric)) and cell.measure.countable
    low_percent = counted or names_a_percentage(str(cell.key.benchmark))
    return 100.0 if figures.max() > 10 or low_percent else np.inf


def _complete(cells: Sequence[Cell]) -> tuple[Sequence[Cell], list[str], bool]:
    """The benchmarks and models to average, and whether those hold all who could be first.

    Models that lack a benchmark are left out, unless one of them is among the best two on the
    benchmarks that all have: then those alone are averaged.
    """
    scored = [
        {m: own for m, own in zip(c.models, c.merit, strict=True) if not np.isnan(own)}
        for c in cells
    ]
    everyone = set().union(*scored)
    whole = [model for model in cells[0].models if all(model in own for own in scored)]
    shared = [place for place, own in enumerate(scored) if len(own) == len(everyone)]
    if len(whole) == len(everyone) or not shared[1:]:
        return cells, whole, len(whole) == len(everyone)
    models = [model for model in cells[shared[0]].models if model in everyone]
    best = sorted(models, key=lambda model: -sum(scored[place][model] for place in shared))
    if set(best[:2]) <= set(whole):
        return cells, whole, True
    return [cells[place] for place in shared], models, True


def _averages(
    parts: Sequence[Cell], models: list[str], key: Key, find: bool
) -> dict[Average, Cell]:
    places = []
    for cell in parts:
        index = {model: place for place, model in enumerate(cell.models)}
        places.append(np.array([index[model] for model in models]))
    pairs = list(zip(parts, places, strict=True))
    runs = {model: parts[0].runs[model] for model in models}
    blank = replace(parts[0], key=key, models=models, runs=runs, reported={}, tasks=(), members={})
    bottoms, tops, bounded = zip(*(astuple(cell.scale) for cell in parts), strict=True)
    blank.scale = Scale(min(bottoms), max(tops), all(bounded))
    if all(cell.itemised[own].all() for cell, own in pairs):
        return _of_items(blank, pairs, find)
    return _of_summaries(blank, pairs)


def _of_items(blank: Cell, pairs: Sequence[tuple[Cell, Ints]], find: bool) -> dict[Average, Cell]:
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
        items=ItemIndex(ids, np.concatenate(item_of)),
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
    """The benchmarks' clusters, joined where items recur, as in translations of one test.

    It sets the pooled cell's ``clustered_by`` and ``gaps_clustered``.
    """
    clustered = [cell for cell in parts if cell.design.clusters is not None]
    pooled.gaps_clustered = not clustered or any(cell.gaps_clustered for cell in clustered)
    pooled.clustered_by = None
    own = [
        np.arange(cell.scores.shape[1])
        if cell.design.clusters is None
        else np.unique(cell.design.clusters, return_inverse=True)[1]
        for cell in parts
    ]
    labels = np.concatenate([each + start for each, start in zip(own, starts, strict=True)])
    same_id = Grouping(ID, encode(pl.concat([cell.items.ids for cell in parts]))[0], 0.01, 12)
    groupings = [*identical_questions(pooled.rows, pooled.items), same_id] if find else []
    for column in {cell.clustered_by or "cluster" for cell in clustered if find} - {ID, QUESTION}:
        if named := pooled.labels(column):
            groupings.append(Grouping(column, own_clusters(named[0]), 0.1, 12))
    if not (found := find_clusters(pooled.scores * pooled.sign, groupings)):
        return labels if clustered else None
    if not clustered:
        pooled.gaps_clustered, pooled.clustered_by = found.of_gaps, found.source
        return found.labels
    pooled.gaps_clustered |= found.of_gaps
    return _joined(labels, found.labels)


def _joined(one: Ints, other: Ints) -> Ints:
    """Items that share a label of either kind are one cluster."""
    from scipy.sparse import coo_array, csgraph

    size = len(one) + int(other.max()) + 1
    links = coo_array((np.ones(len(one)), (one, len(one) + other)), shape=(size, size))
    components = csgraph.connected_components(links, directed=False)[1][one]
    return np.unique(components, return_inverse=True)[1]


def _of_summaries(blank: Cell, pairs: Sequence[tuple[Cell, Ints]]) -> dict[Average, Cell]:
    score, se, n = (
        np.array([getattr(cell.summaries, name)[own] for cell, own in pairs])
        for name in ("estimate", "se", "n")
    )
    ways: dict[Average, Floats] = {"items": n, "benchmarks": np.ones_like(n)}
    averages = {}
    for name, weights in ways.items():
        if (weights > 0).all():
            shares = weights / weights.sum(axis=0)
            reported = {
                model: Reported.mean_of(
                    shares[:, m], score[:, m], se[:, m], n[:, m], _repeats(pairs, model)
                )
                for m, model in enumerate(blank.models)
            }
            about = blank.runs, blank.measure, blank.scale
            averages[name] = summary_cell(blank.key, blank.models, reported, *about)
    return averages


def _repeats(pairs: Sequence[tuple[Cell, Ints]], model: str) -> Floats | None:
    """Benchmarks by runs, where each benchmark has the same number of whole runs' scores."""
    own = [cell.reported[model].repeats if model in cell.reported else () for cell, _ in pairs]
    return np.array(own) if len({len(each) for each in own}) == 1 and own[0] else None

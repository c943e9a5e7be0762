"""Do models make the same mistakes? (arXiv:2506.07962 and 2502.04313)

A shared mistake is not evidence of a shared origin.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import polars as pl

from scorecheck.core.checks import Facts
from scorecheck.core.errors import InputError
from scorecheck.core.reporting import UNIT, columns, with_limits
from scorecheck.core.result import brief, detail
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.contrasts import Estimate, mean
from scorecheck.stats.intervals import NO_INTERVAL, Interval, fraction_interval, t_quantile
from scorecheck.stats.sample import Design, ratio, summarise
from scorecheck.study import Study
from scorecheck.study.item_matrix import ItemMatrix, item_matrices
from scorecheck.study.items import encode

MOST_MODELS, _FEWEST_FOR_TREND = 60, 6


@dataclass(frozen=True, kw_only=True)
class ModelPair:
    """How alike two models' errors are. A figure that has a default needs their answers."""

    model: Annotated[str, brief("model")]
    other: Annotated[str, brief("model")]
    benchmark: Annotated[str | None, brief("label")]
    same_wrong: Annotated[Interval, with_limits(brief("share"))] = NO_INTERVAL
    n_same_wrong: Annotated[int | None, detail("count")] = None
    n_both_wrong: Annotated[int | None, detail("count")] = None
    chance: Annotated[float, detail("share")] = np.nan
    distractors: Annotated[float, detail("share")] = np.nan
    excess: Annotated[Interval, with_limits(detail("difference"))] = NO_INTERVAL
    p: Annotated[float, detail("probability")] = np.nan
    capa: Annotated[Interval, with_limits(brief("correlation"))] = NO_INTERVAL
    error_consistency: Annotated[Interval, with_limits(detail("correlation"))]
    accuracy: Annotated[float, detail("share", "mean accuracy")]
    n: Annotated[int, detail("count")]
    unit: Annotated[str, UNIT] = "fraction"


class Trend(NamedTuple):
    """How much a measure of likeness changes with 10 points of accuracy."""

    benchmark: Annotated[str | None, brief("label")]
    measure: Annotated[str, detail("text")]
    slope: Annotated[Interval, columns("difference", "estimate", "low", "high")]
    models: Annotated[int, detail("count")]
    unit: Annotated[str, UNIT] = "fraction"


class PairsOnBenchmark(NamedTuple):
    """One benchmark's pairs, the most alike first."""

    matrix: ItemMatrix
    answered: bool  # whether there are wrong answers to compare
    pairs: list[ModelPair]
    trends: list[Trend]


@dataclass(frozen=True, eq=False)
class Similarity(Facts):
    needs: ClassVar[str] = "two or more models' answers to the same items"

    study: Study
    most: int  # how many of the best models were compared
    benchmarks: list[PairsOnBenchmark]

    @property
    def answered(self) -> bool:
        return any(each.answered for each in self.benchmarks)


def compare_errors(study: Study, most: int = MOST_MODELS) -> Similarity:
    matrices, notices = item_matrices(study)
    found = [_pairs_on(each, study.options.level, most) for each in matrices if each.models[1:]]
    if not found:
        cause = "This needs two or more models on one benchmark."
        raise InputError(cause, "Add another's results.")
    return Similarity(study, most, found, options=study.options, notices=notices)


def _kappa(same: Bools, a: Floats, b: Floats, luck: Floats, used: Bools, cluster: Ints) -> Estimate:
    """Agreement beyond that of independent models. ``luck`` is the chance that two errors agree."""
    if not used.any():
        return mean(np.empty(0), cluster[used])
    agree, a, b, luck = same[used], a[used], b[used], luck[used]
    seen, p, q, chance = (float(own.mean()) for own in (agree, a, b, luck))
    room = 1 - p * q - (1 - p) * (1 - q) * chance or np.nan
    moves = a * (q - (1 - q) * chance) + b * (p - (1 - p) * chance) + luck * (1 - p) * (1 - q)
    linear = mean((agree - moves * (1 - seen) / room) / room, cluster[used])
    return replace(linear, value=1 - (1 - seen) / room)


@dataclass(frozen=True)
class AnswerGrid:
    """Arrays are models by items."""

    right: Floats  # 1, 0, or NaN for missing
    answer: Ints  # a code for each answer, or -1 where there is none
    luck: Floats  # by item: the chance that two blind wrong guesses agree, or NaN
    cluster: Ints

    @cached_property
    def wrong(self) -> Bools:
        """Wrong with an answer. Two replies that give none do not agree."""
        return np.asarray((self.right == 0) & (self.answer >= 0))

    @cached_property
    def shared_by(self) -> Floats:
        """For each wrong answer, how many models gave it."""
        items = np.nonzero(self.wrong)[1]
        keys = items * (int(self.answer.max()) + 1) + self.answer[self.wrong]
        _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        shared_by = np.zeros(self.wrong.shape)
        shared_by[self.wrong] = counts[which]
        return shared_by

    @cached_property
    def _totals(self) -> tuple[Floats, Floats]:
        return self.wrong.sum(axis=0), (self.shared_by - self.wrong).sum(axis=0)

    def among_others(self, a: int, b: int) -> Floats:
        """Where both are wrong, the chance that two *other* wrong models agree."""
        (wrong, alike), same = self._totals, self.answer[a] == self.answer[b]
        alike = alike - 2 * (self.shared_by[a] + self.shared_by[b] - 2) + 2 * same
        both = self.wrong[a] & self.wrong[b]
        return ratio(alike, (wrong - 2) * (wrong - 3) * both)

    def error_consistency(self, a: int, b: int) -> Estimate:
        one, other = self.right[a], self.right[b]
        used = ~np.isnan(one + other)
        return _kappa(one == other, one, other, np.ones(len(one)), used, self.cluster)

    def capa(self, a: int, b: int) -> Estimate:
        """Agreement beyond chance, on shared items. With open answers, guesses never agree."""
        one, other = self.right[a], self.right[b]
        used = ~np.isnan(one + other) & (self.answer[[a, b]] >= 0).all(axis=0)
        same = (one + other == 2) | ((one + other == 0) & (self.answer[a] == self.answer[b]))
        return _kappa(same, one, other, np.nan_to_num(self.luck), used, self.cluster)


def trend(accuracy: Floats, values: Floats, first: Ints, second: Ints) -> tuple[float, float]:
    """The slope of pairs' values on their mean accuracy, and its error by a jackknife of models."""
    known = ~np.isnan(values)
    x = (accuracy[first] + accuracy[second]) / 2

    def slope(used: Bools) -> float:
        if used.sum() < 3 or np.ptp(x[used]) < 1e-9:
            return np.nan
        own = x[used] - x[used].mean()
        return float(own @ values[used] / (own @ own))

    without = [slope(known & (first != m) & (second != m)) for m in range(len(accuracy))]
    return slope(known), float(np.sqrt((len(accuracy) - 1) * np.var(without)))


def _answers(matrix: ItemMatrix, most: int) -> tuple[list[str], AnswerGrid, Floats]:
    """The best models, their answers and their accuracy. Of repeats, the first is used."""
    cell = matrix.cell
    kept = [m for m in cell.best_first if cell.itemised[m]][:most]
    right, answer = np.full(cell.scores.shape, np.nan), np.full(cell.scores.shape, -1)
    place = cell.model_of.astype(np.int64) * cell.scores.shape[1] + cell.items.of_row
    usable = np.flatnonzero(~np.isnan(cell.row_scores))
    rows = usable[np.unique(place[usable], return_index=True)[1]]
    right.flat[place[rows]] = (cell.row_scores[rows] >= 0.5) == cell.higher_is_better
    if "answer" in cell.rows.columns:
        texts = cell.rows["answer"].cast(pl.String).str.strip_chars(" \t\n.()").str.to_lowercase()
        lost = cell.where(pl.col("status").cast(pl.String).is_in(["unparsed", "empty"]), "status")
        answer.flat[place[rows]] = np.where(lost, -1, encode(texts.replace("", None))[0])[rows]
    items = np.arange(cell.scores.shape[1])
    cluster = items if cell.design.clusters is None else cell.design.clusters
    own = AnswerGrid(right[kept], answer[kept], ratio(np.ones(1), _options(matrix) - 1), cluster)
    return [cell.models[m] for m in kept], own, np.nanmean(own.right, axis=1)


def _options(matrix: ItemMatrix) -> Floats:
    """Each item's number of options: as stated, or else the number of keys if those are few."""
    stated = np.array([float(each or "nan") for each in matrix.column("n_choices")])
    keys = len(set(matrix.column("gold")) - {None})
    usual = keys if 1 < keys <= 10 and len(stated) >= 3 * keys else np.nan
    return np.where(np.isnan(stated), usual, stated)


def _pairs_on(matrix: ItemMatrix, level: float, most: int) -> PairsOnBenchmark:
    names, own, accuracy = _answers(matrix, most)
    (first, second), answered = np.triu_indices(len(names), 1), bool(own.wrong.any())

    def ends(found: Estimate) -> Interval:
        return Interval(found.value, *np.clip(found.interval(1 - level), -1, 1))

    def pair(a: int, b: int, same_wrong: Interval) -> ModelPair:
        found = ModelPair(
            model=names[a], other=names[b], benchmark=matrix.benchmark,
            error_consistency=ends(own.error_consistency(a, b)), accuracy=accuracy[[a, b]].mean(),
            n=int(np.count_nonzero(~np.isnan(own.right[a] + own.right[b]))),
        )  # fmt: skip
        if not answered:
            return found
        both = own.wrong[a] & own.wrong[b]
        same, cluster = (own.answer[a] == own.answer[b])[both], own.cluster[both]
        capa = ends(own.capa(a, b))
        found = replace(found, capa=capa, n_both_wrong=len(same), n_same_wrong=int(same.sum()))
        if not both.any():
            return found
        others = own.among_others(a, b)[both]
        excess = mean(same - others, cluster)
        return replace(
            found, same_wrong=same_wrong, chance=mean(own.luck[both], cluster).value,
            distractors=mean(others, cluster).value, excess=ends(excess), p=excess.p(),
        )  # fmt: skip

    pairs = list(map(pair, first.tolist(), second.tolist(), _same_wrong(own, first, second, level)))
    trends = list(_trends(pairs, accuracy, level)) if len(names) >= _FEWEST_FOR_TREND else []
    kappas = {pair: pair.capa if answered else pair.error_consistency for pair in pairs}
    pairs.sort(key=lambda pair: -np.nan_to_num(kappas[pair].estimate, nan=-2))
    return PairsOnBenchmark(matrix, answered, pairs, trends)


def _same_wrong(own: AnswerGrid, first: Ints, second: Ints, level: float) -> Iterator[Interval]:
    """Each pair's share of identical wrong answers, and its interval. Batches are far quicker."""
    for start in range(0, len(first), 64):
        a, b = first[start : start + 64], second[start : start + 64]
        same = np.where(own.wrong[a] & own.wrong[b], own.answer[a] == own.answer[b], np.nan)
        sample = summarise(same, Design(own.cluster))
        yield from map(Interval, sample.estimate, *fraction_interval(sample, level))


def _trends(pairs: Sequence[ModelPair], accuracy: Floats, level: float) -> Iterator[Trend]:
    measures = np.array([(p.same_wrong, p.excess, p.capa, p.error_consistency) for p in pairs])
    names = "same_wrong", "excess", "capa", "error_consistency"
    for name, own in zip(names, measures[:, :, 0].T, strict=True):
        slope, se = trend(accuracy, own, *np.triu_indices(len(accuracy), 1))
        half = se * float(t_quantile(len(accuracy), (1 - level) / 2))
        if not np.isnan(slope):
            ends = np.array([slope, slope - half, slope + half]) / 10
            yield Trend(pairs[0].benchmark, name, Interval(*ends), len(accuracy))

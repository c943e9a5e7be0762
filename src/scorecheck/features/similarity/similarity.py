"""Do models make the same mistakes? (arXiv:2506.07962 and 2502.04313)

A shared mistake is not evidence of a shared origin.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl

from scorecheck.core.checks import Facts
from scorecheck.core.errors import InputError
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.contrasts import Estimate, mean
from scorecheck.stats.intervals import fraction_interval, t_quantile
from scorecheck.stats.sample import Design, ratio, summarise
from scorecheck.study import Study
from scorecheck.study.item_matrix import ItemMatrix, item_matrices
from scorecheck.study.items import encode

MOST_MODELS, _FEWEST_FOR_TREND = 60, 6


class Pair(NamedTuple):
    """How alike two models' errors are. From ``capa`` on, a figure needs their answers."""

    benchmark: str | None
    model: str
    other: str
    accuracy: float  # their mean
    n: int
    error_consistency: float
    error_consistency_low: float
    error_consistency_high: float
    capa: float = np.nan
    capa_low: float = np.nan
    capa_high: float = np.nan
    n_both_wrong: int | None = None
    n_same_wrong: int | None = None
    same_wrong: float = np.nan
    same_wrong_low: float = np.nan
    same_wrong_high: float = np.nan
    chance: float = np.nan
    distractors: float = np.nan
    excess: float = np.nan
    excess_low: float = np.nan
    excess_high: float = np.nan
    p: float = np.nan
    unit: str = "fraction"


class Trend(NamedTuple):
    """How much a measure of likeness changes with 10 points of accuracy."""

    benchmark: str | None
    measure: str
    models: int
    estimate: float
    low: float
    high: float
    unit: str = "fraction"


class Likeness(NamedTuple):
    """One benchmark's pairs, the most alike first."""

    matrix: ItemMatrix
    answered: bool  # whether there are wrong answers to compare
    pairs: list[Pair]
    trends: list[Trend]


@dataclass(frozen=True, eq=False)
class Similarity(Facts):
    needs: ClassVar[str] = "two or more models' answers to the same items"

    study: Study
    most: int  # how many of the best models were compared
    benchmarks: list[Likeness]

    @property
    def answered(self) -> bool:
        return any(each.answered for each in self.benchmarks)


def compare_errors(study: Study, most: int = MOST_MODELS) -> Similarity:
    matrices, notices = item_matrices(study)
    found = [_likeness(each, study.options.level, most) for each in matrices if each.models[1:]]
    if not found:
        raise InputError(
            "This needs two or more models on one benchmark.", "Add another's results."
        )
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
class Answers:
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
    def company(self) -> Floats:
        """For each wrong answer, how many models gave it."""
        items = np.nonzero(self.wrong)[1]
        keys = items * (int(self.answer.max()) + 1) + self.answer[self.wrong]
        _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        company = np.zeros(self.wrong.shape)
        company[self.wrong] = counts[which]
        return company

    @cached_property
    def _totals(self) -> tuple[Floats, Floats]:
        return self.wrong.sum(axis=0), (self.company - self.wrong).sum(axis=0)

    def among_others(self, a: int, b: int) -> Floats:
        """Where both are wrong, the chance that two *other* wrong models agree."""
        (wrong, alike), same = self._totals, self.answer[a] == self.answer[b]
        alike = alike - 2 * (self.company[a] + self.company[b] - 2) + 2 * same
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


def _answers(matrix: ItemMatrix, most: int) -> tuple[list[str], Answers, Floats]:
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
    own = Answers(right[kept], answer[kept], ratio(np.ones(1), _options(matrix) - 1), cluster)
    return [cell.models[m] for m in kept], own, np.nanmean(own.right, axis=1)


def _options(matrix: ItemMatrix) -> Floats:
    """Each item's number of options: as stated, or else the number of keys if those are few."""
    stated = np.array([float(each or "nan") for each in matrix.column("n_choices")])
    keys = len(set(matrix.column("gold")) - {None})
    usual = keys if 1 < keys <= 10 and len(stated) >= 3 * keys else np.nan
    return np.where(np.isnan(stated), usual, stated)


def _likeness(matrix: ItemMatrix, level: float, most: int) -> Likeness:
    names, own, accuracy = _answers(matrix, most)
    (first, second), answered = np.triu_indices(len(names), 1), bool(own.wrong.any())

    def ends(found: Estimate) -> tuple[float, float, float]:
        low, high = np.clip(found.interval(1 - level), -1, 1)
        return found.value, low, high

    def pair(a: int, b: int, same_wrong: tuple[float, float, float]) -> Pair:
        n = int(np.count_nonzero(~np.isnan(own.right[a] + own.right[b])))
        about = matrix.benchmark, names[a], names[b], accuracy[[a, b]].mean(), n
        by_scores = *about, *ends(own.error_consistency(a, b))
        if not answered:
            return Pair(*by_scores)
        both = own.wrong[a] & own.wrong[b]
        same, cluster = (own.answer[a] == own.answer[b])[both], own.cluster[both]
        by_answers = *by_scores, *ends(own.capa(a, b)), len(same), int(same.sum())
        if not both.any():
            return Pair(*by_answers)
        others = own.among_others(a, b)[both]
        baselines = mean(own.luck[both], cluster).value, mean(others, cluster).value
        excess = mean(same - others, cluster)
        return Pair(*by_answers, *same_wrong, *baselines, *ends(excess), excess.p())

    pairs = list(map(pair, first.tolist(), second.tolist(), _same_wrong(own, first, second, level)))
    trends = list(_trends(pairs, accuracy, level)) if len(names) >= _FEWEST_FOR_TREND else []
    pairs.sort(key=lambda p: -np.nan_to_num(p.capa if answered else p.error_consistency, nan=-2))
    return Likeness(matrix, answered, pairs, trends)


def _same_wrong(
    own: Answers, first: Ints, second: Ints, level: float
) -> Iterator[tuple[float, float, float]]:
    """Each pair's share of identical wrong answers, and its interval. Batches are far quicker."""
    for start in range(0, len(first), 64):
        a, b = first[start : start + 64], second[start : start + 64]
        same = np.where(own.wrong[a] & own.wrong[b], own.answer[a] == own.answer[b], np.nan)
        sample = summarise(same, Design(own.cluster))
        low, high = fraction_interval(sample, level)
        yield from zip(sample.estimate, low, high, strict=True)


def _trends(pairs: Sequence[Pair], accuracy: Floats, level: float) -> Iterator[Trend]:
    measures = np.array([(p.same_wrong, p.excess, p.capa, p.error_consistency) for p in pairs]).T
    names = "same_wrong", "excess", "capa", "error_consistency"
    for name, own in zip(names, measures, strict=True):
        slope, se = trend(accuracy, own, *np.triu_indices(len(accuracy), 1))
        half = se * float(t_quantile(len(accuracy), (1 - level) / 2))
        if not np.isnan(slope):
            ends = np.array([slope, slope - half, slope + half]) / 10
            yield Trend(pairs[0].benchmark, name, len(accuracy), *ends)

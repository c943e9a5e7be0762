"""``scores --bank``: each model's full-benchmark score, from the bank's items that it answered."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from scipy.special import expit

from scorecheck.core import wording
from scorecheck.core.checks import Facts
from scorecheck.core.errors import InputError
from scorecheck.core.reporting import KEY, UNIT, estimate_columns
from scorecheck.core.result import Result, brief, detail
from scorecheck.data.banks.adaptive import Step, check_calibrated, examine
from scorecheck.data.banks.bank import Bank, places_in
from scorecheck.data.banks.estimates import Estimates, Estimator
from scorecheck.features.banks.fitting import WithBank
from scorecheck.stats import Floats
from scorecheck.stats.intervals import NO_MEAN, Mean
from scorecheck.stats.paired import is_fraction
from scorecheck.study import Cell, Study
from scorecheck.study.cell import Key
from scorecheck.study.checks import Conclusions
from scorecheck.study.item_matrix import ItemMatrix


class FullScore(NamedTuple):
    """A model's estimated score on all items, from its answers to some of those ``wanted``."""

    model: Annotated[str, brief("model")]
    key: Annotated[Key, KEY]
    full: Annotated[Mean, estimate_columns("score")]
    wanted: int
    raw: Annotated[float, detail("score")] = np.nan  # the plain mean of those answers
    misfit: float = np.nan
    modelled: bool = False  # it rests on earlier models' answers, and not on a random draw
    unit: Annotated[str, UNIT] = "fraction"


class AdaptiveStep(NamedTuple):
    """The estimate after one step of an adaptive test."""

    model: Annotated[str, brief("model")]
    key: Annotated[Key, KEY]
    full: Annotated[Mean, estimate_columns("score")]
    step: Annotated[int, brief("count")]
    item: Annotated[str, detail("text")]
    score: Annotated[float, detail("number")]
    ability: Annotated[float, detail("number")]
    unit: Annotated[str, UNIT] = "fraction"


@dataclass(frozen=True, eq=False)
class FullScores(WithBank):
    needs: ClassVar[str] = "an item bank, and scores on its items"

    conclusions: Conclusions
    scores: list[FullScore]  # the highest first
    progress: list[AdaptiveStep]
    adaptive: bool
    precision: float | None
    limit: int | None

    def parts(self) -> list[Facts]:
        """None: some checks of ``conclusions`` are of a plain mean, so the report chooses."""
        return []


def banked(
    study: Study,
    bank: Bank,
    *,
    adaptive: bool = False,
    precision: float | None = None,
    limit: int | None = None,
) -> Result:
    """Estimate full scores from a bank. ``adaptive`` replays a live test on these answers."""
    from scorecheck.features.banks.report import of_scores

    return of_scores(full_scores(study, bank, precision, limit, adaptive=adaptive))


def full_scores(
    study: Study, bank: Bank, precision: float | None, limit: int | None, *, adaptive: bool
) -> FullScores:
    if adaptive:
        check_calibrated(bank)
    cells, estimator = _cells(study, bank), Estimator(bank, study.options.level)
    scores, progress = [], []
    for cell in cells:
        matrix = ItemMatrix(cell)
        for model, row in zip(matrix.models, _laid_out(matrix, bank), strict=True):
            had, steps = ~np.isnan(row), None
            if adaptive:
                steps = [*examine(estimator, had, row.item, precision=precision, limit=limit)]
            elif cell.runs[model].recorded.adaptive:
                # A live adaptive run's items, taken in the order of their information, retrace it.
                steps = [*examine(estimator, had, row.item, precision=None, limit=int(had.sum()))]
            scores.append(_full_score(model, cell.key, estimator, row, steps))
            for number, (place, score, found, ability) in enumerate(steps or (), 1):
                step = number, bank.entries[place].item, score, ability
                progress.append(AdaptiveStep(model, cell.key, _mean(found, np.nan), *step))
    if not any(each.full.n for each in scores):
        cause = f"No model answered any of the bank's {len(bank.chosen):,} items."
        raise InputError(cause, f"Run those, such as {bank.entries[bank.chosen[0]].item!r}.")
    scores.sort(key=lambda each: -each.full.estimate if each.full.n else 1)
    conclusions = Conclusions.of(replace(study, cells=[replace(c, group=None) for c in cells]))
    return FullScores(
        conclusions, scores, progress, adaptive, precision, limit, bank=bank, options=study.options
    )


def _full_score(
    model: str, key: Key, estimator: Estimator, row: Floats, steps: list[Step] | None
) -> FullScore:
    """One model's estimate, from its score on each entry and the steps of any adaptive test."""
    bank, had = estimator.bank, ~np.isnan(row)
    used = np.flatnonzero(had) if bank.method == "irt" else np.array(bank.chosen)
    if steps is not None:
        used = np.array([step.place for step in steps], int)
    if not (n := int(had[used].sum())):
        return FullScore(model, key, NO_MEAN, len(bank.chosen))
    found = steps[-1].found if steps else estimator.from_chosen(row[bank.chosen][None])
    own = np.full(len(row), np.nan)
    own[used] = row[used]
    modelled = bool(steps) or bank.method in ("model", "irt")
    raw, misfit = float(np.nanmean(own)), _misfit(estimator, own)
    return FullScore(model, key, _mean(found, n), len(used), raw, misfit, modelled)


def _mean(found: Estimates, n: float) -> Mean:
    return Mean(found.estimate[0], found.sd[0], found.low[0], found.high[0], n)


def _cells(study: Study, bank: Bank) -> list[Cell]:
    cells = [cell for cell in study.cells if cell.itemised.any() and is_fraction(cell.scores)]
    if not cells:
        raise InputError("A bank needs per-item scores from 0 to 1.", "Log the samples.")
    named = [c for c in cells if c.key.benchmark == bank.benchmark] or [
        c for c in cells if c.group is None and None in (c.key.benchmark, bank.benchmark)
    ]
    if not named:
        names = wording.listing([*dict.fromkeys(repr(cell.key.benchmark) for cell in cells)], 3)
        raise InputError(
            f"The bank is for {bank.benchmark!r}, and these results are on {names}.",
            "Use the bank that was made for them, or give them its benchmark's name.",
        )
    return [cell for cell in named if cell.key.metric == bank.metric] or named


def _laid_out(matrix: ItemMatrix, bank: Bank) -> Floats:
    """Models by the bank's entries."""
    golds = [gold and gold[:40] for gold in matrix.column("gold")]
    places = places_in(bank, matrix.ids, matrix.column("question_hash"), golds)
    scores = np.full((len(matrix.models), len(bank.entries)), np.nan)
    scores[:, places[places >= 0]] = matrix.scores[:, places >= 0]
    return scores


def _misfit(estimator: Estimator, row: Floats) -> float:
    """How many standard errors too few of the easier items are right, for the number right."""
    curves, had = estimator.curves, ~np.isnan(row)
    a, b, c = (each[had] for each in (curves.discrimination, curves.difficulty, curves.guessing))
    chances = (c + (1 - c) * expit(a * (np.linspace(-5, 5, 101)[:, None] - b))).clip(0.02, 0.98)
    own = chances[np.abs(chances.sum(axis=1) - row[had].sum()).argmin()]
    odds, weights = np.log(own / (1 - own)), own * (1 - own)
    odds -= odds @ weights / weights.sum()
    return float((own - row[had]) @ odds / np.sqrt(weights @ odds**2 + 1e-9))

"""Scores that a judge gave, where some true scores show that it errs more for some models."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.checks import Order, Question
from scorecheck.core.reporting import gap_words
from scorecheck.core.result import Severity
from scorecheck.stats import Ints, correction
from scorecheck.stats.contrasts import Estimate, mean
from scorecheck.stats.label_balance import levels
from scorecheck.stats.sample import ratio
from scorecheck.study import Cell, Study
from scorecheck.study.checks.cells import Flaw, Need, cell_check, held
from scorecheck.study.checks.conclusions import Conclusions

_REMEDY = "Run `scorecheck judges`, and use its corrected scores."
_LABELS = Need("There are no gold labels{of}.", lambda cell: held(cell, "true_score"))
_CHOSEN = "on the answers that were labelled, which are not a random sample"


def _clusters(cell: Cell) -> Ints:
    """Each item's cluster, as a number."""
    return np.arange(cell.scores.shape[1]) if cell.design.clusters is None else cell.design.clusters


def corrected_gap(cell: Cell, first: int, second: int) -> Estimate | None:
    """The second model's true score less the first's, from labels drawn at random."""
    truth, size = cell.rows["true_score"].to_numpy(), cell.scores.shape[1]
    gold = np.empty((2, size))
    for side, place in enumerate((first, second)):
        own = (cell.model_of == place) & ~np.isnan(truth)
        items = cell.items.of_row[own]
        gold[side] = ratio(np.bincount(items, truth[own], size), np.bincount(items, minlength=size))
    judged = cell.scores[[first, second]]
    return correction.corrected_gap(judged, gold, _clusters(cell), graded=not cell.fraction)


def _resampling(study: Study, cell: Cell) -> str | None:
    """A remedy, if the labels on this benchmark are plainly not a random sample; or else None."""
    from scorecheck.study.judgements import labelling, verdicts

    rows = [
        own.rows.with_columns(score=own.row_scores, cluster=_clusters(own)[own.items.of_row])
        for own in study.top
        if own.key.benchmark == cell.key.benchmark and "true_score" in own.rows.columns
    ]
    frame = pl.concat(rows, how="diagonal_relaxed").with_columns(pl.col("score").fill_nan(None))
    found = verdicts.singles(frame, replace(study.options, cluster=None))
    return labelling.REMEDY if labelling.chosen(found) else None


def _errors(cell: Cell, *, at_random: bool) -> dict[int, Estimate]:
    """For each model with labels enough, the true score less the judge's.

    Labels that were not drawn at random speak only for answers with the same verdict, and the
    judge is taken as right in any verdict that has none.
    """
    truth, judged = cell.rows["true_score"].to_numpy(), cell.row_scores
    error, cluster = truth - judged, _clusters(cell)[cell.items.of_row]
    known, scored = ~np.isnan(error), ~np.isnan(judged)
    span = 1.0 if cell.fraction or not known.any() else float(np.ptp(truth[known]))
    found = {}
    for m in range(len(cell.models)):
        own = scored & (cell.model_of == m)
        if known[own].sum() < correction.FEWEST_LABELS:
            continue
        level = np.zeros(own.sum(), int) if at_random else levels(judged[own])
        weights = ratio(np.bincount(level), np.bincount(level, known[own]), 0.0)[level]
        seen = float(np.mean(weights > 0))
        found[m] = mean(error[own], cluster[own], weights, span) * seen
    return found


@cell_check(
    Question.JUDGES,
    Order.LOSS,
    needs=[_LABELS],
    again=True,
    table="corrected",
    clear="The gold labels do not clearly move a score or a gap.",
)
def judge_misleads(study: Study, cell: Cell, conclusions: Conclusions) -> Iterator[Flaw]:
    """Gold labels in `true_score` clearly move a score or a gap that a judge gave. It blocks if
    that leaves the interval, or overturns a verdict.

    Example: a judge passes 15% of the candidate's wrong answers and 2% of the baseline's, which
    makes the whole gap.
    """
    if "true_score" not in cell.rows.columns or not cell.rows["true_score"].count():
        return
    resample = _resampling(study, cell)
    if not (errors := _errors(cell, at_random=not resample)):
        return
    remedy = resample or _REMEDY
    names, alpha = [study.short[model] for model in cell.models], study.options.alpha
    if not conclusions.comparing:
        low, high = cell.interval(conclusions.options.level)
        clear = {m: own.value for m, own in errors.items() if own.p() <= alpha / len(errors)}
        blocks = {
            m: not low[m] <= cell.summaries.estimate[m] + by <= high[m] for m, by in clear.items()
        }
        if clear:
            m = max(clear, key=lambda m: (blocks[m], abs(clear[m])))
            message = (
                f"The true scores put {names[m]} {wording.points(abs(clear[m]), cell.fraction)} "
                f"{'higher' if clear[m] > 0 else 'lower'} than the judge does"
            )
            if resample:
                how = "low" if clear[m] > 0 else "high"
                message = f"The judge scores {names[m]} too {how} {_CHOSEN}"
            severity: Severity = "blocker" if blocks[m] else "warning"
            yield Flaw(severity, cell, message, remedy, {cell.models[m]: 1})
        return
    gaps = conclusions.by_cell[cell]
    shift, least = np.zeros((2, len(gaps)))
    for row, (a, b) in enumerate(zip(gaps.first.tolist(), gaps.second.tolist(), strict=True)):
        if a in errors and b in errors and (own := errors[b] - errors[a]).p() <= alpha / len(gaps):
            shift[row], least[row] = own.value, min(own.interval(alpha), key=abs)
    if not shift.any():
        return
    moved = gaps.moved(shift)
    lost = conclusions.claims(cell) & (
        (moved.verdicts != gaps.verdicts) | (gaps.passes & ~moved.passes)
    )
    lost |= gaps.distorted(least)  # the labels are few, so by the least that they show
    if len(gaps) > 3 and not conclusions.gated:  # of many pairs, those of the leader
        lost &= (gaps.first == cell.best_first[0]) | (gaps.second == cell.best_first[0])
    row = int(np.lexsort((np.abs(shift), lost))[-1])
    up, down = (gaps.first[row], gaps.second[row])[:: 1 if shift[row] > 0 else -1]
    size = wording.points(shift[row], cell.fraction, like=gaps.high[row] - gaps.low[row])
    message = f"The judge scores {names[up]} {size} too high against {names[down]}, "
    message += "by the true scores"
    if resample:
        message = f"The judge scores {names[up]} too high against {names[down]} {_CHOSEN}"
    elif gap := corrected_gap(cell, down, up):
        figures = gap.value, *gap.interval(alpha)
        message += f". Corrected, {names[up]} against {names[down]} is "
        message += gap_words(figures, study.options.level, fraction=cell.fraction)
    severity = "blocker" if lost[row] else "warning"
    yield Flaw(severity, cell, message, remedy, {cell.models[up]: 1})

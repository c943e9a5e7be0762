"""Scores that a judge gave, where some true scores show that it errs more for some models."""

from collections.abc import Iterator

import numpy as np

from scorecheck import wording
from scorecheck.analyses.artefacts.finding import Finding
from scorecheck.analyses.artefacts.stakes import Stakes
from scorecheck.analyses.study import Cell, Study
from scorecheck.result import Severity
from scorecheck.stats.contrasts import Estimate, mean

_FEWEST = 10
_REMEDY = "Run `scorecheck judges`, and use its corrected scores."


def _errors(cell: Cell) -> dict[int, Estimate]:
    """For each model with labels enough, the true score less the judge's."""
    truth = cell.rows["true_score"].to_numpy()
    error, cluster = truth - cell.row_scores, cell.items.of_row
    cluster = cluster if cell.design.clusters is None else cell.design.clusters[cluster]
    known = ~np.isnan(error)
    span = 1.0 if cell.fraction or not known.any() else float(np.ptp(truth[known]))
    return {
        m: mean(error[own], cluster[own], span=span)
        for m in range(len(cell.models))
        if (own := known & (cell.model_of == m)).sum() >= _FEWEST
    }


def judge_misleads(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    if "true_score" not in cell.rows.columns or not (errors := _errors(cell)):
        return
    names, alpha = [study.short[model] for model in cell.models], study.options.alpha
    if not stakes.comparing:
        low, high = cell.interval(stakes.level)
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
            severity: Severity = "blocker" if blocks[m] else "warning"
            yield Finding("judge_misleads", severity, cell, message, _REMEDY, {cell.models[m]: 1})
        return
    gaps = stakes.gaps[cell]
    shift, least = np.zeros((2, len(gaps)))
    for row, (a, b) in enumerate(zip(gaps.first.tolist(), gaps.second.tolist(), strict=True)):
        if a in errors and b in errors and (own := errors[b] - errors[a]).p() <= alpha / len(gaps):
            shift[row], least[row] = own.value, min(own.interval(alpha), key=abs)
    if not shift.any():
        return
    moved = gaps.moved(shift)
    lost = stakes.claims(cell) & ((moved.verdicts != gaps.verdicts) | (gaps.passes & ~moved.passes))
    lost |= gaps.distorted(least)  # the labels are few, so by the least that they show
    if len(gaps) > 3 and not stakes.gated:  # of many pairs, those of the leader
        lost &= (gaps.first == cell.best_first[0]) | (gaps.second == cell.best_first[0])
    row = int(np.lexsort((np.abs(shift), lost))[-1])
    up, down = (gaps.first[row], gaps.second[row])[:: 1 if shift[row] > 0 else -1]
    message = (
        f"The judge scores {names[up]} {wording.points(abs(shift[row]), cell.fraction)} too high "
        f"against {names[down]}, by the true scores"
    )
    severity = "blocker" if lost[row] else "warning"
    yield Finding("judge_misleads", severity, cell, message, _REMEDY, {cell.models[up]: 1})

"""What would change the leader: other weights, or unreported scores that are worse."""

from typing import NamedTuple

import numpy as np

from scorecheck.features.boards.fit import Fit
from scorecheck.features.boards.stats import decisions
from scorecheck.stats import Ints

PENALTIES = (0, 2, 5, 10)  # points off each predicted score
TOP = 10


class WeightRange(NamedTuple):
    """How far a weight can move, with the others in proportion, before another model leads."""

    benchmark: str
    weight: float
    least: float
    most: float
    leader_below: str | None
    leader_above: str | None


class Penalised(NamedTuple):
    """The standing if each predicted score is ``penalty`` points worse."""

    penalty: int
    leader: str
    p_best: float | None
    p_first_choice: float | None
    top_kept: int


class Sensitivity(NamedTuple):
    penalised: list[Penalised]  # empty if nothing that counts is predicted
    top: int  # the number of leading models that ``top_kept`` is out of
    rival: str | None  # the first to take the lead, within the greatest penalty
    tipping_penalty: float


def weight_ranges(fit: Fit, among: Ints) -> list[WeightRange]:
    """``among`` are the models to choose from, best first."""
    utility, true, found = fit.utility, fit.posterior.mean[:, among], []
    for name, own in utility.named.items() if len(utility.named) > 1 else ():
        rest = np.maximum(utility.weight - own, 0)
        alone, without = (utility.merit(true, each / each.sum()) for each in (own, rest))
        least, most, *rivals = decisions.weight_range(alone, without, 0)
        below, above = (fit.board.models[among[m]] if m >= 0 else None for m in rivals)
        found.append(WeightRange(name, float(own.sum()), least, most, below, above))
    return found


def sensitivity(fit: Fit, among: Ints, *, chances: bool) -> Sensitivity:
    """``among`` are the models to choose from, best first. Chances are given only if asked for."""
    models, mean, predicted = fit.board.models, fit.mean[among], fit.predicted[among]
    point, penalised = fit.utility.point, []
    for penalty in PENALTIES if predicted.any() else ():
        cut = penalty * point * predicted
        order = np.argsort(cut - mean, kind="stable")
        best = decisions.chance_best(fit.merit[:, among] - cut.astype(fit.merit.dtype))
        own, first = (best[order[0]], best[0]) if chances else (None, None)
        kept = int((order[:TOP] < TOP).sum())
        penalised.append(Penalised(penalty, models[among[order[0]]], own, first, kept))
    gains = (predicted[0] - predicted) * point
    needed = np.where(gains > 1e-12, (mean[0] - mean) / np.maximum(gains, 1e-12), np.inf)
    rival = models[among[needed.argmin()]] if needed.min() <= PENALTIES[-1] else None
    return Sensitivity(penalised, min(TOP, len(among)), rival, float(needed.min()))

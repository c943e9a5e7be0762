"""What if the scores that were not reported are worse than those that were?"""

import numpy as np

from scorecheck.core.result import Column, Table
from scorecheck.features.boards.fit import Fit
from scorecheck.features.boards.stats import decisions
from scorecheck.stats import Ints

PENALTIES = (0, 2, 5, 10)  # points off each predicted score
TOP = 10


def sensitivity(fit: Fit, among: Ints, *, chances: bool = True) -> tuple[Table, list[str]]:
    """``among`` are the models to choose from, best first."""
    predicted, point = fit.predicted[among], fit.utility.point
    rows = []
    for penalty in PENALTIES if predicted.any() else ():
        cut = penalty * point * predicted
        order = np.argsort(cut - fit.mean[among], kind="stable")
        best = decisions.chance_best(fit.merit[:, among] - cut.astype(fit.merit.dtype))
        rows.append(
            {
                "penalty": penalty,
                "leader": fit.board.models[among[order[0]]],
                "p_best": best[order[0]] if chances else None,
                "p_first_choice": best[0] if chances else None,
                "top_kept": (order[:TOP] < TOP).sum(),
            }
        )
    shown = (
        Column("penalty", "number", header="points worse"),
        Column("leader", "model"),
        Column("p_best", "chance", header="its chance"),
        Column("p_first_choice", "chance", header="first choice's"),
        Column("top_kept", "count", header=f"top {min(TOP, len(among))} kept"),
    )
    table = Table.of("If unreported scores are worse than predicted", shown, rows)
    gains = (predicted[0] - predicted) * point
    overtakes = np.where(
        gains > 1e-12, (fit.mean[among[0]] - fit.mean[among]) / np.maximum(gains, 1e-12), np.inf
    )
    if (needed := overtakes.min()) > PENALTIES[-1]:
        return table, []
    rival = fit.board.name(among[overtakes.argmin()])
    return table, [
        f"If unreported scores are {needed:.1f} points worse than predicted, {rival} leads."
    ]

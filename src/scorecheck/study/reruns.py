"""How a model's score varies between whole runs, such as those of several training seeds."""

import math
from collections.abc import Iterator

import numpy as np

from scorecheck.data.groupings import EPOCHS
from scorecheck.stats import Floats, Ints
from scorecheck.study.cell import SEPARATE, WITHIN_A_RUN, Cell, Reruns
from scorecheck.study.items import encode


def reruns_of(cell: Cell) -> dict[str, Reruns]:
    """The spread of each model that has several runs: from its replies, or else its summaries."""
    found = {}
    for model, reported in cell.reported.items():
        if len(reported.repeats) > 1:
            noise = 0.0 if math.isnan(reported.se) else reported.se**2
            variance = float(np.var(reported.repeats, ddof=1))
            found[model] = Reruns(len(reported.repeats), variance, noise, 1e6)
    if "repeat" in cell.rows.columns and cell.repeats.max() > 1:
        found |= _of_replies(cell)
    return found


def _of_replies(cell: Cell) -> Iterator[tuple[str, Reruns]]:
    run_of, labels = encode(cell.rows["repeat"])
    numbered = labels.cast(float, strict=False).is_not_null().all()
    residuals = cell.row_scores - cell.scores[cell.model_of, cell.items.of_row]
    usable = np.flatnonzero(~np.isnan(residuals) & (run_of >= 0))
    usable = usable[np.argsort(cell.model_of[usable], kind="stable")]
    edges = np.searchsorted(cell.model_of[usable], np.arange(len(cell.models) + 1))
    for index, model in enumerate(cell.models):
        rows, run = usable[edges[index] : edges[index + 1]], cell.runs[model]
        if found := _two_way(residuals[rows], run_of[rows], cell.items.of_row[rows]):
            epochs = run.settings.get(EPOCHS) or (run.harness and numbered)
            yield model, found._replace(level=WITHIN_A_RUN if epochs else SEPARATE)


def _two_way(residuals: Floats, run_of: Ints, item_of: Ints) -> Reruns | None:
    """The analysis of variance of replies' distances to their items' means, by run and item.

    None unless runs and items cross.
    """
    sizes, repeats = np.bincount(run_of), np.bincount(item_of)
    runs, items = int((sizes > 0).sum()), int((repeats > 0).sum())
    spare = len(residuals) - items - (runs - 1)
    if runs < 2 or spare < 1 or runs > 1.5 * repeats.max():  # as when each reply has its own seed
        return None
    between = float((np.bincount(run_of, residuals)[sizes > 0] ** 2 / sizes[sizes > 0]).sum())
    within, size = max(float(residuals @ residuals) - between, 0.0), len(residuals) / runs
    return Reruns(runs, between / (runs - 1) / size, within / spare / size, spare)

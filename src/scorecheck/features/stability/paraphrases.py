"""What rewording the questions costs each model."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scorecheck.features.stability.panel import Panel
from scorecheck.stats import Bools
from scorecheck.stats.ranks import kendall_tau
from scorecheck.stats.spread import mean_over
from scorecheck.study.gaps import Gap, Rule, gaps_in


class Drop(NamedTuple):
    """One model's score on the original questions, less that on their paraphrases."""

    panel: Panel
    model: str
    gap: Gap
    original: float
    reworded: float
    tau: float | None  # between the models' rankings on the two
    written_by: str | None


def _reworded(panel: Panel) -> Bools:
    """Which variants are paraphrases: by a column ``paraphrase``, or else by their names."""
    if levels := panel.choices.get("paraphrase"):
        return np.array([x.lower() not in ("original", "0", "none", "false", "no") for x in levels])
    return np.array(
        [bool(re.search(r"(?i)paraphras|reword|rephras", name)) for name in panel.names]
    )


def drops_in(panel: Panel, alpha: float) -> list[Drop]:
    reworded = _reworded(panel)
    if reworded.all() or not reworded.any():
        return []
    sides = np.array([mean_over(panel.scores[:, kind], 1) for kind in (reworded, ~reworded)])
    sides[:, np.isnan(sides).any(axis=0)] = np.nan
    models = np.flatnonzero(~np.isnan(sides[0]).all(axis=1))
    if not (size := len(models)):
        return []
    names = [panel.models[index] for index in models]
    cell = replace(
        panel.whole, scores=np.concatenate(sides[:, models]), models=names * 2, reported={}
    )
    gaps = gaps_in(cell, np.arange(size), size + np.arange(size), Rule(alpha, size))
    rows = panel.whole.rows
    writers = rows["written_by"].drop_nulls().unique().to_list() if "written_by" in rows else []
    written_by, (after, before) = ", ".join(sorted(map(str, writers))) or None, gaps.means
    tau = kendall_tau(after, before) if size > 2 else None
    return [
        Drop(panel, name, gaps.at(row), before[row], after[row], tau, written_by)
        for row, name in enumerate(names)
    ]

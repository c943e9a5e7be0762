"""What rewording the questions costs each model."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.result import Column, Table
from scorecheck.features.stability.panel import Panel
from scorecheck.features.stability.profiles import KEY, MODEL
from scorecheck.stats import Bools
from scorecheck.stats.ranks import kendall_tau
from scorecheck.stats.spread import mean_over
from scorecheck.study import Study
from scorecheck.study.gaps import Rule, gaps_in


def _reworded(panel: Panel) -> Bools:
    """By a ``paraphrase`` column, or else by the variant's name."""
    if levels := panel.choices.get("paraphrase"):
        return np.array([x.lower() not in ("original", "0", "none", "false", "no") for x in levels])
    return np.array(
        [bool(re.search(r"(?i)paraphras|reword|rephras", name)) for name in panel.names]
    )


def _drops(panel: Panel, alpha: float) -> list[dict[str, Any]]:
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
    shared = panel.key | {"written_by": ", ".join(sorted(map(str, writers))) or None}
    shared["tau"] = kendall_tau(*gaps.means) if size > 2 else None
    return [
        shared
        | {"model": name, "reworded": gaps.means[0][row], "original": gaps.means[1][row]}
        | {each: getattr(gaps, each)[row] for each in ("estimate", "se", "low", "high", "n")}
        for row, name in enumerate(names)
    ]


def paraphrase_drops(study: Study, panels: Sequence[Panel]) -> tuple[Table, list[str]]:
    rows = [row for panel in panels for row in _drops(panel, study.options.alpha)]
    columns = [
        MODEL,
        *KEY,
        Column("original", "score", brief=True),
        Column("reworded", "score", brief=True),
        *common.estimate_columns("difference"),
        Column("tau", "number"),
        Column("written_by", "label"),
        common.UNIT,
    ]
    findings = []
    for row in sorted(rows, key=lambda row: (not row["low"] > 0, -row["estimate"]))[:1]:
        fraction, name = row["unit"] == "fraction", study.short[row["model"]]
        size = wording.figure(row["estimate"], fraction) + " points" * fraction
        ends = common.interval_words(
            row["low"], row["high"], fraction, study.options.level, signed=True
        )
        reading = "it may just be harder" if row["low"] > 0 else "that could be noise"
        reading = "it may just be easier" if row["high"] < 0 else reading
        findings.append(f"Rewording costs {name} {size} ({ends}); {reading}.")
    return Table.of("The drop from original to reworded questions", columns, rows), findings

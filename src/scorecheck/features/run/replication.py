"""Did a second run of a plan give the first one's result?"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.result import Chart, Column, Result, Table
from scorecheck.features.stability.panel import panels_of
from scorecheck.study import Study
from scorecheck.study.checks import Conclusions, flaws_table
from scorecheck.study.gaps import UNDECIDED, Gaps, Rule, all_gaps

TOO_WIDE, LEAST_COVER = 0.1, 0.9
_BEARING = (
    "errors", "empty_replies", "truncated", "incomplete_run", "settings_differ",
    "instrument_changed",
)  # fmt: skip
METHOD = (
    "Each estimate is the replay minus the original, paired by item, for each variant "
    "and for their "
    "mean. Intervals allow for all of the rows (Bonferroni). A result has replicated if no gap is "
    "clear, and that of the mean is known to within ten points."
)
COLUMNS = (
    Column("model", "model", brief=True),
    *common.KEY,
    Column("original", "score", brief=True),
    Column("replay", "score", brief=True),
    *common.estimate_columns("difference"),
    Column("changed", "count"),
    Column("status", "text", brief=True),
    Column("part_of", "parent"),
    common.UNIT,
)


def _rows(gaps: Gaps, names: dict[str, str], *, overall: bool) -> Iterator[dict[str, Any]]:
    cell = gaps.cell
    for row, first in enumerate(gaps.first):
        changed = gaps.ups[row] + gaps.downs[row]
        if gaps.verdicts[row] != UNDECIDED:
            status = "not replicated"
        elif not gaps.n[row] >= LEAST_COVER * cell.sample.n[first] or not gaps.n[row]:
            status = "undecided"
        elif not changed:
            status = "identical"
        else:
            close = max(-gaps.low[row], gaps.high[row]) <= TOO_WIDE or not cell.fraction
            status = "replicated" if close else "undecided"
        yield {
            **cell.key._asdict(),
            **{name: getattr(gaps, name)[row] for name in ("estimate", "se", "low", "high", "n")},
            "model": names[cell.models[first]],
            "original": gaps.means[0][row],
            "replay": gaps.means[1][row],
            "changed": changed,
            "status": status,
            "part_of": None if overall else "all variants",
            "unit": cell.unit,
        }


def replication(study: Study, twins: Sequence[tuple[str, str, str]]) -> Result:
    """``twins`` holds each model, and the names of its original run and its replay."""
    (panel,) = panels_of(study)
    cells = [panel.whole, *panel.cells] if len(panel.cells) > 1 else panel.cells
    names = {original: model for model, original, _ in twins}
    gaps = all_gaps(cells, [pair[1:] for pair in twins], Rule(study.options.alpha, 1))
    rows = [row for each in gaps for row in _rows(each, names, overall=each.cell is cells[0])]
    main = [row for row in rows if not row["part_of"]]
    for row in main:  # a mean that stands still can hide variants that moved
        own = {each["status"] for each in rows if each["model"] == row["model"]}
        if "not replicated" in own or (row["status"] == "identical" and len(own) > 1):
            row["status"] = "not replicated" if "not replicated" in own else "replicated"
    conclusions = Conclusions.of(study)
    caveats, checks = conclusions.caveats, flaws_table(conclusions)
    caveats = tuple(c.milder() for c in caveats if c.code in _BEARING)
    headline, step = _conclusion(study, rows, main if len(main) == len(twins) else [])
    return Result(
        analysis="replay",
        headline=headline,
        tables={
            "replay": Table.of("The replay against the original", COLUMNS, rows),
            "checks": checks,
        },
        charts=(Chart("interval", "replay", "Replay minus original", {"label": "model"}),),
        caveats=caveats,
        next=(step,),
        method=METHOD,
        settings=study.options.settings(live=True),
    )


def _conclusion(
    study: Study, rows: list[dict[str, Any]], main: list[dict[str, Any]]
) -> tuple[str, str]:
    kept = "Both runs are in the store; select one with --where replay=NAME."
    short = wording.short_names(row["model"] for row in rows)
    for row in (row for row in rows if row["low"] > 0 or row["high"] < 0):
        fraction, on = (
            row["unit"] == "fraction",
            f" under {row['variant']!r}" * bool(row["part_of"]),
        )
        before, after = (wording.score(row[name], fraction) for name in ("original", "replay"))
        return (
            f"The result did not replicate: {short[row['model']]} went from {before} to "
            f"{after}{on}, "
            "which is more than noise.",
            f"Report both, and check whether the model or its server changed. {kept}",
        )
    statuses = {row["status"] for row in main}
    if statuses == {"identical"}:
        return "The result replicated exactly: every item has the same score.", kept
    reach = np.max([[-row["low"], row["high"]] for row in main] or np.nan)
    if np.isnan(reach) or any(row["n"] < LEAST_COVER * max(r["n"] for r in rows) for row in main):
        return "Undecided: the replay covers too few of the items.", "Run it again to go on."
    size = wording.points(reach, main[0]["unit"] == "fraction")
    if "undecided" in statuses:
        return (
            f"Undecided: no score clearly moved, but one could have by {size}.",
            f"Replay more items. {kept}",
        )
    return f"The result replicated: no score moved by more than noise, or by over {size}.", kept

"""How good is each model, give or take?"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from scorecheck import wording
from scorecheck.analyses.artefacts import Stakes, check
from scorecheck.analyses.scores import common
from scorecheck.analyses.study import Cell, Study
from scorecheck.result import Chart, Column, Result, Table

METHOD = (
    "Repeats of an item are averaged first. se is the sample standard deviation over root n; "
    "cluster-robust where there are clusters; and for a harness's group, pooled from its tasks. "
    "Intervals are Clopper-Pearson for 0/1 scores, and its extension to fractional and clustered "
    "scores otherwise, so they need not be estimate +/- 1.96 se."
)
COLUMNS = (
    Column("model", "model", brief=True),
    *common.KEY,
    *common.estimate_columns("score"),
    Column("clusters", "count", brief=True),
    Column("repeats", "number"),
    Column("group", "parent"),
    Column("average", "label"),
    Column("source", "label"),
    Column("run", "text"),
    common.UNIT,
)


def scores(study: Study) -> Result:
    caveats, checks = check(study, Stakes(study))
    rows = [row for cell in study.cells for row in _rows(study, cell)]
    several = len(study.models) > 1
    step = "To see whether the gaps are real, run `scorecheck compare` or `scorecheck rank`."
    what = "these scores" if len(rows) > 1 else "this score"
    headline, steps = common.conclude(what, _headline(study), [step] * several, caveats)
    averages = {"items": "its items", "tasks": "its tasks, each counting equally"}
    groups = {c.key.benchmark: _average(c) for c in study.top if c.tasks and c.itemised.any()}
    return Result(
        analysis="scores",
        headline=headline,
        tables={"scores": Table.of("Scores", COLUMNS, rows), "checks": checks},
        charts=(Chart("interval", "scores", "Scores and their intervals", {"label": "model"}),),
        caveats=caveats,
        findings=tuple(f"{g} is the mean over {averages[str(a)]}." for g, a in groups.items())[:2],
        next=steps,
        method=METHOD,
        settings=study.options.settings(),
    )


def _average(cell: Cell) -> str | None:
    if not (cell.tasks and cell.itemised.any()):
        return None
    return "tasks" if cell.design.equal_strata else "items"


def best_first(cell: Cell) -> list[int]:
    estimate = cell.summaries.estimate
    return [
        int(i) for i in np.argsort(-estimate if cell.higher_is_better else estimate, kind="stable")
    ]


def _rows(study: Study, cell: Cell) -> Iterator[Mapping[str, Any]]:
    low, high = cell.interval(study.options.level)
    clustered = cell.itemised & (cell.design.clusters is not None)
    rows = common.rows_of(
        cell,
        model=cell.models,
        estimate=cell.summaries.estimate,
        se=cell.summaries.se,
        low=low,
        high=high,
        n=cell.summaries.n,
        clusters=np.where(clustered, cell.sample.clusters, np.nan),
        repeats=np.where(cell.itemised, cell.repeats, np.nan),
        source=np.where(cell.replies > 0, "items", "summary"),
        run=[cell.runs[model].id for model in cell.models],
    )
    for index in best_first(cell):
        yield {**rows[index], "group": cell.group, "average": _average(cell)}


def _headline(study: Study) -> str:
    leaders = {cell.models[best_first(cell)[0]] for cell in study.top}
    if len(study.top) > 1:
        measures = wording.count(len(study.top), "measure")
        if len(study.models) == 1:
            widths = [
                np.subtract(*c.interval(study.options.level)[::-1])[0]
                for c in study.top
                if c.fraction
            ]
            widths = [width / 2 for width in widths if width > 0]
            spread = (
                f", typically give or take {wording.points(float(np.median(widths)), True)}"
                if widths
                else ""
            )
            return f"{study.short[study.models[0]]} has scores on {measures}{spread}."
        if len(leaders) == 1 and all(len(cell.models) > 1 for cell in study.top):
            return f"{study.short[leaders.pop()]} has the best score on all {measures}."
        models = wording.count(len(study.models), "model")
        return f"{models} have scores on {measures}, and none is ahead on them all."
    cell = study.top[0]
    best = best_first(cell)[0]
    low, high = (limit[best] for limit in cell.interval(study.options.level))
    value = wording.score(cell.summaries.estimate[best], cell.fraction, np.nan_to_num(high - low))
    interval = common.interval_words(low, high, cell.fraction, study.options.level, signed=False)
    on = f" on {cell.key.benchmark}" if cell.key.benchmark else ""
    verb = (
        f"has the best score of {len(cell.models)} models{on}:"
        if len(cell.models) > 1
        else "scores"
    )
    return f"{study.short[cell.models[best]]} {verb} {value}{on * (verb == 'scores')} ({interval})."

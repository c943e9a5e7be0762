"""How good is each model, give or take?"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.result import Chart, Column, Result, Table
from scorecheck.features.compare import overall
from scorecheck.features.compare.failures import failures
from scorecheck.features.compare.outcomes import outcomes
from scorecheck.study import Cell, Study
from scorecheck.study.checks import Conclusions, flaws_table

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
    conclusions = Conclusions.of(study)
    caveats, checks = conclusions.caveats, flaws_table(conclusions)
    rows = [row for cell in study.cells for row in _rows(study, cell)]
    several = len(study.models) > 1
    step = "To see whether the gaps are real, run `scorecheck compare` or `scorecheck rank`."
    advice = [step] if several else [c.remedy for c in caveats if c.code == "few_items"]
    what = "these scores" if len(rows) > 1 else "this score"
    headline, steps = common.conclude(what, _headline(study), advice, caveats)
    averages = {"items": "its items", "tasks": "its tasks, each counting equally"}
    groups = {c.key.benchmark: _average(c) for c in study.top if c.tasks and c.itemised.any()}
    named, about_named = failures(study)
    means = [f"{g} is the mean over {averages[str(a)]}." for g, a in groups.items()]
    return Result(
        analysis="scores",
        headline=headline,
        tables={
            "scores": Table.of("Scores", COLUMNS, rows),
            **overall.scores_table(study),
            **named,
            **outcomes(study),
            "checks": checks,
        },
        charts=(Chart("interval", "scores", "Scores and their intervals", {"label": "model"}),),
        caveats=caveats,
        findings=(*means[:2], *about_named),
        next=steps,
        method=METHOD + (overall.METHOD if study.suites else ""),
        settings=study.options.settings(),
    )


def _average(cell: Cell) -> str | None:
    if not (cell.tasks and cell.itemised.any()):
        return None
    return "tasks" if cell.design.equal_strata else "items"


def _rows(study: Study, cell: Cell) -> Iterator[Mapping[str, Any]]:
    low, high = cell.interval(study.options.level)
    clustered = cell.itemised & (cell.design.clusters is not None)
    rows = cell.table_rows(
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
    for index in cell.best_first:
        yield {**rows[index], "group": cell.group, "average": _average(cell)}


def _leaders(cell: Cell) -> list[str]:
    estimate = cell.summaries.estimate
    best = estimate[cell.best_first[0]]
    return [cell.models[i] for i in cell.best_first if abs(estimate[i] - best) < 1e-12]


def _headline(study: Study) -> str:
    cells = [cell for cell in study.top if _leaders(cell)]
    if len(cells) == 1:
        return _best(study, cells[0])
    suite = study.suites[0] if overall.leads(study, study.suites) else None
    if suite is None or len(suite.main.models) < len(study.models):
        return _many_measures(study, cells)
    said, model = _best(study, suite.main, overall.averaged(suite)), _leaders(suite.main)[0]
    if len(study.models) == 1:
        parts = sorted(suite.parts, key=lambda cell: cell.summaries.estimate[0])
        low, high = (
            f"{wording.score(c.summaries.estimate[0], c.fraction)} on {c.key.benchmark}"
            for c in (parts[0], parts[-1])
        )
        return f"{said} That runs from {low} to {high}."
    behind = [study.describe(c) for c in cells if model in c.models and model not in _leaders(c)]
    where = (
        wording.listing(behind) if len(behind) <= 3 else f"{len(behind)} of {len(cells)} measures"
    )
    return f"{said} Another model scores better on {where}." if behind else said


def _best(study: Study, cell: Cell, how: str = "") -> str:
    """``how`` says how an average was taken."""
    best, level = cell.best_first[0], study.options.level
    low, high = (limit[best] for limit in cell.interval(level))
    value = wording.score(cell.summaries.estimate[best], cell.fraction, np.nan_to_num(high - low))
    interval = common.interval_words(low, high, cell.fraction, level, signed=False)
    on = f" on {cell.key.benchmark}{how}" if cell.key.benchmark else ""
    names = [study.short[model] for model in _leaders(cell)]
    if len(cell.models) == 1:
        return f"{names[0]} scores {value}{on} ({interval})."
    verb = "has" if len(names) == 1 else "share"
    field = f"the best score of {len(cell.models)} models{on}"
    return f"{wording.listing(names, 3)} {verb} {field}: {value} ({interval})."


def _many_measures(study: Study, cells: list[Cell]) -> str:
    measures = wording.count(len(cells), "measure")
    if len(study.models) == 1:
        limits = [cell.interval(study.options.level) for cell in cells if cell.fraction]
        halves = [(high - low)[0] / 2 for low, high in limits if high > low]
        typical = wording.points(float(np.median(halves or [0])), True)
        spread = f", typically give or take {typical}" * bool(halves)
        return f"{study.short[study.models[0]]} has scores on {measures}{spread}."
    contested = [_leaders(cell) for cell in cells if len(cell.models) > 1]
    wins = Counter(leaders[0] for leaders in contested if len(leaders) == 1)
    for model, won in wins.most_common(1):
        shared = wording.count(len(contested), "measure")
        shared += " with a rival" * (len(contested) < len(cells))
        return f"{study.short[model]} has the best score on {won} of {shared}."
    models = wording.count(len(study.models), "model")
    return f"{models} have scores on {measures}, and {'tie' if contested else 'share none'}."

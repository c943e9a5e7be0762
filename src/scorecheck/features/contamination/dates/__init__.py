"""Contamination from results and dates alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from scorecheck.core.checks import merged
from scorecheck.core.errors import InputError, UsageError, check_among
from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Chart, Column, Result, Table, ordered
from scorecheck.data import Data
from scorecheck.data.items import Item
from scorecheck.features.contamination import findings
from scorecheck.features.contamination.dates import exposure, timeline, verdict
from scorecheck.features.contamination.dates.exposure import Declared
from scorecheck.features.contamination.dates.published import published
from scorecheck.features.contamination.dates.timeline import Row, Timeline
from scorecheck.study import Study
from scorecheck.study.item_matrix import ItemMatrix, item_matrices

METHOD = (
    "The estimate is the excess on items released by the cutoff, over what the model's standing "
    "against control models on the other items predicts (conditional logistic regression, with "
    "any covariates). Errors are clustered by release date. Findings allow for testing every "
    "model (Holm), and for the search where a cutoff is unknown; intervals hold one by one."
)
_KEY = (Column("model", "model", brief=True), Column("benchmark", "label", brief=True))
COLUMNS = (
    *_KEY,
    *columns("text", "cutoff", "break"),
    *columns("score", "before", "after", brief=True),
    Column("estimate", "difference", brief=True, header="excess"),
    *columns("difference", "low", "high", brief=True),
    *columns("probability", "p", "p_adjusted"),
    Column("flagged", "flag"),
    Column("finding", "text", brief=True),
    Column("reason", "text"),
    Column("detectable", "error"),
    Column("placebo", "number", header="error widened by"),
    Column("inflation", "difference"),
    *columns("count", "n_before", "n_after", "controls"),
    *columns("text", "against", "clustered_by", "exposure"),
    Column("upper_bound", "flag"),
    *columns("text", "published", "source"),
    UNIT,
)
OVER_TIME = (
    *_KEY,
    Column("date", "text"),
    *columns("score", "score", "controls_score"),
    Column("n", "count"),
    UNIT,
)


@dataclass(frozen=True)
class DateOptions:
    declared: Declared = field(default_factory=Declared)
    controls: tuple[str, ...] = ()
    fresh: str | None = None  # the benchmark that is a fresh edition of the other


def _editions(
    study: Study,
    matrices: Sequence[ItemMatrix],
    cutoffs: Mapping[str, float],
    question: DateOptions,
) -> Timeline:
    """An unknown cutoff is taken to lie between the two."""
    names = [str(matrix.cell.key.benchmark) for matrix in matrices]
    check_among("benchmark named", question.fresh, names)
    if len(names) != 2:
        cause = f"--fresh needs two editions, and there are {len(names)}."
        raise UsageError(cause, "Choose them with --where benchmark=NAME, twice.")
    matrices = sorted(matrices, key=lambda matrix: matrix.cell.key.benchmark == question.fresh)
    old, new = (
        published(matrix.cell.key.benchmark, question.declared.published) for matrix in matrices
    )
    if old and new and old.day > new.day:
        cause = f"{question.fresh} came out before {matrices[0].cell.key.benchmark}."
        raise UsageError(cause, "Name the later edition as --fresh, or give --published.")
    # An edition without a date lies beyond every cutoff, on its own side.
    first = old.day.toordinal() if old else 1
    last = new.day.toordinal() if new and new.day.toordinal() > first else date.max.toordinal()
    days, cutoffs = (first, last), dict.fromkeys(study.models, first) | dict(cutoffs)
    parts = [
        (matrix, np.full(len(matrix.ids), float(day)))
        for matrix, day in zip(matrices, days, strict=True)
    ]
    return Timeline.of(parts, cutoffs, question.controls, study.options)


def dates(
    study: Study, inputs: Sequence[Data], question: DateOptions, questions: Sequence[Item] = ()
) -> Result:
    declared, options = question.declared, study.options
    cutoffs = exposure.cutoffs_of(study, inputs, declared)
    days = {cell: exposure.release_days(cell, questions) for cell in study.top}
    rows: dict[tuple[str | None, str], Row] = {}
    for cell in study.top:
        known = published(cell.key.benchmark, declared.published)
        for model in cell.models:
            seen = exposure.exposure(cell, days[cell], cutoffs.get(model), declared)
            row: Row = {"model": model, "benchmark": cell.key.benchmark, "unit": "fraction"}
            row |= {"cutoff": cutoffs[model].isoformat()} if model in cutoffs else {}
            row |= {"published": known.day.isoformat(), "source": known.source} if known else {}
            more = {"exposure": seen, "upper_bound": seen not in exposure.SAFE}
            rows.setdefault(
                (cell.key.benchmark, model), row | more | {"reason": "items have no dates"}
            )

    lines, caveats = list[Timeline](), list(merged(study.notices))
    ordinals = {model: float(day.toordinal()) for model, day in cutoffs.items()}
    if question.fresh or any((~np.isnan(own)).any() for own in days.values()):
        try:
            matrices, caveats = item_matrices(study)
        except InputError as error:
            if question.fresh:
                raise
            matrices = []
            for row in rows.values():
                row["reason"] = error.cause
        if question.fresh:
            lines = [_editions(study, matrices, ordinals, question)]
            rows = {key: row for key, row in rows.items() if key[0] != question.fresh}
        else:
            lines = [
                Timeline.of([(matrix, days[matrix.cell])], ordinals, question.controls, options)
                for matrix in matrices
                if (~np.isnan(days[matrix.cell])).any()
            ]
    tests = sum(not line.obstacle(m) for line in lines for m in range(len(line.models)))
    for line in lines:
        for m, model in enumerate(line.models):
            row = rows[line.benchmark, model]
            row |= {"reason": None} | line.tested(m, max(tests, 1))
            if "estimate" in row:
                row["inflation"] = (
                    row["estimate"] * row["n_before"] / (row["n_before"] + row["n_after"])
                )
                row["inflation"] = row["estimate"] if question.fresh else row["inflation"]
    findings.flag(found := [*rows.values()], options.alpha)
    for row in found:
        if row.get("against") == timeline.ALIKE and "p" in row and not row["flagged"]:
            row |= {"finding": findings.UNCHECKED, "reason": verdict.SHARED, "detectable": None}
    found = findings.in_order(found)

    place = {
        (line.benchmark, model): (line, m) for line in lines for m, model in enumerate(line.models)
    }
    history = [
        {"model": row["model"], "benchmark": row["benchmark"], "unit": "fraction"} | point
        for row in found
        if not question.fresh and (own := place.get((row["benchmark"], row["model"])))
        for point in own[0].over_time(own[1])
    ]
    charts = [
        Chart("interval", "models", "The excess on earlier items", {"label": "model"})
    ] * bool(tests)
    fields = {
        "x": "date",
        "y": "score",
        "against": "controls_score",
        "panel": "model",
        "mark": "cutoff",
    }
    charts += [
        Chart(
            "line", "over_time", "Score by release date; controls in grey, cutoff in orange", fields
        )
    ] * bool(history)
    marks = {
        (r["benchmark"], r["model"]): r.get("cutoff") or (r["flagged"] and r.get("break")) or None
        for r in found
    }
    history = [row | {"cutoff": marks[row["benchmark"], row["model"]]} for row in history]
    shown = [
        Column(c.name, c.meaning, c.brief or (c.name == "exposure" and not tests), header=c.header)
        for c in COLUMNS
    ]
    headline, said, steps = verdict.conclusion(study, found, question.fresh)
    covariates = sorted({name for line in lines for name in line.covariates})
    return Result(
        "contamination dates",
        headline,
        {
            "models": Table.of("Models", shown, found),
            "over_time": Table.of(
                "Score by release date", (*OVER_TIME, Column("cutoff", "text")), history
            ),
        },
        tuple(charts),
        ordered([*verdict.caveats(study, found), *caveats]),
        said,
        steps,
        method=METHOD,
        settings=options.settings(
            covariates=covariates,
            fresh=question.fresh,
            private=declared.private,
            cutoff={name: str(day) for name, day in declared.cutoffs.items()} or None,
            published={name: str(day) for name, day in declared.published.items()} or None,
        ),
    )

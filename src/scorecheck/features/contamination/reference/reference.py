"""Is a score too high for the model's ability on related benchmarks?"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError, check_among
from scorecheck.core.reporting import UNIT, columns, interval_words
from scorecheck.core.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.features.contamination import findings
from scorecheck.features.contamination.reference.excess import FEWEST, excess
from scorecheck.study import Cell, Study
from scorecheck.study.checks import bearing, coverage
from scorecheck.study.study import find_model

Row = dict[str, Any]
RELATED = 0.7
METHOD = (
    "Each model's expected score comes from a curve through the other models' scores against their "
    "mean on the reference. The interval is a prediction interval, so it allows for models' usual "
    "differences between the benchmarks. Findings allow for every model tested (Holm)."
)
COLUMNS = (
    Column("model", "model", brief=True),
    Column("benchmark", "label", brief=True),
    Column("reference", "score"),
    *columns("score", "score", "expected", brief=True),
    Column("estimate", "difference", brief=True, header="excess"),
    *columns("difference", "low", "high", brief=True),
    *columns("probability", "p", "p_adjusted"),
    Column("flagged", "flag"),
    Column("finding", "text", brief=True),
    Column("reason", "text"),
    Column("detectable", "error"),
    UNIT,
)


def _chosen(
    study: Study, suspects: Sequence[str], references: Sequence[str]
) -> tuple[list[Cell], list[Cell]]:
    ways = defaultdict(list)
    for cell in study.cells:
        if cell.group is None or cell.key.benchmark in (*suspects, *references):
            ways[str(cell.key.benchmark)].append(cell)
    if len(ways) < 2:
        raise InputError("This needs results on two benchmarks.", "Add those on a related one.")
    if not (suspects or references):
        hint = f"Give --reference or --benchmark, from: {wording.listing([*ways], 8)}."
        raise UsageError("Say which benchmark is the reference, or which is suspect.", hint)
    for name in (*suspects, *references):
        check_among("benchmark named", name, ways)
    suspects = suspects or [name for name in ways if name not in references]
    references = references or [name for name in ways if name not in suspects]
    if not suspects or not references or set(suspects) & set(references):
        raise UsageError("A benchmark cannot be its own reference.", "Name different ones.")
    for name in (*suspects, *references):
        if ways[name][1:]:
            hint = "Choose one with --metric or --where variant=NAME."
            raise InputError(f"{name} was scored in {len(ways[name])} ways.", hint)
    return [ways[name][0] for name in suspects], [ways[name][0] for name in references]


def _shares(cell: Cell) -> dict[str, tuple[float, float]]:
    """Each model's score from 0 to 1, and its error."""
    own = cell.summaries
    top = 1 if cell.fraction else 100
    if np.nanmin(own.estimate) < 0 or np.nanmax(own.estimate) > top or not cell.higher_is_better:
        cause = f"The scores on {cell.key.benchmark} are not shares of full marks."
        raise InputError(cause, "Give the full marks with --scale, or leave it out.")
    pairs = zip(cell.models, own.estimate / top, own.se / top, strict=True)
    return {model: (score, se) for model, score, se in pairs if not np.isnan(score)}


def reference(
    study: Study, suspects: Sequence[str], references: Sequence[str], only: Sequence[str]
) -> Result:
    cells, others = _chosen(study, suspects, references)
    known, wanted = (
        [_shares(cell) for cell in others],
        {find_model(name, study.models) for name in only},
    )
    shares = [_shares(cell) for cell in cells]
    tests = sum(
        all(m in each for each in known) for own in shares for m in own if m in wanted or not wanted
    )
    rows, weak = list[Row](), []
    for cell, own in zip(cells, shares, strict=True):
        models = [model for model in own if all(model in each for each in known)]
        found: dict[str, Row] = {m: {"reason": "no score on the reference"} for m in own}
        if len(models) <= FEWEST:
            found |= {
                m: {"reason": f"it needs {FEWEST} other models with both scores"} for m in models
            }
        else:
            x = np.array([np.mean([each[m][0] for each in known]) for m in models])
            y, se = np.array([own[m] for m in models]).T
            fit = excess(x, y, se, study.options.alpha, max(tests, 1))
            for i, model in enumerate(models):
                figures = {
                    name: getattr(fit, name)[i]
                    for name in ("expected", "low", "high", "p", "detectable")
                }
                found[model] = {"reference": x[i]} | (
                    {"reason": "its reference score is far beyond the others'"}
                    if np.isnan(fit.p[i])
                    else figures | {"estimate": y[i] - fit.expected[i]}
                )
            pair = np.array([x, y])[:, fit.used]
            if not pair.std(axis=1).all() or np.corrcoef(pair)[0, 1] < RELATED:
                weak.append(str(cell.key.benchmark))
        key = {"benchmark": cell.key.benchmark, "unit": "fraction"}
        rows += [
            key | {"model": m, "score": own[m][0]} | row
            for m, row in found.items()
            if m in wanted or not wanted
        ]
    findings.flag(rows, study.options.alpha)
    rows = findings.in_order(rows)
    names = wording.listing([str(cell.key.benchmark) for cell in others], 3)
    headline, said, step = _verdict(study, rows, names)

    caveats = bearing(replace(study, cells=[*cells, *others]), coverage.different_items)
    if weak:
        message = f"Scores on {wording.listing(weak, 3)} follow those on {names} only loosely."
        caveats.insert(
            0, Caveat("weak_reference", "warning", message, "Use a more closely related benchmark.")
        )
    fields = {"x": "reference", "y": "score", "colour": "finding"}
    return Result(
        "contamination reference",
        headline,
        {"models": Table.of("Models", COLUMNS, rows)},
        (Chart("scatter", "models", "Score against the reference", fields),),
        ordered(caveats),
        said,
        (step,),
        method=METHOD,
        settings=study.options.settings(reference=[cell.key.benchmark for cell in others]),
    )


def _verdict(study: Study, rows: Sequence[Row], names: str) -> tuple[str, tuple[str, ...], str]:
    flagged, tested = [row for row in rows if row["flagged"]], [row for row in rows if "p" in row]
    if not tested:
        reason = rows[0]["reason"] if rows else "that model has no score on it"
        return f"This cannot be checked: {reason}.", (), "Add more models, of a range of abilities."
    left = (f"{len(rows) - len(tested):,} more cannot be checked.",) * (len(rows) > len(tested))
    if not flagged:
        least = wording.points(float(np.median([row["detectable"] for row in tested])), True)
        return (
            f"No evidence of a score beyond what {names} predicts, at this power: an excess of "
            f"about {least} would probably have shown.",
            (
                "A leak that most models share, or that covers the reference too, goes unseen.",
                *left,
            ),
            "For a smaller leak, use a reference that is more alike, such as regenerated items.",
        )
    row = flagged[0]
    ends = interval_words(row["low"], row["high"], True, study.options.level, signed=True)
    rest = wording.listing(
        [f"{study.short[r['model']]} on {r['benchmark']}" for r in flagged[1:]], 3
    )
    return (
        f"There is evidence that {study.short[row['model']]} scores more on {row['benchmark']} "
        f"than {names} predicts, by {wording.points(row['estimate'], True)} ({ends}).",
        (
            *[f"Likewise {rest}."] * bool(rest),
            "A leak would do that, and so would a real speciality.",
            *left,
        ),
        "Test it on fresh items of the same kind, as from `scorecheck generate`.",
    )

"""The fewest questions that will do: choose some, and show how well they do on unseen models."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError, check_among
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.data.banks import fitting
from scorecheck.data.banks.bank import Bank
from scorecheck.data.banks.fitting import LEAST_MODELS
from scorecheck.features.banks.trials import DRAWS, METHODS, figures, try_all
from scorecheck.study.item_matrix import ItemMatrix, few_models

COMPLETE = 0.8  # a model with less of the items than this has no full score to learn from
METHOD = (
    "random draws items; stratified draws them evenly along subject and difficulty; model picks "
    "those that most reduce the full score's variance under a normal model of item scores, and "
    "predicts by regression. Each is tried on held-out models, with near copies on one side. mae "
    "is the mean absolute error of the full score. mdad is the smallest gap whose order 80% of "
    "pairs keep, which is far weaker than significance. A method is chosen over random only if "
    "it is clearly better."
)


def _check(matrix: ItemMatrix, size: int, method: str | None) -> None:
    check_among("method", method, METHODS)
    if not 2 <= size < len(matrix.ids):
        hint = (
            f"Give a --size from 2 to {len(matrix.ids) - 1:,}."
            if matrix.ids[2:]
            else "Run them all."
        )
        raise UsageError(
            f"A subset of {size:,} cannot be taken from {len(matrix.ids):,} items.", hint
        )


def subset(
    matrix: ItemMatrix,
    size: int,
    method: str | None,
    options: Options,
    caveats: Sequence[Caveat],
    *,
    banking: bool,
) -> tuple[Result, Bank]:
    _check(matrix, size, method)
    matrix, left_out = _complete(matrix)
    enough, level = matrix.unrelated >= LEAST_MODELS, options.level
    if method == "model" and not enough:
        cause = (
            f"Model-based selection needs {LEAST_MODELS} unrelated models, not {matrix.unrelated}."
        )
        raise InputError(cause, "Add models, or leave out --method.")
    tried = try_all(matrix, size, options)
    draws, whole, own, stronger = tried.draws, tried.draws.whole, tried.own, tried.stronger
    picked = next((name for name in METHODS if name == method), [*tried.better, METHODS[0]][0])
    bank = whole.bank(
        picked, whole.best(size) if picked == "model" else draws.one(picked, whole, size)
    )
    if picked == "model":
        fixed = fitting.calibration(own["model"], stronger.get("model"))
        bank = msgspec.structs.replace(bank, fixed=fixed)
    if enough and banking:
        bank = fitting.calibrated_for_adaptive(
            bank, whole, tried.folds, tried.frontiers, options.seed
        )

    rows = [
        figures(name, each, trial, level, trial) | {"chosen": (name, each) == (picked, size)}
        for (name, each), trial in tried.by_size.items()
    ]
    tables = {
        "validation": _table("On held-out models", [r for r in rows if r["size"] == size]),
        "items": _items_table(matrix, bank),
        "sizes": _table("At other sizes", rows),
        "stronger": _table(
            "On models stronger than any fitted, before widening",
            [figures(name, size, trial, level, own[name]) for name, trial in stronger.items()],
        ),
    }
    instead = "Only random and stratified draws were tried."
    found_caveats = [
        *few_models(matrix, LEAST_MODELS, "Model-based selection", instead),
        *_about_coverage(tables["validation"], level),
        *_about_stronger(tables, bank),
        *left_out,
        *caveats,
    ]
    result = Result(
        analysis="subset",
        headline=_headline(matrix, tables["validation"], bool(tried.better)),
        tables=tables,
        charts=(
            Chart("line", "sizes", "Error by size", {"x": "size", "y": "mae", "label": "method"}),
        ),
        caveats=ordered(found_caveats),
        method=METHOD,
        settings=options.settings(size=size, method=picked),
    )
    return result, matrix.named(bank)


def _complete(matrix: ItemMatrix) -> tuple[ItemMatrix, list[Caveat]]:
    cell = matrix.cell
    partial = cell.itemised & (cell.sample.n < COMPLETE * len(matrix.ids))
    if partial.sum() == len(matrix.models):
        cause = f"No model answered {COMPLETE:.0%} of the items, so none has a full score."
        raise InputError(cause, "Run some models on all of them, or use `scorecheck irt`.")
    if not partial.any():
        return matrix, []
    names = tuple(cell.models[index] for index in np.flatnonzero(partial))
    message = f"Left out, with under {COMPLETE:.0%} of the items: {wording.listing(names, 3)}."
    caveat = Caveat(
        "partial_models", "note", message, "Run them on the rest.", len(names), (), names
    )
    return ItemMatrix(replace(cell, scores=np.where(partial[:, None], np.nan, cell.scores))), [
        caveat
    ]


def _table(title: str, rows: Sequence[dict[str, Any]]) -> Table:
    columns = [
        Column("method", "text", brief=True),
        Column("size", "count", brief=True),
        Column("mae", "error", brief=True),
        Column("bias", "difference"),
        Column("coverage", "score", brief=True),
        Column("mdad", "error", brief=True),
        Column("models", "count"),
        Column("chosen", "flag", brief=True),
        common.UNIT,
    ]
    return Table.of(title, columns, rows)


def _items_table(matrix: ItemMatrix, bank: Bank) -> Table:
    rows = [
        {"item": matrix.ids[place], "subject": matrix.subjects[place]}
        | {name: getattr(bank.entries[place], name) for name in ("difficulty", "discrimination")}
        for place in bank.chosen
    ]
    columns = [Column(name, "text", brief=True) for name in ("item", "subject")]
    columns += [Column(name, "number", brief=True) for name in ("difficulty", "discrimination")]
    return Table.of("The chosen items", columns, rows)


def _headline(matrix: ItemMatrix, validation: Table, any_better: bool) -> str:
    own = next(row for row in validation if row["chosen"])
    random = next(row for row in validation if row["method"] == "random")
    kind = {"model": "chosen"}.get(own["method"], own["method"])
    said = (
        f"{own['size']:,} {kind} items of {len(matrix.ids):,} give a new model's full score "
        f"to within {wording.points(own['mae'], True)} on average"
    )
    if not any_better and len(validation) > 1:
        return f"{said}. Random is as good as any other way here."
    return (
        f"{said}, against {wording.figure(random['mae'], True)} at random."
        if own is not random
        else f"{said}."
    )


def _about_coverage(validation: Table, level: float) -> list[Caveat]:
    own = next(row for row in validation if row["chosen"])
    trials = own["models"] * (1 if own["method"] == "model" else DRAWS)
    if own["coverage"] >= level - 0.01 - 2 * np.sqrt(level * (1 - level) / trials):
        return []
    message = (
        f"Its {wording.percent(level)} intervals held for only {own['coverage']:.0%} of models."
    )
    return [Caveat("low_coverage", "warning", message, "Use a larger --size.")]


def _about_stronger(tables: dict[str, Table], bank: Bank) -> list[Caveat]:
    rows = {row["method"]: row for row in tables["stronger"]}
    if bank.method != "model" or not rows:
        return []
    own, random = (wording.figure(rows[name]["mae"], True) for name in ("model", "random"))
    message = (
        f"The bank has seen no model above {wording.score(bank.strongest, True)}. Fitted on weaker "
        f"models and tried on stronger ones, its error was {own} points, and random's {random}."
    )
    remedy = "Intervals are widened for such models. For a new frontier model, use --method random."
    usual = next(row["mae"] for row in tables["validation"] if row["chosen"])
    serious = rows["model"]["mae"] > 1.25 * usual
    return [Caveat("stronger_models", "warning" if serious else "note", message, remedy)]

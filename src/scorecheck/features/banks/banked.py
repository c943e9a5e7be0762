"""``scores --bank``: each model's full-benchmark score, from the bank's items that it answered."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.data.banks.adaptive import PRECISION, check_calibrated, examine
from scorecheck.data.banks.bank import Bank
from scorecheck.data.banks.estimates import Estimates, Estimator
from scorecheck.data.banks.matching import places_in
from scorecheck.stats import Floats
from scorecheck.stats.paired import is_fraction
from scorecheck.study import Cell, Study
from scorecheck.study.checks import Conclusions, flaws_table
from scorecheck.study.item_matrix import ItemMatrix

METHOD = (
    "Each estimate is of the score that the model would get on every item of the bank's benchmark. "
    "Its interval is for that score, and leaves out the sampling of the benchmark's own items. {}"
)
_BY_DESIGN = "The items were drawn at random, so it holds for any model."
_BY_MODEL = (
    "It is as wide as held-out models showed to be needed, and wider near or beyond the strongest "
    "model that the bank has seen."
)
# These speak of a plain mean over the items at hand.
_BESIDE_THE_POINT = (
    "few_items",
    "different_items",
    "at_chance",
    "floor",
    "ceiling",
    "chosen_items",
)
_FIGURES = ("estimate", "sd", "low", "high")


def _cells(study: Study, bank: Bank) -> list[Cell]:
    cells = [cell for cell in study.cells if cell.itemised.any() and is_fraction(cell.scores)]
    if not cells:
        raise InputError("A bank needs per-item scores from 0 to 1.", "Log the samples.")
    named = [c for c in cells if c.key.benchmark == bank.benchmark] or [
        c for c in cells if c.group is None and None in (c.key.benchmark, bank.benchmark)
    ]
    if not named:
        names = wording.listing([*dict.fromkeys(repr(cell.key.benchmark) for cell in cells)], 3)
        raise InputError(
            f"The bank is for {bank.benchmark!r}, and these results are on {names}.",
            "Use the bank that was made for them, or give them its benchmark's name.",
        )
    return [cell for cell in named if cell.key.metric == bank.metric] or named


def _laid_out(matrix: ItemMatrix, bank: Bank) -> Floats:
    """Models by the bank's entries."""
    golds = [gold and gold[:40] for gold in matrix.column("gold")]
    places = places_in(bank, matrix.ids, matrix.column("question_hash"), golds)
    scores = np.full((len(matrix.models), len(bank.entries)), np.nan)
    scores[:, places[places >= 0]] = matrix.scores[:, places >= 0]
    return scores


def _misfit(estimator: Estimator, row: Floats) -> float:
    """How many standard errors too few of the easier items are right, for the number right."""
    curves, had = estimator.curves, ~np.isnan(row)
    a, b, c = (each[had] for each in (curves.discrimination, curves.difficulty, curves.guessing))
    chances = (c + (1 - c) * expit(a * (np.linspace(-5, 5, 101)[:, None] - b))).clip(0.02, 0.98)
    own = chances[np.abs(chances.sum(axis=1) - row[had].sum()).argmin()]
    odds, weights = np.log(own / (1 - own)), own * (1 - own)
    odds -= odds @ weights / weights.sum()
    return float((own - row[had]) @ odds / np.sqrt(weights @ odds**2 + 1e-9))


def _rows(
    matrix: ItemMatrix,
    estimator: Estimator,
    replay: dict[str, Any] | None,
    steps: list[dict[str, Any]],
) -> Iterator[dict[str, Any]]:
    bank = estimator.bank
    for model, row in zip(matrix.models, _laid_out(matrix, bank), strict=True):
        about = matrix.cell.key._asdict() | {"model": model, "unit": "fraction"}
        had, used = ~np.isnan(row), np.array(bank.chosen)
        # A live adaptive run's items, taken in the order of their information, retrace it.
        live = {"precision": None, "limit": int(had.sum())}
        how = replay or (live if matrix.cell.runs[model].settings.get("adaptive") else None)
        taken = list(examine(estimator, had, row.item, **how)) if how else []
        if how or bank.method == "irt":
            used = np.array([step.place for step in taken], int) if how else np.flatnonzero(had)
        steps += [
            about
            | _figures(step.found)
            | {"step": number, "score": step.score, "ability": step.ability}
            | {"item": bank.entries[step.place].item}
            for number, step in enumerate(taken, 1)
        ]
        if not had[used].any():
            yield about | {"n": 0, "wanted": len(bank.chosen)}
            continue
        found = taken[-1].found if taken else estimator.from_chosen(row[bank.chosen][None])
        own = np.full(len(row), np.nan)
        own[used] = row[used]
        yield about | _figures(found) | {
            "n": had[used].sum(),
            "wanted": len(used),
            "raw": np.nanmean(own),
            "misfit": _misfit(estimator, own),
            "modelled": bool(how) or bank.method in ("model", "irt"),
        }  # fmt: skip


def _figures(found: Estimates) -> dict[str, Any]:
    return {"se" if name == "sd" else name: getattr(found, name)[0] for name in _FIGURES}


def _caveats(study: Study, bank: Bank, rows: Sequence[dict[str, Any]]) -> Iterator[Caveat]:
    def about(code: str, chosen: list[dict[str, Any]], what: str, remedy: str) -> Iterator[Caveat]:
        if models := tuple(dict.fromkeys(row["model"] for row in chosen)):
            message = what.format(wording.listing([study.short[model] for model in models], 3))
            # Answers that fit for few models are most likely to other questions.
            blocks = code == "misfit" and 2 * len(chosen) > len(rows)
            severity = study.options.severity(code, blocks=blocks)
            yield Caveat(code, severity, message, remedy, len(models), (), models)

    modelled = [row for row in rows if row.get("modelled")]
    yield from about(
        "misfit",
        [row for row in modelled if row["misfit"] > 6],
        "The answers of {} do not follow the bank's easy and hard items.",
        "Check that the ids stand for the same questions. If so, use a random subset instead.",
    )
    yield from about(
        "stronger_models",
        [row for row in modelled if row["high"] > bank.strongest],
        f"{{}} may be stronger than any model that the bank has seen "
        f"({wording.score(bank.strongest, True)}), so the interval is widened.",
        "Estimates are least sure there: run the full benchmark, or a random subset.",
    )
    yield from about(
        "unanswered",
        [row for row in rows if row["n"] < 0.9 * row["wanted"]],
        f"Many of the bank's {len(bank.chosen):,} items have no answer from {{}}.",
        "Run the rest. If the missing ones are the hard ones, the estimate is too high.",
    )


def banked(
    study: Study,
    bank: Bank,
    *,
    adaptive: bool = False,
    precision: float | None = None,
    limit: int | None = None,
) -> Result:
    """With ``adaptive``, the test that a live run would give is replayed on these answers."""
    if adaptive:
        check_calibrated(bank)
    cells, estimator = _cells(study, bank), Estimator(bank, study.options.level)
    replay, steps = {"precision": precision, "limit": limit} if adaptive else None, list[Any]()
    rows = [row for cell in cells for row in _rows(ItemMatrix(cell), estimator, replay, steps)]
    if not any(row["n"] for row in rows):
        cause = f"No model answered any of the bank's {len(bank.chosen):,} items."
        raise InputError(cause, f"Run those, such as {bank.entries[bank.chosen[0]].item!r}.")
    rows.sort(key=lambda row: -row.get("estimate", -1))
    narrowed = replace(study, cells=[replace(cell, group=None) for cell in cells])
    conclusions = Conclusions.of(narrowed)
    found, checks = conclusions.caveats, flaws_table(conclusions)
    caveats = ordered(
        [*_caveats(study, bank, rows), *(c for c in found if c.code not in _BESIDE_THE_POINT)]
    )
    top, level = rows[0], study.options.level
    ends = common.interval_words(top["low"], top["high"], True, level, signed=False)
    headline = (
        f"{study.short[top['model']]}{', the highest,' * (len(rows) > 1)} would score about "
        f"{wording.score(top['estimate'], True)} on all {len(bank.entries):,} items ({ends}), "
        f"going by {top['n']:,} of them."
    )
    step = "To separate models whose intervals overlap, run more items and `scorecheck compare`."
    headline, next_steps = common.conclude("this estimate", headline, [step], caveats)
    whose = [Column("model", "model", brief=True), *common.KEY, *common.estimate_columns("score")]
    path = [Column("step", "count", brief=True), Column("item", "text"), Column("score", "number")]
    line = {"x": "step", "y": "estimate", "label": "model"}
    return Result(
        analysis="scores",
        headline=headline,
        tables={
            "scores": Table.of(
                "Estimated full scores", [*whose, Column("raw", "score"), common.UNIT], rows
            ),
            "steps": Table.of(
                "Steps", [*whose, *path, Column("ability", "number"), common.UNIT], steps
            ),
            "checks": checks,
        },
        charts=(
            Chart("interval", "scores", "Estimated full scores", {"label": "model"}),
            Chart("line", "steps", "The estimate after each item", line),
        ),
        caveats=caveats,
        next=next_steps,
        method=METHOD.format(_BY_MODEL if top["modelled"] else _BY_DESIGN),
        settings=study.options.settings(
            method="adaptive" if adaptive else bank.method,
            precision=precision or (PRECISION if adaptive and not limit else None),
            limit=limit,
        ),
    )

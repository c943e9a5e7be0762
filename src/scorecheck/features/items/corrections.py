"""Every model scored again after a review: on corrected keys, and on the clean items alone."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.result import Caveat, Column, Result, Table
from scorecheck.data.items import Item
from scorecheck.data.labels import Label
from scorecheck.features.items.queue import replies_of
from scorecheck.stats.ranks import places
from scorecheck.stats.similar import folded
from scorecheck.study import Cell
from scorecheck.study.gaps import VERDICTS, Rule, all_gaps
from scorecheck.study.item_matrix import ItemMatrix

METHOD = (
    " corrected uses the reviewer's answer for each wrong key, and drops other flawed items; clean "
    "drops them all. Unlabelled items stay as they are. Verdicts allow for every pair."
)
_LETTER = r"\(?[A-Za-z]\)?"
_VERSIONS = ("original", "corrected", "clean")


def _as_answer(said: str, gold: str | None, item: Item | None) -> str | None:
    """A correction as answers are written. Beside letters, a digit could count from 0 or 1."""
    if not re.fullmatch(_LETTER, gold or ""):
        return said
    if letter := re.match(r"\(?([A-Za-z])(?:[.):](?:\s|$)|$)", said):
        return str(gold).replace(str(gold).strip("()"), letter[1])
    options = [folded(choice) for choice in item.choices] if item else []
    return (
        chr(65 + options.index(folded(said)))
        if folded(said) in options and not said.isdigit()
        else None
    )


def _versions(
    matrix: ItemMatrix, labels: Sequence[Label], questions: Mapping[str, Item]
) -> tuple[list[Cell], int, int]:
    """The three cells, the wrong keys, and how many of those could be corrected."""
    places, golds = {item: place for place, item in enumerate(matrix.ids)}, matrix.column("gold")
    flawed = [label for label in labels if label.flawed and label.item in places]
    clean = matrix.cell.scores.copy()
    clean[:, [places[label.item] for label in flawed]] = np.nan
    corrected, replies, wrong, mended = clean.copy(), replies_of(matrix), 0, 0
    used = {folded(each) for each in (*golds, *replies["answer"].unique()) if each}
    letters = used if all(re.fullmatch(_LETTER, gold or "") for gold in golds) else set()
    for label in (label for label in flawed if label.kind == "wrong_key"):
        place, wrong = places[label.item], wrong + 1
        key = label.correction and _as_answer(
            label.correction, golds[place], questions.get(label.item)
        )
        if key and letters and folded(key) not in letters:  # no item has such an option
            continue
        own = replies.filter(pl.col("item") == place, pl.col("gold").eq_missing(golds[place]))
        if key and folded(key) != folded(golds[place] or "") and own["answer"].is_not_null().any():
            right = pl.Series([folded(answer or "") == folded(key) for answer in own["answer"]])
            means = own.with_columns(right=right).group_by("model").agg(pl.col("right").mean())
            corrected[np.flatnonzero(matrix.cell.itemised)[means["model"]], place] = means["right"]
            mended += 1
    return (
        [
            replace(matrix.cell, scores=s, reported={})
            for s in (matrix.cell.scores, corrected, clean)
        ],
        wrong,
        mended,
    )


def with_rescoring(
    result: Result,
    matrix: ItemMatrix,
    labels: Sequence[Label],
    questions: Mapping[str, Item],
    level: float,
) -> Result:
    cells, wrong, mended = _versions(matrix, labels, questions)
    figures = {}
    for name, cell in zip(_VERSIONS, cells, strict=True):
        figures[name] = cell.sample.estimate
        figures[f"{name}_low"], figures[f"{name}_high"] = cell.interval(level)
        figures[f"{name}_rank"] = places(cell.sample.estimate * cell.sign)
    every = matrix.cell.table_rows(model=matrix.cell.models, **figures)
    rows = [every[index] for index in cells[0].best_first if matrix.cell.itemised[index]]
    columns = [
        Column("model", "model", brief=True),
        *(Column(n, "score", brief=True) for n in _VERSIONS),
    ]
    columns += [Column(f"{name}_rank", "rank", brief=name != "clean") for name in _VERSIONS]
    columns += [
        Column(f"{name}_{end}", "score") for name in _VERSIONS[1:] for end in ("low", "high")
    ]
    gaps = [each for cell in cells for each in all_gaps([cell], None, Rule(1 - level, 1))]
    verdicts = (
        np.array([each.verdicts for each in gaps]).reshape(len(gaps), -1)
        if gaps
        else np.zeros((1, 0))
    )
    moves = [
        {
            "baseline": matrix.cell.models[gaps[0].first[pair]],
            "candidate": matrix.cell.models[gaps[0].second[pair]],
        }
        | {name: VERDICTS[each.verdicts[pair]] for name, each in zip(_VERSIONS, gaps, strict=True)}
        for pair in np.flatnonzero((verdicts != verdicts[0]).any(axis=0))
    ]
    about = [Column(name, "model", brief=True) for name in ("baseline", "candidate")]
    about += [Column(name, "verdict", brief=True) for name in _VERSIONS]
    tables = {
        "rescored": Table.of("Scores after the review", [*columns, common.UNIT], rows),
        "moves": Table.of("Verdicts that change", about, moves),
    }
    shifts = [
        row["corrected"] - row["original"] for row in rows if not np.isnan(row["corrected"])
    ] or [0]
    moved = sum(len({row[f"{name}_rank"] for name in _VERSIONS}) > 1 for row in rows)
    low, high = (wording.figure(end, True, signed=True) for end in (min(shifts), max(shifts)))
    said = f"Correcting them moves scores by {low}{f' to {high}' * (low != high)} points."
    if len(rows) > 1:
        said += (
            f" It changes {moved:,} of {len(rows):,} ranks, and {len(moves):,} of "
            f"{verdicts.shape[1]:,} verdicts."
        )
    message = (
        f"{wrong - mended:,} of {wrong:,} wrong keys could not be corrected, so their items "
        "were dropped."
    )
    remedy = (
        "Give each a corrected_answer as a letter, or as the models write it; the results need "
        "answers."
    )
    lost = [Caveat("uncorrected", "note", message, remedy, wrong - mended)] * (wrong > mended)
    return replace(
        result,
        tables={**tables, **result.tables},
        findings=(said, *result.findings),
        caveats=(*result.caveats, *lost),
        method=result.method + METHOD,
    )

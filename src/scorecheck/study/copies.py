"""Replies that are word for word the same, and repeats that are therefore one sample."""

import numpy as np
import polars as pl

from scorecheck.data.schema import EXCERPTED, FINGERPRINT, fingerprints, optional, text
from scorecheck.stats import Bools, Floats
from scorecheck.study.cell import Cell

SENTENCE, PARAGRAPH = 25, 200  # characters
_FEWEST_ITEMS = 5
# The share of items whose repeats must be copies. A sure model may well repeat a sentence, or
# anything at a low temperature; but hardly ever a paragraph at a high one.
_OF_SENTENCES, _OF_PARAGRAPHS, _HIGH = 0.9, 0.2, 0.5


def reply_prints(cell: Cell) -> pl.Series:
    """The fingerprint of each row's whole reply. One model's are alike where its replies are."""
    rows = cell.rows
    if not {"output", FINGERPRINT} & set(rows.columns):
        return pl.repeat(None, rows.height, dtype=pl.UInt64, eager=True).alias("reply")
    own = fingerprints(optional(rows, "output"))
    if EXCERPTED in rows.columns:
        own = pl.when(pl.col(EXCERPTED).ne_missing(True)).then(own)
    if FINGERPRINT in rows.columns:
        own = pl.coalesce(FINGERPRINT, own)
    if "answer_hash" in rows.columns:  # in a store, the output on a judge's row is the judge's
        own = pl.when(pl.col("answer_hash").is_null()).then(own)
    return rows.with_columns(reply=own)["reply"]


def temperatures(cell: Cell) -> Floats:
    """Each row's temperature. It is 1 where a run sampled at its default, and NaN if unknown."""
    stated = []
    for run in map(cell.runs.__getitem__, cell.models):
        own = run.settings.get("temperature")
        stated.append(own if isinstance(own, int | float) else run.recorded.sampled is True or None)
    found: Floats = np.array(stated, dtype=float)[cell.model_of]
    name = next((n for n in cell.rows.columns if n.casefold() in ("temperature", "temp")), None)
    if name is None or cell.rows.schema[name].is_nested():
        return found
    given = cell.rows.select(text(name).cast(pl.Float64, strict=False)).to_series().to_numpy()
    return np.where(np.isnan(given), found, given)


def cached_copies(cell: Cell) -> Bools:
    """The rows that only copy an earlier repeat of their item, though they were to be sampled.

    Only items whose repeats all agree in reply and score have any, so no item's mean rests on them.
    """
    copies = np.zeros(cell.rows.height, dtype=bool)
    if not cell.rows.height or cell.repeats.max() <= 1:
        return copies
    if not (prints := reply_prints(cell)).count():
        return copies
    columns = {"model": cell.model_of, "item": cell.items.of_row, "reply": prints}
    rows = pl.DataFrame(columns | {"score": cell.row_scores, "heat": temperatures(cell)})
    rows = rows.with_row_index("row").drop_nans(["score", "heat"]).filter(pl.col("heat") > 0)
    items = rows.group_by("model", "item").agg(
        pl.col("reply", "heat").first(),
        later=pl.col("row").slice(1),
        same=(pl.col("reply").n_unique() == 1) & (pl.col("score").n_unique() == 1),
    )
    items = items.filter(pl.col("later").list.len() > 0).drop_nulls("reply")
    length, same = pl.col("reply") // 2**32, pl.col("same")
    # A sentence that other items get too is a formula, such as "The correct answer is option B."
    telling = (length >= SENTENCE) & (pl.len().over("model", "reply") == 1)

    def shown(among: pl.Expr, share: float) -> pl.Expr:
        n = (same & among).sum()
        return ((n >= _FEWEST_ITEMS) & (n >= share * among.sum())).over("model")

    items = items.with_columns(telling=telling)
    long = pl.col("telling") & (length >= PARAGRAPH) & (pl.col("heat") >= _HIGH)
    cached = items.filter(
        same & (shown(pl.col("telling"), _OF_SENTENCES) | (long & shown(long, _OF_PARAGRAPHS)))
    )
    copies[cached["later"].explode().drop_nulls().to_numpy()] = True
    return copies

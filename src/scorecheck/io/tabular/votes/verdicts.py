"""A column of verdicts, however it spells them. An unknown one is never a tie."""

import polars as pl

from scorecheck.data.schema import LABEL
from scorecheck.data.verdicts import UNUSABLE, spelt
from scorecheck.io.tabular import values
from scorecheck.io.tabular.sheet import Sheet

_HINT = "Use model_a, model_b, tie or a model's name. Leave it empty if the reply was unusable."


def verdicts(
    sheet: Sheet, column: pl.Series, first: pl.Series, second: pl.Series, everyone: set[str]
) -> pl.Series:
    """A column's verdicts as ``WINNERS``. They may be the names of ``first`` and ``second``."""
    cells = values.labels(column)
    cells = (values.unguard(cells) if sheet.format in ("CSV", "TSV") else cells).cast(LABEL)
    distinct = cells.unique().drop_nulls().cast(pl.String).to_list()
    # Among 0s and 1s, a 1 could be either side.
    numbered = "2" in distinct and "0" not in distinct
    words = {cell: word for cell in distinct if (word := spelt(cell, numbered=numbered))}
    by_word = _mapped(cells, words)
    if not set(distinct) & everyone:
        found = by_word
    else:
        named = pl.when(cells == first).then(pl.lit("model_a", LABEL))
        by_name = pl.select(named.when(cells == second).then(pl.lit("model_b", LABEL))).to_series()
        neither = _mapped(cells, {k: v for k, v in words.items() if v in ("tie", UNUSABLE)})
        found = by_name.fill_null(neither)
        # With models called A and B, it is all names or else all places.
        if found.null_count() > cells.null_count():
            plain = _mapped(cells, {k: v for k, v in words.items() if k not in everyone})
            found = by_word if len(words) == len(distinct) else found.fill_null(plain)
    if found.null_count() > cells.null_count():
        bad = found.is_null() & cells.is_not_null()
        values.refuse(sheet, column, bad, "is not a verdict on this row's two answers", _HINT)
    if UNUSABLE in words.values():
        found = pl.select(pl.when(found != UNUSABLE).then(found)).to_series()
    return found


def _mapped(cells: pl.Series, words: dict[str, str]) -> pl.Series:
    choice: pl.Expr = pl.lit(None, LABEL)
    for word in set(words.values()):
        own = cells.is_in([cell for cell in words if words[cell] == word])
        choice = pl.when(own).then(pl.lit(word, LABEL)).otherwise(choice)
    return pl.DataFrame(cells).with_columns(_word=choice)["_word"]

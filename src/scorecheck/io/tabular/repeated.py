"""A name that stands on several rows of a leaderboard. Such rows are never merged."""

from collections.abc import Sequence

import polars as pl

from scorecheck.data.schema import text
from scorecheck.io.checks import repeated_names
from scorecheck.io.tabular.sheet import Sheet


def kept_apart(
    sheet: Sheet, frame: pl.DataFrame, column: str, by: Sequence[str], within: Sequence[str]
) -> pl.DataFrame:
    """Add to each repeated name its values of ``by``, and then a number if need be.

    Rows that differ in ``within``, such as the date, are one entry at different times.
    """
    name = text(column)
    named = frame.with_columns(name)
    if by:
        tag = pl.concat_str(map(text, by), separator=", ", ignore_nulls=True)
        named = named.with_columns(
            pl.when(tag.n_unique().over(column) > 1).then(name + " (" + tag + ")").otherwise(name)
        )
    place = pl.int_range(1, pl.len() + 1).over([column, *within])
    named = named.with_columns(
        pl.when(place > 1).then(name + " (#" + place.cast(pl.String) + ")").otherwise(name)
    )
    changed = named[column].filter(named[column] != frame[column].cast(pl.String))
    if len(changed):
        names = frame[column].filter(named[column] != frame[column].cast(pl.String)).n_unique()
        sheet.doubts.append(repeated_names(sheet.label, names, changed[0], told_apart=bool(by)))
    return named

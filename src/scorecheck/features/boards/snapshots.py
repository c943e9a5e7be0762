"""Dated scores: snapshots of a whole board, or just the days on which each was measured."""

import numpy as np
import polars as pl

from scorecheck.core.result import Caveat
from scorecheck.core.wording import count, listing

WHOLE = 0.8  # of the most entries that an earlier date had


def _whole_dates(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of the dates that list the board. Any other date is a few reruns or additions."""
    sizes = rows.group_by("b", "date").len().sort("date")
    whole = sizes.filter(pl.col("len") >= WHOLE * pl.col("len").cum_max().over("b"))
    return rows.join(whole, on=["b", "date"], how="semi")


def _relisted(rows: pl.DataFrame) -> bool:
    turn = pl.col("date").rank("dense").over("b")
    turns = rows.select("b", "model", turn=turn, last=turn.max().over("b")).sort("turn")
    again = (pl.col("turn").shift(-1).over("b", "model") == pl.col("turn") + 1).fill_null(False)
    earlier = turns.with_columns(again=again).filter(pl.col("turn") < pl.col("last"))
    return len(earlier) > 0 and float(np.mean(earlier["again"].to_numpy())) >= 0.6


def split(
    rows: pl.DataFrame, signs: list[int]
) -> tuple[pl.DataFrame, pl.DataFrame | None, list[Caveat]]:
    """The scores that stand today, and the snapshots if there are any."""
    latest = rows.filter(pl.col("date").eq_missing(pl.col("date").max().over("b", "model")))
    dated = not rows["date"].null_count() and rows["date"].n_unique() > 1
    if not (dated and _relisted(whole := _whole_dates(rows))):
        message = f"{count(len(rows) - len(latest), 'score')} gave way to a model's later one."
        remedy = "Choose a day with --where date=DAY."
        return (
            latest,
            None,
            [Caveat("latest_scores", "note", message, remedy)] * (len(latest) < len(rows)),
        )
    latest = latest.join(whole.group_by("b").agg(last=pl.col("date").max()), on="b").with_columns(
        listed=pl.col("date") >= pl.col("last"),
        merit=pl.col("score") * pl.col("b").replace_strict(dict(enumerate(signs))),
    )
    now, gone = latest.filter("listed"), latest.filter(~pl.col("listed"))
    if gone.is_empty():
        return now, whole, []
    best = pl.col("merit").filter("listed").max().over("b")
    ahead = latest.filter(pl.col("merit") > best)["model"].unique().sort().to_list()
    message = f"The last snapshot is used, which leaves out {count(len(gone), 'earlier score')}."
    message += f" {listing(ahead, 3)} scored above all that remain." * bool(ahead)
    remedy = "To keep each model's latest score instead, rename the column of dates."
    return (
        now,
        whole,
        [Caveat("delisted", "warning" if ahead else "note", message, remedy, len(gone))],
    )

"""Each judge by itself: how often it is right, and how often it agrees with itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Column, Table
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.contrasts import mean
from scorecheck.stats.intervals import share_of
from scorecheck.stats.sample import Design
from scorecheck.study.judgements.ballots import codes
from scorecheck.study.judgements.verdicts import Verdicts

Row = dict[str, Any]
KEY = columns("label", "judge", "variant", brief=True)
_RATES = {
    "accuracy": True,
    "consistency": True,
    "picks_first": True,
    "sensitivity": True,
    "specificity": True,
    "stability": True,
    "accuracy_decided": False,
    "picks_longer": False,
    "gold_picks_longer": False,
    "passes": False,
}  # and whether the screen shows it


def rate(name: str, values: Floats | Bools, cluster: Ints, level: float) -> Row:
    """Columns NAME, NAME_low and NAME_high. A NaN is left out."""
    known = ~np.isnan(values)
    if not known.any():
        return {}
    own = share_of(values[known].astype(float), Design(cluster[known]), level)
    return {name: own["estimate"], f"{name}_low": own["low"], f"{name}_high": own["high"]}


def _within(
    own: Verdicts, keys: Sequence[str], value: pl.Expr, enough: pl.Expr
) -> tuple[Floats, Ints]:
    groups = (
        own.frame.group_by(keys, maintain_order=True)
        .agg(pl.first("cluster"), value=value, enough=enough)
        .filter("enough")
    )
    return groups["value"].cast(pl.Float64).to_numpy(), codes(groups["cluster"])


def consistency(own: Verdicts) -> tuple[Floats, Ints]:
    """For each unit seen in both orders, whether it got the same usable verdict."""
    said, first = pl.col("said"), pl.col("first")
    same = (said.filter(first).first() == said.filter(~first).first()).fill_null(False)
    return _within(own, ["unit", "repeat"], same, first.drop_nulls().n_unique() == 2)


def stability(own: Verdicts) -> tuple[Floats, Ints]:
    """For each case that was put again unchanged, the share of verdicts that are its commonest."""
    commonest = pl.col("said").unique_counts().max() / pl.len()
    own = own.where(pl.col("said").is_not_null())
    return _within(own, ["unit", "first"], commonest, pl.col("repeat").n_unique() > 1)


def measured(own: Verdicts, level: float) -> Row:
    said, gold, length, first = (own[name] for name in ("said", "gold", "length", "first"))
    usable, labelled = ~np.isnan(said), ~np.isnan(gold)
    row: Row = {"n": len(own), "labelled": labelled.sum(), "unusable": (~usable).sum()}
    row |= {"kind": own.kind, "unit": "fraction"}
    rates = {"accuracy": (said == gold, labelled)}
    if own.kind == "pair":
        decided, sure = usable & (said != 0.5), labelled & (gold != 0.5)
        differ = np.abs(length) > 0
        rates |= {
            "accuracy_decided": (said == gold, decided & sure),
            "picks_first": (said == first, decided & ~np.isnan(first)),
            "picks_longer": (said == (length > 0), decided & differ),
            "gold_picks_longer": (gold == (length > 0), sure & differ),
        }
    elif own.graded:
        row |= _on_a_scale(said[usable & labelled], gold[usable & labelled])
        rates = {}  # a judge that is always one mark high is never right, and yet is perfect
    else:
        rates |= {
            "accuracy_decided": (said == gold, usable & labelled),
            "sensitivity": (said == 1, usable & (gold == 1)),
            "specificity": (said == 0, usable & (gold == 0)),
            "passes": (said == 1, usable),
        }
    for name, (hit, counts) in rates.items():
        row |= rate(name, np.where(counts, hit, np.nan), own.cluster, level)
    if own.frame["first"].count():
        row |= rate("consistency", *consistency(own), level)
    if own.frame["repeat"].n_unique() > 1:
        row |= rate("stability", *stability(own), level)
    if not own.graded and (both := usable & labelled).any():
        shares = [np.array([(v[both] == x).mean() for x in (0, 0.5, 1)]) for v in (said, gold)]
        row["chance"] = shares[0] @ shares[1]
    return row


def unbeaten(verdicts: Verdicts, judge: str, variant: str | None, alpha: float) -> int:
    """How many others this judge is not clearly more accurate than, on the cases they share."""
    right = (
        verdicts.frame.drop_nulls("gold")
        .group_by("judge", "variant", "unit", maintain_order=True)
        .agg(pl.first("cluster"), right=pl.col("said").eq_missing(pl.col("gold")).mean())
    )
    own = (pl.col("judge") == judge) & pl.col("variant").eq_missing(variant)
    best, count = right.filter(own).select("unit", best="right"), 0
    for other in right.filter(~own).partition_by("judge", "variant"):
        both = other.join(best, "unit")
        gap = mean((both["best"] - both["right"]).to_numpy(), both["cluster"].to_numpy())
        count += not gap.interval(alpha)[0] > 0
    return count


def _on_a_scale(said: Floats, gold: Floats) -> Row:
    if len(said) < 3:
        return {}
    varied = said.std() > 0 and gold.std() > 0
    correlation = np.corrcoef(said, gold)[0, 1] if varied else None
    return {"correlation": correlation, "leniency": (said - gold).mean()}


def table(rows: Sequence[Row]) -> Table:
    rates = [
        Column(name + end, "share", brief=brief and not end)
        for name, brief in _RATES.items()
        for end in ("", "_low", "_high")
    ]
    shown = (
        *KEY,
        Column("kind", "text"),
        *rates,
        Column("chance", "share"),
        Column("correlation", "correlation", brief=True),
        Column("leniency", "number", brief=True),
        Column("n", "count", brief=True, header="verdicts"),
        *columns("count", "labelled", "unusable"),
        UNIT,
    )
    return Table.of("Judges", shown, rows)

"""What a judge favours when quality is held fixed: a place, length, itself or its kin.

Each bias is an answer's chance of winning or passing with the trait, less that without it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from scorecheck import wording
from scorecheck.analyses.judging.kin import Kin
from scorecheck.analyses.judging.measures import KEY, Row
from scorecheck.analyses.judging.verdicts import Verdicts
from scorecheck.analyses.scores.common import UNIT, columns
from scorecheck.analyses.votes.ballots import codes
from scorecheck.result import Caveat, Column, Table
from scorecheck.stats import Floats, Ints
from scorecheck.stats.contrasts import Estimate, effect

_FEWEST = 8  # independent items on each side
_TRAITS = {
    "position": ("the first answer", "the second answer", "Judge every pair in both orders."),
    "length": ("longer answers", "shorter answers", "Hold length equal, or correct with labels."),
    "self": ("its own answers", "others' answers to its own", "Use a judge of another family."),
    "family": ("its kin", "others to its kin", "Use a judge of another family."),
}


class Bias(NamedTuple):
    key: Row
    trait: str
    held: str
    estimate: Estimate
    # Where gold holds quality only roughly: the judge's raw leaning, and that less the gold's own.
    beyond: tuple[Estimate, ...] = ()


def _strata(frame: pl.DataFrame, *names: str) -> Ints:
    return codes(frame.select(pl.struct(names).rank("dense")).to_series())


def _at_equal_gold(key: Row, trait: str, own: Verdicts, has: Floats) -> Bias:
    """``has`` is 1 where ``model`` has the trait, 0 where it lacks it or ``other`` has it."""
    keep = ~np.isnan(has + own["said"] + own["gold"])
    said, gold, side = own["said"][keep], own["gold"][keep], has[keep] == 1
    cluster = own.cluster[keep]
    if own.kind == "pair":  # each answer of a pair is a row
        said, gold, side = np.r_[said, 1 - said], np.r_[gold, 1 - gold], np.r_[side, ~side]
        cluster = np.r_[cluster, cluster]
    levels = np.unique(gold, return_inverse=True)[1]
    if levels.max(initial=0) > 20:
        levels = np.searchsorted(np.quantile(gold, np.linspace(0, 1, 11)[1:-1]), gold)
    raw = (effect(v, side, levels * 0, cluster, own.span) for v in (said, said - gold))
    return Bias(key, trait, "gold", effect(said - gold, side, levels, cluster, own.span), (*raw,))


def _position(key: Row, own: Verdicts) -> Bias:
    first = own["first"]
    said = np.where(np.isnan(first), np.nan, own["said"])
    ways = {"both orders": ["unit"], "the pair of models": ["model", "other", "gold"]}
    for held, names in ways.items():
        stratum = _strata(own.frame, *names)
        orders = np.bincount(2 * stratum + (first == 1), ~np.isnan(said), 2 * stratum.max() + 2)
        if orders.reshape(-1, 2).all(axis=1)[stratum].sum() > (~np.isnan(said)).sum() / 2:
            return Bias(key, "position", held, effect(said, first == 1, stratum, own.cluster))
    return _at_equal_gold(key, "position", own, first)


def _longer(own: Verdicts) -> Floats:
    length = pl.col("length")
    middle = 0 if own.kind == "pair" else length.median()
    longer = pl.when(length != middle).then(length > middle).cast(pl.Float64)
    return own.frame.select(longer).to_series().to_numpy()


def _related(own: Verdicts, judge: str, kin: Kin) -> Iterator[tuple[str, Floats]]:
    names = {*own.frame["model"].unique(), *own.frame["other"].drop_nulls().unique()}
    ties = {name: kin.between(judge, name) for name in names}
    mine, theirs = (
        pl.col(side).replace_strict(ties, default=None, return_dtype=pl.String)
        for side in ("model", "other")
    )
    for trait in sorted({each for each in ties.values() if each}):
        lacks = theirs == trait if own.kind == "pair" else pl.lit(True)
        has = pl.when((mine == trait) & theirs.is_null()).then(1.0)
        yield (
            trait,
            own.frame.select(has.when(mine.is_null() & lacks).then(0.0)).to_series().to_numpy(),
        )


def biases_of(key: Row, own: Verdicts, kin: Kin) -> list[Bias]:
    found = [_position(key, own)] if own.frame["first"].count() else []
    if own.frame["gold"].count():
        traits = [("length", _longer(own)), *_related(own, key["judge"], kin)]
        found += [_at_equal_gold(key, trait, own, has) for trait, has in traits]
    unit = {"unit": "raw" if own.graded else "fraction"}
    return [each._replace(key=key | unit) for each in found if each.estimate.units >= _FEWEST]


def rows(found: Sequence[Bias], alpha: float) -> list[Row]:
    """The verdicts hold for all the tests at once (Bonferroni), and the intervals one by one."""
    bar, out = alpha / max(len(found), 1), []
    for key, trait, held, estimate, beyond in found:
        verdict = "none seen"
        if estimate.p() <= bar:
            sure = all(own.p() <= 2 * bar and own.value * estimate.value > 0 for own in beyond)
            verdict = "biased" if sure else "possible"
        low, high = estimate.interval(alpha)
        out.append(
            {**key, "bias": trait, "held_fixed": held, "verdict": verdict, "p": estimate.p()}
            | {"estimate": estimate.value, "se": estimate.se, "low": low, "high": high}
        )
    order = ("biased", "possible", "none seen")
    return sorted(out, key=lambda row: (order.index(row["verdict"]), -abs(row["estimate"])))


def table(found: Sequence[Row]) -> Table:
    shown = (
        *KEY,
        Column("bias", "label", brief=True),
        *columns("difference", "estimate", "low", "high", brief=True),
        Column("se", "error"),
        Column("p", "probability"),
        Column("verdict", "text", brief=True),
        Column("held_fixed", "text"),
        UNIT,
    )
    return Table.of("What each judge favours, with quality held fixed", shown, found)


def name_of(row: Row) -> str:
    return f"{row['judge']} ({row['variant']})" if row.get("variant") else str(row["judge"])


def in_words(row: Row) -> str:
    size = wording.points(abs(row["estimate"]), row["unit"] == "fraction")
    return f"{name_of(row)} favours {_TRAITS[row['bias']][int(row['estimate'] < 0)]} by {size}"


def caveats(found: Sequence[Row]) -> Iterator[Caveat]:
    for trait, (*_, remedy) in _TRAITS.items():
        own = [row for row in found if row["bias"] == trait and row["verdict"] == "biased"]
        if not own:
            continue
        more = wording.listing([name_of(row) for row in own[1:]], 3)
        message = f"{in_words(own[0])}.{f' Also biased: {more}.' * bool(more)}"
        cancels = all(row["held_fixed"] == "both orders" for row in own)
        yield Caveat(
            f"{trait}_bias",
            "note" if cancels else "warning",
            message,
            "Keep using both orders: their mean cancels it." if cancels else remedy,
            len(own),
            tuple(map(in_words, own[:20])),
        )
    if maybe := [row for row in found if row["verdict"] == "possible"]:
        message = (
            f"At equal gold labels {in_words(maybe[0])}. An impartial judge would too, if such "
            "answers are better than their labels say."
        )
        remedy = "To tell, judge answers that differ in that alone."
        examples = tuple(map(in_words, maybe[:20]))
        yield Caveat("possible_bias", "note", message, remedy, len(maybe), examples)

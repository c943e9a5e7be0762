"""What a judge favours when quality is held fixed: a place, length, itself or its kin.

Each bias is an answer's chance of winning or passing with the trait, less that without it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Caveat, Column, Severity, Table
from scorecheck.features.judges.measures import KEY, Row
from scorecheck.stats import Floats, Ints
from scorecheck.stats.contrasts import Estimate, effect
from scorecheck.study.judgements.ballots import codes
from scorecheck.study.judgements.kin import Kin
from scorecheck.study.judgements.verdicts import Verdicts, by_unit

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
    # Gold holds quality only roughly. So: the leaning beyond each that an impartial judge
    # could show.
    beyond: tuple[Estimate, ...] = ()
    blind: bool = False  # the labels lean the same way, and nothing shows how noisy they are


def _strata(frame: pl.DataFrame, *names: str) -> Ints:
    return codes(frame.select(pl.struct(names).rank("dense")).to_series())


def _contrast(own: Verdicts, values: Floats, has: Floats, grade: Floats | None = None) -> Estimate:
    """``has`` is 1 where ``model`` has a trait, and 0 where it lacks it or ``other`` has it.

    Of a pair, the ``values`` are a lead of ``model``, and so is its ``grade``.
    """
    grade = np.zeros(len(own)) if grade is None else grade
    keep = ~np.isnan(has + own["said"] + own["gold"])
    values, grade, side, cluster = values[keep], grade[keep], has[keep] == 1, own.cluster[keep]
    if own.kind == "pair":  # each of its answers is a row
        values, grade = np.r_[values, -values], np.r_[grade, -grade]
        side, cluster = np.r_[side, ~side], np.r_[cluster, cluster]
    return effect(values, side, np.unique(grade, return_inverse=True)[1], cluster, own.span)


def _strong_over_weak(own: Verdicts, among: pl.Expr) -> tuple[Estimate, Estimate] | None:
    """How far the judge sets strong models from weak ones, and how far the gold labels do.

    An impartial judge scales any other leaning of the labels by about the same ratio: down if it
    is the noisier, and up if they are.
    """
    units = by_unit(own.where(among & pl.col("gold").is_not_null()))
    strength = dict(units.group_by("model").agg((pl.col("said") + pl.col("gold")).mean()).rows())
    if len(strength) < 2:
        return None
    mine, theirs = (
        pl.col(side).replace_strict(strength, default=None, return_dtype=pl.Float64)
        for side in ("model", "other")
    )
    stronger = mine > (theirs if own.kind == "pair" else np.mean([*strength.values()]))
    has = own.frame.select(pl.when(among).then(stronger).cast(pl.Float64)).to_series().to_numpy()
    said, gold = (_contrast(own, own[name] - 0.5, has) for name in ("said", "gold"))
    return (said, gold) if said.p() < 0.001 and said.value > 0 else None


def _at_equal_gold(
    key: Row, trait: str, own: Verdicts, has: Floats, peers: Floats | None = None
) -> Bias:
    said, gold, held = own["said"] - 0.5, own["gold"] - 0.5, "gold"
    grade = 100 * gold
    if len(np.unique(gold)) > 20:
        grade = 100.0 * np.searchsorted(np.nanquantile(gold, np.linspace(0, 1, 11)[1:-1]), gold)
    if peers is not None:
        grade, held = grade + np.nan_to_num(np.round(4 * peers - 2)), "gold and other judges"
    raw, golden = (_contrast(own, values, has) for values in (said, gold))
    beyond = [raw, raw - golden]
    apart = np.isnan(has) if own.kind == "pair" else has == 0
    of_models = trait in ("self", "family")
    found = _strong_over_weak(own, pl.lit(pl.Series(apart | (not of_models))))
    if golden.p() < 0.05 and found:
        # Multiplied out, as a ratio's error is ill known. The slack allows for curvature.
        scaled = [
            (raw * found[1] - golden * found[0] * slack) / max(found[1].value, 0.001)
            for slack in (0.9, 1.1)
        ]
        beyond = scaled if of_models else [*beyond, *scaled]
    estimate = _contrast(own, said - gold, has, grade)
    blind = golden.p() < 0.05 and golden.value * estimate.value > 0 and not found
    return Bias(key, trait, held, estimate, tuple(beyond), blind)


def _position(key: Row, own: Verdicts) -> Bias:
    first = own["first"]
    said = np.where(np.isnan(first), np.nan, own["said"])
    ways = {"both orders": ["unit"], "the pair of models": ["model", "other", "gold"]}
    for held, names in ways.items():
        stratum = _strata(own.frame, *names)
        orders = np.bincount(2 * stratum + (first == 1), ~np.isnan(said), 2 * stratum.max() + 2)
        if (orders[::2] * orders[1::2] > 0)[stratum].sum() > (~np.isnan(said)).sum() / 2:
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


def _peers(judge: str, own: Verdicts, everyone: Verdicts, kin: Kin) -> Floats | None:
    """What unrelated judges made of each unit, from 0 to 1: a finer measure of its quality."""
    others = [name for name in everyone.frame["judge"].unique() if name != judge]
    if own.graded or not (others := [name for name in others if not kin.between(judge, name)]):
        return None
    theirs = (
        everyone.frame.filter(pl.col("judge").is_in(others)).group_by("unit").agg(pl.mean("said"))
    )
    return (
        own.frame.select("unit")
        .join(theirs, "unit", "left", maintain_order="left")["said"]
        .to_numpy()
    )


def biases_of(key: Row, own: Verdicts, everyone: Verdicts, kin: Kin) -> list[Bias]:
    found = [_position(key, own)] if own.frame["first"].count() else []
    if own.frame["gold"].count():
        found.append(_at_equal_gold(key, "length", own, _longer(own)))
        found += [
            _at_equal_gold(key, trait, own, has, _peers(key["judge"], own, everyone, kin))
            for trait, has in _related(own, key["judge"], kin)
        ]
    unit = {"unit": "raw" if own.graded else "fraction"}
    return [each._replace(key=key | unit) for each in found if each.estimate.units >= _FEWEST]


def rows(found: Sequence[Bias], alpha: float) -> list[Row]:
    """The verdicts hold for all the tests at once (Bonferroni), and the intervals one by one."""
    bar, out = alpha / max(len(found), 1), []
    for key, trait, held, estimate, beyond, blind in found:
        sure = False
        verdict = "unclear" if estimate.p() <= alpha else "none seen"
        if estimate.p() <= bar:
            sure = all(own.p() <= 2 * bar and own.value * estimate.value > 0 for own in beyond)
            verdict = "biased" if sure and not blind else "possible"
        low, high = estimate.interval(alpha)
        least = min(abs(own.value) for own in (estimate, *beyond)) if sure else None
        out.append(
            {**key, "bias": trait, "held_fixed": held, "verdict": verdict, "p": estimate.p()}
            | {"estimate": estimate.value, "se": estimate.se, "low": low, "high": high}
            | {"at_least": least}
        )
    order = ("biased", "possible", "unclear", "none seen")
    return sorted(out, key=lambda row: (order.index(row["verdict"]), -abs(row["estimate"])))


def table(found: Sequence[Row]) -> Table:
    shown = (
        *KEY,
        Column("bias", "label", brief=True),
        *columns("difference", "estimate", "low", "high", brief=True),
        *columns("error", "se", "at_least"),
        Column("p", "probability"),
        Column("verdict", "text", brief=True),
        Column("held_fixed", "text"),
        UNIT,
    )
    return Table.of("What each judge favours, with quality held fixed", shown, found)


def name_of(row: Row) -> str:
    return f"{row['judge']} ({row['variant']})" if row.get("variant") else str(row["judge"])


def in_words(row: Row) -> str:
    what = _TRAITS[row["bias"]][int(row["estimate"] < 0)]
    if row["verdict"] != "biased":
        return f"{name_of(row)} may favour {what}"
    size = wording.points(row["at_least"], row["unit"] == "fraction")
    more = " or more" * (row["at_least"] < 0.9 * abs(row["estimate"]))
    return f"{name_of(row)} favours {what} by {size}{more}"


def caveats(found: Sequence[Row]) -> Iterator[Caveat]:
    for trait, (*_, remedy) in _TRAITS.items():
        own = [row for row in found if row["bias"] == trait and row["verdict"] == "biased"]
        if not own:
            continue
        more = wording.listing([name_of(row) for row in own[1:]], 3)
        message = f"{in_words(own[0])}.{f' Also biased: {more}.' * bool(more)}"
        cancels = all(row["held_fixed"] == "both orders" and row["at_least"] < 0.5 for row in own)
        yield Caveat(
            f"{trait}_bias",
            "note" if cancels else "warning",
            message,
            "Keep using both orders: their mean cancels it." if cancels else remedy,
            len(own),
            tuple(map(in_words, own[:20])),
        )
    if maybe := [row for row in found if row["verdict"] == "possible"]:
        maybe.sort(key=lambda row: row["at_least"] is None)
        severity: Severity = "note" if maybe[0]["at_least"] is None else "warning"
        message = (
            f"{in_words(maybe[0])}. But an impartial judge would look the same, if the labels miss "
            "part of how good each answer is."
        )
        remedy = "To tell, judge answers that differ in that alone."
        examples = tuple(map(in_words, maybe[:20]))
        yield Caveat("possible_bias", severity, message, remedy, len(maybe), examples)

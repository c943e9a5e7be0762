"""What a judge favours when quality is held fixed: a place, length, itself or its kin.

Each bias is an answer's chance of winning or passing with the trait, less that without it.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.features.judges.measures import Judge
from scorecheck.stats import Floats
from scorecheck.stats.contrasts import Estimate, effect
from scorecheck.study.checks.judgements import Kin, Tie
from scorecheck.study.judgements.ballots import codes
from scorecheck.study.judgements.verdicts import Verdicts, by_unit

FEWEST_ITEMS = 8  # independent ones, on each side
Trait = Literal["position", "length", "self", "family"]
HeldFixed = Literal["both orders", "the pair of models", "gold", "gold and other judges"]
Verdict = Literal["biased", "possible", "unclear", "none seen"]
_FAVOURED = {
    "position": ("the first answer", "the second answer"),
    "length": ("longer answers", "shorter answers"),
    "self": ("its own answers", "others' answers to its own"),
    "family": ("its kin", "others to its kin"),
}


class Bias(NamedTuple):
    """One judge's leaning toward one trait. :func:`with_verdicts` fills in the last two fields."""

    judge: Judge
    trait: Trait
    unit: str
    held_fixed: HeldFixed
    leaning: Estimate
    # Gold holds quality only roughly. So: the leaning beyond each that an impartial judge
    # could show.
    beyond: tuple[Estimate, ...] = ()
    confounded: bool = False  # the labels lean the same way, and nothing shows how noisy they are
    verdict: Verdict = "none seen"
    at_least: float = np.nan  # the smallest of these measures, if all are significant

    def __str__(self) -> str:
        what = _FAVOURED[self.trait][int(self.leaning.value < 0)]
        if self.verdict != "biased":
            return f"{self.judge} may favour {what}"
        size = wording.points(self.at_least, self.unit == "fraction")
        more = " or more" if self.at_least < 0.9 * abs(self.leaning.value) else ""
        return f"{self.judge} favours {what} by {size}{more}"


def _numbers(own: Verdicts, value: pl.Expr) -> Floats:
    return own.frame.select(value.cast(pl.Float64)).to_series().to_numpy()


def _contrast(own: Verdicts, values: Floats, has: Floats, grade: Floats | None = None) -> Estimate:
    """The mean of ``values`` with a trait less that without it, at equal ``grade``.

    ``has`` is 1 where ``model`` has the trait, and 0 where it lacks it or ``other`` has it.
    Of a pair, the ``values`` are a lead of ``model``, and so is its ``grade``.
    """
    grade = np.zeros(len(own)) if grade is None else grade
    keep = ~np.isnan(has + own["verdict"] + own["gold"])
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
    strength = dict(units.group_by("model").agg((pl.col("verdict") + pl.col("gold")).mean()).rows())
    if len(strength) < 2:
        return None
    mine, theirs = (
        pl.col(side).replace_strict(strength, default=None, return_dtype=pl.Float64)
        for side in ("model", "other")
    )
    stronger = mine > (theirs if own.kind == "pair" else np.mean([*strength.values()]))
    has = _numbers(own, pl.when(among).then(stronger))
    verdict, gold = (_contrast(own, own[name] - 0.5, has) for name in ("verdict", "gold"))
    return (verdict, gold) if verdict.p() < 0.001 and verdict.value > 0 else None


def _at_equal_gold(
    judge: Judge, trait: Trait, own: Verdicts, has: Floats, peers: Floats | None = None
) -> Bias:
    verdict, gold = own["verdict"] - 0.5, own["gold"] - 0.5
    held: HeldFixed = "gold"
    grade = 100 * gold
    if len(np.unique(gold)) > 20:
        grade = 100.0 * np.searchsorted(np.nanquantile(gold, np.linspace(0, 1, 11)[1:-1]), gold)
    if peers is not None:
        grade, held = grade + np.nan_to_num(np.round(4 * peers - 2)), "gold and other judges"
    raw, golden = (_contrast(own, values, has) for values in (verdict, gold))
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
    estimate = _contrast(own, verdict - gold, has, grade)
    confounded = golden.p() < 0.05 and golden.value * estimate.value > 0 and not found
    return Bias(judge, trait, own.score_unit, held, estimate, tuple(beyond), confounded)


def _position(judge: Judge, own: Verdicts) -> Bias:
    first = own["first"]
    verdict = np.where(np.isnan(first), np.nan, own["verdict"])
    ways: dict[HeldFixed, list[str]]
    ways = {"both orders": ["unit"], "the pair of models": ["model", "other", "gold"]}
    for held, names in ways.items():
        stratum = codes(own.frame.select(pl.struct(names).rank("dense")).to_series())
        orders = np.bincount(2 * stratum + (first == 1), ~np.isnan(verdict), 2 * stratum.max() + 2)
        if (orders[::2] * orders[1::2] > 0)[stratum].sum() > (~np.isnan(verdict)).sum() / 2:
            leaning = effect(verdict, first == 1, stratum, own.cluster)
            return Bias(judge, "position", own.score_unit, held, leaning)
    return _at_equal_gold(judge, "position", own, first)


def _longer(own: Verdicts) -> Floats:
    length = pl.col("length")
    middle = 0 if own.kind == "pair" else length.median()
    return _numbers(own, pl.when(length != middle).then(length > middle))


def _related(own: Verdicts, judge: str, kin: Kin) -> Iterator[tuple[Tie, Floats]]:
    names = {*own.frame["model"].unique(), *own.frame["other"].drop_nulls().unique()}
    ties = {name: kin.between(judge, name) for name in names}
    mine, theirs = (
        pl.col(side).replace_strict(ties, default=None, return_dtype=pl.String)
        for side in ("model", "other")
    )
    for trait in sorted({each for each in ties.values() if each}):
        lacks = theirs == trait if own.kind == "pair" else pl.lit(True)
        has = pl.when((mine == trait) & theirs.is_null()).then(1.0)
        yield trait, _numbers(own, has.when(mine.is_null() & lacks).then(0.0))


def _peers(judge: str, own: Verdicts, everyone: Verdicts, kin: Kin) -> Floats | None:
    """What unrelated judges made of each unit, from 0 to 1: a finer measure of its quality."""
    others = [name for name in everyone.frame["judge"].unique() if name != judge]
    if own.graded or not (others := [name for name in others if not kin.between(judge, name)]):
        return None
    theirs = everyone.frame.filter(pl.col("judge").is_in(others)).group_by("unit")
    units = own.frame.select("unit")
    means = units.join(theirs.agg(pl.mean("verdict")), "unit", "left", maintain_order="left")
    return means["verdict"].to_numpy()


def biases_of(judge: Judge, own: Verdicts, everyone: Verdicts, kin: Kin) -> list[Bias]:
    """Each leaning that this judge's verdicts are enough to measure."""
    found = [_position(judge, own)] if own.frame["first"].count() else []
    if own.frame["gold"].count():
        found.append(_at_equal_gold(judge, "length", own, _longer(own)))
        found += [
            _at_equal_gold(judge, trait, own, has, _peers(judge.name, own, everyone, kin))
            for trait, has in _related(own, judge.name, kin)
        ]
    return [each for each in found if each.leaning.units >= FEWEST_ITEMS]


def with_verdicts(biases: Sequence[Bias], alpha: float) -> list[Bias]:
    """The surest and largest first. The verdicts hold for all the tests at once (Bonferroni)."""
    bar, found = alpha / max(len(biases), 1), []
    for bias in biases:
        leaning = bias.leaning
        if not leaning.p() <= bar:
            found.append(bias._replace(verdict="unclear") if leaning.p() <= alpha else bias)
        elif all(own.p() <= 2 * bar and own.value * leaning.value > 0 for own in bias.beyond):
            least = min(abs(own.value) for own in (leaning, *bias.beyond))
            verdict: Verdict = "possible" if bias.confounded else "biased"
            found.append(bias._replace(verdict=verdict, at_least=least))
        else:
            found.append(bias._replace(verdict="possible"))
    order = get_args(Verdict)
    return sorted(found, key=lambda each: (order.index(each.verdict), -abs(each.leaning.value)))

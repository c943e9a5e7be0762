"""What the checks say of each model's score and of the panel, and what checks would gain."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl

from scorecheck.core.reporting import UNIT
from scorecheck.core.result import brief, detail
from scorecheck.data.verdicts import OracleVerdict
from scorecheck.features.adjudication import sampling
from scorecheck.features.adjudication.judged_units import STRATA, JudgedUnits
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.intervals import share_of
from scorecheck.stats.sample import Design
from scorecheck.stats.survey import stratified_share

_CURVE_POINTS = 20


class Stratum(NamedTuple):
    stratum: Annotated[str, detail("text")]
    units: Annotated[int, detail("count")]
    checked: Annotated[int, detail("count")]
    unresolved: Annotated[int, detail("count")]
    minority_right: Annotated[float, detail("count")]
    all_wrong: Annotated[float, detail("count")]
    majority_wrong: Annotated[float, detail("number")]


class Rate(NamedTuple):
    """An outcome was ``seen`` in ``n`` checks, of so many ``units`` in all."""

    units: int
    n: int
    seen: float
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan


class Rates(NamedTuple):
    minority_right: Rate  # of the splits that have a majority
    unanimous_and_wrong: Rate
    all_wrong: Rate
    majority_wrong: Rate


@dataclass(frozen=True, kw_only=True)
class AdjudicatedScore:
    """A model's score by majority vote and, once something is checked, after adjudication."""

    model: Annotated[str, brief("model")]
    benchmark: Annotated[str | None, brief("label")]
    variant: Annotated[str | None, brief("label")]
    majority: Annotated[float, brief("score", "by majority")]
    estimate: Annotated[float, brief("score")] = np.nan
    se: Annotated[float, detail("error")] = np.nan
    low: Annotated[float, brief("score")] = np.nan
    high: Annotated[float, brief("score")] = np.nan
    n: Annotated[int, brief("count")]
    checked: Annotated[int, brief("count")]
    these_low: Annotated[float, detail("score")] = np.nan  # the interval for these items alone
    these_high: Annotated[float, detail("score")] = np.nan
    if_against: Annotated[float, detail("score")] = np.nan  # if each unresolved check went so
    if_for: Annotated[float, detail("score")] = np.nan
    unit: Annotated[str, UNIT]


@dataclass(frozen=True)
class CheckedSample:
    """Judged units, and the checks of the first in their queue."""

    judged: JudgedUnits
    checks: Mapping[int, OracleVerdict]
    level: float

    @cached_property
    def truth(self) -> Floats:
        truth = np.full(len(self.judged), np.nan)
        truth[list(self.checks)] = np.array([c.value for c in self.checks.values()], dtype=float)
        return truth

    @cached_property
    def sent(self) -> Bools:
        return np.isin(np.arange(len(self.judged)), list(self.checks))

    @cached_property
    def resolved(self) -> Bools:
        return ~np.isnan(self.truth)

    @cached_property
    def outcomes(self) -> tuple[Floats, Floats, Floats]:
        """For each resolved unit: minority right, all wrong, and majority wrong."""
        judged, truth = self.judged, self.truth
        right = judged.majority_right(truth)
        dissent = judged.share_right(truth, judged.votes["dissent"].to_numpy()) > 0
        minority_right = dissent & (right == 0) & ~judged["undecided"]
        all_wrong = (judged.share_right(truth) == 0) & (judged["verdicts"] > 0)
        return 1.0 * minority_right, 1.0 * all_wrong, 1 - right

    def strata(self) -> Iterator[Stratum]:
        for number, name in enumerate(STRATA):
            own = self.judged["stratum"] == number
            seen = own & self.resolved
            sizes = own.sum(), seen.sum(), (own & self.sent & ~seen).sum()
            yield Stratum(name, *sizes, *(float(each[seen].sum()) for each in self.outcomes))

    def rates(self) -> Rates:
        stratum, (minority_right, all_wrong, majority_wrong) = self.judged["stratum"], self.outcomes
        unanimous, everything = stratum == sampling.UNANIMOUS, stratum >= 0

        def rate(outcome: Floats, among: Bools) -> Rate:
            seen, sizes = among & self.resolved, np.bincount(stratum, among)
            hits, sampled = (np.bincount(stratum, seen * each)[sizes > 0] for each in (outcome, 1))
            counts = int(among.sum()), int(seen.sum()), float(hits.sum())
            if not (among.any() and sampled.all()):
                return Rate(*counts)
            share = stratified_share(1.0 * hits, 1.0 * sampled, 1.0 * sizes[sizes > 0], self.level)
            return Rate(*counts, *share)

        return Rates(
            rate(minority_right, ~unanimous & ~self.judged["undecided"]),
            rate(all_wrong, unanimous),
            rate(all_wrong, everything),
            rate(majority_wrong, everything),
        )

    def scores(self) -> list[AdjudicatedScore]:
        """Each model's. Of pairs, it is the win rate against those it met, with a tie as half."""
        units, keys = self.judged.units, ["benchmark", "variant", "model"]
        sides = [units.select("unit", *keys, flipped=False)]
        if self.judged.pairs:
            sides.append(units.select("unit", *keys[:2], model="other", flipped=True))

        def order(score: AdjudicatedScore) -> tuple[str, str, float, str]:
            value = score.majority if np.isnan(score.estimate) else score.estimate
            return score.benchmark or "", score.variant or "", -value, score.model or ""

        return sorted(map(self._score, pl.concat(sides).partition_by(keys)), key=order)

    def _score(self, part: pl.DataFrame) -> AdjudicatedScore:
        """The majority's score, plus the stratified estimate of what the oracle would change."""
        judged, resolved, sent = self.judged, self.resolved, self.sent
        own, flipped = part["unit"].to_numpy(), part["flipped"].to_numpy()
        known = np.r_[judged.ends, self.truth[resolved]]
        bottom, span = known.min(), np.ptp(known)
        majority, truth = (
            np.where(flipped, 1 - values[own], (values[own] - bottom) / span)
            for values in (judged["majority"], self.truth)
        )
        score = AdjudicatedScore(
            model=part["model"][0], benchmark=part["benchmark"][0], variant=part["variant"][0],
            majority=bottom + span * majority.mean(), n=len(own), checked=int(resolved[own].sum()),
            unit="fraction" if judged.fraction else "raw",
        )  # fmt: skip
        if not resolved.any():
            return score

        # Other models' units stay in the sample as zeros, so that no cell needs a check of its own.
        change, least, most = np.zeros((3, len(judged)))
        change[own], least[own], most[own] = np.array([truth - majority, -majority, 1 - majority])
        change = np.nan_to_num(change)

        def total(unresolved: Floats, seen: Bools) -> Floats:
            values = np.where(resolved, change, unresolved)
            found = sampling.total(values, judged["stratum"], seen, least, most, self.level)
            return np.asarray(np.add(found, majority.sum() * np.array([1, 0, 1, 1])) / len(own))

        middle = worst = best = total(change, resolved)
        if (sent & ~resolved).any():  # they may be unlike the rest, so the interval assumes nothing
            worst, best = total(least, sent), total(most, sent)
        estimate = float(np.clip(middle[0], 0, 1))
        ends = np.array([min(worst[2], estimate), max(best[3], estimate)]).clip(0, 1)

        # Other items would give another score, even if every verdict were checked.
        values, cluster = np.where(np.isnan(truth), majority, truth), judged["cluster"][own]
        clustered = len(np.unique(cluster)) < len(own)
        items = share_of(values, Design(clusters=cluster if clustered else None), self.level)
        half_widths = np.hypot(ends - estimate, np.r_[items.low, items.high] - values.mean())
        extremes = (np.nan, np.nan) if best is middle else (worst[0], best[0])
        shares = np.clip([estimate, *(estimate + half_widths * [-1, 1]), *ends, *extremes], 0, 1)
        estimate, low, high, these_low, these_high, if_against, if_for = bottom + span * shares
        return replace(
            score, estimate=estimate, se=span * np.hypot(middle[1], items.se), low=low, high=high,
            these_low=these_low, these_high=these_high, if_against=if_against, if_for=if_for,
        )  # fmt: skip


class Curve(NamedTuple):
    """The final verdicts' accuracy on the ``n`` units with gold, after each number of ``calls``."""

    n: int
    calls: Ints
    splits_first: Floats
    at_random: Floats
    majority: float
    best_judge: tuple[str, float] | None  # in hindsight, with its accuracy alone


def accuracy_curve(judged: JudgedUnits, budget: int) -> Curve | None:
    """Accuracy by budget, with gold as the oracle. Each is the exact mean over all draws."""
    gold = judged["gold"]
    if not (size := int((known := ~np.isnan(gold)).sum())):
        return None
    wrong, stratum = 1 - judged.majority_right(gold)[known], judged["stratum"][known]
    rates = np.bincount(stratum, wrong) / np.bincount(stratum).clip(1)
    mended = np.r_[0, rates[stratum[sampling.queue(stratum, np.arange(size))]].cumsum()]
    points = np.r_[np.linspace(0, size, _CURVE_POINTS + 1).round(), min(budget, size)]
    calls, start, best = np.unique(points).astype(int), 1 - wrong.mean(), None
    judges, member = np.unique(judged.votes["judge"].to_numpy(), return_inverse=True)
    if len(judges) > 1:
        unit, verdict, weight = (judged.votes[n].to_numpy() for n in ("unit", "verdict", "weight"))
        alone = np.bincount(member, weight * judged.agree(verdict, gold[unit])) / size
        best = judges[alone.argmax()], min(alone.max(), 1.0)
    lines = ((start + each / size).clip(0, 1) for each in (mended[calls], wrong.mean() * calls))
    splits_first, at_random = lines
    return Curve(size, calls, splits_first, at_random, start, best)

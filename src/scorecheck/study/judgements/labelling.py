"""How the gold labels were chosen. Those that are plainly no random sample correct nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from scorecheck.stats import Bools
from scorecheck.stats.label_balance import imbalance, levels
from scorecheck.study.judgements.ballots import codes
from scorecheck.study.judgements.verdicts import Verdicts

REMEDY = "Draw answers at random, whatever the judge said of them, and give only their labels."
_CHANCE = 0.001  # that a random sample is refused, over all the tests
_MOST_TASKS = 10
_NEARLY_ALL = 0.9  # so many labels describe the judge, however they were chosen


@dataclass(frozen=True)
class Chosen:
    """What labels were chosen by: the verdicts, the truth itself, or the case's task or length."""

    by: Literal["verdict", "truth", "cases"]
    sign: str  # what shows it, in words


@dataclass(frozen=True)
class _Test:
    """Whether one judge's labelled cases have a trait as often as the rest, ``within`` strata."""

    cases: pl.DataFrame
    trait: Bools
    words: str
    within: str = "match"
    among: float = 1  # the traits from which this one was picked as the likeliest

    def signs(self) -> list[tuple[float, str]]:
        """A p-value, and what it is about: for all the models together, and for each."""
        cases, found = self.cases, []
        model, labelled = cases["place"].to_numpy(), cases["labelled"].to_numpy()
        names = [f" of {name}" for name in cases["model"].unique().sort()]
        groups = [(np.zeros_like(model), [""])]
        if names[1:]:
            groups.append((model, names))
        stratum, cluster = cases[self.within].to_numpy(), cases["cluster"].to_numpy()
        for group, whose in groups:
            own = imbalance(self.trait, labelled, stratum, group, cluster)
            for p, mine, rest, of in zip(*own, whose, strict=True):
                sign = f"{mine:.0%} of the labelled answers{of} {self.words}"
                found.append((float(p) * self.among, f"{sign}, against {rest:.0%} of the rest"))
        return found


def chosen(verdicts: Verdicts) -> Chosen | None:
    """How the gold labels were chosen; None if they could be a random sample for each model."""
    frame = verdicts.frame.drop_nulls("verdict")
    if frame["gold"].count() in (0, len(frame)):
        return None
    if not (judges := _cases(frame, pairs=verdicts.kind == "pair")):
        return None
    if sign := _clearest_sign([t for own in judges for t in _verdict_tests(own, verdicts)]):
        if frame["gold"].count() >= _NEARLY_ALL * len(frame):
            return Chosen("cases", sign)
        return Chosen("truth" if _balanced_by_truth(verdicts, judges) else "verdict", sign)
    if sign := _clearest_sign([*_case_tests(max(judges, key=len))]):
        return Chosen("cases", sign)
    return None


def usable(verdicts: Verdicts, how: Chosen | None) -> Verdicts:
    """The verdicts, without their labels if those were chosen by the verdicts."""
    if how is None or how.by != "verdict":
        return verdicts
    return replace(verdicts, frame=verdicts.frame.with_columns(gold=pl.lit(None, pl.Float64)))


def _cases(frame: pl.DataFrame, *, pairs: bool) -> list[pl.DataFrame]:
    """For each judge, a row for each answer. A pair has one from each side."""
    verdict = pl.col("verdict")
    cases = (
        frame.group_by("judge", "variant", "unit", maintain_order=True)
        .agg(
            pl.first("model", "other", "cluster", "benchmark", "subject", "item", "length", "gold"),
            verdict.mean(),
        )
        .with_columns(
            labelled=pl.col("gold").is_not_null(),
            split=verdict.n_unique().over("unit") > 1,
            changed=(verdict.n_unique().over("judge", "variant", "benchmark", "item") > 1)
            & pl.col("item").is_not_null(),
            task=pl.concat_str("benchmark", "subject", separator="/", ignore_nulls=True),
        )
    )
    if pairs:
        cases = cases.with_columns(pl.col("length").abs())
        cases = pl.concat([cases, cases.with_columns(-verdict + 1, model="other", other="model")])
    return [
        own.with_columns(
            place=pl.col("model").rank("dense").cast(pl.Int64) - 1,
            match=pl.struct("model", "other", "benchmark").rank("dense").cast(pl.Int64) - 1,
        )
        for own in cases.partition_by("judge", "variant")
        if 0 < own["labelled"].sum() < len(own)
    ]


def _verdict_tests(cases: pl.DataFrame, verdicts: Verdicts) -> Iterator[_Test]:
    verdict, judge = cases["verdict"].to_numpy(), cases["judge"][0]
    level = levels(verdict)
    for each in range(level.max()):
        top = verdict[level <= each].max()
        marked = f"got {top:g} or less from {judge}"
        if not (verdicts.graded or top):
            marked = f"{'lost under' if verdicts.kind == 'pair' else 'were failed by'} {judge}"
        yield _Test(cases, level <= each, marked)
    if level.max() > 1:
        middling = (level > 0) & (level < level.max())
        yield _Test(cases, middling, f"got neither the best nor the worst from {judge}")
    if cases["split"].any():
        yield _Test(cases, cases["split"].to_numpy(), "split the judges")
    if verdicts.kind == "single" and cases["changed"].any():
        words = "are to items on which the models' scores differ"
        yield _Test(cases, cases["changed"].to_numpy(), words)


def _case_tests(cases: pl.DataFrame) -> Iterator[_Test]:
    if cases["length"].n_unique() > 1:
        long = cases.select((pl.col("length") > pl.median("length")).fill_null(False))
        words = "differ much in length" if cases["other"].count() else "are long"
        yield _Test(cases, long.to_series().to_numpy(), words, "place")
    for column, words in (("task", "are on"), ("other", "are matched with")):
        if cases[column].n_unique() > 1:
            value, labelled = codes(cases[column].fill_null("")), cases["labelled"].to_numpy()
            names = cases[column].fill_null("").unique().sort()
            excess = np.bincount(value, labelled - labelled.mean())
            for each in np.argsort(-np.abs(excess))[:_MOST_TASKS]:
                trait = f"{words} {names[int(each)]}"
                yield _Test(cases, value == each, trait, "place", max(1, len(names) / _MOST_TASKS))


def _clearest_sign(tests: Sequence[_Test]) -> str | None:
    signs = [sign for test in tests for sign in test.signs()]
    least = min(signs, key=lambda sign: sign[0], default=None)
    return least[1] if least and least[0] * len(signs) <= _CHANCE / 2 else None


def _balanced_by_truth(verdicts: Verdicts, judges: Sequence[pl.DataFrame]) -> bool:
    """Whether exactly half of the labels are passes, where no judge's verdicts were evened."""
    labelled = [own.filter("labelled") for own in judges]
    return (
        verdicts.kind == "single"
        and not verdicts.graded
        and all(own["gold"].mean() == 0.5 for own in labelled)
        and all(own["verdict"].mean() not in (0, 0.5, 1) for own in labelled)
    )

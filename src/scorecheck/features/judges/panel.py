"""Judges together: whether they err together, and whether their vote beats the best of them.

Arrays are judges by cases.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import comb
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl

from scorecheck.core.options import Options
from scorecheck.core.reporting import UNIT, with_limits
from scorecheck.core.result import brief, detail
from scorecheck.stats import Floats, Ints
from scorecheck.stats.contrasts import Estimate, mean
from scorecheck.stats.intervals import NO_INTERVAL, Interval
from scorecheck.stats.sample import ratio
from scorecheck.study.judgements.ballots import codes
from scorecheck.study.judgements.verdicts import Verdicts

FEWEST_CASES, _MOST_PANELS, _MOST_SLICES, _FOLDS = 10, 500, 60, 5
_CASE = ("unit", "first", "repeat")


@dataclass(frozen=True, kw_only=True)
class PanelValue:
    """What some judges are worth together, on their shared cases. An unknown figure is NaN."""

    members: list[str]
    variant: str | None
    task: str | None = None
    month: str | None = None
    error_correlation: Annotated[Interval, with_limits(brief("correlation"))] = NO_INTERVAL
    effective_judges: Annotated[Interval, with_limits(brief("number"))] = NO_INTERVAL
    majority: Annotated[float, brief("share")] = np.nan
    best: Annotated[float, brief("share", "best alone")] = np.nan
    best_member: Annotated[str | None, detail("text")] = None
    gain: Annotated[Interval, with_limits(detail("difference"))] = NO_INTERVAL
    agreement: Annotated[float, detail("share")]
    n: Annotated[int, detail("count", "cases")]
    labelled: Annotated[int | None, detail("count")] = None
    unit: Annotated[str, UNIT] = "fraction"
    most_independent: "PanelValue | None" = None  # of its smaller panels

    @property
    def measured(self) -> bool:
        """Whether the gold labels show how far these judges err together."""
        return not np.isnan(self.error_correlation.estimate)


class JudgePair(NamedTuple):
    judge: Annotated[str, detail("text")]
    other: Annotated[str, detail("text")]
    variant: Annotated[str | None, brief("label")]
    error_correlation: Annotated[float, detail("correlation")]
    agreement: Annotated[float, detail("share")]
    unit: Annotated[str, UNIT] = "fraction"


@dataclass(frozen=True)
class JudgePanel:
    """Judges, and the cases that all of them saw."""

    names: list[str]
    variant: str | None
    cases: pl.DataFrame
    verdicts: Floats
    options: Options
    graded: bool = False  # then an error is the distance from the gold, and there is no vote

    @classmethod
    def of(cls, own: Verdicts, options: Options) -> "JudgePanel | None":
        """The panel in one variant's verdicts, if it has two judges or more.

        Judges are matched on the order shown too, unless that loses most of the cases.
        """
        strict, loose = (cls._on(own.frame, keys, options) for keys in (_CASE, _CASE[:1]))
        size = [(len(each.names), len(each.cases)) for each in (strict, loose)]
        best = strict if size[0][0] >= size[1][0] and size[0][1] >= 0.75 * size[1][1] else loose
        return replace(best, graded=own.graded) if len(best.names) > 1 else None

    @classmethod
    def _on(cls, frame: pl.DataFrame, keys: Sequence[str], options: Options) -> "JudgePanel":
        # Shuffled, so that where a judge saw a case twice neither order is preferred.
        frame = frame.sort("judge", *_CASE).sample(fraction=1, shuffle=True, seed=options.seed)
        frame = frame.with_columns(case=pl.struct(keys).rank("dense") - 1).unique(
            ["judge", "case"], keep="first", maintain_order=True
        )
        cases = frame.unique("case", keep="first").sort("case")
        names = sorted(frame["judge"].unique())
        place = codes(frame["judge"]), frame["case"].to_numpy()
        verdicts = np.full((len(names), len(cases)), np.nan)
        seen = np.zeros_like(verdicts, bool)
        verdicts[place], seen[place] = frame["verdict"].to_numpy(), True
        kept, shared = list[int](), np.ones(len(cases), dtype=bool)
        for judge in np.argsort(-seen.sum(axis=1), kind="stable"):
            if not kept or (shared & seen[judge]).sum() >= max(FEWEST_CASES, shared.sum() / 4):
                kept, shared = sorted([*kept, int(judge)]), shared & seen[judge]
        names, variant = [names[j] for j in kept], frame["variant"][0]
        return cls(names, variant, cases.filter(shared), verdicts[kept][:, shared], options)

    def where(self, condition: pl.Expr) -> "JudgePanel":
        keep = self.cases.select(condition.fill_null(False)).to_series().to_numpy()
        return replace(self, cases=self.cases.filter(keep), verdicts=self.verdicts[:, keep])

    @cached_property
    def labelled(self) -> "JudgePanel":
        return self.where(pl.col("gold").is_not_null())

    @cached_property
    def gold(self) -> Floats:
        return self.cases["gold"].to_numpy()

    @cached_property
    def right(self) -> Floats:
        if not self.graded:
            return np.asarray(self.verdicts == self.gold, float)
        # About each judge's own line, so that judges are not alike just for avoiding the ends.
        verdict = np.where(np.isnan(self.verdicts), self.gold, self.verdicts)
        design = np.c_[np.ones(len(self.gold)), self.gold]
        return np.asarray(np.round(verdict - verdict @ np.linalg.pinv(design).T @ design.T, 9))

    @cached_property
    def cluster(self) -> Ints:
        return codes(self.cases["cluster"])

    @cached_property
    def fold(self) -> Ints:
        order = self.options.rng().permutation(self.cluster.max() + 1)
        return np.asarray(order[self.cluster] % _FOLDS)

    def agreement(self, members: Sequence[int]) -> float:
        same = [(self.verdicts[a] == self.verdicts[b]).mean() for a, b in combinations(members, 2)]
        return float(np.mean(same))

    def worth(self, members: Sequence[int]) -> PanelValue:
        names, k, alpha = [self.names[m] for m in members], len(members), self.options.alpha
        n, agreement = len(self.cases), self.agreement(members)
        found = PanelValue(members=names, variant=self.variant, n=n, agreement=agreement)
        if len((own := self.labelled).cases) < FEWEST_CASES:
            return found
        right = own.right[list(members)]
        together = mean_correlation(right, own.cluster).value
        low, high = correlation_limits(right, own.cluster, alpha)
        found = replace(
            found,
            labelled=len(own.cases),
            error_correlation=Interval(together, low, high),
            effective_judges=Interval(*(effective(k, each) for each in (together, high, low))),
        )
        if self.graded:
            return found
        vote = majority(own.verdicts[list(members)], own.gold)
        alone, best = best_on_others(right, own.fold)
        gain = mean(vote - alone, own.cluster)
        found = replace(found, majority=vote.mean(), best=alone.mean(), best_member=names[best])
        return replace(found, gain=Interval(gain.value, *gain.interval(alpha)))

    def subsets(self, size: int) -> list[tuple[int, ...]]:
        """Smaller panels, the most independent first. Of very many, a beam search finds some."""
        if len(self.labelled.cases) < FEWEST_CASES or size > (k := len(self.names)):
            return []
        each = np.nan_to_num(correlations(self.labelled.right))

        def cost(members: tuple[int, ...]) -> tuple[float, tuple[int, ...]]:
            return round(each[np.ix_(members, members)].sum(), 12), members

        if comb(k, size) <= _MOST_PANELS:
            return sorted(combinations(range(k), size), key=cost)
        found: list[tuple[int, ...]] = [()]
        for _ in range(size):
            grown = {tuple(sorted((*own, j))) for own in found for j in range(k) if j not in own}
            found = sorted(grown, key=cost)[:_MOST_PANELS]
        return found

    def _summary(self, size: int) -> PanelValue:
        smaller = self.subsets(size) if size < len(self.names) else []
        best = self.worth(smaller[0]) if smaller else None
        return replace(self.worth(range(len(self.names))), most_independent=best)

    def summaries(self, size: int) -> Iterator[PanelValue]:
        """The whole panel: on all the cases, on each task's, and on each month's."""
        yield self._summary(size)
        task = pl.concat_str("benchmark", "subject", separator="/", ignore_nulls=True)
        for name, part in self._slices(task):
            yield replace(part._summary(size), task=name)
        for name, part in self._slices(pl.col("date").dt.strftime("%Y-%m")):
            yield replace(part._summary(size), month=name)

    def _slices(self, value: pl.Expr) -> list[tuple[str, "JudgePanel"]]:
        counts = self.cases.group_by(value.alias("value")).len().drop_nulls()
        counts = counts.sort("len", "value", descending=True).head(_MOST_SLICES)
        kept = sorted(name for name, n in counts.rows() if n >= FEWEST_CASES and len(counts) > 1)
        return [(name, self.where(value == name)) for name in kept]

    def pairs(self) -> Iterator[JudgePair]:
        """Each two judges, those that err together most first."""
        enough, k = len(self.labelled.cases) >= FEWEST_CASES, len(self.names)
        each = correlations(self.labelled.right) if enough else np.full((k, k), np.nan)
        for a, b in sorted(combinations(range(k), 2), key=lambda pair: -np.nan_to_num(each[pair])):
            names = self.names[a], self.names[b]
            yield JudgePair(*names, self.variant, each[a, b], self.agreement((a, b)))


def effective(judges: int, correlation: float) -> float:
    """How many independent judges a panel is worth, which is at most as many as it has.

    >>> round(effective(9, 0.4), 3)
    2.143
    """
    return judges / (1 + (judges - 1) * float(np.maximum(correlation, 0)))


def _standard(errors: Floats) -> Floats:
    return ratio(errors - errors.mean(axis=1, keepdims=True), errors.std(axis=1, keepdims=True))


def correlations(errors: Floats) -> Floats:
    """Between each two judges; NaN on the diagonal, and for one that is always right or wrong."""
    z = _standard(errors)
    return np.where(np.eye(len(z), dtype=bool), np.nan, z @ z.T / z.shape[1])


def mean_correlation(errors: Floats, cluster: Ints) -> Estimate:
    errors = errors[errors.std(axis=1) > 0]
    if (k := len(errors)) < 2:
        return mean(np.full(len(cluster), np.nan), cluster)
    z, each = _standard(errors), np.nansum(correlations(errors), axis=1)
    products = z.sum(axis=0) ** 2 - (z**2).sum(axis=0)
    return mean((products - each @ (z**2 - 1)) / (k * (k - 1)), cluster)


def correlation_limits(errors: Floats, cluster: Ints, alpha: float) -> tuple[float, float]:
    """The interval of the mean correlation.

    Each limit is found with one more case on its side: every other judge errs, or all do.
    A sample that missed such a case shows a small error too, so the plain interval falls short.
    """
    z = _standard(errors)
    side = 1 if np.nansum(z**3) > 0 else -1  # that of the rarer outcome
    far, near = (side * pick(side * errors, axis=1) for pick in (np.max, np.min))
    apart, more = np.where(np.arange(len(errors)) % 2, far, near), np.r_[cluster, cluster.max() + 1]
    low, high = (mean_correlation(np.c_[errors, own], more).interval(alpha) for own in (apart, far))
    return float(np.clip(low[0], -1, 1)), float(np.clip(high[1], -1, 1))


def majority(verdicts: Floats, gold: Floats) -> Floats:
    """The chance that the commonest verdict is right, with a coin for a draw. NaN abstains."""
    votes = np.array([(verdicts == each).sum(axis=0) for each in verdicts])
    top = (votes == votes.max(axis=0)) & ~np.isnan(verdicts)
    return ratio((top & (verdicts == gold)).sum(axis=0), top.sum(axis=0), 0.0)


def best_on_others(right: Floats, fold: Ints) -> tuple[Floats, int]:
    """On each case, the judge who did best in the other folds; and who was chosen most."""
    own = np.array([np.bincount(fold, each, _FOLDS) for each in right])
    chosen = (own.sum(axis=1, keepdims=True) - own).argmax(axis=0)[fold]
    return right[chosen, np.arange(len(fold))], int(np.bincount(chosen).argmax())

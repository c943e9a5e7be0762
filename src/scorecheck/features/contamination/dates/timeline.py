"""Dated items, and each model's test of the earlier against the later."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum
from functools import cached_property
from math import nan
from typing import NamedTuple

import numpy as np
from scipy import special

from scorecheck.core.errors import InputError, check_among
from scorecheck.core.options import Options
from scorecheck.features.contamination.dates import exposure as exposures
from scorecheck.features.contamination.dates import regression
from scorecheck.features.contamination.dates.exposure import Exposure
from scorecheck.features.contamination.dates.published import Published
from scorecheck.features.contamination.findings import Excess
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.study.checks.guessing import chance_of
from scorecheck.study.item_matrix import ItemMatrix, codes_of

FEWEST_ITEMS, FEWEST_DATES, MOST_CONTROLS, MOST_SPLITS, MOST_LEVELS = 10, 4, 16, 30, 60
FEWEST_PLACEBOS, FARTHEST = 5, 1.0
USUAL_COVARIATES = ("difficulty", "level", "platform", "source", "subject", "language")


class Controls(StrEnum):
    """What a model is set against: models with these cutoffs, or covariates alone."""

    OTHER_CUTOFFS = "other cutoffs"
    UNKNOWN_CUTOFFS = "unknown cutoffs"
    SAME_CUTOFF = "the same cutoff"
    COVARIATES = "covariates"


class Period(NamedTuple):
    day: date
    score: float
    controls_score: float
    n: int


@dataclass(frozen=True, kw_only=True)
class DatedExcess(Excess):
    """A model's excess on the items from before its cutoff, and what the dates alone say."""

    exposure: Exposure = exposures.UNKNOWN
    cutoff: date | None = None
    published: Published | None = None
    found_break: date | None = None  # with no cutoff, the day that shows the largest excess
    before: float = nan
    after: float = nan
    n_before: float = nan
    n_after: float = nan
    inflation: float = nan  # of the whole score
    controls: int | None = None
    against: Controls | None = None
    clustered_by: str | None = None
    placebo: float = nan  # the factor by which its error was widened
    over_time: Sequence[Period] = ()

    @property
    def upper_bound(self) -> bool:
        return self.exposure not in (exposures.NEWER, exposures.GENERATED, exposures.PRIVATE)

    @property
    def may_share_leak(self) -> bool:
        """Whether it only failed to beat models that saw the same items."""
        return self.against is Controls.SAME_CUTOFF and self.p is not None and not self.flagged


def _columns(values: Sequence[str | None], periods: Floats, *, asked: bool) -> Floats:
    """A covariate, standardised or as a row for each level; no row if it stands for the date."""
    levels = codes_of(values)
    try:
        numbers = np.array([float("nan" if each is None else each) for each in values])
    except ValueError:
        numbers = np.full(len(values), np.nan)
    if levels.max() >= 10 and np.isfinite(numbers).any():
        known = np.isfinite(numbers)
        scaled = (numbers - numbers[known].mean()) / (numbers[known].std() or 1)
        return np.array([np.where(known, scaled, 0), ~known])
    middle = periods <= np.median(np.unique(periods)[:-1] if np.ptp(periods) else periods)
    spanning = np.intersect1d(levels[middle], levels[~middle])
    if levels.max() >= MOST_LEVELS or not (asked or np.isin(levels, spanning).mean() > 0.5):
        return np.empty((0, len(values)))
    return np.eye(levels.max() + 1)[levels].T[1:]


@dataclass(frozen=True)
class Timeline:
    benchmark: str | None
    models: list[str]
    scores: Floats  # models by items
    days: Floats
    cluster: Ints | None  # where the user asked for one
    covariates: Mapping[str, Floats]
    cutoffs: Mapping[str, float]
    asked: bool  # whether the user named covariates
    options: Options
    chance: float  # what guessing scores
    _placebos: dict[float, float] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        parts: Sequence[tuple[ItemMatrix, Floats]],
        cutoffs: Mapping[str, float],
        controls: Sequence[str],
        options: Options,
    ) -> "Timeline":
        """The dated items of one benchmark, or of its editions, each with its items' days."""
        matrices, days = [matrix for matrix, _ in parts], np.concatenate([own for _, own in parts])
        models = [m for m in matrices[0].models if all(m in matrix.models for matrix in matrices)]
        if not models:
            raise InputError("No model has results on both editions.", "Spell their names alike.")
        scores = np.hstack(
            [matrix.scores[[matrix.models.index(m) for m in models]] for matrix in matrices]
        )
        dated = ~np.isnan(days)

        def column(name: str) -> list[str | None]:
            values = (value for matrix in matrices for value in matrix.column(name))
            return [value for value, keep in zip(values, dated, strict=True) if keep]

        there = sorted({name for matrix in matrices for name in matrix.cell.rows.columns})
        for control in controls:
            check_among("column", control, there)
        covariates = {
            name: own
            for name in controls or [name for name in USUAL_COVARIATES if name in there]
            if len(own := _columns(column(name), days[dated], asked=bool(controls)))
        }
        grouping = column(options.cluster or "cluster")
        labels = [label or f"\0{i}" for i, label in enumerate(grouping)]
        cluster, cell = codes_of(labels) if any(grouping) else None, matrices[0].cell
        return cls(
            cell.key.benchmark, models, scores[:, dated], days[dated], cluster, covariates,
            cutoffs, bool(controls), options, chance_of(cell) or 0.0,
        )  # fmt: skip

    @cached_property
    def exposed(self) -> Floats:
        """The share of the items that came before each model's cutoff; NaN if that is unknown."""
        days = np.array([self.cutoffs.get(model, np.nan) for model in self.models])
        share = np.searchsorted(np.sort(self.days), days, "right") / len(self.days)
        return np.where(np.isnan(days), np.nan, share)

    def _distances(self, m: int) -> Floats:
        """How far a model is from each other, in log odds beyond guessing, after its cutoff."""
        later = self.days > self.cutoffs.get(self.models[m], -np.inf)
        own = self.scores[:, (later if later.any() else ~later) & ~np.isnan(self.scores[m])]
        means = (np.nansum(own, axis=1) + 0.5) / ((~np.isnan(own)).sum(axis=1) + 1)
        logits = special.logit(((means - self.chance) / (1 - self.chance)).clip(0.01, 0.99))
        return np.asarray(np.abs(logits - logits[m]))

    def controls(self, m: int) -> tuple[Ints, Controls]:
        """The models nearest in score, among those least likely to have an excess of their own.

        One that saw the earlier items can only hide an excess. But one that is far weaker can make
        an excess, since it cannot fall when the items get harder.
        """
        present, distance = ~np.isnan(self.scores), self._distances(m)
        others = (np.arange(len(self.models)) != m) & (distance <= FARTHEST)
        others &= (present & present[m]).sum(axis=1) >= 2 * FEWEST_ITEMS
        clean = others & ((self.exposed == 0) | (self.exposed == 1))
        apart = others & ~(np.abs(self.exposed - self.exposed[m]) < 0.2)
        chosen, kind = clean, Controls.OTHER_CUTOFFS
        if clean.sum() < 3 and (apart & ~clean).any():
            chosen = clean | apart
            kind = Controls.UNKNOWN_CUTOFFS if np.isnan(self.exposed[chosen]).all() else kind
        if not chosen.any():
            alike = others.any() and not self.asked
            chosen, kind = (others, Controls.SAME_CUTOFF) if alike else (clean, Controls.COVARIATES)
        order = np.argsort(distance, kind="stable")
        return order[chosen[order]][:MOST_CONTROLS], kind

    def clusters(self, before: Bools) -> tuple[Ints, str]:
        if self.cluster is not None:
            return self.cluster, self.options.cluster or "cluster"
        dates = np.unique(self.days, return_inverse=True)[1]
        if min(len(set(dates[side])) for side in (before, ~before)) >= FEWEST_DATES:
            return dates, "released"
        return np.arange(len(dates)), "item"

    def splits(self, m: int) -> Floats:
        """Where to look for an unknown cutoff: with a tenth of the items on either side."""
        own = np.sort(self.days[~np.isnan(self.scores[m])])
        days = np.unique(own)
        earlier = np.searchsorted(own, days, "right")
        days = days[np.minimum(earlier, len(own) - earlier) >= max(FEWEST_ITEMS, len(own) / 10)]
        evenly = np.unique(np.linspace(0, len(days) - 1, MOST_SPLITS).round().astype(int))
        return days[evenly] if len(days) else days

    def sides(self, m: int, day: float | None) -> DatedExcess:
        """A model's scores on either side of a day, with no test."""
        found = DatedExcess(model=self.models[m], benchmark=self.benchmark)
        if day is None:
            return found
        known, early = ~np.isnan(self.scores[m]), self.days <= day
        first, second = self.scores[m, known & early], self.scores[m, known & ~early]
        before, after = (own.mean() if len(own) else nan for own in (first, second))
        return replace(found, before=before, after=after, n_before=len(first), n_after=len(second))

    def obstacle(self, m: int) -> str | None:
        """Why a model cannot be tested, if it cannot."""
        if (day := self.cutoffs.get(self.models[m])) is not None:
            sides = self.sides(m, day)
            for side, n in (("before", sides.n_before), ("after", sides.n_after)):
                if n < FEWEST_ITEMS:
                    return f"{f'only {n}' if n else 'no'} items {side} its cutoff"
        elif not len(self.splits(m)):
            return "no cutoff, and too few dates to find one"
        if self.controls(m)[1] == Controls.COVARIATES and not self.asked:
            return "no other model of like ability shows whether the items changed"
        if not np.nanstd(self.scores[m]):
            return "its score is the same on every item"
        return None

    def _discordant_pairs(self, m: int) -> regression.DiscordantPairs:
        covariates = np.vstack([np.empty((0, len(self.days))), *self.covariates.values()])
        return regression.DiscordantPairs.of(
            self.scores[m], self.scores[self.controls(m)[0]], covariates
        )

    def placebo(self, day: float) -> float:
        """How much more than chance the models that saw no item differ across this day."""
        if day not in self._placebos:
            unexposed, before = np.flatnonzero(self.exposed == 0), self.days <= day
            unexposed = unexposed[:: 1 + len(unexposed) // (2 * MOST_CONTROLS)]
            steps = [
                regression.step(
                    self._discordant_pairs(m), before, self.clusters(before)[0], self.options.alpha
                )
                for m in (unexposed.tolist() if len(unexposed) >= FEWEST_PLACEBOS else ())
                if len(self.controls(m)[0])
            ]
            # One of them may have a wrong cutoff, so none counts for more than three errors.
            sizes = [float(special.ndtri(max(each.p / 2, 0.00135))) ** 2 for each in steps if each]
            self._placebos[day] = max(float(np.mean(sizes or [1.0])), 1.0) ** 0.5
        return self._placebos[day]

    def tested(self, m: int, tests: int) -> DatedExcess:
        """A model's excess, as one of ``tests`` that are made."""
        day, alpha = self.cutoffs.get(self.models[m]), self.options.alpha
        if reason := self.obstacle(m):
            return replace(self.sides(m, day), reason=reason)
        (controls, kind), pairs = self.controls(m), self._discordant_pairs(m)
        found_break, break_p = None, 0.0
        if day is None:
            days = self.splits(m)
            splits = self.days <= days[:, None]
            cluster = self.clusters(splits[len(days) // 2])[0]
            which, break_p = regression.find_break(pairs, splits, cluster, self.options.rng())
            day, found_break = float(days[which]), date.fromordinal(int(days[which]))
        sides, (cluster, clustered_by) = self.sides(m, day), self.clusters(self.days <= day)
        widen = self.placebo(day) if break_p <= alpha else 1.0
        if not (step := regression.step(pairs, self.days <= day, cluster, alpha, tests, widen)):
            return replace(sides, reason="the covariates stand for the date")
        if break_p:
            break_p = 2 * float(special.ndtr(special.ndtri(break_p / 2) / widen))
        return replace(
            sides,
            estimate=step.excess, low=step.low, high=step.high, p=max(step.p, break_p),
            detectable=step.detectable, found_break=found_break,
            inflation=step.excess * sides.n_before / (sides.n_before + sides.n_after),
            controls=len(controls), against=kind, clustered_by=clustered_by, placebo=widen,
        )  # fmt: skip

    def over_time(self, m: int) -> Iterator[Period]:
        """Its score in up to twelve periods with equally many items, beside its controls' mean."""
        shares = np.linspace(0, 1, max(2, min(12, len(self.days) // 30)) + 1)
        edges = np.unique(np.quantile(self.days, shares, method="lower")[1:])
        period, controls = np.searchsorted(edges, self.days), self.controls(m)[0]
        for each in np.unique(period):
            if (own := (period == each) & ~np.isnan(self.scores[m])).any():
                day = date.fromordinal(int(np.median(self.days[own])))
                theirs = self.scores[controls][:, own]
                mean = nan if np.isnan(theirs).all() else float(np.nanmean(theirs))
                yield Period(day, self.scores[m, own].mean(), mean, int(own.sum()))

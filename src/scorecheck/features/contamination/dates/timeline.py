"""Dated items, and each model's test of the earlier against the later."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special
from scipy.special import logit

from scorecheck.core.errors import InputError, check_among
from scorecheck.core.options import Options
from scorecheck.features.contamination.dates import regression as leakage
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.study.checks.guessing import chance_of
from scorecheck.study.item_matrix import ItemMatrix, codes_of

Row = dict[str, Any]
FEWEST_ITEMS, FEWEST_DATES, MOST_CONTROLS, MOST_SPLITS, MOST_LEVELS = 10, 4, 16, 30, 60
FEWEST_PLACEBOS, FARTHEST = 5, 1.0
USUAL_COVARIATES = ("difficulty", "level", "platform", "source", "subject", "language")
CLEAN, MIXED, ALIKE, NONE = "other cutoffs", "unknown cutoffs", "the same cutoff", "covariates"


def _columns(values: Sequence[str | None], periods: Floats, *, asked: bool) -> Floats:
    """A number, standardised; or a column for each level. One that is just the date is left out."""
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
        """The dated items of one exam, or of its editions, each with its items' days."""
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
        cluster = (
            codes_of([g or f"\0{i}" for i, g in enumerate(grouping)]) if any(grouping) else None
        )
        name = matrices[0].cell.key.benchmark
        return cls(
            name,
            models,
            scores[:, dated],
            days[dated],
            cluster,
            covariates,
            cutoffs,
            bool(controls),
            options,
            chance_of(matrices[0].cell) or 0.0,
        )

    @cached_property
    def exposed(self) -> Floats:
        """The share of the items that came before each model's cutoff; NaN if that is unknown."""
        days = np.array([self.cutoffs.get(model, np.nan) for model in self.models])
        share = np.searchsorted(np.sort(self.days), days, "right") / len(self.days)
        return np.where(np.isnan(days), np.nan, share)

    def _distances(self, m: int) -> Floats:
        """From each model, in log odds beyond guessing, on the items after its cutoff."""
        later = self.days > self.cutoffs.get(self.models[m], -np.inf)
        own = self.scores[:, (later if later.any() else ~later) & ~np.isnan(self.scores[m])]
        means = (np.nansum(own, axis=1) + 0.5) / ((~np.isnan(own)).sum(axis=1) + 1)
        logits = logit(((means - self.chance) / (1 - self.chance)).clip(0.01, 0.99))
        return np.asarray(np.abs(logits - logits[m]))

    def controls(self, m: int) -> tuple[Ints, str]:
        """The nearest in score, among those least likely to have a step of their own here.

        One that saw the earlier items can only hide an excess. But one that is far weaker can make
        an excess, since it cannot fall when the items get harder.
        """
        present, distance = ~np.isnan(self.scores), self._distances(m)
        others = (np.arange(len(self.models)) != m) & (distance <= FARTHEST)
        others &= (present & present[m]).sum(axis=1) >= 2 * FEWEST_ITEMS
        clean = others & ((self.exposed == 0) | (self.exposed == 1))
        apart = others & ~(np.abs(self.exposed - self.exposed[m]) < 0.2)
        chosen, kind = clean, CLEAN
        if clean.sum() < 3 and (apart & ~clean).any():
            chosen = clean | apart
            kind = MIXED if np.isnan(self.exposed[chosen]).all() else CLEAN
        if not chosen.any():
            chosen, kind = (others, ALIKE) if others.any() and not self.asked else (clean, NONE)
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
        return (
            days[np.unique(np.linspace(0, len(days) - 1, MOST_SPLITS).round().astype(int))]
            if len(days)
            else days
        )

    def sides(self, m: int, day: float) -> Row:
        row: Row = {}
        for name, side in (("before", self.days <= day), ("after", self.days > day)):
            own = self.scores[m, side & ~np.isnan(self.scores[m])]
            row |= {name: own.mean() if len(own) else None, f"n_{name}": len(own)}
        return row

    def obstacle(self, m: int) -> str | None:
        if (day := self.cutoffs.get(self.models[m])) is not None:
            sides = self.sides(m, day)
            for side in ("before", "after"):
                if (n := sides[f"n_{side}"]) < FEWEST_ITEMS:
                    return f"{f'only {n}' if n else 'no'} items {side} its cutoff"
        elif not len(self.splits(m)):
            return "no cutoff, and too few dates to find one"
        if self.controls(m)[1] == NONE and not self.asked:
            return "no other model of like ability shows whether the items changed"
        if not np.nanstd(self.scores[m]):
            return "its score is the same on every item"
        return None

    def _duels(self, m: int) -> leakage.Duels:
        covariates = np.vstack([np.empty((0, len(self.days))), *self.covariates.values()])
        return leakage.Duels.of(self.scores[m], self.scores[self.controls(m)[0]], covariates)

    def placebo(self, day: float) -> float:
        """How much more than chance the models that saw no item differ across this day."""
        if day not in self._placebos:
            unexposed, before = np.flatnonzero(self.exposed == 0), self.days <= day
            unexposed = unexposed[:: 1 + len(unexposed) // (2 * MOST_CONTROLS)]
            steps = [
                leakage.step(self._duels(m), before, self.clusters(before)[0], self.options.alpha)
                for m in (unexposed.tolist() if len(unexposed) >= FEWEST_PLACEBOS else ())
                if len(self.controls(m)[0])
            ]
            # One of them may have a wrong cutoff, so none counts for more than three errors.
            sizes = [float(special.ndtri(max(each.p / 2, 0.00135))) ** 2 for each in steps if each]
            self._placebos[day] = max(float(np.mean(sizes or [1.0])), 1.0) ** 0.5
        return self._placebos[day]

    def tested(self, m: int, tests: int) -> Row:
        day, alpha = self.cutoffs.get(self.models[m]), self.options.alpha
        if reason := self.obstacle(m):
            return {"reason": reason} | (self.sides(m, day) if day is not None else {})
        (controls, kind), duels, searched = self.controls(m), self._duels(m), 0.0
        row: Row = {"controls": len(controls), "against": kind}
        if day is None:
            days, rng = self.splits(m), self.options.rng()
            splits = self.days <= days[:, None]
            cluster = self.clusters(splits[len(days) // 2])[0]
            which, searched = leakage.find_break(duels, splits, cluster, rng)
            day = float(days[which])
            row["break"] = date.fromordinal(int(day)).isoformat()
        cluster, row["clustered_by"] = self.clusters(self.days <= day)
        row["placebo"] = widen = self.placebo(day) if searched <= alpha else 1.0
        if not (found := leakage.step(duels, self.days <= day, cluster, alpha, tests, widen)):
            return self.sides(m, day) | {"reason": "the covariates stand for the date"}
        if searched:
            searched = 2 * float(special.ndtr(special.ndtri(searched / 2) / widen))
        row |= {"estimate": found.excess, "low": found.low, "high": found.high}
        return (
            row | self.sides(m, day) | {"p": max(found.p, searched), "detectable": found.detectable}
        )

    def over_time(self, m: int) -> Iterator[Row]:
        """In up to twelve stretches with equally many items, beside its controls' mean."""
        stretches = max(2, min(12, len(self.days) // 30))
        edges = np.unique(
            np.quantile(self.days, np.linspace(0, 1, stretches + 1), method="lower")[1:]
        )
        stretch, controls = np.searchsorted(edges, self.days), self.controls(m)[0]
        for each in np.unique(stretch):
            if (own := (stretch == each) & ~np.isnan(self.scores[m])).any():
                theirs = self.scores[controls][:, own]
                yield {
                    "date": date.fromordinal(int(np.median(self.days[own]))).isoformat(),
                    "score": self.scores[m, own].mean(),
                    "controls_score": np.nanmean(theirs) if (~np.isnan(theirs)).any() else None,
                    "n": own.sum(),
                }

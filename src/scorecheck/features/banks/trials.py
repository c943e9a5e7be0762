"""Trying each way of choosing items on held-out models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scorecheck.core.options import Options
from scorecheck.data.banks import fitting
from scorecheck.data.banks.bank import Method
from scorecheck.data.banks.estimates import Estimates, multiplier, sampled
from scorecheck.data.banks.fitting import LEAST_MODELS, Split, Training, Trial
from scorecheck.stats import Floats, Ints
from scorecheck.stats.intervals import t_quantile
from scorecheck.stats.items.subsets import smallest_ranked_gap, spread_evenly
from scorecheck.stats.sample import ratio
from scorecheck.study.item_matrix import ItemMatrix, codes_of

METHODS: tuple[Method, ...] = ("random", "stratified", "model")
DRAWS = 20  # of a random method, in each fold


@dataclass(frozen=True)
class Draws:
    whole: Training
    subjects: Ints
    rng: np.random.Generator
    level: float

    def one(self, method: Method, training: Training, size: int) -> Ints:
        if method == "stratified":
            return spread_evenly(training.scores, self.subjects, size, self.rng)
        return self.rng.permutation(len(self.subjects))[:size]

    def trial(self, method: Method, splits: Sequence[Split], size: int) -> Trial:
        parts: list[tuple[Ints, Estimates, Training]] = []
        groups, whole = [], self.whole
        together = 1 if np.ptp(whole.shares) else DRAWS  # draws whose items weigh the same
        for split in splits:
            for _ in range(DRAWS // together):
                draws = np.array([self.one(method, split.training, size) for _ in range(together)])
                scores = whole.scores[split.held][:, draws]
                model, draw = np.nonzero(~np.isnan(scores).all(axis=2))
                found = sampled(
                    scores[model, draw], whole.shares[draws[0]], len(self.subjects), self.level
                )
                groups.append(draw + together * len(parts))
                parts.append((np.flatnonzero(split.held)[model], found, split.training))
        return replace(Trial.join(parts, whole.totals), groups=np.concatenate(groups))


def _covered(trial: Trial, method: Method, level: float, reference: Trial) -> Floats:
    """A model-based interval is calibrated on the other folds of the reference, never its own."""
    if method != "model":
        return 1.0 * (
            (trial.found.low - 1e-12 <= trial.truth) & (trial.truth <= trial.found.high + 1e-12)
        )
    limits = [
        multiplier(
            reference.misses[(reference.groups != g) | (trial is not reference)].tolist(), level
        )
        for g in range(trial.groups.max() + 1)
    ]
    return 1.0 * (trial.misses <= np.array(limits)[trial.groups])


def figures(
    method: Method, size: int, trial: Trial, level: float, reference: Trial
) -> dict[str, Any]:
    return {
        "method": method,
        "size": size,
        "mae": np.abs(trial.errors).mean(),
        "bias": trial.errors.mean(),
        "coverage": _covered(trial, method, level, reference).mean(),
        "mdad": smallest_ranked_gap(trial.truth, trial.found.estimate, trial.groups),
        "models": len(np.unique(trial.models)),
        "unit": "fraction",
    }


def _beats(one: Trial, other: Trial, families: Ints, alpha: float) -> bool:
    """By a paired t-test of the errors, over families of models."""

    def by_family(trial: Trial) -> Floats:
        own, count = families[trial.models], families.max() + 1
        return ratio(np.bincount(own, np.abs(trial.errors), count), np.bincount(own, None, count))

    mine, theirs = by_family(one), by_family(other)
    gains = (theirs - mine)[~np.isnan(theirs - mine)]
    if len(gains) < 3:
        return False
    margin = t_quantile(len(gains), alpha / 2) * gains.std(ddof=1)
    return bool(gains.mean() > max(margin / np.sqrt(len(gains)), 0.05 * np.nanmean(theirs)))


@dataclass(frozen=True)
class Trials:
    draws: Draws
    folds: list[Split]
    frontiers: list[Split]
    by_size: dict[tuple[Method, int], Trial]
    own: dict[Method, Trial]  # at the size that was asked for
    stronger: dict[Method, Trial]
    better: list[Method]  # clearly, than random; the best first


def try_all(matrix: ItemMatrix, size: int, options: Options) -> Trials:
    whole, families = Training(matrix.scores, matrix.shares), matrix.families
    draws = Draws(whole, codes_of(matrix.subjects), options.rng(), options.level)
    enough, methods = matrix.unrelated >= LEAST_MODELS, METHODS[:1]
    folds = [Split(whole, np.ones(len(families), dtype=bool))]  # one family: nothing to hold out
    if matrix.unrelated > 1:
        folds, methods = fitting.folds_of(whole, families, draws.rng), METHODS[:2]
    sizes = [n for n in sorted({size // 4, size // 2, size, 2 * size}) if 2 <= n < len(matrix.ids)]
    by_size = {(name, n): draws.trial(name, folds, n) for name in methods for n in sizes}
    stronger: dict[Method, Trial] = {}
    if enough:
        found = fitting.try_chosen(whole, folds, sizes)
        by_size |= {("model", n): trial for n, trial in zip(sizes, found, strict=True)}
    if frontiers := fitting.frontiers_of(whole, families) if enough else []:
        stronger = {name: draws.trial(name, frontiers, size) for name in methods}
        (stronger["model"],) = fitting.try_chosen(whole, frontiers, [size])
    own = {name: trial for (name, n), trial in by_size.items() if n == size}
    better = [name for name in own if _beats(own[name], own["random"], families, options.alpha)]
    better.sort(key=lambda name: np.abs(own[name].errors).mean())
    return Trials(draws, folds, frontiers, by_size, own, stronger, better)

"""The fewest questions that will do: choose some, and try each way of choosing on unseen models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, NamedTuple

import msgspec
import numpy as np

from scorecheck.core.errors import InputError, UsageError, check_among
from scorecheck.core.options import Options
from scorecheck.core.reporting import UNIT
from scorecheck.core.result import Caveat, brief, detail
from scorecheck.data.banks.bank import Method
from scorecheck.data.banks.estimates import Estimates, multiplier, sampled
from scorecheck.features.banks import fitting
from scorecheck.features.banks.fitting import LEAST_MODELS, HeldOut, Split, Training
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.intervals import t_quantile
from scorecheck.stats.sample import ratio
from scorecheck.study.item_matrix import ItemMatrix, codes_of

METHODS: tuple[Method, ...] = ("random", "stratified", "model")
DRAWS = 20  # of a random method, in each fold
COMPLETE = 0.8  # a model with less of the items than this has no full score to learn from


class SubsetAccuracy(NamedTuple):
    """How well one method, at one size, gave the full scores of held-out models."""

    method: Annotated[Method, brief("text")]
    size: Annotated[int, brief("count")]
    mae: Annotated[float, brief("error")]
    bias: Annotated[float, detail("difference")]
    coverage: Annotated[float, brief("score")]
    mdad: Annotated[float, brief("error")]
    models: Annotated[int, detail("count")]
    chosen: Annotated[bool | None, brief("flag")] = None
    unit: Annotated[str, UNIT] = "fraction"


@dataclass(frozen=True, eq=False)
class Subset(fitting.Fitted, fitting.WithBank):
    needs: ClassVar[str] = "models' scores on each item"

    accuracies: list[SubsetAccuracy]  # of every method at several sizes
    on_stronger: Mapping[
        Method, SubsetAccuracy
    ]  # fitted on the weaker models, and tried on the rest
    random_beaten: bool
    partial_models: list[str]  # left out

    @property
    def chosen(self) -> SubsetAccuracy:
        return next(each for each in self.accuracies if each.chosen)

    @property
    def validation(self) -> list[SubsetAccuracy]:
        """Every method at the size that was asked for. Random comes first."""
        return [each for each in self.accuracies if each.size == self.chosen.size]


def subset(
    matrix: ItemMatrix, size: int, method: Method | None, options: Options,
    notices: Sequence[Caveat], *, to_save: bool,
) -> Subset:  # fmt: skip
    """Choose items. With ``to_save`` the bank is calibrated for adaptive tests, which is slow."""
    check_among("method", method, METHODS)
    items = len(matrix.ids)
    if not 2 <= size < items:
        hint = f"Give a --size from 2 to {items - 1:,}." if items > 2 else "Run them all."
        raise UsageError(f"A subset of {size:,} cannot be taken from {items:,} items.", hint)
    matrix, partial = _without_partial_models(matrix)
    enough, level, families = matrix.unrelated >= LEAST_MODELS, options.level, matrix.families
    if method == "model" and not enough:
        needs = f"{LEAST_MODELS} unrelated models, not {matrix.unrelated}"
        raise InputError(
            f"Model-based selection needs {needs}.", "Add models, or leave out --method."
        )

    whole = Training(matrix.scores, matrix.shares)
    sampler = Sampler(whole, codes_of(matrix.subjects), options.rng(), level)
    # Of one family, nothing can be held out.
    folds, drawn = [Split(whole, np.ones(len(families), dtype=bool))], METHODS[:1]
    if matrix.unrelated > 1:
        folds, drawn = fitting.folds_of(whole, families, sampler.rng), METHODS[:2]
    sizes = [n for n in sorted({size // 4, size // 2, size, 2 * size}) if 2 <= n < items]
    trials = {(name, n): sampler.trial(name, folds, n) for name in drawn for n in sizes}
    if enough:
        found = fitting.try_chosen(whole, folds, sizes)
        trials |= {("model", n): trial for n, trial in zip(sizes, found, strict=True)}
    stronger: dict[Method, HeldOut] = {}
    if frontiers := fitting.frontiers_of(whole, families) if enough else []:
        stronger = {name: sampler.trial(name, frontiers, size) for name in drawn}
        (stronger["model"],) = fitting.try_chosen(whole, frontiers, [size])

    own = {name: trial for (name, n), trial in trials.items() if n == size}
    better = [name for name in own if _beats(own[name], own["random"], families, options.alpha)]
    best = min(better, key=lambda name: np.abs(own[name].errors).mean(), default=METHODS[0])
    if (method := method or best) == "model":
        fixed = fitting.calibration(own["model"], stronger.get("model"))
        bank = msgspec.structs.replace(whole.bank("model", whole.best(size)), fixed=fixed)
    else:
        bank = whole.bank(method, sampler.draw(method, whole, size))
    if enough and to_save:
        bank = fitting.calibrated_for_adaptive(bank, whole, folds, frontiers, options.seed)
    accuracies = [
        _accuracy(*key, trial, level, trial)._replace(chosen=key == (method, size))
        for key, trial in trials.items()
    ]
    on_stronger = {name: _accuracy(name, size, t, level, own[name]) for name, t in stronger.items()}
    return Subset(
        matrix, LEAST_MODELS, accuracies, on_stronger, bool(better), partial,
        bank=fitting.identified(bank, matrix), options=options, notices=notices,
    )  # fmt: skip


def _without_partial_models(matrix: ItemMatrix) -> tuple[ItemMatrix, list[str]]:
    cell = matrix.cell
    partial = cell.itemised & (cell.sample.n < COMPLETE * len(matrix.ids))
    if partial.sum() == len(matrix.models):
        cause = f"No model answered {COMPLETE:.0%} of the items, so none has a full score."
        raise InputError(cause, "Run some models on all of them, or use `scorecheck irt`.")
    if partial.any():
        matrix = ItemMatrix(replace(cell, scores=np.where(partial[:, None], np.nan, cell.scores)))
    return matrix, [cell.models[index] for index in np.flatnonzero(partial)]


@dataclass(frozen=True)
class Sampler:
    """Draws items at random or stratified, and tries such draws on held-out models."""

    whole: Training
    subjects: Ints
    rng: np.random.Generator
    level: float

    def draw(self, method: Method, training: Training, size: int) -> Ints:
        if method == "stratified":
            return spread_evenly(training.scores, self.subjects, size, self.rng)
        return self.rng.permutation(len(self.subjects))[:size]

    def trial(self, method: Method, splits: Sequence[Split], size: int) -> HeldOut:
        parts: list[tuple[Ints, Estimates, Training]] = []
        groups, whole = [], self.whole
        together = 1 if np.ptp(whole.shares) else DRAWS  # draws whose items weigh the same
        for split in splits:
            for _ in range(DRAWS // together):
                draws = np.array([self.draw(method, split.training, size) for _ in range(together)])
                scores = whole.scores[split.held][:, draws]
                model, draw = np.nonzero(~np.isnan(scores).all(axis=2))
                found = sampled(
                    scores[model, draw], whole.shares[draws[0]], len(self.subjects), self.level
                )
                groups.append(draw + together * len(parts))
                parts.append((np.flatnonzero(split.held)[model], found, split.training))
        return replace(HeldOut.join(parts, whole.totals), groups=np.concatenate(groups))


def _accuracy(
    method: Method, size: int, trial: HeldOut, level: float, reference: HeldOut
) -> SubsetAccuracy:
    """A model-based interval is calibrated on the other folds of ``reference``, never its own."""
    found, truth, errors = trial.found, trial.truth, trial.errors
    covered: Bools = (found.low - 1e-12 <= truth) & (truth <= found.high + 1e-12)
    if method == "model":
        folds = range(trial.groups.max() + 1)
        others = [(reference.groups != fold) | (trial is not reference) for fold in folds]
        limits = np.array([multiplier(reference.misses[each].tolist(), level) for each in others])
        covered = trial.misses <= limits[trial.groups]
    mdad, models = smallest_ranked_gap(truth, found.estimate, trial.groups), len({*trial.models})
    return SubsetAccuracy(
        method, size, abs(errors).mean(), errors.mean(), covered.mean(), mdad, models
    )


def _beats(one: HeldOut, other: HeldOut, families: Ints, alpha: float) -> bool:
    """Whether ``one`` errs clearly less, by a paired t-test over families of models."""

    def by_family(trial: HeldOut) -> Floats:
        own, count = families[trial.models], families.max() + 1
        return ratio(np.bincount(own, np.abs(trial.errors), count), np.bincount(own, None, count))

    mine, theirs = by_family(one), by_family(other)
    gains = (theirs - mine)[~np.isnan(theirs - mine)]
    if len(gains) < 3:
        return False
    margin = t_quantile(len(gains), alpha / 2) * gains.std(ddof=1)
    return bool(gains.mean() > max(margin / np.sqrt(len(gains)), 0.05 * np.nanmean(theirs)))


def spread_evenly(scores: Floats, subjects: Ints, size: int, rng: np.random.Generator) -> Ints:
    """A systematic sample along subjects and difficulty. Every item has the same chance."""
    easiness = ratio(np.nansum(scores, axis=0), (~np.isnan(scores)).sum(axis=0), 0.5)
    # Subjects run from hard to easy and back by turns, so that neighbours are alike.
    order = np.lexsort((rng.random(len(easiness)), easiness * (-1) ** (subjects % 2), subjects))
    return np.asarray(order[((np.arange(size) + rng.random()) * len(order) / size).astype(int)])


def smallest_ranked_gap(truth: Floats, estimate: Floats, groups: Ints) -> float:
    """MDAD: the first half-point band of true gaps in which 80% of pairs keep their order.

    Pairs are taken within groups, and a tie is a failure. NaN if no band with ten pairs does
    (Yauney et al., arXiv:2510.08730).
    """
    kept, total = np.zeros(201), np.zeros(201)
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        first, second = (own[each] for each in np.triu_indices(len(own), 1))
        gaps = truth[first] - truth[second]
        bands = np.rint(np.abs(gaps) * 200).astype(int)
        total += np.bincount(bands, minlength=201)
        kept += np.bincount(bands, gaps * (estimate[first] - estimate[second]) > 1e-15, 201)
    reached = np.flatnonzero(((total >= 10) & (kept >= 0.8 * total))[1:])
    return float(reached[0] + 1) / 200 if len(reached) else np.nan

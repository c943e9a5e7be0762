"""Item response theory: abilities, item parameters, fit, and where the test is informative."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from scipy import special

from scorecheck.core.errors import InputError, check_among
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat, brief, detail
from scorecheck.data.banks.bank import Bank
from scorecheck.features.banks import fitting
from scorecheck.stats import Floats
from scorecheck.stats.items.irt import Fit, fit
from scorecheck.stats.sample import ratio
from scorecheck.stats.spread import mean_over
from scorecheck.study.item_matrix import ItemMatrix

KINDS = {"1pl": 30, "2pl": 100, "3pl": 300}  # the models that each needs for its items
MOST_CELLS = 1_000_000  # beyond this, the other kinds are not fitted for comparison


class Ability(NamedTuple):
    model: Annotated[str, brief("model")]
    estimate: Annotated[float, brief("ability")]
    se: Annotated[float, detail("ability")]
    low: Annotated[float, detail("ability")]
    high: Annotated[float, detail("ability")]
    n: Annotated[int, brief("count")]
    score: Annotated[float, brief("number")]
    infit: Annotated[float, brief("number")]


class ItemCurve(NamedTuple):
    item: Annotated[str, brief("text")]
    difficulty: Annotated[float, brief("number")]
    difficulty_se: Annotated[float, detail("number")]
    discrimination: Annotated[float, brief("number")]
    discrimination_se: Annotated[float, detail("number")]
    guessing: Annotated[float, brief("number")]
    guessing_se: Annotated[float, detail("number")]
    score: Annotated[float, brief("number")]
    infit: Annotated[float, brief("number")]
    n: Annotated[int, detail("count")]
    flag: Annotated[str | None, brief("text")]  # uninformative, or misfit


class Information(NamedTuple):
    ability: Annotated[float, brief("number")]
    information: Annotated[float, brief("number")]
    se: Annotated[float, brief("number")]
    models: Annotated[int, brief("count")]  # near that ability


class HiddenFit(NamedTuple):
    """How well one kind of model predicts cells that were hidden from it."""

    kind: Annotated[str, detail("text")]
    log_loss: Annotated[float, detail("number")]
    used: Annotated[bool, detail("flag")]


@dataclass(frozen=True, eq=False)
class ResponseModel(fitting.Fitted):
    needs: ClassVar[str] = "three or more models' scores on each item"

    kind: str
    training: fitting.Training
    abilities: list[Ability]  # the highest first
    items: list[ItemCurve]
    information: list[Information]
    hidden_fits: list[HiddenFit]
    second_trait: tuple[float, float]  # its share of the residual variance, and that of noise

    @property
    def reliability(self) -> float:
        ability, se = self.training.fit.ability, self.training.fit.ability_se
        return max(0.0, 1 - float((se**2).mean() / (ability**2 + se**2).mean()))

    @property
    def peak(self) -> tuple[float, float]:
        """The score about which the items tell most, and how much of that is left for a best model
        that is abler; 1 if it is not."""
        found, grid = self.training.fit, np.linspace(-4, 4, 41)
        information = found.information(np.append(grid, found.ability.max())).sum(axis=1)
        ability = grid[information[:-1].argmax(), None]
        left = information[-1] / information.max() if ability[0] < found.ability.max() else 1
        return float(found.chances(ability)[0] @ self.matrix.shares), float(left)


def irt(
    matrix: ItemMatrix, kind: str, options: Options, notices: Sequence[Caveat]
) -> ResponseModel:
    check_among("kind", kind := kind.lower(), KINDS)
    if len(matrix.models) < 3:
        raise InputError(
            f"An item response model needs at least 3 models, and about {KINDS[kind]} for sound "
            f"item parameters; this has {len(matrix.models)}.",
            "Add models. `scorecheck items` does what can be done with fewer.",
        )
    whole = _training(matrix, kind)
    found, chances = whole.fit, whole.fit.chances(whole.fit.ability)
    return ResponseModel(
        matrix, KINDS[kind], kind, whole, _abilities(matrix, found, chances, options.level),
        _items(matrix, found, chances), _information(found),
        list(_hidden_fits(whole, kind, options.seed)), _second_trait(matrix.scores, chances),
        options=options, notices=notices,
    )  # fmt: skip


def bank_of(facts: ResponseModel) -> Bank:
    """A bank of all of the items, calibrated for adaptive tests."""
    matrix, whole, seed = facts.matrix, facts.training, facts.options.seed
    if matrix.unrelated < fitting.LEAST_MODELS:
        raise InputError(
            f"A bank from item responses needs {fitting.LEAST_MODELS} unrelated models to "
            f"check its intervals on, and this has {matrix.unrelated}.",
            "Leave out --save, or draw items at random with `scorecheck subset`.",
        )
    folds = fitting.folds_of(whole, matrix.families, np.random.default_rng(seed))
    frontiers = fitting.frontiers_of(whole, matrix.families)
    bank = fitting.identified(whole.bank("irt", np.arange(len(matrix.ids))), matrix)
    return fitting.calibrated_for_adaptive(bank, whole, folds, frontiers, seed)


def _training(matrix: ItemMatrix, kind: str) -> fitting.Training:
    options = [float(each) for each in matrix.column("n_choices") if each]
    keys = set(matrix.column("gold")) - {None}
    usual = np.median(options) if options else len(keys) if 2 <= len(keys) <= 10 else 10
    return fitting.Training(matrix.scores, matrix.shares, int(kind[0]), 1 / max(2, float(usual)))


def _infit(scores: Floats, chances: Floats, axis: int) -> tuple[Floats, Floats]:
    """The mean square of residuals against what is expected, and how many errors above 1 it is."""
    variances = ~np.isnan(scores) * chances * (1 - chances)
    total = variances.sum(axis)
    infit = ratio(np.nansum((scores - chances) ** 2, axis), total)
    return infit, ratio((infit - 1) * total, np.sqrt((variances * (1 - 4 * variances)).sum(axis)))


def _second_trait(scores: Floats, chances: Floats) -> tuple[float, float]:
    """The residuals' strongest pattern: its share of their variance, and what noise would give."""
    residuals = np.nan_to_num(scores - chances).astype(np.float32)
    signs = np.random.default_rng(0).integers(0, 2, residuals.shape, dtype=np.int8) * 2 - 1
    shares = []
    for own in (residuals, residuals * signs):
        own = own if len(own) <= own.shape[1] else own.T
        strengths = np.linalg.eigvalsh(own @ own.T)
        shares.append(float(strengths[-1] / max(strengths.sum(), 1e-9)))
    return shares[0], shares[1]


def _hidden_fits(whole: fitting.Training, kind: str, seed: int) -> Iterator[HiddenFit]:
    scores = whole.scores
    if scores.size > MOST_CELLS:
        return
    hidden = (np.random.default_rng(seed).random(scores.shape) < 0.1) & ~np.isnan(scores)
    for name in KINDS if hidden.any() else ():
        found = fit(np.where(hidden, np.nan, scores), int(name[0]), whole.guessing)
        chances, truth = found.chances(found.ability)[hidden].clip(1e-6, 1 - 1e-6), scores[hidden]
        loss = -(truth * np.log(chances) + (1 - truth) * np.log1p(-chances)).mean()
        yield HiddenFit(name, loss, name == kind)


def _abilities(matrix: ItemMatrix, found: Fit, chances: Floats, level: float) -> list[Ability]:
    scores, ability, se = matrix.scores, found.ability, found.ability_se
    half, n = -float(special.ndtri((1 - level) / 2)) * se, (~np.isnan(scores)).sum(axis=1)
    mean, (infit, _) = mean_over(scores, 1), _infit(scores, chances, 1)
    figures = np.column_stack([ability, se, ability - half, ability + half, n, mean, infit])
    return [Ability(matrix.models[i], *figures[i]) for i in np.argsort(-ability, kind="stable")]


def _items(matrix: ItemMatrix, found: Fit, chances: Floats) -> list[ItemCurve]:
    scores, (infit, excess) = matrix.scores, _infit(matrix.scores, chances, 0)
    mean, n = mean_over(scores, 0), (~np.isnan(scores)).sum(axis=0)
    constant = np.nansum(np.abs(scores - mean), axis=0) < 1e-9
    misfits = (infit > 1.2) & (excess > -special.ndtri(0.01 / len(mean)))
    flags = np.select([constant, misfits], ["uninformative", "misfit"], "").tolist()
    a_se, b_se, c_se = found.errors.T
    slope = found.discrimination, np.where(a_se > 0, a_se, np.nan)
    guessing = np.where(found.guessing > 0, [found.guessing, c_se], np.nan)
    figures = np.column_stack([found.difficulty, b_se, *slope, *guessing, mean, infit, n]).tolist()
    return [
        ItemCurve._make([name, *figures[i], flags[i] or None]) for i, name in enumerate(matrix.ids)
    ]


def _information(found: Fit) -> list[Information]:
    grid = np.linspace(min(-3, found.ability.min()), max(3, found.ability.max() + 0.5), 41).round(2)
    information = found.information(grid).sum(axis=1)
    near = np.bincount(np.abs(grid - found.ability[:, None]).argmin(axis=1), minlength=len(grid))
    return list(map(Information, grid, information, (1 + information) ** -0.5, near))

"""Item response theory: abilities, item parameters, fit, and where the test is informative."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import special

from scorecheck.core import wording
from scorecheck.core.errors import InputError, check_among
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.data.banks import fitting
from scorecheck.data.banks.bank import Bank
from scorecheck.stats import Floats
from scorecheck.stats.items.irt import Fit, fit
from scorecheck.stats.sample import ratio
from scorecheck.stats.spread import mean_over
from scorecheck.study.item_matrix import ItemMatrix, few_models

KINDS = {"1pl": 30, "2pl": 100, "3pl": 300}  # the models that each needs for its items
MOST_CELLS = 1_000_000  # beyond this, the other kinds are not fitted for comparison
METHOD = (
    "An item is right with chance guessing + (1 - guessing) / (1 + exp(-discrimination x (ability "
    "- difficulty))). Abilities are standard normal over these models. Items have hierarchical "
    "priors, and are fitted by EM. An ability's error takes the items as known and independent, so "
    "it is too small if there is a strong second trait. infit is 1 where answers vary as the model "
    "expects. log_loss is on a tenth of the cells, hidden from the fit."
)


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


def _comparison(whole: fitting.Training, kind: str, seed: int) -> Iterator[dict[str, Any]]:
    scores = whole.scores
    if scores.size > MOST_CELLS:
        return
    hidden = (np.random.default_rng(seed).random(scores.shape) < 0.1) & ~np.isnan(scores)
    for name in KINDS if hidden.any() else ():
        found = fit(np.where(hidden, np.nan, scores), int(name[0]), whole.guessing)
        chances, truth = found.chances(found.ability)[hidden].clip(1e-6, 1 - 1e-6), scores[hidden]
        loss = -(truth * np.log(chances) + (1 - truth) * np.log1p(-chances)).mean()
        yield {"kind": name, "log_loss": loss, "used": name == kind}


def _abilities(matrix: ItemMatrix, found: Fit, chances: Floats, level: float) -> Table:
    half = -float(special.ndtri((1 - level) / 2)) * found.ability_se
    figures = {
        "model": matrix.models,
        "estimate": found.ability,
        "se": found.ability_se,
        "low": found.ability - half,
        "high": found.ability + half,
        "n": (~np.isnan(matrix.scores)).sum(axis=1),
        "score": mean_over(matrix.scores, 1),
        "infit": _infit(matrix.scores, chances, 1)[0],
    }
    columns = [Column("model", "model", brief=True), Column("estimate", "ability", brief=True)]
    columns += [Column(name, "ability") for name in ("se", "low", "high")]
    columns += [Column("n", "count", brief=True), Column("score", "number", brief=True)]
    order = np.argsort(-found.ability, kind="stable")
    rows = ({name: values[index] for name, values in figures.items()} for index in order)
    return Table.of("Abilities", [*columns, Column("infit", "number", brief=True)], rows)


def _items(matrix: ItemMatrix, found: Fit, chances: Floats) -> Table:
    scores, (infit, excess) = matrix.scores, _infit(matrix.scores, chances, 0)
    mean = mean_over(scores, 0)
    constant = np.nansum(np.abs(scores - mean), axis=0) < 1e-9
    misfits = (infit > 1.2) & (excess > -special.ndtri(0.01 / len(mean)))
    figures = {
        "difficulty": found.difficulty,
        "difficulty_se": found.errors[:, 1],
        "discrimination": found.discrimination,
        "discrimination_se": np.where(found.errors[:, 0] > 0, found.errors[:, 0], np.nan),
        "guessing": np.where(found.guessing > 0, found.guessing, np.nan),
        "guessing_se": np.where(found.guessing > 0, found.errors[:, 2], np.nan),
        "score": mean,
        "infit": infit,
    }
    flags = np.select([constant, misfits], ["uninformative", "misfit"], "").tolist()
    counts = (~np.isnan(scores)).sum(axis=0).tolist()
    rows = [
        {"item": item, "flag": flag or None, "n": n} | dict(zip(figures, values, strict=True))
        for item, flag, n, values in zip(
            matrix.ids, flags, counts, np.column_stack([*figures.values()]).tolist(), strict=True
        )
    ]
    columns = [Column(name, "number", brief=not name.endswith("_se")) for name in figures]
    columns = [Column("item", "text", brief=True), *columns, Column("n", "count")]
    return Table.of("Items", [*columns, Column("flag", "text", brief=True)], rows)


def _information(found: Fit) -> Table:
    grid = np.linspace(min(-3, found.ability.min()), max(3, found.ability.max() + 0.5), 41).round(2)
    information = found.information(grid).sum(axis=1)
    near = np.bincount(np.abs(grid - found.ability[:, None]).argmin(axis=1), minlength=len(grid))
    rows = [
        {"ability": ability, "information": value, "se": (1 + value) ** -0.5, "models": count}
        for ability, value, count in zip(grid, information, near, strict=True)
    ]
    columns = [Column(name, "number", brief=True) for name in ("ability", "information", "se")]
    return Table.of("Information", [*columns, Column("models", "count", brief=True)], rows)


def _headline(matrix: ItemMatrix, found: Fit) -> str:
    reliability = max(
        0.0, 1 - (found.ability_se**2).mean() / (found.ability**2 + found.ability_se**2).mean()
    )
    grid = np.linspace(-4, 4, 41)
    information = found.information(np.append(grid, found.ability.max())).sum(axis=1)
    peak = grid[information[:-1].argmax(), None]
    there = float(found.chances(peak)[0] @ matrix.shares)
    how = "well" if reliability >= 0.9 else "roughly" if reliability >= 0.7 else "poorly"
    said = (
        f"The {len(matrix.ids):,} items{matrix.on} tell these {len(matrix.models):,} "
        f"models apart {how} "
        f"(reliability {reliability:.3f}), and are most informative about a model that scores "
        f"{there:.0%}."
    )
    share = information[-1] / information.max()
    if share < 0.5 and peak[0] < found.ability.max():
        return f"{said} About the best model they say only {share:.0%} as much."
    return said


def _checks(matrix: ItemMatrix, kind: str, found: Fit, chances: Floats) -> Iterator[Caveat]:
    instead = "Item parameters lean on their priors; abilities and the order of items are sounder."
    yield from few_models(matrix, KINDS[kind], f"A {kind.upper()} fit", instead)
    if not found.converged:
        message = "The fit reached its limit of steps before it settled."
        yield Caveat("not_converged", "warning", message, "Use a simpler --kind, or add models.")
    share, by_chance = _second_trait(matrix.scores, chances)
    if share > 2 * by_chance and share > 0.02:
        message = (
            f"One ability does not explain the answers: a second pattern holds {share:.0%} of what "
            f"is left, where noise gives {by_chance:.0%}. The abilities' errors are too small."
        )
        remedy = "Fit subjects apart with --where, or drop near copies of a model."
        yield Caveat("second_trait", "note", message, remedy)


def irt(
    matrix: ItemMatrix, kind: str, options: Options, caveats: Sequence[Caveat], *, banking: bool
) -> tuple[Result, Bank | None]:
    check_among("kind", kind := kind.lower(), KINDS)
    if len(matrix.models) < 3:
        raise InputError(
            f"An item response model needs at least 3 models, and about {KINDS[kind]} for sound "
            f"item parameters; this has {len(matrix.models)}.",
            "Add models. `scorecheck items` does what can be done with fewer.",
        )
    whole = _training(matrix, kind)
    found, bank = whole.fit, None
    chances = found.chances(found.ability)
    kinds = list(_comparison(whole, kind, options.seed))
    columns = [Column("kind", "text"), Column("log_loss", "number"), Column("used", "flag")]
    tables = {
        "abilities": _abilities(matrix, found, chances, options.level),
        "items": _items(matrix, found, chances),
        "information": _information(found),
        "fit": Table.of("Fit on hidden cells", columns, kinds),
    }
    flags = [row["flag"] for row in tables["items"]]
    findings = [
        f"{wording.count(flags.count('uninformative'), 'item')} got the same score from every "
        f"model, and {flags.count('misfit'):,} do not fit."
    ]
    if kinds and not (best := min(kinds, key=lambda row: row["log_loss"]))["used"]:
        own = next(row["log_loss"] for row in kinds if row["used"])
        findings += [f"--kind {best['kind']} predicts hidden answers better."] * bool(
            best["log_loss"] < 0.99 * own
        )
    if banking:
        bank = _bank(matrix, whole, options.seed)
    line = {"x": "ability", "y": "information", "bars": "models"}
    result = Result(
        analysis="irt",
        headline=_headline(matrix, found),
        tables=tables,
        charts=(
            Chart("line", "information", "Where the test is informative, and the models", line),
        ),
        caveats=ordered([*_checks(matrix, kind, found, chances), *caveats]),
        findings=tuple(findings),
        next=("Add --save BANK to test new models on a few items, with `run --adaptive`.",),
        method=METHOD,
        settings=options.settings(kind=kind),
    )
    return result, bank


def _bank(matrix: ItemMatrix, whole: fitting.Training, seed: int) -> Bank:
    if matrix.unrelated < fitting.LEAST_MODELS:
        raise InputError(
            f"A bank from item responses needs {fitting.LEAST_MODELS} unrelated models to "
            f"check its intervals on, and this has {matrix.unrelated}.",
            "Leave out --save, or draw items at random with `scorecheck subset`.",
        )
    folds = fitting.folds_of(whole, matrix.families, np.random.default_rng(seed))
    bank, frontiers = (
        whole.bank("irt", np.arange(len(matrix.ids))),
        fitting.frontiers_of(whole, matrix.families),
    )
    return matrix.named(fitting.calibrated_for_adaptive(bank, whole, folds, frontiers, seed))

"""The fewest questions that will do: choose some, and show how well they do on unseen models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from scorecheck import wording
from scorecheck.analyses.benchmark.exam import Exam, codes_of, few_models, ordered
from scorecheck.analyses.options import Options
from scorecheck.analyses.scores import common
from scorecheck.banks import fitting
from scorecheck.banks.bank import Bank, Method
from scorecheck.banks.estimates import multiplier, sampled
from scorecheck.banks.fitting import LEAST_MODELS, Split, Training, Trial
from scorecheck.errors import InputError, UsageError, suggest
from scorecheck.result import Caveat, Chart, Column, Result, Table
from scorecheck.stats import Floats, Ints
from scorecheck.stats.intervals import t_quantile
from scorecheck.stats.sample import ratio
from scorecheck.stats.subsets import smallest_ranked_gap, spread_evenly

METHODS: tuple[Method, ...] = ("random", "stratified", "model")
DRAWS = 20  # of a random method, in each fold
COMPLETE = 0.8  # a model with less of the items than this has no full score to learn from
METHOD = (
    "random draws items; stratified draws them evenly along subject and difficulty; model picks "
    "those that most reduce the full score's variance under a normal model of item scores, and "
    "predicts by regression. Each is tried on held-out models, with near copies on one side. mae "
    "is the mean absolute error of the full score. mdad is the smallest gap whose order 80% of "
    "pairs keep, which is far weaker than significance. A method is chosen over random only if "
    "it is clearly better."
)


@dataclass(frozen=True)
class _Draws:
    whole: Training
    subjects: Ints
    rng: np.random.Generator
    level: float

    def one(self, method: Method, training: Training, size: int) -> Ints:
        if method == "stratified":
            return spread_evenly(training.scores, self.subjects, size, self.rng)
        return self.rng.permutation(len(self.subjects))[:size]

    def trial(self, method: Method, splits: Sequence[Split], size: int) -> Trial:
        parts, groups, whole = [], [], self.whole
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


def _row(method: Method, size: int, trial: Trial, level: float, reference: Trial) -> dict[str, Any]:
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
    mine, theirs = (
        ratio(
            np.bincount(own, np.abs(t.errors), families.max() + 1),
            np.bincount(own, None, families.max() + 1),
        )
        for t in (one, other)
        for own in [families[t.models]]
    )
    gains = (theirs - mine)[~np.isnan(theirs - mine)]
    if len(gains) < 3:
        return False
    margin = t_quantile(np.array([float(len(gains))]), alpha / 2)[0] * gains.std(ddof=1)
    return bool(gains.mean() > max(margin / np.sqrt(len(gains)), 0.05 * np.nanmean(theirs)))


def _check(exam: Exam, size: int, method: str | None) -> None:
    if method not in (None, *METHODS):
        raise UsageError(f"There is no method {method!r}.", suggest(str(method), METHODS))
    if not 2 <= size < len(exam.ids):
        hint = (
            f"Give a --size from 2 to {len(exam.ids) - 1:,}." if exam.ids[2:] else "Run them all."
        )
        raise UsageError(
            f"A subset of {size:,} cannot be taken from {len(exam.ids):,} items.", hint
        )


def subset(
    exam: Exam,
    size: int,
    method: str | None,
    options: Options,
    caveats: Sequence[Caveat],
    *,
    banking: bool,
) -> tuple[Result, Bank]:
    _check(exam, size, method)
    exam, left_out = _complete(exam)
    whole, families, level = Training(exam.scores, exam.shares), exam.families, options.level
    enough = exam.unrelated >= LEAST_MODELS
    if method == "model" and not enough:
        cause = (
            f"Model-based selection needs {LEAST_MODELS} unrelated models, not {exam.unrelated}."
        )
        raise InputError(cause, "Add models, or leave out --method.")
    draws = _Draws(whole, codes_of(exam.subjects), np.random.default_rng(options.seed), level)
    folds = [Split(whole, np.ones(len(families), dtype=bool))]  # one family: nothing to hold out
    folds = fitting.folds_of(whole, families, draws.rng) if exam.unrelated > 1 else folds
    frontiers = fitting.frontiers_of(whole, families) if enough else []
    sizes = [
        each for each in sorted({size // 4, size // 2, size, 2 * size}) if 2 <= each < len(exam.ids)
    ]
    trials: dict[tuple[Method, int], Trial] = {
        ("random", each): draws.trial("random", folds, each) for each in sizes
    }
    stronger: dict[Method, Trial] = {}
    if exam.unrelated > 1:
        trials |= {("stratified", each): draws.trial("stratified", folds, each) for each in sizes}
    if enough:
        found = fitting.try_chosen(whole, folds, sizes)
        trials |= {("model", each): trial for each, trial in zip(sizes, found, strict=True)}
    if frontiers:
        stronger = {name: draws.trial(name, frontiers, size) for name in METHODS[:2]}
        (stronger["model"],) = fitting.try_chosen(whole, frontiers, [size])

    own = {name: trial for (name, each), trial in trials.items() if each == size}
    better = [name for name in own if _beats(own[name], own["random"], families, options.alpha)]
    best = min(better, key=lambda name: np.abs(own[name].errors).mean(), default=METHODS[0])
    picked = next((name for name in METHODS if name == method), best)
    bank = whole.bank(
        picked, whole.best(size) if picked == "model" else draws.one(picked, whole, size)
    )
    if picked == "model":
        fixed = fitting.calibration(own["model"], stronger.get("model"))
        bank = msgspec.structs.replace(bank, fixed=fixed)
    if enough and banking:
        bank = fitting.calibrated_for_adaptive(bank, whole, folds, frontiers, options.seed)

    rows = [
        _row(name, each, trial, level, trial) | {"chosen": (name, each) == (picked, size)}
        for (name, each), trial in trials.items()
    ]
    tables = {
        "validation": _table("On held-out models", [r for r in rows if r["size"] == size]),
        "items": _items_table(exam, bank),
        "sizes": _table("At other sizes", rows),
        "stronger": _table(
            "On models stronger than any fitted, before widening",
            [_row(name, size, trial, level, own[name]) for name, trial in stronger.items()],
        ),
    }
    instead = "Only random and stratified draws were tried."
    found_caveats = [
        *few_models(exam, LEAST_MODELS, "Model-based selection", instead),
        *_about_coverage(tables["validation"], level),
        *_about_stronger(tables, bank),
        *left_out,
        *caveats,
    ]
    result = Result(
        analysis="subset",
        headline=_headline(exam, tables["validation"], bool(better)),
        tables=tables,
        charts=(
            Chart("line", "sizes", "Error by size", {"x": "size", "y": "mae", "label": "method"}),
        ),
        caveats=ordered(found_caveats),
        method=METHOD,
        settings=options.settings(size=size, method=picked),
    )
    return result, exam.named(bank)


def _complete(exam: Exam) -> tuple[Exam, list[Caveat]]:
    cell = exam.cell
    partial = cell.itemised & (cell.sample.n < COMPLETE * len(exam.ids))
    if partial.sum() == len(exam.models):
        cause = f"No model answered {COMPLETE:.0%} of the items, so none has a full score."
        raise InputError(cause, "Run some models on all of them, or use `scorecheck irt`.")
    if not partial.any():
        return exam, []
    names = tuple(cell.models[index] for index in np.flatnonzero(partial))
    message = f"Left out, with under {COMPLETE:.0%} of the items: {wording.listing(names, 3)}."
    caveat = Caveat(
        "partial_models", "note", message, "Run them on the rest.", len(names), (), names
    )
    return Exam(replace(cell, scores=np.where(partial[:, None], np.nan, cell.scores))), [caveat]


def _table(title: str, rows: Sequence[dict[str, Any]]) -> Table:
    columns = [
        Column("method", "text", brief=True),
        Column("size", "count", brief=True),
        Column("mae", "error", brief=True),
        Column("bias", "difference"),
        Column("coverage", "score", brief=True),
        Column("mdad", "error", brief=True),
        Column("models", "count"),
        Column("chosen", "flag", brief=True),
        common.UNIT,
    ]
    return Table.of(title, columns, rows)


def _items_table(exam: Exam, bank: Bank) -> Table:
    rows = [
        {"item": exam.ids[place], "subject": exam.subjects[place]}
        | {name: getattr(bank.entries[place], name) for name in ("difficulty", "discrimination")}
        for place in bank.chosen
    ]
    columns = [Column(name, "text", brief=True) for name in ("item", "subject")]
    columns += [Column(name, "number", brief=True) for name in ("difficulty", "discrimination")]
    return Table.of("The chosen items", columns, rows)


def _headline(exam: Exam, validation: Table, any_better: bool) -> str:
    own = next(row for row in validation if row["chosen"])
    random = next(row for row in validation if row["method"] == "random")
    kind = {"model": "chosen"}.get(own["method"], own["method"])
    said = (
        f"{own['size']:,} {kind} items of {len(exam.ids):,} give a new model's full score "
        "to within "
        f"{wording.points(own['mae'], True)} on average"
    )
    if not any_better and len(validation) > 1:
        return f"{said}. Random is as good as any other way here."
    return (
        f"{said}, against {wording.figure(random['mae'], True)} at random."
        if own is not random
        else f"{said}."
    )


def _about_coverage(validation: Table, level: float) -> list[Caveat]:
    own = next(row for row in validation if row["chosen"])
    trials = own["models"] * (1 if own["method"] == "model" else DRAWS)
    if own["coverage"] >= level - 0.01 - 2 * np.sqrt(level * (1 - level) / trials):
        return []
    message = (
        f"Its {wording.percent(level)} intervals held for only {own['coverage']:.0%} of models."
    )
    return [Caveat("low_coverage", "warning", message, "Use a larger --size.")]


def _about_stronger(tables: dict[str, Table], bank: Bank) -> list[Caveat]:
    rows = {row["method"]: row for row in tables["stronger"]}
    if bank.method != "model" or not rows:
        return []
    own, random = (wording.figure(rows[name]["mae"], True) for name in ("model", "random"))
    message = (
        f"The bank has seen no model above {wording.score(bank.strongest, True)}. Fitted on weaker "
        f"models and tried on stronger ones, its error was {own} points, and random's {random}."
    )
    remedy = "Intervals are widened for such models. For a new frontier model, use --method random."
    usual = next(row["mae"] for row in tables["validation"] if row["chosen"])
    serious = rows["model"]["mae"] > 1.25 * usual
    return [Caveat("stronger_models", "warning" if serious else "note", message, remedy)]

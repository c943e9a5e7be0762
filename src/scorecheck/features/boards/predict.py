"""What would each model score where nothing is reported, and which reports are improbable?"""

import numpy as np

from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.core.reporting import UNIT, columns, conclude
from scorecheck.core.result import Column, Result, Table, ordered
from scorecheck.features.boards import validation
from scorecheck.features.boards.fit import METHOD, Fit
from scorecheck.features.boards.sensitivity import PENALTIES, sensitivity
from scorecheck.features.boards.separate import one_contest
from scorecheck.features.boards.stats import holdout
from scorecheck.features.boards.stats.completion import Effort, Scale, as_run
from scorecheck.features.boards.trial import HoldoutTrial, check
from scorecheck.stats import Floats, Ints

FLAG_RATE = 0.01  # half of it is kept for tails that are heavier than the model's
MATERIAL = 0.5  # standard deviations between models; a smaller surprise changes nothing
_CELL = (
    Column("model", "model", brief=True),
    *columns("label", "benchmark", "version", brief=True),
)
_PREDICTED = (
    Column("estimate", "score", brief=True, header="predicted"),
    *columns("score", "low", "high", brief=True),
)


def predict(fit: Fit, *, validate: bool = False) -> Result:
    board = fit.board
    if len(board.benchmarks) < 2 or len(board.models) < 2:
        hint = "Scores are predicted from other benchmarks and other models."
        raise InputError("This needs two or more benchmarks and models.", hint)
    effort = Effort.on(board.scores)
    tried = check(board, effort := effort._replace(draws=150))
    predictions, improbable = _predictions(fit), _improbable(tried, _second_look(tried, effort))
    among = np.argsort(-fit.mean, kind="stable")
    moves, tipping = sensitivity(fit, among, chances=tried.worst is None)
    tables = {"predictions": predictions, "improbable": improbable, "sensitivity": moves}
    tables["calibration"] = tried.table()

    if moves.rows and not tipping:
        tipping = [
            f"{board.name(among[0])} leads even if unreported scores are {PENALTIES[-1]} points "
            "worse than predicted."
        ]
    findings = _about_flags(tried, improbable)
    if one_contest(board) is board:  # separate contests have no one leader
        findings += tipping
    headline, steps = _headline(fit, predictions, tried), []
    if validate:
        tables = {"validation": validation.table(tried), **tables}
        findings.insert(0, validation.verdict(tables["validation"]))
    if improbable.rows:
        first = improbable.rows[0]
        steps = [
            f"Check the source of {board.short[first['model']]}'s score on {first['benchmark']}."
        ]
    caveats = list(fit.caveats())
    caveats += tried.caveats("Take the intervals as rough.")
    caveats = list(ordered(caveats))
    steps = steps or ["Run `scorecheck decide` to see which missing test could change a choice."]
    headline, next_steps = conclude("these predictions", headline, steps, caveats)
    method = (
        f"{METHOD} A prediction is the median of what a run would report. A reported score is "
        "improbable if, with a third of its model's scores hidden and again with only suspects "
        "hidden, it falls outside the "
        f"{1 - FLAG_RATE / 2:.1%} range of its prediction, by enough to matter. "
        f"{validation.METHOD * validate}"
    )
    return Result(
        "predict",
        headline,
        tables,
        caveats=tuple(caveats),
        findings=tuple(findings),
        next=next_steps,
        method=method.strip(),
        settings=board.options.settings(**fit.diagnostics),
    )


def _predictions(fit: Fit) -> Table:
    """The current benchmarks of the leading models come first."""
    board, rng, rows = fit.board, fit.board.options.rng("runs"), []
    tail = board.options.alpha / 2
    for b, benchmark in enumerate(board.benchmarks):
        holes = np.flatnonzero(~board.scores.seen[b])
        runs = as_run(board.scores, fit.posterior.true[:, b, holes], np.full(len(holes), b), rng)
        figures = np.quantile(runs, [0.5, tail, 1 - tail], axis=0).T.tolist()
        shared = benchmark.key | {"predicted": True, "unit": benchmark.unit}
        rows += [
            ((not benchmark.current, -fit.mean[m]), shared | {"model": board.models[m]} | ends)
            for m, own in zip(holes, figures, strict=True)
            for ends in [dict(zip(("estimate", "low", "high"), own, strict=True))]
        ]
    rows.sort(key=lambda each: each[0])
    shown = (*_CELL, *_PREDICTED, Column("predicted", "flag"), UNIT)
    return Table.of("Predicted, not measured", shown, (row for _, row in rows))


def _surprise(tried: HoldoutTrial, trial: holdout.Trial) -> tuple[Floats, Floats, Ints]:
    """Each cell's tail chance and distance from its prediction, and the cells to flag."""
    values = tried.scores.values[trial.benchmark, trial.model]
    chance = holdout.tail_chance(trial.draws, values)
    spread = np.maximum(np.nanstd(tried.scores.values, axis=1), 1e-9)[trial.benchmark]
    far = np.abs(values - trial.draws.mean(axis=0)) / spread
    return chance, far, np.flatnonzero((chance <= FLAG_RATE / 2) & (far >= MATERIAL))


def _second_look(tried: HoldoutTrial, effort: Effort) -> holdout.Trial:
    """One odd score makes its model's sound ones look odd too. So hide all the suspects at once."""
    (benchmark, model, _), hidden = tried.trial, np.zeros_like(tried.scores.seen)
    suspects = _surprise(tried, tried.trial)[2]
    hidden[benchmark[suspects], model[suspects]] = True
    # Half of a model's scores stay, those nearest its median, to predict the others from.
    standard = Scale(tried.scores, np.ones(len(tried.models), dtype=bool)).forward(
        tried.scores.values
    )
    oddness = np.where(hidden, np.abs(standard - np.nanmedian(standard, axis=0)), -1)
    hidden &= (-oddness).argsort(axis=0).argsort(axis=0) < tried.scores.seen.sum(axis=0) // 2
    return holdout.trial(tried.scores, hidden, effort, tried.board.options.rng("suspects"))


def _improbable(tried: HoldoutTrial, trial: holdout.Trial) -> Table:
    board, (benchmark, model, draws) = tried.board, trial
    values = tried.scores.values[benchmark, model]
    chance, far, flagged = _surprise(tried, trial)
    tail = board.options.alpha / 2
    middle, low, high = np.quantile(draws[:, flagged], [0.5, tail, 1 - tail], axis=0)
    rows = [
        board.benchmarks[benchmark[cell]].key
        | {
            "model": board.models[tried.models[model[cell]]],
            "reported": values[cell],
            "estimate": middle[i],
            "low": low[i],
            "high": high[i],
            "p": chance[cell],
            "unit": board.benchmarks[benchmark[cell]].unit,
        }
        for i in np.argsort(-far[flagged], kind="stable")
        for cell in [flagged[i]]
    ]
    shown = (
        *_CELL,
        Column("reported", "score", brief=True),
        *_PREDICTED,
        Column("p", "probability"),
        UNIT,
    )
    return Table.of("Reported scores that the model's others make improbable", shown, rows)


def _about_flags(tried: HoldoutTrial, improbable: Table) -> list[str]:
    checked = len(tried.trial.model)
    if not improbable.rows:
        return [f"None of {checked:,} reported scores is improbable."] * bool(checked)
    first = improbable.rows[0]
    fraction, like = first["unit"] == "fraction", first["high"] - first["low"]
    reported, expected = (wording.score(first[k], fraction, like) for k in ("reported", "estimate"))
    return [
        f"Improbable: {len(improbable):,} of {checked:,} reported scores, where chance gives up to "
        f"{FLAG_RATE * checked:,.{int(checked < 300)}f}. Most of all, "
        f"{tried.board.short[first['model']]} has {reported} on {first['benchmark']} and its other "
        f"scores suggest {expected}."
    ]


def _headline(fit: Fit, predictions: Table, tried: HoldoutTrial) -> str:
    if not predictions.rows:
        return "No score is missing, so there is nothing to predict."
    cells = fit.board.scores.values.size
    headline = (
        f"Predicted {len(predictions):,} of the table's {cells:,} scores; none is a measurement."
    )
    if not tried.possible or not (own := validation.own(tried)):
        return headline
    return (
        f"{headline} On hidden scores, predictions were typically {own['median_error']:.1f} points "
        f"out, and {validation.LEVEL:.0%} intervals held {own['coverage']:.0%}."
    )

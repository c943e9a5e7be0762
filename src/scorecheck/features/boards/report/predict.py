"""Predicted and improbable scores, as a result."""

from collections.abc import Iterator

from scorecheck.core import wording
from scorecheck.core.reporting import UNIT, columns, conclude
from scorecheck.core.result import Column, Result, Table
from scorecheck.features.boards.predict import FLAG_RATE, Prediction
from scorecheck.features.boards.sensitivity import PENALTIES, Sensitivity
from scorecheck.features.boards.table import Board
from scorecheck.features.boards.trial import LEVEL, HoldoutTrial, Validation

MODEL_METHOD = (
    "One Bayesian factor model of the table: latent abilities that a developer's models partly "
    "share, a scatter of its own for each benchmark with heavy tails, sampling error where it is "
    "known, and versions as related benchmarks. A model's missing scores may be its weakest, as "
    "far as the table suggests. It is drawn by Gibbs sampling in four chains."
)
_METHOD = (
    f"{MODEL_METHOD} A prediction is the median of what a run would report. A reported score is "
    "improbable if, with a third of its model's scores hidden and again with only suspects hidden, "
    f"it falls outside the {1 - FLAG_RATE / 2:.1%} range of its prediction, by enough to matter."
)
_VALIDATION_METHOD = (
    f"Validation hides a third of each model's scores at a time, and uses {LEVEL:.0%} intervals. "
    "Forward in time, the newest quarter of the models teach nothing about the benchmarks or their "
    "developers. Errors and widths are medians, in points of 100, over benchmarks with full marks."
)
_CELL = (
    Column("model", "model", brief=True),
    *columns("label", "benchmark", "version", brief=True),
)
_ESTIMATE = (
    Column("estimate", "score", brief=True, header="predicted"),
    *columns("score", "low", "high", brief=True),
)
_PREDICTIONS = (*_CELL, *_ESTIMATE, Column("predicted", "flag"), UNIT)
_REPORTED = Column("reported", "score", brief=True)
_IMPROBABLE = (*_CELL, _REPORTED, *_ESTIMATE, Column("p", "probability"), UNIT)
_VALIDATION = (
    *columns("label", "test", "method"),
    Column("median_error", "number"),
    Column("coverage", "share", header=f"{LEVEL:.0%} held"),
    Column("width", "number"),
    Column("n", "count", header="scores"),
)


def report(facts: Prediction) -> Result:
    title = "Reported scores that the model's others make improbable"
    tables = {
        "predictions": Table.of("Predicted, not measured", _PREDICTIONS, facts.predictions),
        "improbable": Table.of(title, _IMPROBABLE, facts.improbable),
        **tables_on_predictions(facts.sensitivity, facts.trial),
    }
    findings, method = [*on_improbable(facts), *_on_leader(facts)], _METHOD
    if validation := facts.validation:
        rows = [{"test": "hidden", **each._asdict()} for each in validation.hidden]
        rows += [{"test": "forward", **each._asdict()} for each in validation.forward]
        table = Table.of("Predictions of hidden scores, in points", _VALIDATION, rows)
        tables, method = {"validation": table, **tables}, f"{method} {_VALIDATION_METHOD}"
        findings.insert(0, _on_validation(validation))
    step = "Run `scorecheck decide` to see which missing test could change a choice."
    for first in facts.improbable[:1]:
        step = f"Check the source of {facts.board.short[first.model]}'s score on {first.benchmark}."
    headline, steps = conclude("these predictions", _headline(facts), [step], facts.caveats)
    return Result(
        analysis="predict",
        headline=headline,
        tables=tables,
        caveats=facts.caveats,
        findings=tuple(findings),
        next=steps,
        method=method,
        settings=facts.options.settings(**facts.estimates.fit.diagnostics._asdict()),
    )


def tables_on_predictions(sensitivity: Sensitivity, trial: HoldoutTrial) -> dict[str, Table]:
    """What follows if predictions are too kind, and how their chances held."""
    penalised = (
        Column("penalty", "number", header="points worse"),
        Column("leader", "model"),
        Column("p_best", "chance", header="its chance"),
        Column("p_first_choice", "chance", header="first choice's"),
        Column("top_kept", "count", header=f"top {sensitivity.top} kept"),
    )
    shares = columns("share", "stated", "observed", "se")
    bands = (Column("band", "label"), *shares, Column("pairs", "count"))
    title = "If unreported scores are worse than predicted"
    return {
        "sensitivity": Table.of(title, penalised, sensitivity.penalised),
        "calibration": Table.of("Stated chances against hidden scores", bands, trial.calibration),
    }


def _headline(facts: Prediction) -> str:
    if not facts.predictions:
        return "No score is missing, so there is nothing to predict."
    holes, cells = len(facts.predictions), facts.board.scores.values.size
    headline = f"Predicted {holes:,} of the table's {cells:,} scores; none is a measurement."
    if not (own := facts.trial.accuracy):
        return headline
    return (
        f"{headline} On hidden scores, predictions were typically {own.median_error:.1f} points "
        f"out, and {LEVEL:.0%} intervals held {own.coverage:.0%}."
    )


def _on_validation(own: Validation) -> str:
    verb = "beats" if own.beats_baselines else "does no better than"
    forward = "A test forward in time needs a column named released."
    if own.forward:
        forward = f"For the newest models its error is {own.forward[0].median_error:.1f} points."
    return f"The model {verb} simple averages here. {forward}"


def on_improbable(facts: Prediction) -> Iterator[str]:
    checked = facts.trial.hidden
    if facts.improbable:
        first, digits = facts.improbable[0], 1 if checked < 300 else 0
        fraction, like = first.unit == "fraction", first.high - first.low
        yield (
            f"Improbable: {len(facts.improbable):,} of {checked:,} reported scores, where chance "
            f"gives up to {FLAG_RATE * checked:,.{digits}f}. Most of all, "
            f"{facts.board.short[first.model]} has {wording.score(first.reported, fraction, like)} "
            f"on {first.benchmark} and its other scores suggest "
            f"{wording.score(first.estimate, fraction, like)}."
        )
    elif checked:
        yield f"None of {checked:,} reported scores is improbable."


def _on_leader(facts: Prediction) -> Iterator[str]:
    board, own = facts.board, facts.sensitivity
    if board.holds_contests:  # which have no one leader
        return
    yield from on_tipping(board, own)
    if own.penalised and own.rival is None:
        yield (
            f"{board.short[own.penalised[0].leader]} leads even if unreported scores are "
            f"{PENALTIES[-1]} points worse than predicted."
        )


def on_tipping(board: Board, own: Sensitivity) -> Iterator[str]:
    if own.rival is not None:
        yield (
            f"If unreported scores are {own.tipping_penalty:.1f} points worse than predicted, "
            f"{board.short[own.rival]} leads."
        )

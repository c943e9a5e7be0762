"""Which model should I choose, how sure is that, and which test is worth paying for?"""

from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from scorecheck.core.reporting import UNIT, columns, conclude
from scorecheck.core.result import Chart, Column, Result, Table, ordered
from scorecheck.features.boards import advice, attempts, horizon, reasons, separate
from scorecheck.features.boards.fit import METHOD, MOSTLY, Fit
from scorecheck.features.boards.limits import Limit, allowed
from scorecheck.features.boards.next_tests import next_tests
from scorecheck.features.boards.sensitivity import sensitivity
from scorecheck.features.boards.stats import decisions
from scorecheck.features.boards.stats.completion import Effort
from scorecheck.features.boards.table import ATTEMPTS, UNSTATED
from scorecheck.features.boards.trial import check
from scorecheck.stats import Bools, Floats, Ints

PAIRED = 10
_CHECK, _CHECKED_MODELS = Effort(chains=2, warmup=40, draws=100), 600
_METHOD = (
    "An estimate is the posterior mean of the weighted score, and regret is what a choice is "
    "expected to lose against the best. Models' sampling errors are taken to be independent, "
    "which overstates the doubt where they share items. A test's value is the expected gain in the "
    "chosen model's score."
)


@dataclass(frozen=True)
class DecisionOptions:
    limits: list[Limit] = field(default_factory=list)
    costs: Floats | None = None
    ahead: horizon.Horizon | None = None


def decide(fit: Fit, question: DecisionOptions) -> Result:
    board, utility = fit.board, fit.utility
    meets, caveats = allowed(fit, question.limits)
    among = np.argsort(np.where(meets, -fit.mean, np.inf), kind="stable")[: meets.sum()]
    merit = fit.merit[:, among]
    tied = decisions.tied(merit, 0, board.options.level)

    tried = check(board, _CHECK, _CHECKED_MODELS)
    # The check is of predictions, so it has no bearing where the contenders have none.
    guessing = bool(fit.predicted[among[tied | (np.arange(len(among)) < PAIRED)]].any())
    chances = tried.worst is None or not guessing
    caveats += tried.caveats("The chances are withheld.") if guessing else []

    choices = _choices(fit, among, tied, chances)
    tables = {"choices": choices, "pairs": _pairs(fit, among[:PAIRED], chances)}
    tables["next_tests"], unpriced = next_tests(fit, among, question.costs)
    tables["weights"], about_weights = reasons.weights(fit, among)
    tables["attempts"], mixed = attempts.apart(board, utility, fit.mean, among)
    tables["sensitivity"], tipping = sensitivity(fit, among, chances=chances)
    tables["calibration"] = tried.table()
    guessed = fit.predicted[among[0]] > MOSTLY or not chances
    measured = reasons.head_to_head(fit, among) if guessed else []
    if guessed and about_weights == [reasons.STEADY]:  # that would be a fact about the predictions
        about_weights = []
    findings = [
        *separate.others(board),
        *measured,
        *reasons.against_the_average(fit, among),
        *about_weights,
        *tipping,
    ]
    if question.ahead and chances:
        more, finding, caveat = horizon.ahead(fit, among, question.ahead)
        tables, findings, caveats = tables | more, [finding, *findings], [*caveats, caveat]

    caveats += [
        *mixed,
        *advice.on_predictions(fit, among),
        *utility.caveats,
        *fit.caveats(among[tied]),
        *unpriced,
    ]
    proviso = ""
    if fit.predicted[among[0]] and not tried.possible:
        proviso = "if predictions hold that this table is too small to check"
    elif (proviso := advice.on_assumed_errors(fit, among, tied)) and tied.sum() == 1:
        caveats = [
            replace(c, severity="warning") if c.code == "assumed_error" else c for c in caveats
        ]
    caveats = list(ordered(caveats))
    headline = advice.headline(fit, choices, proviso, limited=bool(question.limits))
    headline, steps = conclude("a choice", headline, [advice.step(fit, tables)], caveats)
    weights = {name: float(own.sum()) for name, own in utility.asked.items()}
    return Result(
        "decide",
        headline,
        tables,
        (Chart("interval", "choices", "The weighted score of each model", {"label": "model"}),),
        tuple(caveats),
        tuple(findings),
        steps,
        method=" ".join([METHOD, _METHOD, *[horizon.METHOD] * bool(question.ahead)]),
        settings=board.options.settings(
            weights=weights, limits=[*map(str, question.limits)], **fit.diagnostics
        ),
    )


def _choices(fit: Fit, among: Ints, tied: Bools, chances: bool) -> Table:
    board, utility, merit = fit.board, fit.utility, fit.merit[:, among]
    low, high = np.sort(utility.sign * fit.ends(merit), axis=0)
    withheld = np.full(len(among), np.nan)
    kinds = board.attempts_on(utility.used)[among]
    figures = {
        "model": [board.models[m] for m in among],
        "estimate": utility.sign * fit.mean[among],
        "low": low,
        "high": high,
        "p_best": decisions.chance_best(merit) if chances else withheld,
        "regret": np.maximum(decisions.regret(merit), 0) if chances else withheld,
        "predicted_share": fit.predicted[among],
        "attempts": [ATTEMPTS[kind] for kind in kinds],
        "tied": tied,
        "average": reasons.plain_average(board)[among],
        "unit": [utility.unit] * len(among),
    }
    shown = (
        Column("model", "model", brief=True),
        *columns("score", "estimate", "low", "high", brief=True),
        Column("p_best", "chance", brief=True, header="is best"),
        Column("regret", "error", brief=True),
        Column(
            "predicted_share",
            "share",
            brief=bool(fit.predicted[among[:PAIRED]].any()),
            header="predicted",
        ),
        Column("attempts", "text", brief=bool((kinds != UNSTATED).any())),
        Column("tied", "flag", header="could be best"),
        Column("average", "number", header="plain average"),
        UNIT,
    )
    rows = (dict(zip(figures, row, strict=True)) for row in zip(*figures.values(), strict=True))
    return Table.of("The choices", shown, rows)


def _pairs(fit: Fit, leaders: Ints, chances: bool) -> Table:
    rows = []
    for one, other in combinations(leaders, 2):
        gap = fit.utility.sign * (fit.merit[:, one] - fit.merit[:, other])
        beats = decisions.chance_better(fit.merit[:, one], fit.merit[:, other])
        rows.append(
            {"model": fit.board.models[one], "other": fit.board.models[other]}
            | dict(
                zip(
                    ("estimate", "low", "high"),
                    (gap.mean(dtype=float), *fit.ends(gap)),
                    strict=True,
                )
            )
            | {"p_better": float(beats) if chances else None, "unit": fit.utility.unit}
        )
    shown = (
        *columns("model", "model", "other"),
        *columns("difference", "estimate", "low", "high"),
        Column("p_better", "chance", header="is better"),
        UNIT,
    )
    return Table.of("The leaders, two at a time", shown, rows)

"""Which model should I choose, how sure is that, and which test is worth paying for?"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from scorecheck import wording
from scorecheck.analyses.boards import attempts, horizon, reasons
from scorecheck.analyses.boards.fit import METHOD, Fit
from scorecheck.analyses.boards.limits import Limit, allowed
from scorecheck.analyses.boards.next_tests import next_tests
from scorecheck.analyses.boards.sensitivity import sensitivity
from scorecheck.analyses.boards.table import ATTEMPTS, UNSTATED
from scorecheck.analyses.boards.trial import check
from scorecheck.analyses.scores.common import UNIT, columns, conclude
from scorecheck.result import Caveat, Chart, Column, Result, Severity, Table, ordered
from scorecheck.stats import Bools, Floats, Ints, special
from scorecheck.stats.boards import decisions
from scorecheck.stats.boards.completion import ASSUMED_ITEMS, Effort

PAIRED = 10
_CHECK, _CHECKED_MODELS = Effort(chains=2, warmup=40, draws=100), 600
_METHOD = (
    "An estimate is the posterior mean of the weighted score, and regret is what a choice is "
    "expected to lose against the best. Models' sampling errors are taken to be independent, "
    "which overstates the doubt where they share items. A test's value is the expected gain in the "
    "chosen model's score."
)


@dataclass(frozen=True)
class Question:
    limits: list[Limit] = field(default_factory=list)
    costs: Floats | None = None
    ahead: horizon.Horizon | None = None


def decide(fit: Fit, question: Question) -> Result:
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
    findings = [*reasons.against_the_average(fit, among), *about_weights, *tipping]
    if question.ahead and chances:
        more, finding, caveat = horizon.ahead(fit, among, question.ahead)
        tables, findings, caveats = tables | more, [finding, *findings], [*caveats, caveat]

    caveats += [
        *mixed,
        *_on_predictions(fit, among),
        *utility.caveats,
        *fit.caveats(among[tied]),
        *unpriced,
    ]
    proviso = ""
    if fit.predicted[among[0]] and not tried.possible:
        proviso = "if predictions hold that this table is too small to check"
    elif tied.sum() == 1 < len(among) and _hangs_on_assumed_errors(fit, among):
        proviso = f"if each test has about {ASSUMED_ITEMS} items; with 50 it would be open"
        caveats = [
            replace(c, severity="warning") if c.code == "assumed_error" else c for c in caveats
        ]
    caveats = list(ordered(caveats))
    headline = _headline(fit, choices, proviso, limited=bool(question.limits))
    headline, steps = conclude("a choice", headline, [_step(fit, tables)], caveats)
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


def _on_predictions(fit: Fit, among: Ints) -> Iterator[Caveat]:
    board, share = fit.board, fit.predicted[among[0]]
    if not share:
        return
    message = f"{share:.0%} of {board.name(among[0])}'s weighted score is predicted, not measured."
    if len(whole := among[fit.predicted[among] == 0]):
        message += f" Of the models with every score, {board.name(whole[0])} leads."
    remedy = "Run the tests in table next_tests, or weight the benchmarks that it reports."
    severity: Severity = "warning" if share >= 0.2 else "note"
    yield Caveat(
        "rests_on_predictions", severity, message, remedy, models=(board.models[among[0]],)
    )


def _hangs_on_assumed_errors(fit: Fit, among: Ints) -> bool:
    scores, utility, pair = fit.board.scores, fit.utility, among[:2]
    assumed = np.where(np.isnan(scores.se), scores.errors, 0)[:, pair]
    extra = (ASSUMED_ITEMS / 50 - 1) * ((utility.weight * utility.slope) ** 2 @ assumed**2).sum()
    gap = fit.merit[:, pair[0]] - fit.merit[:, pair[1]]
    z = -special.ndtri(fit.board.options.alpha / 2)
    return bool(extra and gap.mean() < z * np.sqrt(gap.var() + extra))


def _headline(fit: Fit, choices: Table, proviso: str, *, limited: bool) -> str:
    first, short = choices.rows[0], fit.board.short
    name, field = short[first["model"]], f"{len(choices):,}{' within the limits' * limited}"
    if len(choices) == 1:
        return f"{name} is the only model{' within the limits' * limited}."
    if first["p_best"] is None:
        return (
            f"{name} has the best estimate of the {field}, but how sure that is cannot be said: "
            "the predictions fail their check on this table."
        )
    chance = wording.chance(first["p_best"])
    rivals = [short[row["model"]] for row in choices.rows[1:] if row["tied"]]
    if not rivals and proviso:
        return f"{name} leads the {field}. The chance that it is best is {chance}, {proviso}."
    if not rivals:
        return f"Choose {name}. The chance that it is the best of the {field} is {chance}."
    others = rivals[0] if len(rivals) == 1 else f"{len(rivals):,} others"
    return (
        f"{name} is the best bet of the {field}, but cannot be told apart from {others}. The "
        f"chance that it is best is {chance}, and its expected regret "
        f"{fit.utility.gap(first['regret'])}."
    )


def _step(fit: Fit, tables: dict[str, Table]) -> str:
    short, tests = fit.board.short, tables["next_tests"].rows
    if tests:
        first = tests[0]
        benchmark = "@".join(filter(None, (first["benchmark"], first["version"])))
        return (
            f"Run {short[first['model']]} on {benchmark}, the most useful test"
            f"{' for its cost' * bool(first['cost'])}: it is expected to gain "
            f"{fit.utility.gap(first['value'])}."
        )
    tied = [short[row["model"]] for row in tables["choices"] if row["tied"]]
    if len(tied) > 1:
        return f"Settle it on your own items: `scorecheck run` with {wording.listing(tied, 3)}."
    return f"Try {tied[0]} on your own items with `scorecheck run` before you commit."

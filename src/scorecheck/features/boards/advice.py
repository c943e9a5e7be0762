"""What `decide` says of its choice, and what to do next. It claims no more than was measured."""

from collections.abc import Iterator, Mapping
from shlex import quote

import numpy as np
from scipy import special

from scorecheck.core import wording
from scorecheck.core.result import Caveat, Severity, Table
from scorecheck.features.boards.fit import MOSTLY, Fit
from scorecheck.features.boards.stats.completion import ASSUMED_ITEMS
from scorecheck.stats import Bools, Ints

FEW_ITEMS = 50


def on_predictions(fit: Fit, among: Ints) -> Iterator[Caveat]:
    board, share = fit.board, fit.predicted[among[0]]
    if not share:
        return
    name = board.name(among[0])
    message = f"{share:.0%} of {name}'s weighted score is predicted, not measured."
    if len(whole := among[fit.predicted[among] == 0]):
        message += f" Of the models with every score, {board.name(whole[0])} leads."
    remedy = f"Run the tests in table next_tests, or weight the benchmarks that {name} reports."
    severity: Severity = "warning" if share >= 0.2 else "note"
    yield Caveat(
        "rests_on_predictions", severity, message, remedy, models=(board.models[among[0]],)
    )


def on_assumed_errors(fit: Fit, among: Ints, tied: Bools) -> str:
    """A proviso, if more models could be the best were the tests of unstated size small."""
    scores, utility = fit.board.scores, fit.utility
    assumed = np.where(np.isnan(scores.se), scores.errors, 0)[:, among]
    extra = (ASSUMED_ITEMS / FEW_ITEMS - 1) * (utility.weight * utility.slope) ** 2 @ assumed**2
    extra += extra[0]
    gap = fit.merit[:, among[:1]] - fit.merit[:, among]
    z = -special.ndtri(fit.board.options.alpha / 2)
    near = gap.mean(axis=0) < z * np.sqrt(gap.var(axis=0) + extra)
    if not (near & ~tied & (extra > 0)).any():
        return ""
    said = f"if each test has about {ASSUMED_ITEMS} items"
    return f"{said}; with {FEW_ITEMS} it would be open" if tied.sum() == 1 else said


def headline(fit: Fit, choices: Table, proviso: str, *, limited: bool) -> str:
    first, short = choices.rows[0], fit.board.short
    scope = f" on {fit.board.contest}" if fit.board.contest else ""
    if limited:
        scope += " within the limits"
    name, field = short[first["model"]], f"{len(choices):,}{scope}"
    rivals = [short[row["model"]] for row in choices.rows[1:] if row["tied"]]
    others = rivals[0] if len(rivals) == 1 else f"{len(rivals):,} others"
    guessed = ""
    if first["predicted_share"] > MOSTLY:
        guessed = f"{first['predicted_share']:.0%} of its score is predicted, not measured"

    if len(choices) == 1:
        return f"{name} is the only model{scope}" + (f", and {guessed}." if guessed else ".")
    if first["p_best"] is None:
        return (
            f"{name} has the best estimate of the {field}, but how sure that is cannot be said: "
            "the predictions fail their check on this table"
            + (f", and {guessed}." if guessed else ".")
        )
    close = f"{name} is the best bet of the {field}, but cannot be told apart from {others}."
    if guessed and rivals:
        return f"{close} Of its score, {first['predicted_share']:.0%} is predicted, not measured."
    if guessed:
        return f"{name} has the best estimate of the {field}, but {guessed}."
    chance = wording.chance(first["p_best"])
    if not rivals and proviso:
        return f"{name} leads the {field}. The chance that it is best is {chance}, {proviso}."
    if not rivals:
        return f"Choose {name}. The chance that it is the best of the {field} is {chance}."
    rest = proviso or f"and its expected regret {fit.utility.gap(first['regret'])}"
    return f"{close} The chance that it is best is {chance}, {rest}."


def step(fit: Fit, tables: Mapping[str, Table]) -> str:
    board, choices = fit.board, tables["choices"].rows
    if tests := tables["next_tests"].rows:
        first = tests[0]
        benchmark = "@".join(filter(None, (first["benchmark"], first["version"])))
        said = f"Run {board.short[first['model']]} on {benchmark}, the most useful test"
        if first["cost"]:
            said += " for its cost"
        if choices[0]["p_best"] is None:  # the gain rests on the chances that were withheld
            return f"{said}."
        return f"{said}: it is expected to gain {fit.utility.gap(first['value'])}."
    tied = [row["model"] for row in choices if row["tied"]]
    reported = board.scores.seen[:, np.isin(board.models, tied)].all(axis=1) & fit.utility.used
    if choices[0]["predicted_share"] > MOSTLY and reported.any():
        commonest = board.labels[(board.scores.seen.sum(axis=1) * reported).argmax()]
        return (
            "Choose on measured scores: give `scorecheck decide` the benchmarks that matter to "
            f"you, such as --weight {quote(f'{commonest}=1')}."
        )
    names = [board.short[model] for model in tied]
    if len(names) > 1:
        return f"Settle it on your own items: `scorecheck run` with {wording.listing(names, 3)}."
    return f"Try {names[0]} on your own items with `scorecheck run` before you commit."

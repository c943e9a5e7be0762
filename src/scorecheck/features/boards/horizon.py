"""Will the choice still lead, or be near the lead, some months from now?"""

import re
from dataclasses import dataclass

import numpy as np

from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Caveat, Column, Table
from scorecheck.features.boards.fit import Fit
from scorecheck.features.boards.stats import frontier
from scorecheck.stats import Floats, Ints

_DAYS = {"d": 1, "w": 7, "m": 365.25 / 12, "y": 365.25}
_NOUNS = {"d": "day", "w": "week", "m": "month", "y": "year"}
FAILS = 0.15  # Brier score above the base rate's
METHOD = (
    "For the horizon, newcomers raise the best score in jumps, at the rate and size of the last "
    "year, and listed models drift as the leaders have."
)


@dataclass(frozen=True)
class Horizon:
    days: float
    words: str
    margin: float | None


def parse(text: str, margin: float | None) -> Horizon:
    """
    >>> parse("6m", None).words, parse("90 days", None).days
    ('6 months', 90.0)
    """
    found = re.fullmatch(r"(\d*\.?\d+) ?(d|w|mo?|y)(ay|eek|nth|ear)?s?", str(text).strip().lower())
    if not found or not float(found[1]):
        raise UsageError(f"{text!r} is not a length of time.", "Try 6m, 90d, 8w or 1y.")
    if margin is not None and not 0 <= margin < np.inf:
        raise UsageError(f"The margin is {margin:g}.", "Give a number, 0 or more.")
    number, unit = float(found[1]), found[2][0]
    return Horizon(number * _DAYS[unit], f"{number:g} {_NOUNS[unit]}{'s' * (number != 1)}", margin)


def _past(fit: Fit, among: Ints) -> tuple[Floats, Floats]:
    board, history = fit.board, fit.board.history
    if history is None:
        hint = "It needs a column named date, and the whole board listed again on each date."
        if not board.current.all():
            hint = "Releases of a benchmark do not serve: new models are added to old ones."
        raise InputError("--horizon needs dated snapshots of the board.", hint)
    merit = frontier.on_one_scale(fit.utility.merit(history.values))
    # The rivals are those within the same limits, and those that have left.
    barred = set(board.models) - {board.models[m] for m in among}
    merit = merit[:, [model not in barred for model in history.models]]
    listed = ~np.isnan(merit).all(axis=1)
    days = history.days[listed]
    if len(days) < 3 or days[-1] - days[0] < frontier.LEAST_PAST:
        cause = f"--horizon needs three or more snapshots, over {frontier.LEAST_PAST} days or more."
        raise InputError(cause, "Only those with every weighted benchmark count.")
    return days, merit[listed]


def ahead(fit: Fit, among: Ints, horizon: Horizon) -> tuple[dict[str, Table], str, Caveat]:
    board, utility = fit.board, fit.utility
    days, merit = _past(fit, among)
    margin = horizon.margin
    if margin is None:
        margin = float(f"{np.nanstd(merit[-1]) / 4:.1g}") or utility.point
    elif utility.unit == "fraction" and margin >= 1:
        margin /= 100
    gaps = frontier.behind(
        fit.merit[:, among[:200]], days, merit, horizon.days, board.options.rng("ahead")
    )
    tops = board.scores.top[:, None]
    ceiling = utility.merit(np.where(board.scores.sign[:, None] > 0, tops, 0 * tops))
    gaps = np.fmin(gaps, np.maximum(ceiling - fit.merit[:, among[:200]], 1e-9))
    rows = [
        {"model": board.models[m], "p_leads": (gap <= 0).mean(), "p_within": (gap <= margin).mean()}
        | {"margin": margin, "behind": np.median(gap), "unit": utility.unit}
        for m, gap in zip(among[: frontier.CONTENDERS], gaps.T, strict=False)
    ]
    shown = (
        Column("model", "model"),
        Column("p_leads", "chance", header="still leads"),
        Column("p_within", "chance", header="within the margin"),
        Column("margin", "error"),
        Column("behind", "error", header="typically behind"),
        UNIT,
    )
    tables = {"horizon": Table.of(f"In {horizon.words}", shown, rows)}
    tables["backtest"], caveat = _backtest(
        days, merit, horizon, margin, board.options.rng("backtest")
    )
    ours, base = (row["brier"] for row in tables["backtest"].rows or [{"brier": 0}] * 2)
    if ours > base + FAILS:
        finding = (
            f"The chances in {horizon.words} are withheld: such forecasts failed on this board."
        )
        return {"backtest": tables["backtest"]}, finding, caveat
    leads, within = (wording.chance(tables["horizon"].rows[0][k]) for k in ("p_leads", "p_within"))
    finding = (
        f"In {horizon.words}, the chance that {board.name(among[0])} leads is {leads}, and that it "
        f"is within {utility.gap(margin)} of the best, {within}. Expect it to trail by "
        f"about {utility.gap(float(np.median(gaps[:, 0])))}."
    )
    return tables, finding, caveat


def _backtest(
    days: Floats, merit: Floats, horizon: Horizon, margin: float, rng: np.random.Generator
) -> tuple[Table, Caveat]:
    stated, outcome = frontier.backtest(days, merit, horizon.days, margin, rng)
    windows = (days[-1] - days[0]) / horizon.days
    forecasts = {"forecast": stated, "base rate": outcome.mean()} if len(outcome) else {}
    rows = [
        {"method": method, "brier": np.mean((chance - outcome) ** 2), "stated": np.mean(chance)}
        | {"observed": outcome.mean(), "forecasts": len(outcome), "windows": windows}
        for method, chance in forecasts.items()
    ]
    shown = (
        Column("method", "label"),
        Column("brier", "number", header="Brier score"),
        *columns("share", "stated", "observed"),
        Column("forecasts", "count"),
        Column("windows", "number"),
    )
    table = Table.of("Staying within the margin, forecast from each past date", shown, rows)
    spans = wording.count(round(windows), "independent window")
    message = f"The history is too short to test a forecast of {horizon.words} on."
    if rows and np.ptp(outcome) == 0:
        message = (
            f"The history holds only about {spans} of {horizon.words}. In it "
            f"{'every' if outcome[0] else 'no'} leader stayed within the margin, so it hardly "
            "tests the forecast."
        )
    elif rows:
        message = (
            f"The history holds only about {spans} of {horizon.words}. On them the forecast's "
            f"Brier score is {rows[0]['brier']:.2f}, "
            f"against {rows[1]['brier']:.2f} for the base rate (lower is better)."
        )
    sound = windows >= 10 and rows and rows[0]["brier"] <= rows[1]["brier"]
    remedy = "Take the chances as rough, and decide again when the board moves."
    return table, Caveat("short_history", "note" if sound else "warning", message, remedy)

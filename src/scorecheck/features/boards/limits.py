"""The models that meet a buyer's limits, such as a least score or a greatest price."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError, suggest
from scorecheck.core.result import Caveat
from scorecheck.data.model_details import column_for, is_fact
from scorecheck.features.boards.fit import Fit
from scorecheck.features.boards.model_details import amount, billions
from scorecheck.features.boards.table import Board
from scorecheck.features.boards.utility import shares
from scorecheck.stats import Bools, Floats

Bounds = Mapping[str, float | str]


@dataclass(frozen=True)
class Limit:
    """On some ``benchmarks``' mean, or else on ``values``, which has a fact for each model."""

    name: str
    bound: float
    sign: int  # 1 for a least value
    benchmarks: Floats | None = None
    values: Floats | None = None

    def __str__(self) -> str:
        return f"{self.name} at {'least' if self.sign > 0 else 'most'} {self.bound:g}"

    def chance(self, fit: Fit) -> Floats:
        """That each model meets it. A reported score counts as it stands; NaN is unknown."""
        if self.benchmarks is None:
            assert self.values is not None
            return np.where(np.isnan(self.values), np.nan, self._met(self.values))
        own, scores = self.benchmarks > 0, fit.board.scores
        draws = np.where(scores.seen[own], scores.values[own], fit.posterior.true[:, own])
        return np.asarray(self._met(self.benchmarks[own] @ draws).mean(axis=0))

    def _met(self, values: Floats) -> Bools:
        return self.sign * (values - self.bound) >= -1e-9 * abs(self.bound)


def limits(board: Board, least: Bounds, most: Bounds) -> list[Limit]:
    sides = ((1, least), (-1, most))
    return [_limit(board, name, own[name], sign) for sign, own in sides for name in own]


def _limit(board: Board, name: str, given: float | str, sign: int) -> Limit:
    bound = amount(str(given).strip().removesuffix("%"))
    if np.isnan(bound):
        raise UsageError(f"The limit on {name} is {given!r}.", "Give a number, such as 70 or 8B.")
    if members := board.find(name):
        top = board.scores.top[members[0]]
        if top > 0 and (str(given).endswith("%") or (top == 1 and bound > 1)):
            bound *= top / 100
        elif top == 100 and 0 < bound < 1 < np.nanmin(board.scores.values[members[0]]):
            bound *= 100
        if is_fact(name):  # a price is looked up, never predicted
            return Limit(name, bound, sign, values=board.scores.values[members[0]])
        return Limit(name, bound, sign, benchmarks=shares(board, members))
    facts = board.facts
    columns = [column for column in facts.frame.columns if column != "model"]
    found = [column for column in columns if column.casefold() == name.casefold()]
    if not found and column_for("parameters", [name]) and (size := facts.column("parameters")):
        found = [size]
    found = found or [column for column in columns if name.casefold() in column.casefold()]
    if len(found) != 1:
        hint = suggest(name, found or [*columns, *(each.name for each in board.benchmarks)])
        raise UsageError(f"No one benchmark or column is named {name!r}.", hint)
    values = facts.numbers(found[0])
    values = np.where(values < 0, np.nan, values) if is_fact(found[0]) else values
    if np.isnan(values).all():
        raise UsageError(f"Column {found[0]!r} holds no numbers.", "Choose rows with --where.")
    if found[0] == facts.column("parameters") and bound > 0:
        bound = float(billions(np.array(bound)))
    return Limit(found[0], bound, sign, values=values)


def allowed(fit: Fit, given: list[Limit]) -> tuple[Bools, list[Caveat]]:
    board, caveats = fit.board, []
    chances = np.array([limit.chance(fit) for limit in given]).reshape(-1, len(board.models))
    meets = np.asarray((chances >= 0.5).all(axis=0))
    if not meets.any():
        each = [f"{(own >= 0.5).sum():,} with {a}" for a, own in zip(given, chances, strict=True)]
        raise InputError("No model meets every limit.", f"There are {wording.listing(each)}.")
    chosen = int(np.where(meets, fit.mean, -np.inf).argmax())
    unknown = np.flatnonzero(~meets & ~(chances < 0.5).any(axis=0))
    if len(unknown):
        unknown = unknown[np.argsort(-fit.mean[unknown], kind="stable")]
        lacking = [a.name for a, own in zip(given, chances, strict=True) if np.isnan(own).any()]
        ahead = fit.mean[unknown[0]] > fit.mean[chosen]
        message = f"Left out, with no known {' or '.join(dict.fromkeys(lacking))}: "
        message += f"{wording.listing([board.name(m) for m in unknown], 3)}."
        message += " The first would lead." * bool(ahead)
        names = tuple(board.models[m] for m in unknown)
        remedy = f"Fill in each model's {lacking[0]}, or pass a table of models beside the scores."
        caveats.append(
            Caveat(
                "unknown_limit",
                "warning" if ahead else "note",
                message,
                remedy,
                len(names),
                models=names,
            )
        )
    for limit, own in zip(given, chances, strict=True):
        if limit.benchmarks is not None and limit.benchmarks @ ~board.scores.seen[:, chosen]:
            message = (
                f"That {board.name(chosen)} has {limit} is a prediction, with a chance of "
                f"{wording.chance(own[chosen])}."
            )
            remedy = f"Run {board.name(chosen)} on {limit.name}."
            caveats.append(Caveat("predicted_limit", "warning", message, remedy))
    return meets, caveats

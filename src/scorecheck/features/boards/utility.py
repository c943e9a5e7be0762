"""One figure of merit for each model, from the user's weights on benchmarks."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from scorecheck.core import wording
from scorecheck.core.checks import Facts
from scorecheck.core.errors import UsageError
from scorecheck.features.boards.table import Board, amounts
from scorecheck.stats import Bools, Floats

_USUAL_SPREAD = 15.0  # points between models, where no percentage shows it


@dataclass(frozen=True, eq=False)
class Utility(Facts):
    """Merit is ``weight @ (slope * score + offset)``, and higher is better.

    People are shown ``sign`` times that, which is in the benchmarks' own unit if they share one.
    """

    needs: ClassVar[str] = "a leaderboard"

    board: Board
    weight: Floats
    named: Mapping[str, Floats]  # each name that has a weight, and its part of ``weight``
    stated: bool  # the user gave the weights
    left_out: list[str]  # the benchmarks that do not count for being unlike the rest
    rescaled: bool  # the scales differ, so each is put out of 100
    slope: Floats
    offset: Floats
    sign: int
    unit: str
    point: float  # of merit: a hundredth of full marks

    @cached_property
    def used(self) -> Bools:
        return self.weight > 0

    def merit(self, values: Floats, weight: Floats | None = None) -> Floats:
        """The weighted mean, where the last axes are benchmarks and models; NaN with a hole."""
        weight = self.weight if weight is None else weight
        used = weight > 0
        own = values if used.all() else values[..., used, :]
        slopes = (weight * self.slope)[used].astype(own.dtype)
        return np.asarray(slopes @ own + weight @ self.offset)

    def points(self, gap: float) -> str:
        """The size of a gap in merit, in words."""
        like = min(3 * self.point, max(abs(gap), 0.1 * self.point))
        return wording.figure(abs(gap), self.unit == "fraction", like=like) + " points"


@dataclass(frozen=True, eq=False)
class AssumedErrors(Facts):
    """The scores that count and that have no stated error."""

    needs: ClassVar[str] = "a leaderboard"

    scores: int
    bounded: bool  # some have full marks, so that a number of items can be assumed
    decisive: bool  # the leader is clear only by that assumption

    @classmethod
    def of(cls, utility: Utility, *, decisive: bool = False) -> Self:
        scores = utility.board.scores
        unstated = scores.seen & np.isnan(scores.se) & utility.used[:, None]
        bounded = not np.isnan(scores.top[unstated.any(axis=1)]).all()
        return cls(int(unstated.sum()), bounded, decisive, options=utility.options)


def utility(board: Board, weights: Mapping[str, float] | None = None) -> Utility:
    """``weights`` name benchmarks or categories. If none is above 0, the rest count equally."""
    weights = amounts("weight", weights)
    for name, value in weights.items():
        if value < 0:
            raise UsageError(f"The weight on {name} is {value:g}.", "Give a number, 0 or more.")
    asked = {name: shares(board, board.need(name)) for name in weights}
    given = {name: value for name, value in weights.items() if value}
    kept, unlike = _counted(board, sum(asked.values()) > 0)
    named = {name: asked[name] for name in given} or _equally(board, kept)
    if not named:
        raise UsageError("Every benchmark has a weight of 0.", "Give one a weight above 0.")
    total = sum(given.values()) or len(named)
    named = {name: own * given.get(name, 1) / total for name, own in named.items()}
    weight = np.sum(list(named.values()), axis=0)

    scores, used = board.scores, weight > 0
    spread, bounded = np.nanstd(scores.values, axis=1), ~np.isnan(scores.top)
    usual = 100 * (spread / scores.top)[bounded & used & (spread > 0)]
    slope = np.where(spread > 0, np.median(usual) if len(usual) else _USUAL_SPREAD, 0.0)
    slope = scores.sign * np.where(bounded, 100 / scores.top, slope / np.maximum(spread, 1e-300))
    middle = np.where(bounded, scores.top / 2, np.nanmean(scores.values, axis=1))
    offset, sign, unit, point = 50 - slope * middle, 1, "raw", 1.0

    first = int(used.argmax())
    alike = (scores.top[used] == scores.top[first]).all() and len(set(scores.sign[used])) == 1
    if not (rescaled := bool(used.sum() > 1 and not alike)):
        point = float(1 / abs(slope[first]) if slope[first] else abs(middle[first]) / 100 or 1.0)
        slope, offset = scores.sign, 0 * weight
        sign, unit = board.benchmarks[first].sign, board.benchmarks[first].unit
    left_out = [] if given else [board.labels[b] for b in unlike]
    return Utility(
        board, weight, named, bool(given), left_out, rescaled, slope, offset, sign, unit, point,
        options=board.options,
    )  # fmt: skip


def shares(board: Board, members: list[int]) -> Floats:
    """Weights that are equal for each benchmark, however many metrics or variants it comes in."""
    forms = Counter(board.benchmarks[b].base for b in members)
    found = np.zeros(len(board.benchmarks))
    found[members] = [1 / forms[board.benchmarks[b].base] / len(forms) for b in members]
    return found


def _counted(board: Board, excluded: Bools | bool) -> tuple[list[int], list[int]]:
    """The benchmarks that count by default, and those that do not for being unlike them.

    Prices and speeds do not count. Nor do ratings or dollars, where most scores have full marks.
    """
    kept = np.flatnonzero(board.current & ~np.asarray(excluded)).tolist()
    timed = [re.search("(?i)latency|ttft", each.name) for each in board.benchmarks]
    kept = [b for b in kept if board.tests[b] and not timed[b]] or kept
    bounded = [b for b in kept if not np.isnan(board.scores.top[b]) or board.outliers(b)]
    if len(bounded) <= len(kept) / 2:
        return kept, []
    return bounded, [b for b in kept if b not in bounded]


def _equally(board: Board, kept: list[int]) -> dict[str, Floats]:
    """Each category counts equally, or else each benchmark."""
    members: dict[str, list[int]] = {}
    for b in kept:
        members.setdefault(board.benchmarks[b].category or board.benchmarks[b].base, []).append(b)
    return {name: shares(board, own) for name, own in members.items()}

"""One figure of merit for each model, from the user's weights on benchmarks."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scorecheck.core import wording
from scorecheck.core.errors import UsageError
from scorecheck.core.result import Caveat
from scorecheck.data.model_details import is_fact
from scorecheck.features.boards import scales
from scorecheck.features.boards.table import Board
from scorecheck.stats import Bools, Floats

_USUAL_SPREAD = 15.0  # points between models, where no percentage shows it


@dataclass(frozen=True)
class Utility:
    """Merit is ``weight @ (slope * score + offset)``, and higher is better.

    People are shown ``sign`` times that, which is in the benchmarks' own unit if they share one.
    """

    weight: Floats
    slope: Floats
    offset: Floats
    sign: int
    unit: str
    point: float  # of merit: a hundredth of full marks
    asked: Mapping[str, Floats]  # each name that has a weight, and its part of ``weight``
    caveats: tuple[Caveat, ...]

    @cached_property
    def used(self) -> Bools:
        return self.weight > 0

    def merit(self, values: Floats, weight: Floats | None = None) -> Floats:
        """For an array whose last axes are benchmarks and models. A hole that counts gives NaN."""
        weight = self.weight if weight is None else weight
        used = weight > 0
        own = values if used.all() else values[..., used, :]
        return np.asarray(
            (weight * self.slope)[used].astype(own.dtype) @ own + weight @ self.offset
        )

    def score(self, merit: float, like: float = 0.0) -> str:
        return wording.score(self.sign * merit, self.unit == "fraction", like or 3 * self.point)

    def gap(self, merit: float) -> str:
        like = min(3 * self.point, max(abs(merit), 0.1 * self.point))
        return wording.figure(abs(merit), self.unit == "fraction", like=like) + " points"


def utility(board: Board, weights: Mapping[str, float] | None = None) -> Utility:
    for name, value in (weights or {}).items():
        if not 0 <= value < np.inf:
            raise UsageError(f"The weight on {name} is {value:g}.", "Give a number, 0 or more.")
    named = {name: shares(board, board.need(name)) for name in weights or ()}
    given = {name: value for name, value in (weights or {}).items() if value}
    kept, unlike = _counted(board, sum(named.values()) > 0)
    asked = {name: named[name] for name in given} or _equally(board, kept)
    if not asked:
        raise UsageError("Every benchmark has a weight of 0.", "Give one a weight above 0.")
    total = sum(given.values()) or len(asked)
    asked = {name: own * given.get(name, 1) / total for name, own in asked.items()}
    weight = np.sum(list(asked.values()), axis=0)

    scores, used = board.scores, weight > 0
    spread = np.nanstd(scores.values, axis=1)
    bounded = ~np.isnan(scores.top)
    usual = 100 * (spread / scores.top)[bounded & used & (spread > 0)]
    slope = np.where(spread > 0, np.median(usual) if len(usual) else _USUAL_SPREAD, 0.0)
    slope = scores.sign * np.where(bounded, 100 / scores.top, slope / np.maximum(spread, 1e-300))
    middle = np.where(bounded, scores.top / 2, np.nanmean(scores.values, axis=1))
    first = int(used.argmax())
    alike = (scores.top[used] == scores.top[first]).all() and len(set(scores.sign[used])) == 1
    own_unit = (
        alike or len({board.benchmarks[b].base for b in np.flatnonzero(used)}) == 1 == used.sum()
    )
    caveats = tuple(_caveats(board, used, mixed=not own_unit, stated=bool(given)))
    if unlike and not given:
        caveats += (_left_out([board.labels[b] for b in unlike]),)
    if not own_unit:
        return Utility(weight, slope, 50 - slope * middle, 1, "raw", 1.0, asked, caveats)
    point = 1 / abs(slope[first]) if slope[first] else abs(middle[first]) / 100 or 1.0
    sign, unit = board.benchmarks[first].sign, board.benchmarks[first].unit
    return Utility(weight, scores.sign, 0 * weight, sign, unit, float(point), asked, caveats)


def shares(board: Board, members: list[int]) -> Floats:
    """Equal for each benchmark, however many metrics or variants it comes in."""
    ways = Counter(board.benchmarks[b].base for b in members)
    found = np.zeros(len(board.benchmarks))
    found[members] = [1 / ways[board.benchmarks[b].base] / len(ways) for b in members]
    return found


def _counted(board: Board, left_out: Bools | bool) -> tuple[list[int], list[int]]:
    """The benchmarks that count by default, and those that do not for being unlike them.

    Prices and speeds do not count. Nor do ratings or dollars, where most scores have full marks.
    """
    kept = np.flatnonzero(board.current & ~np.asarray(left_out)).tolist()
    names = [each.name for each in board.benchmarks]
    kept = [
        b for b in kept if not (is_fact(names[b]) or re.search("(?i)latency|ttft", names[b]))
    ] or kept
    bounded = [b for b in kept if not np.isnan(board.scores.top[b]) or scales.outliers(board, b)]
    if len(bounded) <= len(kept) / 2:
        return kept, []
    return bounded, [b for b in kept if b not in bounded]


def _left_out(labels: list[str]) -> Caveat:
    message = (
        f"The average leaves out {wording.listing(labels, 3)}: a figure with no full marks is "
        "unlike the other scores."
    )
    remedy = (
        f"To count {labels[0]}, state its --full-marks, or give a --weight to each benchmark that "
        "counts."
    )
    return Caveat("unlike_measures", "warning", message, remedy, len(labels), tuple(labels))


def _equally(board: Board, kept: list[int]) -> dict[str, Floats]:
    """Each category counts equally, or else each benchmark."""
    members: dict[str, list[int]] = {}
    for b in kept:
        members.setdefault(board.benchmarks[b].category or board.benchmarks[b].base, []).append(b)
    return {name: shares(board, own) for name, own in members.items()}


def _caveats(board: Board, used: Bools, *, mixed: bool, stated: bool) -> Iterator[Caveat]:
    counted = [each for each, use in zip(board.benchmarks, used, strict=True) if use]
    if mixed:
        open_ended = [each.label for each in counted if np.isnan(each.top)]
        message = "The scales differ, so each is put out of 100, with higher better."
        if open_ended:
            message += (
                f" With no full marks, {wording.listing(open_ended, 3)} got a mean of 50 and the "
                "usual spread."
            )
        remedy = "State any full marks with --full-marks BENCHMARK=N."
        yield Caveat("mixed_scales", "note", message, remedy)
    yield from scales.doubts(board, used)
    ways = Counter(each.base for each in counted)
    if twice := [each.label for each in counted if ways[each.base] > 1 and each.current]:
        message = f"{wording.listing(twice)} are forms of one benchmark, and share its weight."
        remedy = "Keep one form of each benchmark with --metric or --where, or name it in --weight."
        if not stated or len(twice) > 1:
            yield Caveat("several_forms", "warning", message, remedy, len(twice))

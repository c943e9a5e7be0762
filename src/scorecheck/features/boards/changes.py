"""What changed between a board's snapshots: rescoring, delisting and drift."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from scorecheck.data.model_names import spelling
from scorecheck.features.boards.stats import frontier
from scorecheck.features.boards.table import Board, History
from scorecheck.features.boards.utility import Utility
from scorecheck.stats import Floats

FEWEST, SHARE = 3, 0.1  # of the entries on both dates, for a rescoring

Kind = Literal["rescoring", "scale shift", "edits"]


class Change(NamedTuple):
    """One benchmark's scores, for the entries that two consecutive dates share."""

    benchmark: str
    kind: Kind
    previous: str
    date: str
    changed: int
    shared: int
    mean: float
    unit: str


class Delisted(NamedTuple):
    model: str
    last_listed: str
    score: float
    rank: int | None
    maybe_now: str | None  # a newcomer of the next date that has its name or its scores
    unit: str


class Drift(NamedTuple):
    """An entry's change since it was first listed, less what all entries did."""

    model: str
    first_listed: str
    new: bool  # it arrived after the first snapshot
    rank: int
    drift: float
    unit: str


class Level(NamedTuple):
    date: str
    of: str  # the best entry, or the median one
    score: float
    unit: str


class Changes(NamedTuple):
    in_place: list[Change]  # rescorings and shifts of scale, by date
    edits: list[Change]  # of a few scores
    delisted: list[Delisted]  # the highest ranked first
    drift: list[Drift]  # the largest first
    frontier: list[Level]

    @property
    def drift_of_new_leaders(self) -> list[float]:
        """The drift of new leaders. Empty after a rescoring, which looks alike."""
        if any(each.kind == "rescoring" for each in self.in_place):
            return []
        return [each.drift for each in self.drift if each.new and each.rank <= frontier.CONTENDERS]


def changes_in(utility: Utility) -> Changes | None:
    """What changed between a board's snapshots; None if it has none."""
    board = utility.board
    if (history := board.history) is None:
        return None
    events = [each for b in range(len(board.labels)) for each in _events(board, history, b)]
    events.sort(key=lambda each: each.date)
    merit = utility.merit(history.values)
    return Changes(
        in_place=[each for each in events if each.kind != "edits"],
        edits=[each for each in events if each.kind == "edits"],
        delisted=sorted(_delisted(utility, history, merit), key=lambda each: each.rank or np.inf),
        drift=sorted(_drift(utility, history, merit), key=lambda each: -abs(each.drift)),
        frontier=[
            Level(str(day), name, utility.sign * float(summary(own)), utility.unit)
            for name, summary in (("best", np.nanmax), ("median", np.nanmedian))
            for day, own in zip(history.dates, merit, strict=True)
            if np.isfinite(own).any()
        ],
    )


def _rounding(values: Floats) -> float:
    """The most that rounding can have moved these."""
    digits = next((d for d in range(7) if np.abs(values - values.round(d)).max() < 1e-9), 7)
    return 0.5 * 10.0**-digits


def _events(board: Board, history: History, b: int) -> Iterator[Change]:
    own, values, steps = board.benchmarks[b], history.values[:, b], []
    for before, after in pairwise(np.flatnonzero(~np.isnan(values).all(axis=1))):
        pair = values[[before, after]]
        old, new = pair[:, ~np.isnan(pair).any(axis=0)]
        if len(old):
            # Rounding moves a score only when the number of decimals changes.
            ends = _rounding(old), _rounding(new)
            slack = 1e-9 + (sum(ends) if ends[0] != ends[1] else 0)
            changed, mean = int((np.abs(new - old) > slack).sum()), np.mean(new - old)
            dates = str(history.dates[before]), str(history.dates[after])
            change = Change(own.label, "edits", *dates, changed, len(old), mean, own.unit)
            steps.append((change, abs(np.median(new - old)), np.std(old)))
    # Ratings move all the time, so for them only a shift of the whole scale counts.
    moving = len(steps) > 3 and np.median([c.changed / c.shared for c, _, _ in steps]) > 0.6
    errors = board.scores.se[b][~np.isnan(board.scores.se[b])]
    for change, shift, spread in steps:
        if moving or np.isnan(own.top):
            usual = np.median(errors) if len(errors) else spread / 30
            if shift > usual and change.shared >= FEWEST:
                yield change._replace(kind="scale shift")
        elif change.changed >= max(FEWEST, SHARE * change.shared):
            yield change._replace(kind="rescoring")
        elif change.changed:
            yield change


def _delisted(utility: Utility, history: History, merit: Floats) -> Iterator[Delisted]:
    names, listed = history.models, np.asarray(~np.isnan(history.values).all(axis=1))
    first, last = listed.argmax(axis=0), len(listed) - 1 - listed[::-1].argmax(axis=0)
    for m in np.flatnonzero(~np.isin(names, utility.board.models)):
        own, day = history.values[last[m], :, m], last[m]
        successors = (
            names[new]
            for new in np.flatnonzero(first == day + 1)
            if spelling(names[new]) == spelling(names[m])
            or (len(own) > 2 and np.allclose(history.values[day + 1, :, new], own, rtol=1e-3))
        )
        rank = 1 + (merit[day] > merit[day, m]).sum() if np.isfinite(merit[day, m]) else None
        date, score = str(history.dates[day]), utility.sign * merit[day, m]
        yield Delisted(names[m], date, score, rank, next(successors, None), utility.unit)


def _drift(utility: Utility, history: History, merit: Floats) -> Iterator[Drift]:
    level = frontier.on_one_scale(merit)
    for m in np.flatnonzero(np.isfinite(merit).sum(axis=0) > 1):
        first, last = np.flatnonzero(np.isfinite(merit[:, m]))[[0, -1]]
        if abs(merit[last, m] - merit[first, m]) > 0.01 * utility.point:
            date, rank = str(history.dates[first]), 1 + (merit[first] > merit[first, m]).sum()
            drift = level[last, m] - level[first, m]
            yield Drift(history.models[m], date, first > 0, rank, drift, utility.unit)

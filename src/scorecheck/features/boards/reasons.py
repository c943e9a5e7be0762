"""The choice against the reported scores: the plain average, and the first two head to head."""

from typing import NamedTuple

import numpy as np

from scorecheck.features.boards.benchmarks import Benchmark
from scorecheck.features.boards.fit import Fit
from scorecheck.features.boards.table import Board
from scorecheck.stats import Floats, Ints
from scorecheck.stats.sample import ratio


class HeadToHead(NamedTuple):
    """The benchmarks that count and that both report, and those on which the first leads."""

    shared: int
    ahead: int
    behind: int


class OlderVersion(NamedTuple):
    benchmark: Benchmark
    easier_by: float | None  # in points, if that is clear


class AverageLeader(NamedTuple):
    """A model that has a higher plain average than the choice, and why it is not chosen."""

    model: str
    average: float
    older: OlderVersion | None  # which it has in place of the current one
    lacks: list[Benchmark]  # in every version; the most telling first
    predicted: Floats | None  # the interval of its score on the first of those
    behind_on: Benchmark | None  # where it loses most; None if it leads on the reported scores
    measured: bool  # the choice has a score there


def plain_average(board: Board) -> Floats:
    """Out of 100, over whatever each model reports on benchmarks that have full marks."""
    scores = board.scores
    counts = ~np.isnan(scores.top) & board.tests
    points = np.nan_to_num(scores.points[counts])
    return ratio(points.sum(axis=0), scores.seen[counts].sum(axis=0), np.nan)


def head_to_head(fit: Fit, one: int, other: int) -> HeadToHead:
    scores = fit.board.scores
    gaps = scores.sign * (scores.values[:, one] - scores.values[:, other])
    gaps = gaps[fit.utility.used & ~np.isnan(gaps)]
    return HeadToHead(len(gaps), int((gaps > 0).sum()), int((gaps < 0).sum()))


def average_leader(fit: Fit, among: Ints) -> AverageLeader | None:
    """``among`` is best first. None if the first has the highest plain average too, or has none."""
    board, utility, seen, true = fit.board, fit.utility, fit.board.scores.seen, fit.posterior.mean
    average = np.nan_to_num(plain_average(board), nan=-1)
    chosen, rival = among[0], among[average[among].argmax()]
    if average[rival] <= average[chosen] or average[chosen] < 0:
        return None
    holes = np.flatnonzero(utility.used & ~np.isin(board.bases, board.bases[seen[:, rival]]))
    lacks = sorted(holes, key=lambda b: (not seen[b, chosen], -utility.weight[b]))
    worst = (utility.weight * utility.slope * (true[:, chosen] - true[:, rival])).argmax()
    reported = utility.merit(np.where(seen, board.scores.values, true))
    return AverageLeader(
        board.models[rival],
        average[rival],
        older=_older_version(fit, rival),
        lacks=[board.benchmarks[b] for b in lacks],
        predicted=fit.interval(fit.posterior.true[:, lacks[0], rival]) if lacks else None,
        behind_on=None if reported[rival] > reported[chosen] else board.benchmarks[worst],
        measured=seen[worst, chosen],
    )


def _older_version(fit: Fit, model: int) -> OlderVersion | None:
    board, seen = fit.board, fit.board.scores.seen[:, model]
    pairs = [
        (int(old), int(new.argmax()))
        for old in np.flatnonzero(seen & ~board.current & ~fit.utility.used)
        if (new := (board.bases == board.bases[old]) & board.current).any() and not seen[new].any()
    ]
    if not pairs:
        return None
    older, newer = max(pairs, key=lambda pair: fit.utility.weight[pair[1]])
    both = [older, newer]
    level = fit.posterior.true[:, both].mean(axis=2) / board.scores.top[both]
    ease = 100 * board.scores.sign[newer] * (level[:, 0] - level[:, 1])
    clear = (ease > 0).mean() >= 0.9 and board.scores.seen[both].any(axis=0).sum() >= 4
    return OlderVersion(board.benchmarks[older], ease.mean() if clear else None)

"""What a whole leaderboard shows: its top, its sizes and submitters, and any sign of gaming."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from scorecheck.core.checks import Facts
from scorecheck.core.errors import InputError
from scorecheck.features.boards.changes import Changes, changes_in
from scorecheck.features.boards.ecosystem import Practices, practices_of
from scorecheck.features.boards.fit import Estimates, Fit, fit
from scorecheck.features.boards.standing import Attempts, Standing
from scorecheck.features.boards.stats.scaling import correlation
from scorecheck.features.boards.table import Board
from scorecheck.features.boards.thresholds import ROUND, PileUps, pile_ups
from scorecheck.features.boards.utility import AssumedErrors, Utility, utility
from scorecheck.stats import Floats

ROOM = 5.0  # points below full marks, within which a benchmark is saturated
FEWEST_SIZES = 8
FAR = 2.0  # above an entry's size, in root mean squares of the residuals above the line
PEERS, FEWEST_PEERS, MOST_PEERS = 10, 4, 0.7  # the last is the share that report an omission


class Top(NamedTuple):
    """The top of one benchmark, or of the average."""

    benchmark: str
    leader: str
    best: float
    n_tied: int | None  # with the leader, and counting it; None if its error is unknown
    entries: int
    unit: str
    room: float = np.nan
    saturated: bool | None = None


class Scaling(NamedTuple):
    """The average against log size."""

    n: int
    r: float
    low: float
    high: float
    clusters: int
    per_doubling: float
    unknown_size: int
    unit: str


class Quartile(NamedTuple):
    quartile: int
    smallest: float
    largest: float
    n: int
    mean: float
    unit: str


class SizedEntry(NamedTuple):
    model: str
    parameters: float  # in billions
    average: float
    excess: float  # over what its size predicts
    far_above: bool
    place: str
    unit: str


class Sizes(NamedTuple):
    scaling: Scaling
    quartiles: list[Quartile]
    entries: list[SizedEntry]  # the furthest above its size first


class Omission(NamedTuple):
    """A benchmark that an entry has in no version, and that most of its peers report."""

    model: str
    benchmark: str
    version: str | None
    reporting: int
    peers: int


class Submitter(NamedTuple):
    submitter: str
    entries: int
    share: float
    best: float
    median: float
    unit: str


@dataclass(frozen=True, eq=False)
class Overview(Facts):
    needs: ClassVar[str] = "a leaderboard"

    standing: Standing
    lead: Top  # of the average, or of the one benchmark that counts
    tops: list[Top]
    changes: Changes | None
    sizes: Sizes | None
    pile_ups: PileUps
    omissions: list[Omission]
    submitters: list[Submitter]  # the one with the most entries first; empty with under two
    practices: Practices | None
    attempts: Attempts
    utility: Utility
    estimates: Estimates | None  # None if no score that counts is missing
    assumed_errors: AssumedErrors

    @property
    def board(self) -> Board:
        return self.standing.board

    @property
    def alert(self) -> bool:
        """Whether scores were changed in place, or pile up above a threshold."""
        return bool(self.pile_ups.piled or (self.changes and self.changes.in_place))

    @property
    def predicted_share(self) -> float:
        """The share of the leader's average that is predicted."""
        fitted, leader = self.standing.fit, self.board.models.index(self.lead.leader)
        return float(fitted.predicted[leader]) if fitted else 0.0


def overview_of(
    weighted: Utility,
    fitted: Fit | None = None,
    *,
    thresholds: Floats = ROUND,
    practices: bool = False,
) -> Overview:
    """Holes in the scores that count are filled from ``fitted``, or else from a new fit."""
    board, used, options = weighted.board, weighted.used, weighted.options
    if len(board.models) < 2:
        hint = "For one model, run `scorecheck scores`."
        raise InputError("A board needs two or more entries.", hint)
    fitted = None if board.scores.seen[used].all() else fitted or fit(board, weighted)
    standing = whole = Standing(board, weighted, fitted)
    if board.whole:  # what is looked at one benchmark at a time is looked at in every contest
        whole = Standing(board.whole, utility(board.whole, {board.labels[used.argmax()]: 1}), None)
    tops = [_top_of(whole.board, int(b)) for b in np.flatnonzero(whole.board.current)]
    if whole.utility.used.sum() > 1:
        tops.insert(0, _top_of_average(whole))
    return Overview(
        standing=standing,
        lead=_top_of_average(standing) if used.sum() > 1 else _top_of(board, int(used.argmax())),
        tops=tops,
        changes=changes_in(whole.utility),
        sizes=_sizes(standing),
        pile_ups=pile_ups(whole, thresholds),
        omissions=list(_omissions(standing)),
        submitters=list(_submitters(standing)),
        practices=practices_of(standing) if practices else None,
        attempts=Attempts.of(weighted, standing.merit, standing.order),
        utility=weighted,
        estimates=Estimates(fitted, standing.order[:10], options=options) if fitted else None,
        assumed_errors=AssumedErrors.of(weighted),
        options=options,
    )


def _top(board: Board, name: str, merit: Floats, error: Floats, sign: int, unit: str) -> Top:
    leader = int(np.nanargmax(merit))
    margin = special.ndtri(1 - board.options.alpha / 2) * np.hypot(error, error[leader])
    tied = int((merit[leader] - merit <= margin).sum()) if error[leader] else None
    entries = int(np.isfinite(merit).sum())
    return Top(name, board.models[leader], sign * merit[leader], tied, entries, unit)


def _top_of_average(standing: Standing) -> Top:
    sign, unit = standing.utility.sign, standing.utility.unit
    return _top(standing.board, "average", standing.merit, standing.error, sign, unit)


def _top_of(board: Board, b: int) -> Top:
    own, scores = board.benchmarks[b], board.scores
    top = _top(board, own.label, own.sign * scores.values[b], scores.errors[b], own.sign, own.unit)
    if np.isnan(own.top):
        return top
    room = 100 - np.nanmax(scores.points[b])
    return top._replace(room=room, saturated=room <= ROOM)


def _sizes(standing: Standing) -> Sizes | None:
    board, sign, unit = standing.board, standing.utility.sign, standing.utility.unit
    known = np.flatnonzero(np.isfinite(board.details.sizes))
    size, merit = board.details.sizes[known], standing.merit[known]
    if len(known) < FEWEST_SIZES or not (np.ptp(size) and np.ptp(merit)):
        return None
    clusters, score = standing.clusters[known], sign * merit
    r = correlation(np.log(size), score, clusters, board.options.level)
    slope, start = np.polyfit(np.log2(size), merit, 1)
    unknown = len(board.models) - len(known)
    scaling = Scaling(len(known), *r, len(set(clusters)), sign * slope, unknown, unit)

    quartile = 1 + np.searchsorted(np.quantile(size, [0.25, 0.5, 0.75]), size)
    quartiles = [
        Quartile(q, size[own].min(), size[own].max(), own.sum(), score[own].mean(), unit)
        for q in range(1, 5)
        if (own := quartile == q).any()
    ]
    excess = merit - start - slope * np.log2(size)
    far = excess > max(FAR * np.sqrt(np.mean(excess[excess >= 0] ** 2)), standing.utility.point)
    place = np.where(far, "far above", "others")
    entries = [
        SizedEntry(board.models[known[i]], size[i], score[i], excess[i], far[i], place[i], unit)
        for i in np.argsort(-excess, kind="stable")
    ]
    return Sizes(scaling, quartiles, entries)


def _percentiles(values: Floats) -> Floats:
    """Each value's percentile, from 0 to 1. An unknown value is put in the middle."""
    known = np.sort(values[~np.isnan(values)])
    return np.where(np.isnan(values), 0.5, np.searchsorted(known, values) / max(len(known), 1))


def _omissions(standing: Standing) -> Iterator[Omission]:
    """An entry's peers are those of other submitters that are nearest in rank and release date."""
    board, seen = standing.board, standing.board.scores.seen
    place = np.array([_percentiles(standing.merit), _percentiles(board.details.released)])
    for m in standing.order[~seen[board.current][:, standing.order].all(axis=0)]:
        others = np.flatnonzero(standing.clusters != standing.clusters[m])
        if len(others) < FEWEST_PEERS:
            continue
        distance = np.abs(place[:, others] - place[:, [m]]).sum(axis=0)
        peers = others[np.argsort(distance, kind="stable")[:PEERS]]
        reporting = seen[:, peers].sum(axis=1)
        lacks = board.current & ~np.isin(board.bases, board.bases[seen[:, m]])
        for b in np.flatnonzero(lacks & (reporting >= MOST_PEERS * len(peers))):
            own = board.benchmarks[b]
            yield Omission(board.models[m], own.form, own.version, reporting[b], len(peers))


def _submitters(standing: Standing) -> Iterator[Submitter]:
    names, weighted = standing.board.details.labels(standing.submitter_column), standing.utility
    scores: dict[str, list[float]] = {}
    for m in standing.order:
        if name := names[m]:
            scores.setdefault(name, []).append(weighted.sign * standing.merit[m])
    for name, own in (
        sorted(scores.items(), key=lambda each: -len(each[1])) if len(scores) > 1 else ()
    ):
        share = len(own) / len(names)
        yield Submitter(name, len(own), share, own[0], float(np.median(own)), weighted.unit)

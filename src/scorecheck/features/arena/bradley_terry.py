"""Bradley-Terry ratings by Newton's method, in logits. A tie is half a win."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.sample import ratio

ELO = 400 / np.log(10)
UPSET = 0.5  # squared surprise granted to each model, lest a run of like votes seem certain
_RIDGE = 1.0  # on each standardised control, against the summed loss
_STEPS, _CLOSE = 100, 1e-7


@dataclass(frozen=True)
class Games:
    """Each row stands for ``count`` votes, of which the first model took the share ``won``."""

    models: int
    a: Ints
    b: Ints
    won: Floats
    count: Floats
    controls: Floats  # feature, row

    @cached_property
    def pair(self) -> Ints:
        return self.a.astype(np.int64) * self.models + self.b

    def square(self, values: Floats) -> Floats:
        """Summed for each first and second model."""
        return np.bincount(self.pair, values, self.models**2).reshape(self.models, -1) * 1.0

    def net(self, values: Floats) -> Floats:
        """The design's transpose times ``values``."""
        own = np.bincount(self.a, values, self.models) - np.bincount(self.b, values, self.models)
        return np.concatenate([own, self.controls @ values])

    def logits(self, theta: Floats) -> Floats:
        gap = theta[self.a] - theta[self.b]
        return gap + theta[self.models :] @ self.controls if len(self.controls) else gap

    def outer(self, weights: Floats) -> Floats:
        """The design's weighted sum of squares."""
        met = self.square(weights)
        met = met + met.T
        top = np.diag(met.sum(axis=1)) - met
        if not len(self.controls):
            return np.asarray(top)
        side = np.array([self.net(weights * each) for each in self.controls])
        return np.block([[top, side[:, : self.models].T], [side]])


def reachable(edges: Bools) -> Bools:
    """Who can be reached from whom."""
    reach = edges | np.eye(len(edges), dtype=bool)
    while not reach.all():
        steps = reach.astype(np.float32)
        if ((further := steps @ steps > 0) == reach).all():
            break
        reach = further
    return np.asarray(reach)


class Graph(NamedTuple):
    group: Ints  # models that met, directly or through others
    tier: Ints  # models that took points off each other, likewise
    unbeaten: Bools  # its tier lost nothing to another, so it has no upper limit
    winless: Bools


def graph_of(games: Games) -> Graph:
    took = games.square(games.count * games.won) + games.square(games.count * (1 - games.won)).T > 0
    above = reachable(took)
    tier = (above & above.T).argmax(axis=1)
    group = np.unique(reachable(took | took.T).argmax(axis=1), return_inverse=True)[1]
    over = above & ~above.T
    beats, beaten = over.any(axis=1), over.any(axis=0)
    # The largest tier of a group is its yardstick. Those above it are the ones without a limit.
    sizes = np.bincount(tier)[tier]
    largest = np.array([sizes[group == each].max() for each in range(group.max() + 1)])[group]
    main = (sizes == largest) & (sizes > 1)
    main &= np.bincount(group, main)[group] == sizes
    return Graph(group, tier, beats & ~beaten & ~main, beaten & ~beats & ~main)


def with_prior(games: Games, tier: Ints) -> Games:
    """One tie between each two tiers that met, without which their gap would be infinite."""
    across = np.flatnonzero((tier[games.a] != tier[games.b]) & (games.count > 0))
    if not len(across):
        return games
    ends = np.sort([tier[games.a[across]], tier[games.b[across]]], axis=0)
    which = np.unique(ends[0] * games.models + ends[1], return_inverse=True)[1]
    share = games.count[across] / np.bincount(which, games.count[across])[which]
    return Games(
        games.models,
        np.r_[games.a, games.a[across]],
        np.r_[games.b, games.b[across]],
        np.r_[games.won, np.full(len(across), 0.5)],
        np.r_[games.count, share],
        np.c_[games.controls, games.controls[:, across]],
    )


class Fit(NamedTuple):
    theta: Floats  # the ratings, with a mean of zero in each group; then the controls
    inverse: Floats  # of the information
    converged: bool


def _gradient(games: Games, theta: Floats, chance: Floats) -> Floats:
    gradient = games.net(games.count * (games.won - chance))
    gradient[games.models :] -= _RIDGE * theta[games.models :]
    return gradient


def solve(games: Games, group: Ints, start: Fit | None = None) -> Fit:
    """From a nearby ``start``, its information serves for as long as the steps shrink fast."""
    size, models = games.models + len(games.controls), games.models
    theta = np.zeros(size) if start is None else start.theta.copy()
    last = np.inf
    for _ in range(20 if start else 0):
        assert start
        step = start.inverse @ _gradient(games, theta, expit(games.logits(theta)))
        if (moved := np.abs(step).max()) > min(last / 2, 1):
            break
        theta, last = theta + step, moved
        if moved < 100 * _CLOSE:
            return Fit(theta, start.inverse, True)
    centre = np.zeros((size, size))
    centre[:models, :models] = (group[:, None] == group) / np.bincount(group)[group]
    ridge = np.diag(np.r_[np.full(models, 1e-12), np.full(size - models, _RIDGE)])
    for _ in range(_STEPS):
        chance = expit(games.logits(theta))
        information = games.outer(games.count * chance * (1 - chance)) + ridge + centre
        step = np.linalg.solve(information, _gradient(games, theta, chance))
        theta += step / max(1, np.abs(step).max() / 2)
        if done := bool(np.abs(step).max() < _CLOSE):
            break
    return Fit(theta, np.linalg.inv(information) - centre, done)


def _variances(covariance: Floats, weights: Floats) -> Floats:
    """Of each rating less a weighted mean of them."""
    pull = covariance @ (weights := weights / weights.sum())
    return np.asarray(np.diag(covariance) - 2 * pull + weights @ pull)


def established(covariance: Floats, votes: Floats) -> Bools:
    """Of one group, the models whose mean is the origin of the scale.

    That is all of them, unless those with twice the usual error would widen the others' by a tenth.

    >>> established(np.diag([1.0, 1, 1, 50]), np.array([100.0, 100, 100, 2])).tolist()
    [True, True, True, False]
    """
    own = _variances(covariance, votes)
    usual = np.quantile(own, 2 / 3, weights=votes, method="inverted_cdf")
    kept = own <= 4 * usual
    if kept.sum() < 2:
        return np.ones(len(votes), dtype=bool)
    wide, narrow = (_variances(covariance, each)[kept] for each in (np.ones(len(kept)), kept * 1.0))
    return np.asarray(kept | (np.median(wide / narrow) <= 1.1**2))


def _guard(games: Games, fit: Fit) -> Floats:
    own = fit.inverse[:, : games.models]
    return UPSET * own @ own.T


def sandwich(games: Games, fit: Fit, cluster: Ints | None = None) -> Floats:
    """The covariance of ``theta``. Without clusters, each vote stands alone."""
    surprise = games.won - expit(games.logits(fit.theta))
    if cluster is None:
        meat = games.outer(games.count * surprise**2)
    else:
        from scipy import sparse

        pull, shape = games.count * surprise, (cluster.max() + 1, games.models)
        won, lost = (sparse.csr_array((pull, (cluster, m)), shape) for m in (games.a, games.b))
        own: Any = won - lost
        extra: list[Any] = [np.bincount(cluster, pull * each)[:, None] for each in games.controls]
        sums = sparse.hstack([own, *extra]) if extra else own
        meat = (sums.T @ sums).toarray() * shape[0] / max(shape[0] - 1, 1)
    return np.asarray(fit.inverse @ meat @ fit.inverse + _guard(games, fit))


def bootstrap(
    games: Games,
    graph: Graph,
    fit: Fit,
    cluster: Ints | None,
    rounds: int,
    rng: np.random.Generator,
) -> Floats:
    """The covariance over refits with random weights (Rubin, 1981), in which no vote vanishes."""
    draws, tiers = np.empty((rounds, len(fit.theta))), len(set(graph.tier)) > len(set(graph.group))
    for draw in draws:
        if cluster is None:
            count = rng.standard_gamma(games.count)
        else:
            count = games.count * rng.standard_exponential(cluster.max() + 1)[cluster]
        weighed = replace(games, count=count)
        draw[:] = solve(
            with_prior(weighed, graph.tier) if tiers else weighed, graph.group, fit
        ).theta
    return np.asarray(np.cov(draws.T) + _guard(games, fit))


def units(games: Games, cluster: Ints | None) -> Floats:
    """How many votes, or clusters of a like size, each model's rating rests on."""
    ends, count = np.r_[games.a, games.b], np.tile(games.count, 2)
    votes = np.bincount(ends, count, games.models)
    if cluster is None:
        return np.asarray(votes, float)
    from scipy import sparse

    sizes = sparse.csr_array((count, (ends, np.tile(cluster, 2))))
    return ratio(votes**2, (sizes * sizes).sum(axis=1), 0.0)

"""Bradley-Terry ratings and their errors. A tie is half a win.

They are fitted in logits, by Newton's method, and given on the 400-point scale.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy import sparse
from scipy.special import expit

from scorecheck.core import wording
from scorecheck.core.options import Options
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.intervals import t_quantile
from scorecheck.stats.ranks import rank_sets
from scorecheck.stats.sample import ratio
from scorecheck.study.judgements.ballots import Ballots, Games, Voter

ELO = 400 / np.log(10)
FEW_VOTES = 30
_UPSET = 0.5  # squared surprise granted to each model, lest a run of like votes seem certain
_RIDGE = 1.0  # on each standardised control, against the summed loss
_STEPS, _CLOSE = 100, 1e-7


class Graph(NamedTuple):
    group: Ints  # models that met, directly or through others
    tier: Ints  # models that took points off each other, likewise
    unbeaten: Bools  # its tier lost nothing to another, so it has no upper limit
    winless: Bools


def graph_of(games: Games) -> Graph:
    took = games.square(games.count * games.won) + games.square(games.count * (1 - games.won)).T > 0
    group = scipy.sparse.csgraph.connected_components(took, directed=False)[1]
    tier = scipy.sparse.csgraph.connected_components(took, connection="strong")[1]
    beats, beaten = (np.isin(tier, tier[end]) for end in np.nonzero(took & (tier[:, None] != tier)))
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


class RatingsFit(NamedTuple):
    theta: Floats  # the ratings, with a mean of zero in each group; then the controls
    inverse: Floats  # of the information
    converged: bool


def _gradient(games: Games, theta: Floats, chance: Floats) -> Floats:
    gradient = games.net(games.count * (games.won - chance))
    gradient[games.models :] -= _RIDGE * theta[games.models :]
    return gradient


def solve(games: Games, group: Ints, start: RatingsFit | None = None) -> RatingsFit:
    """The maximum-likelihood fit. The information of a nearby ``start`` is reused if it serves."""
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
            return RatingsFit(theta, start.inverse, True)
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
    return RatingsFit(theta, np.linalg.inv(information) - centre, done)


def _variances(covariance: Floats, weights: Floats) -> Floats:
    """The variance of each rating less a weighted mean of them all."""
    pull = covariance @ (weights := weights / weights.sum())
    return np.asarray(np.diag(covariance) - 2 * pull + weights @ pull)


def _established(covariance: Floats, votes: Floats) -> Bools:
    """Of one group, the models whose mean is the origin of the scale.

    That is all of them, unless those with twice the usual error would widen the others' by a tenth.

    >>> _established(np.diag([1.0, 1, 1, 50]), np.array([100.0, 100, 100, 2])).tolist()
    [True, True, True, False]
    """
    own = _variances(covariance, votes)
    usual = np.quantile(own, 2 / 3, weights=votes, method="inverted_cdf")
    kept = own <= 4 * usual
    if kept.sum() < 2:
        return np.ones(len(votes), dtype=bool)
    wide, narrow = (_variances(covariance, each)[kept] for each in (np.ones(len(kept)), kept * 1.0))
    return np.asarray(kept | (np.median(wide / narrow) <= 1.1**2))


def _guard(games: Games, fit: RatingsFit) -> Floats:
    own = fit.inverse[:, : games.models]
    return _UPSET * own @ own.T


def _sandwich(games: Games, fit: RatingsFit, cluster: Ints | None = None) -> Floats:
    """The covariance of ``theta``. Without clusters, each vote stands alone."""
    surprise = games.won - expit(games.logits(fit.theta))
    if cluster is None:
        meat = games.outer(games.count * surprise**2)
    else:
        pull, shape = games.count * surprise, (cluster.max() + 1, games.models)
        won, lost = (sparse.csr_array((pull, (cluster, m)), shape) for m in (games.a, games.b))
        own: Any = won - lost
        extra: list[Any] = [np.bincount(cluster, pull * each)[:, None] for each in games.controls]
        sums = sparse.hstack([own, *extra]) if extra else own
        meat = (sums.T @ sums).toarray() * shape[0] / max(shape[0] - 1, 1)
    return np.asarray(fit.inverse @ meat @ fit.inverse + _guard(games, fit))


def _bootstrap(
    games: Games,
    graph: Graph,
    fit: RatingsFit,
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
        weighted = replace(games, count=count)
        weighted = with_prior(weighted, graph.tier) if tiers else weighted
        draw[:] = solve(weighted, graph.group, fit).theta
    return np.asarray(np.cov(draws.T) + _guard(games, fit))


def _units(games: Games, cluster: Ints | None) -> Floats:
    """How many votes, or clusters of a like size, each model's rating rests on."""
    ends, count = np.r_[games.a, games.b], np.tile(games.count, 2)
    votes = np.bincount(ends, count, games.models)
    if cluster is None:
        return np.asarray(votes, float)
    sizes = sparse.csr_array((count, (ends, np.tile(cluster, 2))))
    return ratio(votes**2, (sizes * sizes).sum(axis=1), 0.0)


def _fitted(games: Games) -> tuple[Graph, RatingsFit]:
    graph = graph_of(games)
    return graph, solve(with_prior(games, graph.tier), graph.group)


@dataclass(frozen=True)
class Ratings:
    """One source's ratings. A model is its place in ``models``, as in every array."""

    source: Voter
    ballots: Ballots
    controls: Sequence[str]
    games: Games
    graph: Graph
    fit: RatingsFit
    theta_covariance: Floats
    clustered_by: str | None
    cluster: Ints | None
    anchor: tuple[int, float] | None
    options: Options

    @property
    def models(self) -> list[str]:
        return self.ballots.models

    @cached_property
    def short(self) -> dict[str, str]:
        return wording.short_names(self.models)

    def name(self, model: int | np.integer) -> str:
        return self.short[self.models[model]]

    def names(self, models: Iterable[int], most: int = 3) -> str:
        return wording.listing([self.name(model) for model in models], most)

    @cached_property
    def established(self) -> Bools:
        """The models whose mean is 1000, in each group."""
        kept = np.empty(len(self.models), dtype=bool)
        for each in range(self.graph.group.max() + 1):
            own = np.flatnonzero(self.graph.group == each)
            kept[own] = _established(self.fit.inverse[np.ix_(own, own)], self.votes[own])
        return kept

    @cached_property
    def centred(self) -> Floats:
        """Each rating as a contrast with the mean of the established models in its group."""
        peers = (self.graph.group[:, None] == self.graph.group) & self.established
        return np.asarray(np.eye(len(peers)) - peers / peers.sum(axis=1, keepdims=True))

    @cached_property
    def against(self) -> Floats:
        """Each rating as a contrast: with the anchor in its group, and else with the mean."""
        if not self.anchor:
            return self.centred
        pinned = self.graph.group == self.graph.group[self.anchor[0]]
        return np.asarray(self.centred - np.outer(pinned, self.centred[self.anchor[0]]))

    def scaled(self, fit: RatingsFit) -> Floats:
        level = np.full(len(self.models), 1000.0)
        if self.anchor:
            level[self.graph.group == self.graph.group[self.anchor[0]]] = self.anchor[1]
        return np.asarray(level + ELO * self.against @ fit.theta[: len(self.models)])

    @cached_property
    def estimate(self) -> Floats:
        return self.scaled(self.fit)

    def refitted(self, games: Games) -> Floats:
        """The ratings that other games of the same models give, on this scale."""
        return self.scaled(_fitted(games)[1])

    @cached_property
    def covariance(self) -> Floats:
        """The ratings' covariance about their group's mean, whatever the anchor."""
        own = self.theta_covariance[: len(self.models), : len(self.models)]
        return np.asarray(ELO**2 * self.centred @ own @ self.centred.T)

    @cached_property
    def se(self) -> Floats:
        variance: Floats = ((self.against @ self.covariance) * self.against).sum(axis=1)
        return np.asarray(np.sqrt(variance.clip(0)))

    @cached_property
    def votes(self) -> Floats:
        return _units(self.games, None)

    @cached_property
    def units(self) -> Floats:
        return np.maximum(_units(self.games, self.cluster), 2)

    @cached_property
    def order(self) -> Ints:
        """The models: the largest group first, and in each the best first."""
        group = self.graph.group
        return np.lexsort((-self.estimate.round(6), group, -np.bincount(group)[group]))

    @cached_property
    def main(self) -> Ints:
        """The largest group of models that met, the best first."""
        group = self.graph.group[self.order]
        return self.order[np.flatnonzero(group == group[0])]

    def interval(self) -> tuple[Floats, Floats]:
        units = np.minimum(self.units, self.units[self.anchor[0]] if self.anchor else np.inf)
        half_width = self.se * t_quantile(units, self.options.alpha / 2)
        fixed = np.arange(len(units)) == (self.anchor[0] if self.anchor else -1)
        low = np.where(self.graph.winless & ~fixed, np.nan, self.estimate - half_width)
        return low, np.where(self.graph.unbeaten & ~fixed, np.nan, self.estimate + half_width)

    def gap_se(self, one: Ints | int, other: Ints | int) -> Floats:
        own = np.diag(self.covariance)
        variance: Floats = own[one] + own[other] - 2 * self.covariance[one, other]
        return np.asarray(np.sqrt(variance.clip(0)))

    @cached_property
    def ranks(self) -> tuple[Ints, Ints]:
        """Each model's best and worst rank in its group, by Bonferroni over all pairs."""
        first, second = np.nonzero(np.triu(self.graph.group[:, None] == self.graph.group, 1))
        quantile = t_quantile(self.units, self.options.alpha / 2 / len(first))
        half_width = self.gap_se(first, second) * np.maximum(quantile[first], quantile[second])
        gap = self.estimate[second] - self.estimate[first]
        return rank_sets(len(self.models), first, second, gap - half_width, gap + half_width)

    def win_rates(self) -> Floats:
        """Each model's chance of beating the anchor, or else the model with the most votes."""
        baseline, group = self.anchor[0] if self.anchor else self.votes.argmax(), self.graph.group
        chance = expit((self.estimate - self.estimate[baseline]) / ELO)
        return np.where(group == group[baseline], chance, np.nan)

    def control_effects(self) -> Floats:
        """For each control, the points that a typical difference is worth, and their limits."""
        effect = self.fit.theta[len(self.models) :]
        se = np.sqrt(np.diag(self.theta_covariance)[len(self.models) :])
        half_width = se * t_quantile(float(np.median(self.units)), self.options.alpha / 2)
        return np.asarray(ELO * np.c_[effect, effect - half_width, effect + half_width])


def rate(
    source: Voter,
    ballots: Ballots,
    options: Options,
    controls: Sequence[str],
    anchor: tuple[str, float] | None,
    resamples: int | None,
) -> Ratings:
    """Fit one source's votes. Those that recur by both prompt and voter are clustered both ways."""
    clusterings = ballots.clusterings(options.cluster)
    games = ballots.rows(controls) if controls or clusterings else ballots.pooled
    graph, fit = _fitted(games if controls else ballots.pooled)
    each = {name: _sandwich(games, fit, own) for name, own in clusterings.items()}
    name = max(each, key=lambda name: float(np.trace(each[name])), default=None)
    cluster = clusterings[name] if name else None
    if resamples:
        covariance = _bootstrap(games, graph, fit, cluster, resamples, options.rng())
    else:
        covariance = each[name] if name else _sandwich(games, fit)
    if name and len(clusterings) == 2:  # what the other adds (Cameron, Gelbach and Miller, 2011)
        one, other = clusterings.values()
        both = np.unique(one.astype(np.int64) * (other.max() + 1) + other, return_inverse=True)[1]
        sizes, axes = np.linalg.eigh(sum(each.values()) - each[name] - _sandwich(games, fit, both))
        covariance, name = covariance + (axes * sizes.clip(0)) @ axes.T, " and ".join(clusterings)
    pinned = None
    if anchor and anchor[0] in ballots.models:
        pinned = ballots.models.index(anchor[0]), anchor[1]
    return Ratings(
        source, ballots, controls, games, graph, fit, covariance, name, cluster, pinned, options
    )

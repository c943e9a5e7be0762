"""What a rating hides: pairs that it does not fit, cycles, and a lead that few votes hold up."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.special import expit

from scorecheck.features.arena.ratings import Ratings, graph_of, solve, with_prior
from scorecheck.stats import Floats
from scorecheck.stats.sample import ratio

_RIVALS, _MOST_CYCLES = 5, 20


class PairFit(NamedTuple):
    """How well the ratings fit each pair's own votes. Arrays are models by models."""

    votes: Floats
    observed: Floats  # the share that the row's model won
    expected: Floats
    z: Floats  # of observed against expected; zero where the votes are too few
    lead: Floats  # z of observed against a half
    p: float  # that one rating for each model fits all pairs; NaN if no votes could show otherwise

    def worst(self) -> list[tuple[int, int]]:
        """The ten pairs in which the first model most outdoes its rating."""
        return [divmod(int(i), len(self.z)) for i in np.argsort(-self.z, axis=None)[:10]]


def pair_fit(ratings: Ratings) -> PairFit:
    games, fit, cluster = ratings.games, ratings.fit, ratings.cluster
    chance = expit(games.logits(fit.theta))

    def both(values: Floats, sign: int = 1) -> Floats:
        summed = games.square(games.count * values)
        return np.asarray(summed + sign * summed.T)

    votes, weight = both(np.ones_like(chance)), both(chance * (1 - chance))
    excess, surplus = both(games.won - chance, -1), both(games.won - 0.5, -1)
    # Ties make votes vary less than coin flips, and clusters make them vary more.
    if cluster is None:
        squares = games.count @ (games.won - chance) ** 2
    else:
        low, high = np.minimum(games.a, games.b), np.maximum(games.a, games.b)
        keys = (cluster.astype(np.int64) * games.models + low) * games.models + high
        pulls = np.where(games.a == low, 1, -1) * games.count * (games.won - chance)
        squares = (np.bincount(np.unique(keys, return_inverse=True)[1], pulls) ** 2).sum()
    spread = max(float(squares) / max(float(weight.sum()) / 2, 1e-9), 1e-9)
    inverse = fit.inverse[: games.models, : games.models]
    leverage = weight * (np.diag(inverse)[:, None] + np.diag(inverse) - 2 * inverse)
    used = (weight >= 2) & (leverage < 0.99)
    plain = np.where(used, ratio(excess, np.sqrt(spread * weight), 0.0), 0)
    freedom, total = (1 - leverage)[used].sum() / 2, (plain**2).sum() / 2
    p = float(special.chdtrc(freedom, total)) if freedom > 0.5 else np.nan
    observed = 0.5 + ratio(surplus, votes)
    z = plain / np.sqrt(np.maximum(1 - leverage, 0.01))
    lead = ratio(surplus, np.sqrt(spread * votes / 4), 0.0)
    return PairFit(votes, observed, observed - ratio(excess, votes), z, lead, p)


def find_cycles(found: PairFit, alpha: float) -> list[tuple[int, int, int]]:
    """Triples in which each clearly beats the next. Chance makes one ``alpha`` of the time."""
    met = (found.votes > 0).astype(np.float32)
    if not (found.p <= alpha and (triangles := float(((met @ met) * met).sum() / 3))):
        return []
    beats = found.lead > -special.ndtri((alpha / triangles) ** (1 / 3))
    triples = [
        (int(a), int(b), int(c))
        for a, b in np.argwhere(np.triu(beats, 1))
        for c in np.flatnonzero(beats[b] & beats[:, a])
        if c > a
    ]
    return sorted(triples, key=lambda t: -found.lead[t, np.roll(t, -1)].min())[:_MOST_CYCLES]


class Fragility(NamedTuple):
    votes: int
    total: float
    rival: int


def fragility(ratings: Ratings) -> Fragility | None:
    """A number of votes whose removal puts a rival first.

    Votes go in order of their influence (Broderick, Giordano and Meager, 2020), and each count is
    tried by a refit. So it is enough, though fewer might be.
    """
    games = ratings.games if ratings.controls else ratings.ballots.pooled
    graph, fit, order = ratings.graph, ratings.fit, ratings.main
    leader, surprise = order[0], games.won - expit(games.logits(fit.theta))
    plans = []
    for rival in order[1 : 1 + _RIVALS]:
        pull = games.logits(fit.inverse[leader] - fit.inverse[rival]) * surprise
        rows = np.flatnonzero(pull > max(pull.max(), 0) / 20)
        rows = rows[np.argsort(-pull[rows], kind="stable")]
        gains, counts = np.cumsum(pull[rows] * games.count[rows]), np.cumsum(games.count[rows])
        if len(rows):
            lead = fit.theta[leader] - fit.theta[rival]
            guess = np.interp(lead, np.r_[0, gains], np.r_[0, counts])
            plans.append((float(guess), int(rival), rows, counts))
    if not plans:
        return None
    guess, rival, rows, counts = min(plans, key=lambda plan: plan[0])
    thin = games.count.sum() < 200 * games.models

    def changes(number: int) -> bool:
        count = games.count.copy()
        count[rows] = np.clip(counts - number, 0, count[rows])
        left = replace(games, count=count)
        own = graph_of(left) if thin or number > counts[-1] / 10 else graph
        if (own.group != graph.group).any():
            return False
        theta = solve(with_prior(left, own.tier), graph.group, fit).theta
        return bool(theta[rival] > theta[leader] + 1e-6)

    # Out from the guess until the answer is bracketed, then by halves, to within a hundredth.
    low, high, most = 0, max(1, int(np.ceil(guess))), int(counts[-1])
    while not changes(high):
        if high >= most:
            return None
        low, high = high, min(most, high + 1 + high // 4)
    tried = int(0.9 * high)
    while high - low > max(1, high // 100):
        tried = tried if low < tried < high else (low + high) // 2
        low, high = (low, tried) if changes(tried) else (tried, high)
    return Fragility(high, games.count.sum(), rival)

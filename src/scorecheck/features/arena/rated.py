"""One judge's ratings, on the 400-point scale."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scorecheck.core import wording
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat, Severity
from scorecheck.features.arena import bradley_terry as ratings
from scorecheck.features.arena.bradley_terry import ELO, Fit, Games, Graph
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.intervals import t_quantile
from scorecheck.stats.ranks import rank_sets
from scorecheck.study.judgements.ballots import Ballots

FEW_VOTES = 30


@dataclass(frozen=True)
class Rated:
    key: Mapping[str, str | None]
    ballots: Ballots
    games: Games
    graph: Graph
    fit: Fit
    spread: Floats  # the covariance of ``fit.theta``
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

    @cached_property
    def established(self) -> Bools:
        """The models whose mean is 1000, in each group."""
        kept = np.empty(len(self.models), dtype=bool)
        for each in range(self.graph.group.max() + 1):
            own = np.flatnonzero(self.graph.group == each)
            kept[own] = ratings.established(self.fit.inverse[np.ix_(own, own)], self.votes[own])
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

    def scaled(self, fit: Fit) -> Floats:
        level = np.full(len(self.models), 1000.0)
        if self.anchor:
            level[self.graph.group == self.graph.group[self.anchor[0]]] = self.anchor[1]
        return np.asarray(level + ELO * self.against @ fit.theta[: len(self.models)])

    @cached_property
    def estimate(self) -> Floats:
        return self.scaled(self.fit)

    @cached_property
    def covariance(self) -> Floats:
        """About each group's mean, whatever the anchor."""
        own = self.spread[: len(self.models), : len(self.models)]
        return np.asarray(ELO**2 * self.centred @ own @ self.centred.T)

    @cached_property
    def se(self) -> Floats:
        variance: Floats = ((self.against @ self.covariance) * self.against).sum(axis=1)
        return np.asarray(np.sqrt(variance.clip(0)))

    @cached_property
    def votes(self) -> Floats:
        return ratings.units(self.games, None)

    @cached_property
    def units(self) -> Floats:
        return np.maximum(ratings.units(self.games, self.cluster), 2)

    @cached_property
    def order(self) -> Ints:
        """The largest group first, and in it the best first."""
        group = self.graph.group
        return np.lexsort((-self.estimate.round(6), group, -np.bincount(group)[group]))

    @cached_property
    def main(self) -> Ints:
        group = self.graph.group[self.order]
        return self.order[np.flatnonzero(group == group[0])]

    def interval(self) -> tuple[Floats, Floats]:
        units = np.minimum(self.units, self.units[self.anchor[0]] if self.anchor else np.inf)
        reach = self.se * t_quantile(units, self.options.alpha / 2)
        fixed = np.arange(len(units)) == (self.anchor[0] if self.anchor else -1)
        low = np.where(self.graph.winless & ~fixed, np.nan, self.estimate - reach)
        return low, np.where(self.graph.unbeaten & ~fixed, np.nan, self.estimate + reach)

    def gap_se(self, one: Ints | int, other: Ints | int) -> Floats:
        own = np.diag(self.covariance)
        variance: Floats = own[one] + own[other] - 2 * self.covariance[one, other]
        return np.asarray(np.sqrt(variance.clip(0)))

    @cached_property
    def ranks(self) -> tuple[Ints, Ints]:
        """Bonferroni over all pairs. Models that never met, even through others, are not ranked."""
        first, second = np.nonzero(np.triu(self.graph.group[:, None] == self.graph.group, 1))
        quantile = t_quantile(self.units, self.options.alpha / 2 / len(first))
        reach = self.gap_se(first, second) * np.maximum(quantile[first], quantile[second])
        gap = self.estimate[second] - self.estimate[first]
        return rank_sets(len(self.models), first, second, gap - reach, gap + reach)

    def caveats(self) -> Iterator[Caveat]:
        graph = self.graph
        if groups := int(graph.group.max()):
            apart = self.order[len(self.main) :]
            names = wording.listing([self.name(m) for m in apart], 3)
            message = (
                f"The models form {groups + 1} groups that never met, so nothing ranks {names} "
                "against the rest."
            )
            blocks = len(apart) > len(self.models) / 10
            severity = self.options.severity("disconnected", blocks=blocks)
            yield self._caveat(
                "disconnected", severity, message, "Collect votes between the groups.", apart
            )
        if len(set(graph.tier)) > groups + 1:
            said = [
                f"{wording.listing([self.name(m) for m in np.flatnonzero(own)], 3)} never {verb}"
                for own, verb in (
                    (graph.unbeaten, "lost to the rest"),
                    (graph.winless, "beat the rest"),
                )
                if own.any()
            ]
            message = f"{' and '.join(said)}, so the gap has no finite estimate. It is shown as if "
            message += "one more vote had been a tie."
            own = np.flatnonzero(graph.unbeaten | graph.winless)
            yield self._caveat(
                "unbeaten", "warning", message, "Match them with nearer rivals.", own
            )
        if len(few := self.order[self.votes[self.order] < FEW_VOTES]):
            message = f"Under {FEW_VOTES} votes: {wording.listing([self.name(m) for m in few], 3)}."
            severity = "warning" if (self.ranks[0][few] == 1).any() else "note"
            yield self._caveat("few_votes", severity, message, "Collect more for them.", few)
        if not self.anchor and len(loose := self.order[~self.established[self.order]]):
            names = wording.listing([self.name(m) for m in loose], 3)
            message = f"The mean of 1000 leaves out {names}, lest their errors widen the others'."
            yield self._caveat("left_out_of_mean", "note", message, "Collect more for them.", loose)
        if not self.fit.converged:
            yield Caveat("not_converged", "warning", "The fit did not settle.", "Drop a --control.")
        left = {
            ("unusable reply", "unusable replies"): self.ballots.unusable,
            (
                "vote on a model against itself",
                "votes on a model against itself",
            ): self.ballots.against_itself,
        }
        if total := sum(left.values()):
            counted = [wording.count(n, *what) for what, n in left.items() if n]
            message = f"Left out: {wording.listing(counted)}."
            severity = "warning" if self.ballots.unusable > self.games.count.sum() / 20 else "note"
            yield Caveat(
                "unusable_verdicts", severity, message, "They are never taken as ties.", total
            )

    def _caveat(
        self, code: str, severity: Severity, message: str, remedy: str, models: Ints
    ) -> Caveat:
        names = tuple(self.models[m] for m in models)
        return Caveat(code, severity, message, remedy, len(names), models=names)


def fitted(games: Games) -> tuple[Graph, Fit]:
    graph = ratings.graph_of(games)
    return graph, ratings.solve(ratings.with_prior(games, graph.tier), graph.group)


def rate(
    key: Mapping[str, str | None],
    ballots: Ballots,
    options: Options,
    controls: Sequence[str] = (),
    anchor: tuple[str, float] | None = None,
    resamples: int | None = None,
) -> Rated:
    """Votes that recur by both prompt and voter are clustered both ways."""
    clusterings = ballots.clusterings(options.cluster)
    games = ballots.rows(controls) if controls or clusterings else ballots.pooled
    graph, fit = fitted(games if controls else ballots.pooled)
    spreads = {name: ratings.sandwich(games, fit, own) for name, own in clusterings.items()}
    name = max(spreads, key=lambda name: float(np.trace(spreads[name])), default=None)
    cluster = clusterings[name] if name else None
    if resamples:
        spread = ratings.bootstrap(games, graph, fit, cluster, resamples, options.rng())
    else:
        spread = spreads[name] if name else ratings.sandwich(games, fit)
    if name and len(clusterings) == 2:  # what the other adds (Cameron, Gelbach and Miller, 2011)
        one, other = clusterings.values()
        both = np.unique(one.astype(np.int64) * (other.max() + 1) + other, return_inverse=True)[1]
        more = sum(spreads.values()) - spreads[name] - ratings.sandwich(games, fit, both)
        sizes, axes = np.linalg.eigh(more)
        spread, name = spread + (axes * sizes.clip(0)) @ axes.T, " and ".join(clusterings)
    pinned = (
        (ballots.models.index(anchor[0]), anchor[1])
        if anchor and anchor[0] in ballots.models
        else None
    )
    return Rated(key, ballots, games, graph, fit, spread, name, cluster, pinned, options)

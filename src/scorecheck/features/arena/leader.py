"""Who leads, whether another judge differs, and whether being the best of several explains it.

The model with the best rating need only beat each rival in a plain two-sided test: no allowance
for the number of models is due (rank verification; Hung and Fithian, arXiv:1610.03944).
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from scorecheck.core.errors import UsageError
from scorecheck.features.arena.ratings import Ratings
from scorecheck.stats import Floats, Ints
from scorecheck.stats.intervals import t_quantile
from scorecheck.stats.selection import expected_best
from scorecheck.study import selection


class Margin(NamedTuple):
    """The leader's gap to the rival that it beats least clearly."""

    runner_up: str
    estimate: float
    low: float
    high: float
    p: float


@dataclass(frozen=True)
class Lead:
    """The first model of one source's ratings, against each of its rivals."""

    ratings: Ratings
    leader: int
    rivals: Ints  # the best first

    @classmethod
    def of(cls, ratings: Ratings, among: Collection[str] | None = None) -> "Lead":
        """The lead in the largest group of models that met, or ``among`` some of those."""
        field = [m for m in ratings.main if among is None or ratings.models[m] in among]
        return cls(ratings, int(field[0]), np.array(field[1:]))

    @property
    def model(self) -> str:
        return self.ratings.models[self.leader]

    @cached_property
    def gaps(self) -> Floats:
        return np.asarray(self.ratings.estimate[self.leader] - self.ratings.estimate[self.rivals])

    @cached_property
    def se(self) -> Floats:
        return self.ratings.gap_se(self.leader, self.rivals)

    @cached_property
    def units(self) -> Floats:
        return self.ratings.units[self.rivals].clip(max=self.ratings.units[self.leader])

    @cached_property
    def p(self) -> Floats:
        return 2 * special.stdtr(self.units - 1, -np.abs(self.gaps) / self.se)

    @cached_property
    def unbeaten(self) -> Ints:
        return self.rivals[np.flatnonzero(~(self.p <= self.ratings.options.alpha))]

    @property
    def clear(self) -> bool:
        return not len(self.unbeaten)

    @cached_property
    def challengers(self) -> list[int]:
        """Unbeaten rivals that took a point, and of those the ones that nothing clearly beats."""
        winless, first = self.ratings.graph.winless, self.ratings.ranks[0] == 1
        own = [int(m) for m in self.unbeaten if not winless[m]]
        return [m for m in own if first[m]] or own

    @property
    def margin(self) -> Margin:
        at, tier = int(self.p.argmax()), self.ratings.graph.tier
        rival, gap = int(self.rivals[at]), self.gaps[at]
        half_width = self.se[at] * t_quantile(self.units[at], self.ratings.options.alpha / 2)
        high = gap + half_width if tier[self.leader] == tier[rival] else np.nan
        return Margin(self.ratings.models[rival], gap, gap - half_width, high, self.p[at])

    @property
    def own_noise(self) -> float:
        """The leader's error against the others' mean. That of all models would move with it."""
        own = self.leader, self.leader
        return float(np.sqrt(self.ratings.covariance[own]) / self.ratings.centred[own])


def shared_models(one: Ratings, other: Ratings) -> set[str]:
    return {one.models[m] for m in one.main} & {other.models[m] for m in other.main}


def overturning(first: Ratings, other: Ratings, tests: int) -> Lead | None:
    """The other source's lead among shared models, if the two differ by more than chance."""
    shared = shared_models(first, other)
    leads = Lead.of(first, shared), Lead.of(other, shared)
    if leads[0].model == leads[1].model:
        return None
    apart, variance, units = 0.0, 0.0, np.inf
    for own, rival in (leads, leads[::-1]):
        at = own.rivals.tolist().index(own.ratings.models.index(rival.model))
        apart, variance = apart + own.gaps[at], variance + own.se[at] ** 2
        units = min(units, own.units[at])
    # The two were picked from all those that could lead, under either judge.
    pairs = max(1, *(len(own.unbeaten) for own in leads))
    bar = t_quantile(units, first.options.alpha / 2 / tests / pairs)
    return leads[1] if apart > bar * np.sqrt(variance) else None


class BestOfN(NamedTuple):
    """A model that was the best of several attempts, and its rating less that luck."""

    model: str
    correction: selection.Correction
    explains_lead_over: int | None  # the rival, if that luck could be the whole lead


def winners_of(lead: Lead, attempts: selection.Attempts) -> list[BestOfN]:
    """Correct the rating of each winner of stated attempts."""
    ratings, alpha = lead.ratings, lead.ratings.options.alpha
    winners = []
    by_number, by_attempts = selection.Correction.by_number, selection.Correction.by_attempts
    for m, number in attempts.counted(ratings.models, lead.leader).items():
        if ratings.anchor and ratings.anchor[0] == m:
            raise UsageError("The anchor's rating cannot be corrected.", "Anchor another model.")
        correction = by_number(ratings.estimate[m], ratings.se[m], number, alpha)
        survives = lead.gaps[0] > lead.own_noise * expected_best(number)
        if lead.rivals[0] not in lead.unbeaten:
            survives = by_number(lead.gaps[0], lead.se[0], number, alpha).low > 0
        rival = None if m != lead.leader or survives else int(lead.rivals[0])
        winners.append(BestOfN(ratings.models[m], correction, rival))
    if own := attempts.among(ratings.models):
        if len(set(ratings.graph.group[own])) > 1:
            cause = "These tries never met, even through others."
            raise UsageError(cause, "Collect votes that link them.")
        contrast, names = ratings.against[own], [ratings.models[m] for m in own]
        covariance = contrast @ ratings.covariance @ contrast.T + 1e-9 * np.eye(len(own))
        best = by_attempts(names, ratings.estimate[own], covariance, ratings.options)
        rival = next((int(m) for m in lead.rivals if m not in own and lead.leader in own), None)
        # The other attempts are among the rivals, all of which a clear leader has beaten.
        if rival is not None and (
            lead.clear or ratings.ranks[0][rival] > 1 or best.estimate > ratings.estimate[rival]
        ):
            rival = None
        winners.append(BestOfN(best.attempts[0].name, best, rival))
    return winners

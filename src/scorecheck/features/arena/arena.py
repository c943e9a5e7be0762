"""Ratings from votes between two answers, under each judge and under the gold labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import ClassVar, NamedTuple

import numpy as np

from scorecheck.core.checks import merged
from scorecheck.core.errors import InputError
from scorecheck.core.options import Options
from scorecheck.data import Data, stack
from scorecheck.data.model_names import Kinship
from scorecheck.data.tables import notices_in
from scorecheck.features.arena import diagnostics, leader
from scorecheck.features.arena.leader import BestOfN, Lead
from scorecheck.features.arena.ratings import Ratings, rate
from scorecheck.stats import Floats
from scorecheck.stats.ranks import kendall_tau
from scorecheck.stats.selection import attempts_to_gain
from scorecheck.study.checks.judgements import Judgements, Kin, VotedAnswers
from scorecheck.study.judgements import labelling, verdicts
from scorecheck.study.judgements.ballots import Ballots, Voter, by_source
from scorecheck.study.selection import Attempts
from scorecheck.study.study import find_model

MOST_ROWS = 300_000  # beyond which the answers are not looked at unasked


class Leaderboard(NamedTuple):
    """One source's ratings, and what they hide."""

    ratings: Ratings
    lead: Lead
    pairs: diagnostics.PairFit
    cycles: list[tuple[int, int, int]]
    fragility: diagnostics.Fragility | None
    at_equal_length: Floats | None  # the ratings, if lengths are known and nothing is controlled
    winners: list[BestOfN] | None  # None if no attempts are stated

    @property
    def hidden_attempts(self) -> int | None:
        """How many equal attempts would explain the lead, if any likely number would."""
        return attempts_to_gain(self.lead.gaps[0] / self.lead.own_noise)


@dataclass(frozen=True, eq=False)
class Arena(Judgements):
    needs: ClassVar[str] = "votes between two answers"

    boards: list[Leaderboard]  # that of the most votes first, which the verdict is about
    unrated: dict[Voter, int]  # the sources that have no usable vote, and how many they cast
    answers: VotedAnswers
    anchor: tuple[str, float] | None
    resamples: int | None
    attempts: Attempts | None

    @property
    def lead(self) -> Lead:
        return self.boards[0].lead

    @property
    def gold_lead(self) -> Lead | None:
        return next((each.lead for each in self.boards if each.ratings.source.gold), None)

    @property
    def leads(self) -> list[Lead]:
        """The lead under each source that rated the first one's leader, itself included."""
        return [each.lead for each in self.boards if self.lead.model in each.ratings.models]

    @property
    def models(self) -> list[str]:
        """Every model, in the first source's order."""
        each = (board.ratings for board in self.boards)
        return [*dict.fromkeys(ratings.models[m] for ratings in each for m in ratings.order)]

    @property
    def winners(self) -> list[BestOfN]:
        """The winners of the attempts that were stated, under the first source."""
        return self.boards[0].winners or []

    @cached_property
    def second_opinions(self) -> list[Lead]:
        """The leads under other sources that set the first one's leader against a shared rival."""
        return [
            each.lead
            for each in self.boards[:0:-1]
            if self.lead.model in (shared := leader.shared_models(self.lead.ratings, each.ratings))
            and len(shared) > 1
        ]

    @cached_property
    def contrary_leads(self) -> list[Lead]:
        """The leads that clearly put another model first, so the leader depends on the judge."""
        first, others = self.lead.ratings, self.second_opinions
        found = (leader.overturning(first, each.ratings, len(others)) for each in others)
        return [each for each in found if each]

    def agreements(self) -> Iterator[tuple[Voter, Voter, int, float]]:
        """Two sources, how many models they share, and Kendall's tau between their ratings."""
        everyone = [board.ratings for board in self.boards]
        for one, other in combinations([*everyone[:-1][:11], everyone[-1]], 2):
            if len(shared := sorted(leader.shared_models(one, other))) > 2:
                ratings = (own.estimate[np.isin(own.models, shared)] for own in (one, other))
                yield one.source, other.source, len(shared), kendall_tau(*ratings)


def rate_models(
    inputs: Sequence[Data],
    options: Options,
    *,
    controls: Sequence[str] = (),
    anchor: tuple[str, float] | None = None,
    resamples: int | None = None,
    attempts: Attempts | None = None,
    kinship: Kinship = frozenset(),
) -> Arena:
    votes = stack([data.votes for data in inputs])
    if votes.is_empty():
        hint = "Pass a table with columns model_a, model_b and winner, or name them with --column."
        raise InputError("There are no votes here.", hint)
    labels = votes["gold"].count() if "gold" in votes.columns else 0
    chosen = labelling.chosen(verdicts.pairs(votes, options)) if 0 < labels < len(votes) else None
    if chosen and chosen.by == "verdict":  # such labels rate nothing
        votes = votes.drop("gold")
    cast = [(source, Ballots.of(part)) for source, part in by_source(votes)]
    unrated = {source: b.unusable + b.against_itself for source, b in cast if b.frame.is_empty()}
    if not (cast := [(source, ballots) for source, ballots in cast if source not in unrated]):
        raise InputError("No vote is usable.", "A vote needs a verdict, and two different models.")
    if anchor:
        models = sorted({model for _, ballots in cast for model in ballots.models})
        anchor = find_model(anchor[0], models), anchor[1]
    controls = cast[0][1].controls(controls)
    rated = [rate(*each, options, controls, anchor, resamples) for each in cast]
    return Arena(
        [_leaderboard(own, attempts if own.models == rated[0].models else None) for own in rated],
        unrated,
        VotedAnswers.of(inputs, options),
        anchor,
        resamples,
        attempts,
        kin=Kin(inputs, kinship),
        judged=[(s.judge, m) for s, own in cast if s.judge and not s.gold for m in own.models],
        has_gold=labels > 0,
        chosen=chosen,
        options=options,
        notices=merged(notices_in(inputs)),
    )


def _leaderboard(ratings: Ratings, attempts: Attempts | None) -> Leaderboard:
    lead, pairs, ballots = Lead.of(ratings), diagnostics.pair_fit(ratings), ratings.ballots
    cycles = diagnostics.find_cycles(pairs, ratings.options.alpha)
    at_equal_length = None
    if not ratings.controls and "length" in ballots.measures and len(ballots.frame) <= MOST_ROWS:
        at_equal_length = ratings.refitted(ballots.rows(["length"]))
    winners = leader.winners_of(lead, attempts) if attempts else None
    fragility = diagnostics.fragility(ratings)
    return Leaderboard(ratings, lead, pairs, cycles, fragility, at_equal_length, winners)

"""Who leads, under each judge, and the sentences that say so.

The model with the best rating need only beat each rival in a plain two-sided test: no allowance
for the number of models is due (rank verification; Hung and Fithian, arXiv:1610.03944).
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from scorecheck.core import wording
from scorecheck.core.reporting import columns, every
from scorecheck.core.result import Column, Table
from scorecheck.features.arena.bradley_terry import ELO
from scorecheck.features.arena.diagnostics import Rows
from scorecheck.features.arena.rated import FEW_VOTES, Rated
from scorecheck.stats import Floats, Ints
from scorecheck.stats.intervals import t_quantile
from scorecheck.study.judgements.ballots import GOLD

DEPENDS = "The leader depends on the judge"
_PLANNED = 10, 100  # a gap is planned for within these points, since a larger one is mostly luck


@dataclass(frozen=True)
class Lead:
    rated: Rated
    model: int
    rivals: Ints  # the best first

    @classmethod
    def of(cls, rated: Rated, among: Collection[str] | None = None) -> "Lead":
        """In the largest group of models that met; or of those, ``among`` some."""
        field = [m for m in rated.main if among is None or rated.models[m] in among]
        return cls(rated, int(field[0]), np.array(field[1:]))

    @property
    def name(self) -> str:
        return self.rated.models[self.model]

    @cached_property
    def gaps(self) -> Floats:
        return np.asarray(self.rated.estimate[self.model] - self.rated.estimate[self.rivals])

    @cached_property
    def units(self) -> Floats:
        return np.asarray(np.minimum(self.rated.units[self.model], self.rated.units[self.rivals]))

    @cached_property
    def p(self) -> Floats:
        se = self.rated.gap_se(self.model, self.rivals)
        return 2 * special.stdtr(self.units - 1, -np.abs(self.gaps) / se)

    @cached_property
    def unbeaten(self) -> Ints:
        return self.rivals[np.flatnonzero(~(self.p <= self.rated.options.alpha))]

    @property
    def clear(self) -> bool:
        return not len(self.unbeaten)

    @cached_property
    def challengers(self) -> list[int]:
        """Unbeaten rivals that took a point, and of those the ones that nothing clearly beats."""
        winless, first = self.rated.graph.winless, self.rated.ranks[0] == 1
        own = [int(m) for m in self.unbeaten if not winless[m]]
        return [m for m in own if first[m]] or own

    def row(self) -> dict[str, object]:
        """The runner-up is the rival that is least clearly beaten."""
        rated, at = self.rated, int(self.p.argmax())
        rival, gap = int(self.rivals[at]), self.gaps[at]
        quantile = t_quantile(self.units[at], rated.options.alpha / 2)
        reach = float(rated.gap_se(self.model, rival) * quantile)
        endless = rated.graph.tier[self.model] != rated.graph.tier[rival]
        return {
            **rated.key,
            "model": self.name,
            "runner_up": rated.models[rival],
            "estimate": gap,
            "low": gap - reach,
            "high": np.nan if endless else gap + reach,
            "p": self.p[at],
            "verdict": "better" if self.clear else "undecided",
        }


def table(rows: Rows) -> Table:
    shown = (
        *columns("label", "judge", "variant"),
        *columns("model", "model", "runner_up"),
        *columns("difference", "estimate", "low", "high"),
        Column("p", "probability"),
        Column("verdict", "verdict"),
    )
    return Table.of("The leader against its nearest rival", shown, rows)


def judge_of(rated: Rated) -> str:
    return wording.variant_name(rated.key.values()) or "the votes that name no judge"


def _shared(one: Rated, other: Rated) -> set[str]:
    return {one.models[m] for m in one.main} & {other.models[m] for m in other.main}


def _overturns(first: Rated, other: Rated, tests: int) -> Lead | None:
    """The other judge's leader among shared models, if the two differ by more than chance."""
    shared = _shared(first, other)
    leads = Lead.of(first, shared), Lead.of(other, shared)
    if leads[0].name == leads[1].name:
        return None
    apart, variance, units = 0.0, 0.0, np.inf
    for own, rival in (leads, leads[::-1]):
        at = int(np.flatnonzero(own.rivals == own.rated.models.index(rival.name))[0])
        apart, units = apart + own.gaps[at], min(units, own.units[at])
        variance += float(own.rated.gap_se(own.model, int(own.rivals[at]))) ** 2
    # The two were picked from all those that could lead, under either judge.
    pairs = max(1, *(len(own.unbeaten) for own in leads))
    bar = t_quantile(units, first.options.alpha / 2 / tests / pairs)
    return leads[1] if apart > bar * np.sqrt(variance) else None


def _alone(lead: Lead, under: str) -> str:
    rated = lead.rated
    name, size = rated.name(lead.model), len(rated.main)
    if lead.clear:
        return f"{name} is clearly first of {size:,} models{under}."
    if lead.challengers:
        names = wording.listing([name, *map(rated.name, lead.challengers)], 3)
        names = names.replace(" and ", " or ")
        return f"No clear leader of {size:,} models: {names} could be first{under}."
    few = wording.listing([rated.name(m) for m in lead.unbeaten], 3)
    return f"{name} leads {size:,} models{under}, but there are too few votes to place {few}."


def headline(everyone: Sequence[Rated], controls: Sequence[str]) -> str:
    """Of the first judge's leader. Another judge has a say only if it rated that model too."""
    first, lead = everyone[0], Lead.of(everyone[0])
    equal = f", at equal {wording.listing(controls)}" if controls else ""
    name, under = first.name(lead.model), f"{equal}, under {judge_of(first)}"
    others = [
        each
        for each in everyone[:0:-1]
        if lead.name in (shared := _shared(first, each)) and len(shared) > 1
    ]
    if not others:
        return _alone(lead, under if everyone[1:] else equal)
    if rivals := [own for each in others if (own := _overturns(first, each, len(others)))]:
        backers = defaultdict(list)
        for own in rivals:
            backers[own.rated.name(own.model)].append(judge_of(own.rated))
        backed = [f"{model} under {wording.listing(by, 2)}" for model, by in backers.items()]
        return f"{DEPENDS}: {name} under {judge_of(first)}, but {wording.listing(backed, 3)}."
    leads = [lead, *map(Lead.of, others)]
    agreed = all(own.name == lead.name for own in leads)
    if not lead.clear and (not agreed or lead.gaps[0] < 0.5):
        return _alone(lead, under)
    if not agreed:
        return _alone(lead, f"{under}, but not under some other judges")
    judges = [own for own in leads if own.rated.key.get("judge") != GOLD]
    who = every(len(judges), "judge") if judges[1:] else judge_of(first)
    if len(judges) < len(leads):
        who += " and the gold labels"
    said = f"{name} leads {len(first.main):,} models under {who}{equal}"
    if not (doubtful := [judge_of(own.rated) for own in leads if not own.clear]):
        return f"{said}, and clearly so."
    where = f" under {wording.listing(doubtful, 3)}" if len(doubtful) < len(leads) else ""
    return f"{said}, but not clearly{where}."


def step(lead: Lead, *, asked: bool) -> str:
    """``asked`` is whether the leader's tries were declared."""
    rated = lead.rated
    if lead.clear and asked:
        return "This holds for these prompts and voters. Try the leader on prompts like yours."
    if lead.clear:
        return "Ask whether the leader was the best of several private tries, and add --best-of N."
    pair = lead.model, (lead.challengers or [int(lead.unbeaten[0])])[0]
    if few := [rated.name(m) for m in pair if rated.votes[m] < FEW_VOTES]:
        return (
            f"Collect at least {FEW_VOTES} votes for {wording.listing(few)}, against near rivals."
        )
    gap = float(np.clip(rated.estimate[pair[0]] - rated.estimate[pair[1]], *_PLANNED))
    votes = wording.about((2.8 * 2 * ELO / gap) ** 2)
    return (
        f"About {votes} more votes between {rated.name(pair[0])} and {rated.name(pair[1])}, on new "
        f"prompts, would probably show a gap of {gap:.0f} points. Collect them all, and look once."
    )


def indirect(lead: Lead) -> list[str]:
    """A finding, if the leader never met the model in second place."""
    rated, second = lead.rated, int(lead.rivals[0])
    met = rated.games.square(rated.games.count)
    if met[lead.model, second] + met[second, lead.model]:
        return []
    rivals = np.flatnonzero((met + met.T)[[lead.model, second]].any(axis=0))
    names = wording.listing([rated.name(m) for m in rivals], 2)
    pair = f"{rated.name(lead.model)} and {rated.name(second)}"
    return [f"{pair} never met, so their order rests on their votes against {names}."]

"""Ratings from votes, as a result."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from scorecheck.core import wording
from scorecheck.core.reporting import columns, conclude, every
from scorecheck.core.result import Chart, Column, Result, Row, Table
from scorecheck.features.arena.arena import Arena, Leaderboard
from scorecheck.features.arena.leader import Lead
from scorecheck.features.arena.ratings import ELO, FEW_VOTES
from scorecheck.study import selection

METHOD = (
    "Bradley-Terry by maximum likelihood, with a tie as half a win; 400 points are odds of ten to "
    "one. Errors are by {how}. The leader is clear if it beats each rival in a plain "
    "test. The ranges of ranks hold for all models at once, and so are wider."
)
_PLANNED = 10, 100  # a gap is planned for within these points, since a larger one is mostly luck
_KEY = columns("label", "judge", "variant")
_RATINGS = (
    Column("model", "model", brief=True),
    *columns("label", "judge", "variant", brief=True),
    Column("estimate", "score", brief=True, header="rating"),
    Column("se", "error"),
    *columns("score", "low", "high", brief=True),
    Column("n", "count", brief=True, header="votes"),
    *columns("rank", "rank_low", "rank_high", brief=True),
    Column("uncontrolled", "score", brief=True),
    Column("win_rate", "share"),
)
_LEADER = (
    *_KEY,
    *columns("model", "model", "runner_up"),
    *columns("difference", "estimate", "low", "high"),
    Column("p", "probability"),
    Column("verdict", "verdict"),
)
_CYCLES = (
    *_KEY,
    *columns("model", "first", "second", "third"),
    Column("least", "share", header="narrowest win"),
)
_MISFITS = (
    *_KEY,
    *columns("model", "model", "other"),
    Column("votes", "count"),
    *columns("share", "observed", "expected"),
    Column("z", "number"),
)
_FRAGILITY = (
    *_KEY,
    *columns("model", "leader", "other"),
    Column("votes", "count"),
    Column("share", "number", header="share of all"),
)
_CONTROLS = (*_KEY, Column("control", "label"), *columns("difference", "estimate", "low", "high"))
_TAUS = (
    *columns("text", "judge", "other"),
    Column("models", "count"),
    Column("tau", "correlation"),
)


def report(facts: Arena) -> Result:
    first = facts.lead.ratings
    headline, steps = conclude("this ranking", _headline(facts), [_step(facts)], facts.caveats)
    how = f"{facts.resamples:,} bootstrap refits" if facts.resamples else "the sandwich"
    if first.clustered_by:
        how += f", clustered by {first.clustered_by}"
    return Result(
        analysis="arena",
        headline=headline,
        tables=_tables(facts),
        charts=(
            Chart("interval", "ratings", "Ratings", {"label": "model"}),
            *selection.charts([*_attempts(facts.boards[0])]),
        ),
        caveats=facts.caveats,
        findings=tuple(_findings(facts.boards[0])),
        next=steps,
        method=METHOD.format(how=how) + (f" {selection.METHOD}" if facts.attempts else ""),
        settings=facts.options.settings(
            clustered_by=first.clustered_by,
            controls=first.controls,
            anchor=facts.anchor,
            resamples=facts.resamples,
        ),
    )


def _tables(facts: Arena) -> dict[str, Table]:
    gold = [each for each in facts.boards[1:] if each.ratings.source.gold]
    judged = facts.boards[: len(facts.boards) - len(gold)]

    def rows(
        of: Callable[[Leaderboard], Iterable[Row]], boards: Sequence[Leaderboard] = judged
    ) -> list[Row]:
        return [b.ratings.source._asdict() | {"unit": None} | row for b in boards for row in of(b)]

    shown, grouped = [*_RATINGS], [bool(each.ratings.graph.group.any()) for each in facts.boards]
    if any(grouped):
        shown.append(Column("group", "count", brief=grouped[0]))
    taus = [
        {"judge": str(one), "other": str(other), "models": models, "tau": tau}
        for one, other, models, tau in facts.agreements()
    ]
    leaders, cycles, effects = rows(_leader, facts.boards), rows(_cycles), rows(_controls)
    return {
        "ratings": Table.of("Ratings", shown, rows(_ratings)),
        "leader": Table.of("The leader against its nearest rival", _LEADER, leaders),
        "gold_ratings": Table.of("By the gold labels", shown, rows(_ratings, gold)),
        "cycles": Table.of("Each clearly beats the next, and the third the first", _CYCLES, cycles),
        "misfits": Table.of("The pairs that the ratings fit worst", _MISFITS, rows(_misfits)),
        "fragility": Table.of("Votes whose removal changes the leader", _FRAGILITY, rows(_fragile)),
        "controls": Table.of(
            "Rating points that a typical difference is worth", _CONTROLS, effects
        ),
        **selection.tables(rows(_winners), rows(_attempts), _KEY),
        "agreement": Table.of("Kendall's tau between the judges' rankings", _TAUS, taus),
    }


def _ratings(board: Leaderboard) -> Iterator[Row]:
    own, group = board.ratings, board.ratings.graph.group
    (low, high), (rank_low, rank_high) = own.interval(), own.ranks
    figures = {"estimate": own.estimate, "se": own.se, "low": low, "high": high, "n": own.votes}
    figures["win_rate"] = own.win_rates()
    unknown = np.full(len(own.models), np.nan)
    figures["uncontrolled"] = own.refitted(own.ballots.pooled) if own.controls else unknown
    groups = [*dict.fromkeys(group[own.order])]
    for m in own.order:
        row = {"model": own.models[m], "group": groups.index(group[m]) + 1}
        row |= {"rank_low": rank_low[m], "rank_high": rank_high[m]}
        yield row | {name: values[m] for name, values in figures.items()}


def _leader(board: Leaderboard) -> Iterator[Row]:
    verdict = "better" if board.lead.clear else "undecided"
    yield {"model": board.lead.model, "verdict": verdict, **board.lead.margin._asdict()}


def _winners(board: Leaderboard) -> Iterator[Row]:
    """With no attempts stated, the row is of the hidden ones that would explain the lead."""
    if board.winners is None:
        lead, number = board.lead, board.hidden_attempts
        yield dict.fromkeys(("estimate", "low", "high")) | {
            "model": lead.model,
            "given": "nothing",
            "tries": number,
            "observed": lead.ratings.estimate[lead.leader],
            "penalty": lead.gaps[0] if number else None,
        }
    yield from ({"model": each.model} | each.correction.row for each in board.winners or ())


def _attempts(board: Leaderboard) -> Iterator[Row]:
    return (own.row for each in board.winners or () for own in each.correction.attempts)


def _cycles(board: Leaderboard) -> Iterator[Row]:
    for each in board.cycles:
        first, second, third = (board.ratings.models[m] for m in each)
        least = board.pairs.observed[each, np.roll(each, -1)].min()
        yield {"first": first, "second": second, "third": third, "least": least}


def _misfits(board: Leaderboard) -> Iterator[Row]:
    pairs, models = board.pairs, board.ratings.models
    for a, b in pairs.worst() if pairs.p <= board.ratings.options.alpha else ():
        if (z := pairs.z[a, b]) > 2:
            row = {"model": models[a], "other": models[b], "votes": pairs.votes[a, b], "z": z}
            yield row | {"observed": pairs.observed[a, b], "expected": pairs.expected[a, b]}


def _fragile(board: Leaderboard) -> Iterator[Row]:
    if own := board.fragility:
        pair = {"leader": board.lead.model, "other": board.ratings.models[own.rival]}
        yield pair | {"votes": own.votes, "share": own.votes / own.total}


def _controls(board: Leaderboard) -> Iterator[Row]:
    own = board.ratings
    for name, (estimate, low, high) in zip(own.controls, own.control_effects(), strict=True):
        yield {"control": name, "estimate": estimate, "low": low, "high": high}


def _headline(facts: Arena) -> str:
    lead, first = facts.lead, facts.lead.ratings
    equal = f", at equal {wording.listing(first.controls)}" if first.controls else ""
    name, under = first.name(lead.leader), f"{equal}, under {first.source}"
    if not facts.second_opinions:
        return _one_lead(lead, under if facts.boards[1:] else equal)
    if facts.contrary_leads:
        backers = defaultdict(list)
        for own in facts.contrary_leads:
            backers[own.ratings.name(own.leader)].append(str(own.ratings.source))
        backed = [f"{model} under {wording.listing(by, 2)}" for model, by in backers.items()]
        others = wording.listing(backed, 3)
        return f"The leader depends on the judge: {name} under {first.source}, but {others}."
    leads = [lead, *facts.second_opinions]
    agreed = all(own.model == lead.model for own in leads)
    if not lead.clear and (not agreed or lead.gaps[0] < 0.5):
        return _one_lead(lead, under)
    if not agreed:
        return _one_lead(lead, f"{under}, but not under some other judges")
    judges = sum(not own.ratings.source.gold for own in leads)
    who = every(judges, "judge") if judges > 1 else str(first.source)
    if judges < len(leads):
        who += " and the gold labels"
    claim = f"{name} leads {len(first.main):,} models under {who}{equal}"
    if not (doubtful := [str(own.ratings.source) for own in leads if not own.clear]):
        return f"{claim}, and clearly so."
    where = f" under {wording.listing(doubtful, 3)}" if len(doubtful) < len(leads) else ""
    return f"{claim}, but not clearly{where}."


def _one_lead(lead: Lead, under: str) -> str:
    ratings = lead.ratings
    name, size = ratings.name(lead.leader), len(ratings.main)
    if lead.clear:
        return f"{name} is clearly first of {size:,} models{under}."
    if lead.challengers:
        names = ratings.names([lead.leader, *lead.challengers]).replace(" and ", " or ")
        return f"No clear leader of {size:,} models: {names} could be first{under}."
    few = ratings.names(lead.unbeaten)
    return f"{name} leads {size:,} models{under}, but there are too few votes to place {few}."


def _findings(board: Leaderboard) -> Iterator[str]:
    ratings, lead = board.ratings, board.lead
    pair, met = [lead.leader, int(lead.rivals[0])], ratings.games.square(ratings.games.count)
    if not (met := met + met.T)[pair[0], pair[1]]:
        both, rivals = ratings.names(pair), ratings.names(np.flatnonzero(met[pair].any(axis=0)), 2)
        yield f"{both} never met, so their order rests on their votes against {rivals}."
    if fragile := board.fragility:
        rival = ratings.name(fragile.rival)
        yield f"Without {fragile.votes:,} of the {fragile.total:,.0f} votes, {rival} would lead."
    for model, own, _ in board.winners or ():
        yield (
            f"As the best of {own.number:,}, {ratings.short[model]} is flattered by "
            f"{'' if own.attempts else 'up to '}{own.penalty:.1f} points. Corrected, it is rated "
            f"{own.estimate:.0f} ({own.low:.0f} to {own.high:.0f})."
        )
    if board.winners is None and lead.clear:
        name, number = ratings.short[lead.model], board.hidden_attempts
        if number and number <= 1000:
            about = wording.about(number)
            yield f"The best of {about} equal hidden tries would have {name}'s lead."
        else:
            yield f"No likely number of hidden tries would explain {name}'s lead."


def _step(facts: Arena) -> str:
    lead, ratings = facts.lead, facts.lead.ratings
    if lead.clear and facts.attempts:
        return "This holds for these prompts and voters. Try the leader on prompts like yours."
    if lead.clear:
        return "Ask whether the leader was the best of several private tries, and add --best-of N."
    pair = lead.leader, (lead.challengers or [int(lead.unbeaten[0])])[0]
    if few := [m for m in pair if ratings.votes[m] < FEW_VOTES]:
        return f"Collect at least {FEW_VOTES} votes for {ratings.names(few)}, against near rivals."
    gap = float(np.clip(ratings.estimate[pair[0]] - ratings.estimate[pair[1]], *_PLANNED))
    return (
        f"About {wording.about((2.8 * 2 * ELO / gap) ** 2)} more votes between "
        f"{ratings.names(pair)}, on new prompts, would probably show a gap of {gap:.0f} points. "
        "Collect them all, and look once."
    )

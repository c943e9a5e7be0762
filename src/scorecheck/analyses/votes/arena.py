"""Ratings from votes between two answers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from scorecheck import wording
from scorecheck.analyses import selection
from scorecheck.analyses.artefacts.finding import of_notices
from scorecheck.analyses.judging.kin import Kin
from scorecheck.analyses.options import Options
from scorecheck.analyses.scores.common import columns, conclude, every
from scorecheck.analyses.study.study import find_model
from scorecheck.analyses.votes import best_of, strains
from scorecheck.analyses.votes.ballots import GOLD, Ballots, by_judge, votes_in
from scorecheck.analyses.votes.rated import Rated, fitted, rate
from scorecheck.errors import InputError, UsageError
from scorecheck.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.stats.logistic import sigmoid
from scorecheck.stats.ranks import kendall_tau
from scorecheck.stats.votes.ratings import ELO
from scorecheck.tables import Data
from scorecheck.tables.data import notices_in
from scorecheck.tables.kinship import Kinship

METHOD = (
    "Bradley-Terry by maximum likelihood, with a tie as half a win; 400 points are odds of ten to "
    "one. Errors are by {how}{clustered}. The ranges of ranks hold for all models at once."
)
DEPENDS = "The leader depends on the judge"
COLUMNS = (
    Column("model", "model", brief=True),
    *strains.KEY,
    Column("estimate", "score", brief=True, header="rating"),
    Column("se", "error"),
    *columns("score", "low", "high", brief=True),
    Column("n", "count", brief=True, header="votes"),
    *columns("rank", "rank_low", "rank_high", brief=True),
    Column("uncontrolled", "score", brief=True),
    Column("win_rate", "share"),
)


@dataclass(frozen=True)
class Question:
    controls: tuple[str, ...] = ()
    anchor: tuple[str, float] | None = None
    resamples: int | None = None
    tries: selection.Tries | None = None
    kinship: Kinship = frozenset()

    def __post_init__(self) -> None:
        if self.resamples is not None and not 100 <= self.resamples <= 1_000_000:
            raise UsageError("Resamples must number 100 to 1,000,000.", "Try --resamples 1000.")


def arena(inputs: Sequence[Data], options: Options, question: Question) -> Result:
    groups = [(key, Ballots.of(part)) for key, part in by_judge(votes_in(inputs))]
    if not (groups := [(key, ballots) for key, ballots in groups if len(ballots.frame)]):
        raise InputError("No vote is usable.", "A vote needs a verdict, and two different models.")
    anchor = question.anchor
    if anchor:
        anchor = (
            find_model(anchor[0], sorted({m for _, each in groups for m in each.models})),
            anchor[1],
        )
    names = groups[0][1].controls(question.controls)
    everyone = [rate(key, each, options, names, anchor, question.resamples) for key, each in groups]

    first, rows = everyone[0], defaultdict[str, strains.Rows](list)
    findings, caveats = list[str](), list[Caveat]()
    for rated in everyone:
        rings, misfits, doubts = strains.cycles(rated)
        fragile, said = strains.fragility(rated)
        asked = question.tries if rated is first or rated.models == first.models else None
        winners, tries, about, lost = best_of.corrected(rated, asked)
        own = {"ratings": _rows(rated), "cycles": rings, "misfits": misfits, "fragility": fragile}
        own |= {"controls": strains.controls(rated, names), "selection": winners, "tries": tries}
        if rated.key.get("judge") == GOLD and rated is not first:
            own = {"gold_ratings": own["ratings"]}
        for name, more in own.items():
            rows[name] += more
        doubts += [*lost, *rated.caveats(), *([] if names else strains.unasked_length(rated))]
        findings += [*said, *about] * (rated is first)
        under = f"Under {_judge(rated)}: " * (len(everyone) > 1)
        caveats += [
            replace(each if rated is first else each.milder(), message=under + each.message)
            for each in doubts
        ]
    caveats += Kin(inputs, question.kinship).caveats(
        {r.key.get("judge"): r.models for r in everyone if r.key.get("judge") != GOLD}
    )
    caveats += of_notices(notices_in(inputs))
    caveats = list({each.code: each for each in ordered(caveats)[::-1]}.values())[::-1]

    grouped = [Column("group", "count", brief=bool(first.graph.group.any()))] * any(
        each.graph.group.any() for each in everyone
    )
    tables = {"ratings": Table.of("Ratings", (*COLUMNS, *grouped), rows["ratings"])}
    tables["gold_ratings"] = Table.of(
        "By the gold labels", (*COLUMNS, *grouped), rows["gold_ratings"]
    )
    tables |= {name: strains.table(name, rows[name]) for name in strains.TABLES}
    tables |= selection.tables(rows["selection"], rows["tries"], strains.KEY)
    tables["agreement"] = _agreement(everyone)
    headline, steps = conclude(
        "this ranking",
        _headline(everyone, names),
        _steps(first, asked=bool(question.tries)),
        ordered(caveats),
    )
    method = METHOD.format(
        how=f"{question.resamples:,} bootstrap refits" if question.resamples else "the sandwich",
        clustered=f", clustered by {first.clustered_by}" * bool(first.clustered_by),
    )
    return Result(
        "arena",
        headline,
        tables,
        (
            Chart("interval", "ratings", "Ratings", {"label": "model"}),
            *selection.charts(rows["tries"]),
        ),
        ordered(caveats),
        tuple(findings),
        steps,
        method=" ".join([method, *[selection.METHOD] * bool(question.tries)]),
        settings=options.settings(
            clustered_by=first.clustered_by,
            controls=names,
            anchor=anchor and list(anchor),
            resamples=question.resamples,
        ),
    )


def _judge(rated: Rated) -> str:
    return wording.variant_name(rated.key.values()) or "the votes that name no judge"


def _rows(rated: Rated) -> strains.Rows:
    """``win_rate`` is the chance of beating the anchor, or else the model with the most votes."""
    baseline, group = rated.anchor[0] if rated.anchor else rated.votes.argmax(), rated.graph.group
    figures = {
        "estimate": rated.estimate,
        "se": rated.se,
        **dict(
            zip(
                ("low", "high", "rank_low", "rank_high"),
                (*rated.interval(), *rated.ranks),
                strict=True,
            )
        ),
        "n": rated.votes,
        "win_rate": np.where(
            group == group[baseline],
            sigmoid((rated.estimate - rated.estimate[baseline]) / ELO),
            np.nan,
        ),
    }
    if len(rated.games.controls):
        figures["uncontrolled"] = rated.scaled(fitted(rated.ballots.pooled)[1])
    numbers = {each: number for number, each in enumerate(dict.fromkeys(group[rated.order]), 1)}
    return [
        {**rated.key, "model": rated.models[m], "group": numbers[group[m]]}
        | {name: own[m] for name, own in figures.items()}
        for m in rated.order
    ]


def _agreement(everyone: Sequence[Rated]) -> Table:
    rows = []
    for one, other in combinations([*everyone[:-1][:11], everyone[-1]], 2):
        mine, theirs = ({r.models[m]: r.estimate[m] for m in r.main} for r in (one, other))
        if len(shared := sorted(mine.keys() & theirs.keys())) > 2:
            tau = kendall_tau(*(np.array([own[m] for m in shared]) for own in (mine, theirs)))
            rows.append(
                {"judge": _judge(one), "other": _judge(other), "models": len(shared), "tau": tau}
            )
    shown = (
        *columns("text", "judge", "other"),
        Column("models", "count"),
        Column("tau", "correlation"),
    )
    return Table.of("Kendall's tau between the judges' rankings", shown, rows)


def _leaders(rated: Rated) -> list[str]:
    """Of the largest group, those that nothing clearly beats."""
    return [rated.name(m) for m in rated.main if rated.ranks[0][m] == 1]


def _headline(everyone: Sequence[Rated], controls: Sequence[str]) -> str:
    first, leaders = everyone[0], _leaders(everyone[0])
    said = f"{leaders[0]} is clearly first of {len(first.main):,} models"
    if len(leaders) > 1:
        names = wording.listing(leaders, 3).replace(" and ", " or ")
        said = f"No clear leader of {len(first.main):,} models: {names} could be first"
    equal = f", at equal {wording.listing(controls)}" * bool(controls)
    if len(alike := [each for each in everyone[::-1] if each.models == first.models]) == 1:
        return f"{said}{equal}{f', under {_judge(first)}' * (len(everyone) > 1)}."
    name = first.name(first.main[0])
    others = [
        f"{each.name(each.main[0])} under {_judge(each)}"
        for each in alike
        if each.ranks[0][first.main[0]] > 1 or first.ranks[0][each.main[0]] > 1
    ]
    if others:
        said = f"{DEPENDS}: {name} under {_judge(first)}"
        return f"{said}, but {wording.listing(others, 3)}."
    if len(_leaders(first)) > 1 and (
        any(each.main[0] != first.main[0] for each in alike)
        or np.ptp(first.estimate[first.main[:2]]) < 0.5
    ):
        return f"{said}{equal}, under {_judge(first)}."
    if any(each.main[0] != first.main[0] for each in alike):
        return f"{said}{equal} under {_judge(first)}, and undecided under some other judges."
    clear = sum(len(_leaders(each)) == 1 for each in alike)
    said = f"{name} leads {len(first.main):,} models under {every(len(alike), 'judge')}{equal}"
    if clear == len(alike):
        return f"{said}, and clearly so."
    return f"{said}, but clearly under {f'only {clear}' if clear else 'none'}."


def _steps(rated: Rated, *, asked: bool) -> list[str]:
    leader, second = rated.main[:2]
    if rated.ranks[0][second] > 1 and asked:
        return ["This holds for these prompts and voters. Try the leader on prompts like yours."]
    if rated.ranks[0][second] > 1:
        return [
            "Ask whether the leader was the best of several private tries, and add --best-of N."
        ]
    gap = max(rated.estimate[leader] - rated.estimate[second], 10)
    votes = wording.about((2.8 * 2 * ELO / gap) ** 2)
    return [
        f"About {votes} votes between {rated.name(leader)} and {rated.name(second)} would probably "
        f"show a gap of {gap:.0f} points."
    ]

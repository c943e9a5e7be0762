"""Ratings from votes between two answers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import polars as pl
from scipy.special import expit

from scorecheck.core.checks import merged
from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.options import Options
from scorecheck.core.reporting import columns, conclude
from scorecheck.core.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.data import Data
from scorecheck.data.kinship import Kinship
from scorecheck.data.tables import notices_in
from scorecheck.features.arena import best_of, leader
from scorecheck.features.arena import diagnostics as strains
from scorecheck.features.arena.bradley_terry import ELO
from scorecheck.features.arena.leader import Lead, judge_of
from scorecheck.features.arena.rated import Rated, fitted, rate
from scorecheck.stats.ranks import kendall_tau
from scorecheck.study import selection
from scorecheck.study.judgements import labelling
from scorecheck.study.judgements.ballots import GOLD, Ballots, by_judge, votes_in
from scorecheck.study.judgements.kin import Kin
from scorecheck.study.judgements.verdicts import pairs
from scorecheck.study.study import find_model

METHOD = (
    "Bradley-Terry by maximum likelihood, with a tie as half a win; 400 points are odds of ten to "
    "one. Errors are by {how}{clustered}. The leader is clear if it beats each rival in a plain "
    "test. The ranges of ranks hold for all models at once, and so are wider."
)
_ASIDE = ("disconnected", "unbeaten", "few_votes")  # notes, under any judge but the first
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
class ArenaOptions:
    controls: tuple[str, ...] = ()
    anchor: tuple[str, float] | None = None
    resamples: int | None = None
    tries: selection.Attempts | None = None
    kinship: Kinship = frozenset()

    def __post_init__(self) -> None:
        if self.resamples is not None and not 100 <= self.resamples <= 1_000_000:
            raise UsageError("Resamples must number 100 to 1,000,000.", "Try --resamples 1000.")


def arena(inputs: Sequence[Data], options: Options, question: ArenaOptions) -> Result:
    votes, unsound = _with_usable_gold(votes_in(inputs), options)
    groups = [(key, Ballots.of(part)) for key, part in by_judge(votes)]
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
    findings, caveats = list[str](), [*unsound]
    for rated in everyone:
        rings, misfits, doubts = strains.cycles(rated)
        fragile, said = strains.fragility(rated)
        asked = question.tries if rated is first or rated.models == first.models else None
        winners, tries, about, lost = best_of.corrected(rated, asked)
        own = {"ratings": _rows(rated), "cycles": rings, "misfits": misfits, "fragility": fragile}
        own |= {"controls": strains.controls(rated, names), "selection": winners, "tries": tries}
        if rated.key.get("judge") == GOLD and rated is not first:
            own = {"gold_ratings": own["ratings"]}
        own["leader"] = [Lead.of(rated).row()]
        for name, more in own.items():
            rows[name] += more
        doubts += [*lost, *rated.caveats(), *([] if names else strains.unasked_length(rated))]
        if rated is first:
            findings += [*leader.indirect(Lead.of(rated)), *said, *about]
            caveats += strains.fixed_replies(rated)
        else:
            doubts = [
                replace(c, severity="note") if c.code in _ASIDE else c.milder() for c in doubts
            ]
        under = f"Under {judge_of(rated)}: " if everyone[1:] else ""
        caveats += [replace(each, message=under + each.message) for each in doubts]
    caveats += Kin(inputs, question.kinship).caveats(
        {r.key.get("judge"): r.models for r in everyone if r.key.get("judge") != GOLD}
    )
    caveats += merged(notices_in(inputs))
    caveats = list({each.code: each for each in ordered(caveats)[::-1]}.values())[::-1]

    grouped = [Column("group", "count", brief=bool(first.graph.group.any()))] * any(
        each.graph.group.any() for each in everyone
    )
    tables = {"ratings": Table.of("Ratings", (*COLUMNS, *grouped), rows["ratings"])}
    tables["leader"] = leader.table(rows["leader"])
    tables["gold_ratings"] = Table.of(
        "By the gold labels", (*COLUMNS, *grouped), rows["gold_ratings"]
    )
    tables |= {name: strains.table(name, rows[name]) for name in strains.TABLES}
    tables |= selection.tables(rows["selection"], rows["tries"], strains.KEY)
    tables["agreement"] = _agreement(everyone)
    headline, steps = conclude(
        "this ranking",
        leader.headline(everyone, names),
        [leader.step(Lead.of(first), asked=bool(question.tries))],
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


def _with_usable_gold(votes: pl.DataFrame, options: Options) -> tuple[pl.DataFrame, list[Caveat]]:
    """Labels that were chosen by the judge's verdicts rate nothing."""
    if "gold" not in votes.columns or not 0 < votes["gold"].count() < len(votes):
        return votes, []
    if not (chosen := labelling.chosen(pairs(votes, options))):
        return votes, []
    return (votes.drop("gold"), [chosen.caveat]) if chosen.by == "verdict" else (votes, [])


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
            expit((rated.estimate - rated.estimate[baseline]) / ELO),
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
                {"judge": judge_of(one), "other": judge_of(other)}
                | {"models": len(shared), "tau": tau}
            )
    shown = (
        *columns("text", "judge", "other"),
        Column("models", "count"),
        Column("tau", "correlation"),
    )
    return Table.of("Kendall's tau between the judges' rankings", shown, rows)

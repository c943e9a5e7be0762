"""Where ratings strain: cycles, a lead that few votes hold up, fixed replies, and length."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scorecheck.core import wording
from scorecheck.core.reporting import columns
from scorecheck.core.result import Caveat, Column, Severity, Table
from scorecheck.features.arena import upsets
from scorecheck.features.arena.bradley_terry import ELO
from scorecheck.features.arena.rated import Rated, fitted
from scorecheck.stats.intervals import t_quantile

Rows = list[dict[str, Any]]
KEY = columns("label", "judge", "variant", brief=True)
_MOST_ROWS = 300_000  # beyond which length is not tried unasked

TABLES = {
    "cycles": (
        "Each clearly beats the next, and the third the first",
        (
            *columns("model", "first", "second", "third"),
            Column("least", "share", header="narrowest win"),
        ),
    ),
    "misfits": (
        "The pairs that the ratings fit worst",
        (
            *columns("model", "model", "other"),
            Column("votes", "count"),
            *columns("share", "observed", "expected"),
            Column("z", "number"),
        ),
    ),
    "fragility": (
        "Votes whose removal changes the leader",
        (
            *columns("model", "leader", "other"),
            Column("votes", "count"),
            Column("share", "number", header="share of all"),
        ),
    ),
    "controls": (
        "Rating points that a typical difference is worth",
        (Column("control", "label"), *columns("difference", "estimate", "low", "high")),
    ),
}


def table(name: str, rows: Rows) -> Table:
    title, own = TABLES[name]
    return Table.of(title, (*columns("label", "judge", "variant"), *own), rows)


def cycles(rated: Rated) -> tuple[Rows, Rows, list[Caveat]]:
    found, names = upsets.pairs(rated.games, rated.fit, rated.cluster), rated.models
    if not found.p <= rated.options.alpha:
        return [], [], []
    triples = upsets.cycles(found, rated.options.alpha)
    rings = [
        {
            **rated.key,
            **dict(zip(("first", "second", "third"), (names[m] for m in each), strict=True)),
        }
        | {"least": found.observed[each, np.roll(each, -1)].min()}
        for each in triples
    ]
    worst = [divmod(int(i), len(names)) for i in np.argsort(-found.z, axis=None)[:10]]
    misfits = [
        {**rated.key, "model": names[a], "other": names[b]}
        | {name: getattr(found, name)[a, b] for name in ("votes", "observed", "expected", "z")}
        for a, b in worst
        if found.z[a, b] > 2
    ]
    remedy = "For a choice between two models, look at their own votes, or split by task."
    if triples:
        x, y, z = map(rated.name, triples[0])
        message = (
            f"{x} beats {y}, {y} beats {z}, and {z} beats {x}. No one rating can express that."
        )
        return rings, misfits, [Caveat("cycles", "warning", message, remedy, len(triples))]
    a, b = worst[0]
    message = (
        f"One rating each does not fit every pair, though no cycle shows: {rated.name(a)} takes "
        f"{found.observed[a, b]:.0%} against {rated.name(b)}, not {found.expected[a, b]:.0%}."
    )
    severity: Severity = "warning" if {a, b} == {*rated.main[:2]} else "note"
    return rings, misfits, [Caveat("misfit", severity, message, remedy)]


def fragility(rated: Rated) -> tuple[Rows, list[str]]:
    games = rated.games if len(rated.games.controls) else rated.ballots.pooled
    if not (found := upsets.fewest_to_change(games, rated.graph, rated.fit, rated.main)):
        return [], []
    (votes, rival), total = found, games.count.sum()
    row = {"leader": rated.models[rated.main[0]], "other": rated.models[rival], "votes": votes}
    finding = f"Without {votes:,} of the {total:,.0f} votes, {rated.name(rival)} would lead."
    return [{**rated.key, **row, "share": votes / total}], [finding]


def controls(rated: Rated, names: Sequence[str]) -> Rows:
    first = len(rated.models)
    reach = t_quantile(float(np.median(rated.units)), rated.options.alpha / 2) * np.sqrt(
        np.diag(rated.spread)
    )
    return [
        {**rated.key, "control": name}
        | {
            k: ELO * (rated.fit.theta[i] + s * reach[i])
            for k, s in (("estimate", 0), ("low", -1), ("high", 1))
        }
        for i, name in enumerate(names, first)
    ]


def fixed_replies(rated: Rated) -> list[Caveat]:
    """A model that ignores the prompt should come last. If it leads, the judge was gamed."""
    if len(rated.ballots.frame) > _MOST_ROWS or not (alike := rated.ballots.unvarying()):
        return []
    own = [m for m in rated.order if rated.models[m] in alike]
    leads = own[0] == rated.main[0]
    names = rated.name(own[0]) if leads else wording.listing([*map(rated.name, own)], 3)
    message = f"The answers of {names} are alike whatever the prompt, as a fixed reply would be"
    if "output_a" not in rated.ballots.frame.columns:
        message = f"The answers of {names} have one length whatever the prompt, like a fixed reply"
    message += ", and yet it is rated first." if leads else "."
    remedy = "Read some of those answers. If they are all cut off at a limit, raise it."
    if leads:
        remedy = f"Read {names}'s answers. Unless a limit cut them off, the judge can be gamed."
    severity = rated.options.severity("one_choice", blocks=bool(leads))
    return [Caveat("one_choice", severity, message, remedy, len(own), models=tuple(alike))]


def unasked_length(rated: Rated) -> list[Caveat]:
    ballots = rated.ballots
    if "length" not in ballots.measures or len(ballots.frame) > _MOST_ROWS:
        return []
    controlled = rated.scaled(fitted(ballots.rows(["length"]))[1])
    leader, moves = rated.main[controlled[rated.main].argmax()], controlled - rated.estimate
    remedy, most = "Add --control length.", np.abs(moves).argmax()
    if leader != rated.main[0]:
        message = f"At equal lengths {rated.name(leader)} would lead."
        return [Caveat("length_matters", "warning", message, remedy)]
    if (np.abs(moves) <= 2 * np.sqrt(np.diag(rated.covariance))).all():
        return []
    message = f"At equal lengths the ratings move, {rated.name(most)}'s by {moves[most]:+.0f}."
    return [Caveat("length_matters", "note", message, remedy)]

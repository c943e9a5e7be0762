"""Entries with one attempt, several and an unstated number, which are not one contest."""

from shlex import quote

import numpy as np

from scorecheck.core import wording
from scorecheck.core.reporting import UNIT
from scorecheck.core.result import Caveat, Column, Table
from scorecheck.features.boards.table import ATTEMPTS, ONE, SEVERAL, UNSTATED, Board
from scorecheck.features.boards.utility import Utility
from scorecheck.stats import Floats, Ints

_WORDS = {
    ONE: "one attempt",
    SEVERAL: "several attempts",
    UNSTATED: "an unstated number of attempts",
}


def apart(board: Board, utility: Utility, merit: Floats, among: Ints) -> tuple[Table, list[Caveat]]:
    """``among`` is best first. The table is empty if no entry states its attempts."""
    kinds = board.attempts_on(utility.used)[among]
    members = {kind: among[kinds == kind] for kind in _WORDS if (kinds == kind).any()}
    rows = [
        {
            "attempts": ATTEMPTS[kind],
            "entries": len(own),
            "leader": board.models[own[0]],
            "best": utility.sign * merit[own[0]],
            "median": utility.sign * np.median(merit[own]),
            "unit": utility.unit,
        }
        for kind, own in members.items()
        if (kinds != UNSTATED).any()
    ]
    shown = (
        Column("attempts", "label"),
        Column("entries", "count"),
        Column("leader", "model"),
        Column("best", "score"),
        Column("median", "score"),
        UNIT,
    )
    table = Table.of("Entries by the attempts that they had", shown, rows)
    if len(members) < 2:
        return table, []
    counts = wording.listing([f"{len(own):,} with {_WORDS[kind]}" for kind, own in members.items()])
    message = f"The entries are not alike: {counts}."
    if kinds[0] != ONE and ONE in members:
        best = members[ONE][0]
        message = (
            f"{board.name(among[0])} had {_WORDS[kinds[0]]}. With one, {board.name(best)} leads, "
            f"at {utility.score(merit[best])}."
        )
    remedy = "Fill in the column attempts, so that like can be compared with like."
    if ONE in members:
        options = " ".join(f"--where {quote(f'attempts={each}')}" for each in board.once)
        remedy = f"Compare the entries that had one attempt: add {options}."
    return table, [
        Caveat("mixed_attempts", "note" if kinds[0] == ONE else "warning", message, remedy)
    ]

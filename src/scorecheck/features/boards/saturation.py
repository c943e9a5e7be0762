"""How much room each benchmark has left, and how many at the top are tied."""

from typing import Any

import numpy as np
from scipy import special

from scorecheck.core import wording
from scorecheck.core.reporting import UNIT
from scorecheck.core.result import Column, Table
from scorecheck.features.boards.standing import Part, Standing
from scorecheck.stats import Floats

ROOM = 5.0  # points below full marks
_METHOD = (
    "An entry is tied if its gap to the leader is within the two entries' errors, taken as "
    f"independent. A benchmark is saturated if its leader is within {ROOM:g} points of full marks."
)


def _top(standing: Standing, merit: Floats, error: Floats) -> dict[str, Any]:
    leader, board = int(np.nanargmax(merit)), standing.board
    reach = special.ndtri(1 - board.options.alpha / 2) * np.hypot(error, error[leader])
    return {
        "leader": board.models[leader],
        "n_tied": (merit[leader] - merit <= reach).sum() if error[leader] else None,
        "entries": np.isfinite(merit).sum(),
        "merit": merit[leader],
    }


def saturation(standing: Standing) -> Part:
    board, utility, scores = standing.board, standing.utility, standing.board.scores
    rows = []
    for b in np.flatnonzero(board.current):
        own, benchmark = (
            _top(standing, scores.sign[b] * scores.values[b], scores.errors[b]),
            board.benchmarks[b],
        )
        room = np.nan if np.isnan(benchmark.top) else 100 - np.nanmax(scores.points[b])
        own |= {"benchmark": benchmark.label, "best": benchmark.sign * own["merit"], "room": room}
        rows.append(
            own | {"saturated": None if np.isnan(room) else room <= ROOM, "unit": benchmark.unit}
        )
    if utility.used.sum() > 1:
        own = _top(standing, standing.merit, standing.error)
        rows.insert(
            0,
            own
            | {"benchmark": "average", "best": utility.sign * own["merit"], "unit": utility.unit},
        )
    shown = (
        Column("benchmark", "label", brief=True),
        Column("leader", "model", brief=True),
        Column("best", "score", brief=True),
        Column("room", "number", brief=True, header="room left"),
        Column("n_tied", "count", brief=True, header="tied at the top"),
        Column("entries", "count"),
        Column("saturated", "flag"),
        UNIT,
    )
    table = Table.of("The top of each benchmark", shown, rows)
    full = [row["benchmark"] for row in table if row["saturated"]]
    findings = [f"Within {ROOM:g} points of full marks: {wording.listing(full, 3)}."] * bool(full)
    return Part({"saturation": table}, findings, method=_METHOD)

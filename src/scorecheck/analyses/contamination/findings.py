"""The three things that a check for contamination can find. None of them is "clean"."""

from collections.abc import Sequence
from typing import Any

EVIDENCE, NO_EVIDENCE, UNCHECKED = "evidence", "no evidence", "cannot be checked"


def flag(rows: Sequence[dict[str, Any]], alpha: float) -> None:
    """Adds Holm's ``p_adjusted``, and the finding. Only an excess is evidence."""
    tested, floor = sorted((row for row in rows if "p" in row), key=lambda row: row["p"]), 0.0
    for place, row in enumerate(tested):
        row["p_adjusted"] = floor = min(1.0, max(floor, row["p"] * (len(tested) - place)))
    for row in rows:
        row["flagged"] = bool("p" in row and row["p_adjusted"] <= alpha and row["estimate"] > 0)
        row["finding"] = EVIDENCE if row["flagged"] else NO_EVIDENCE if "p" in row else UNCHECKED


def in_order(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(
        rows, key=lambda row: (not row["flagged"], "p" not in row, -row.get("estimate", 0))
    )

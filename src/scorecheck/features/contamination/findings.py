"""The three things that a check for contamination can find. None of them is "clean"."""

from collections.abc import Sequence
from typing import Any

from scorecheck.stats.multiple import holm

EVIDENCE, NO_EVIDENCE, UNCHECKED = "evidence", "no evidence", "cannot be checked"


def flag(rows: Sequence[dict[str, Any]], alpha: float) -> None:
    """Adds Holm's ``p_adjusted``, and the finding. Only an excess is evidence."""
    tested = [row for row in rows if "p" in row]
    for row, adjusted in zip(tested, holm([row["p"] for row in tested]).tolist(), strict=True):
        row["p_adjusted"] = adjusted
    for row in rows:
        row["flagged"] = bool("p" in row and row["p_adjusted"] <= alpha and row["estimate"] > 0)
        row["finding"] = EVIDENCE if row["flagged"] else NO_EVIDENCE if "p" in row else UNCHECKED


def in_order(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(
        rows, key=lambda row: (not row["flagged"], "p" not in row, -row.get("estimate", 0))
    )

"""One frozen witness, and bodies of text from different times."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from scorecheck.core import wording
from scorecheck.core.errors import UsageError, suggest
from scorecheck.core.result import Column, Table
from scorecheck.features.provenance.witness.testimony import Body, Testimony
from scorecheck.features.provenance.witness.vintage import log_contrast

MORE, LESS, UNDECIDED = "more surprising", "less surprising", "undecided"

_COLUMNS = (
    Column("witness", "model", brief=True),
    Column("body", "text", brief=True),
    Column("baseline", "label", brief=True),
    Column("bits_per_byte", "number", brief=True, header="bits/byte"),
    Column("baseline_bits_per_byte", "number", header="baseline, bits/byte"),
    Column("estimate", "difference", brief=True, header="change, %"),
    Column("se", "error"),
    Column("low", "difference"),
    Column("high", "difference"),
    Column("p", "probability"),
    Column("verdict", "verdict", brief=True),
    Column("n", "count", header="texts"),
    Column("paired", "count"),
    Column("unit", "unit"),
)


def drift(heard: Testimony, baseline: str | None, level: float) -> Table:
    """Against the earliest body, unless one is named. The intervals hold jointly."""
    names = [body.name for body in heard.bodies]
    if baseline is not None and baseline not in names:
        raise UsageError(f"There is no body {baseline!r}.", suggest(baseline, names))
    base = heard.subjects[0] if baseline is None else heard.bodies[names.index(baseline)]
    others = [body for body in heard.subjects if body is not base]
    tail = (1 - level) / 2 / max(len(others) * len(heard.witnesses), 1)
    rows = [
        {"witness": witness.witness, **_change(body, base, index, tail)}
        for index, witness in enumerate(heard.witnesses)
        for body in others
    ]
    return Table.of("Drift in surprise (the intervals hold jointly)", _COLUMNS, rows)


def _change(body: Body, base: Body, witness: int, tail: float) -> dict[str, Any]:
    """A prompt that both answer is left out of both at once, which pairs them."""

    def columns(own: Body) -> Iterator[list[float]]:
        for unit in body.units | base.units:
            yield own.units[unit][[witness, -1]].tolist() if unit in own.units else [0.0, 0.0]

    units = np.hstack([list(columns(body)), list(columns(base))])
    change, se = log_contrast(units, np.array([1.0, -1, -1, 1]))
    df, se = min(body.df, base.df), max(se, 1e-9)
    half = float(stdtrit(df, 1 - tail)) * se
    return {
        "body": body.name,
        "baseline": base.name,
        "bits_per_byte": body.totals[witness] / body.totals[-1],
        "baseline_bits_per_byte": base.totals[witness] / base.totals[-1],
        **as_share(change, se, half),
        "p": float(2 * stdtr(df, -abs(change) / se)),
        "verdict": UNDECIDED if abs(change) <= half else MORE if change > 0 else LESS,
        "n": len(body.units),
        "paired": len(body.units.keys() & base.units.keys()),
    }


def as_share(log_ratio: float, se: float, half: float) -> dict[str, Any]:
    ends = {"estimate": log_ratio, "low": log_ratio - half, "high": log_ratio + half}
    shares = {name: math.expm1(min(value, 50)) for name, value in ends.items()}
    return shares | {"se": se * (1 + shares["estimate"]), "unit": "fraction"}


def said(table: Table) -> str:
    """The clearest change, or the most that the latest body may have moved."""
    moved = [row for row in table if row["verdict"] != UNDECIDED]
    row = min(moved, key=lambda row: row["p"]) if moved else table.rows[-1]
    witness = wording.short_names(each["witness"] for each in table)[row["witness"]]
    ends = f"{row['low']:+.1%} to {row['high']:+.1%}"
    if not moved:
        return (
            f"No drift is shown: to {witness}, the change in surprise from {row['baseline']} to "
            f"{row['body']} could be anything from {ends}."
        )
    bodies = [len({each["body"] for each in rows}) for rows in (moved, table)]
    count = f"{bodies[0]} of {bodies[1]} bodies differ{'s' * (bodies[0] == 1)} from the baseline"
    return (
        f"{count if bodies[1] > 1 else 'The text has drifted'}: to {witness}, {row['body']} is "
        f"{abs(row['estimate']):.1%} {row['verdict']} than {row['baseline']} ({ends})."
    )

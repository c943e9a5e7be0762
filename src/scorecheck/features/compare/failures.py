"""Named ways of going wrong, from a ``failure`` column, counted apart from wrong answers."""

import polars as pl

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.result import Column, Table
from scorecheck.data.schema import text
from scorecheck.study import Study

COLUMNS = (
    Column("model", "model", brief=True),
    *common.KEY,
    Column("failure", "text", brief=True),
    Column("count", "count", brief=True),
    Column("replies", "count", brief=True),
)


def failures(study: Study) -> tuple[dict[str, Table], list[str]]:
    """The table, if anything failed, and a sentence on the commonest kinds."""
    rows = []
    for cell in study.top:
        if cell.rows.schema.get("failure") not in (pl.String, pl.Categorical):
            continue
        named = cell.rows.select(text("failure"), who=pl.Series(cell.model_of)).drop_nulls()
        rows += [
            cell.key._asdict()
            | {
                "model": cell.models[who],
                "failure": name,
                "count": count,
                "replies": cell.replies[who],
            }
            for who, name, count in named.group_by("who", "failure")
            .len()
            .sort("who", "failure")
            .rows()
        ]
    if not rows:
        return {}, []
    worst = {
        row["failure"]: row for row in sorted(rows, key=lambda row: row["count"] / row["replies"])
    }
    said = [
        f"{name} in {row['count']:,} of {row['replies']:,.0f}"
        for name, row in sorted(worst.items(), key=lambda entry: -entry[1]["count"])
    ]
    at_worst = ", each at its worst" * (len(rows) > len(worst))
    return {"failures": Table.of("Named failures", COLUMNS, rows)}, [
        f"Failures{at_worst}: {wording.listing(said)} replies."
    ]

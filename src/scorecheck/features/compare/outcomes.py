"""What became of every reply that should exist."""

from scorecheck.core import reporting as common
from scorecheck.core.result import Column, Table
from scorecheck.data.outcomes import Outcome
from scorecheck.study import Study

COLUMNS = (
    Column("model", "model", brief=True),
    *common.KEY,
    *(Column(outcome.name.lower(), "count", brief=True) for outcome in Outcome),
)


def outcomes(study: Study) -> dict[str, Table]:
    """The table, unless every reply was graded."""
    cells = [cell for cell in study.top if cell.rows.height]
    if not any(cell.outcomes.any() or cell.absent.any() for cell in cells):
        return {}
    rows = []
    for cell in cells:
        counts = {each.name.lower(): cell.count(cell.outcomes == each) for each in Outcome}
        counts["not_run"] += cell.absent.sum(axis=1)
        own = cell.table_rows(model=cell.models, **counts)
        rows += [row for row, replies in zip(own, cell.replies, strict=True) if replies]
    return {"outcomes": Table.of("What became of each reply", COLUMNS, rows)}

"""A store's scores beside those that its replies give when scored again."""

from dataclasses import replace
from typing import Any

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.result import Caveat, Column, Result, Table
from scorecheck.features.compare.scores import scores
from scorecheck.study import Cell, Study

COLUMNS = (
    Column("model", "model", brief=True),
    *common.KEY,
    Column("original", "score", brief=True),
    Column("replay", "score", brief=True),
    Column("changed", "count", brief=True),
    Column("n", "count"),
    common.UNIT,
)


def _by_reply(cell: Cell | None, model: str) -> dict[tuple[str, str], float]:
    if cell is None or model not in cell.models:
        return {}
    own = (cell.model_of == cell.models.index(model)) & ~np.isnan(cell.row_scores)
    return dict(
        zip(
            cell.rows.filter(own).select("item", "repeat").rows(), cell.row_scores[own], strict=True
        )
    )


def _estimate(cell: Cell | None, model: str) -> float | None:
    return cell.sample.estimate[cell.models.index(model)] if cell and model in cell.models else None


def rescored(stored: Study, again: Study, *, same_scorer: bool) -> Result:
    before, after = ({cell.key: cell for cell in study.top} for study in (stored, again))
    rows: list[dict[str, Any]] = []
    for key, cell in (after | before).items():
        for model in cell.models:
            old, new = (_by_reply(cells.get(key), model) for cells in (before, after))
            rows.append(
                key._asdict()
                | {"model": model, "unit": cell.unit, "n": len(old | new)}
                | {
                    "original": _estimate(before.get(key), model),
                    "replay": _estimate(after.get(key), model),
                }
                | {"changed": sum(old.get(reply) != new.get(reply) for reply in old | new)}
            )
    rows.sort(key=lambda row: -row["changed"])
    changed, total = (sum(row[name] for row in rows) for name in ("changed", "n"))
    result = scores(again)
    # The question here is whether the scores follow from the replies, whatever they are worth.
    caveats = [c.milder() for c in result.caveats]
    headline = f"All {wording.count(total, 'score')} follow from the stored replies."
    step = "To see whether the models still answer so, run `scorecheck replay --live`."
    if not same_scorer:
        headline = f"This scorer would change {changed:,} of {wording.count(total, 'score')}."
        step = (
            "The store is as it was. A scorer chosen after seeing the replies is to be "
            "reported as such."
        )
    elif changed:
        headline = (
            f"{changed:,} of {wording.count(total, 'score')} do not follow from the stored replies."
        )
        step = "Run `scorecheck verify` to see whether the store was altered."
        caveats.insert(0, Caveat("altered", "blocker", headline, step, changed))
    return replace(
        result,
        analysis="replay",
        headline=headline,
        tables={"replay": Table.of("Stored and rescored", COLUMNS, rows), **result.tables},
        caveats=tuple(caveats),
        next=(step,),
        method=f"Each stored reply is scored again, and no model is asked. {result.method}",
    )

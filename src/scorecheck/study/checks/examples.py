"""Words for some of a cell's replies: how many each model has, and examples."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.result import EXAMPLES
from scorecheck.stats import Bools, Floats
from scorecheck.study import Cell, Study


def how_many(study: Study, cell: Cell, counts: Floats, order: Sequence[int], verb: str) -> str:
    """``39 of tuned's 60 replies are empty, and none of base's``, led by the first in ``order``."""
    names, worst = [study.short[model] for model in cell.models], order[0]
    message = f"{counts[worst]:,.0f} of {names[worst]}'s {cell.replies[worst]:,.0f} replies {verb}"
    if len(cell.models) == 2 and cell.replies[other := 1 - worst]:
        number = f"{counts[other]:,.0f}" if counts[other] else "none"
        return f"{message}, and {number} of {names[other]}'s"
    rest = [f"{counts[i]:,.0f} of {names[i]}'s" for i in order[1:]]
    if len(rest) > 2:
        rest = [f"up to {counts[list(order[1:])].max():,.0f} for each of {len(rest)} other models"]
    return f"{message}, and {wording.listing(rest)}" if rest else message


def examples_of(study: Study, cell: Cell, rows: Bools, order: Sequence[int]) -> list[str]:
    """As many as a caveat holds, shared out among the models in ``order``."""
    lost = np.flatnonzero(rows)
    own = [lost[cell.model_of[lost] == model] for model in order[:EXAMPLES]]
    turns = np.argsort(np.concatenate([np.arange(len(each)) for each in own]), kind="stable")
    chosen = np.concatenate(own)[np.sort(turns[:EXAMPLES])]
    shown = cell.rows.select(pl.selectors.by_name("item", "error", "output", require_all=False))
    return [
        _example(study.short[cell.models[model]], row)
        for model, row in zip(cell.model_of[chosen], shown[chosen].to_dicts(), strict=True)
    ]


def _example(model: str, row: dict[str, object]) -> str:
    shown = row.get("error") or row.get("output")
    told = f": {wording.excerpt(str(shown), 100)}" if shown else ""
    return f"{model}, item {row['item']}{told}"

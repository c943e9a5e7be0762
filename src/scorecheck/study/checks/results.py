"""The facts that another package's checks are given."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import polars as pl

from scorecheck.core.checks import Facts
from scorecheck.data import stack
from scorecheck.study import Cell
from scorecheck.study.cell import WHO


@dataclass(frozen=True, eq=False)
class Responses(Facts):
    """The per-item results that a command concludes something of."""

    needs: ClassVar[str] = "per-item results"

    _cells: list[Cell]

    @cached_property
    def frame(self) -> pl.DataFrame:
        """Canonical rows, with each ``model`` named as the result names it. It may be empty."""
        rows = (cell.rows for cell in self._cells if cell.rows.height)
        named = [
            own.with_columns(model=pl.col(WHO)).drop(pl.selectors.starts_with("_")) for own in rows
        ]
        return stack(named).cast({pl.Categorical: pl.String})

"""What a table says about its models besides their scores."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from scorecheck.data.model_details import column_for
from scorecheck.data.schema import text
from scorecheck.stats import Floats, Ints

_NUMBER = re.compile(
    r"[~$€£]?\s*(?:(\d+)\s*x\s*)?(-?[\d,]*\.?\d+(?:e[+-]?\d+)?)\s*([kmbt]?)n?", re.IGNORECASE
)
_MULTIPLES = {"": 1.0, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}


def amount(value: object) -> float:
    """A number as a table or a person writes it; NaN if it is none.

    >>> amount("8x7B"), amount("$1,250.50"), amount("128k"), amount("n/a")
    (56000000000.0, 1250.5, 128000.0, nan)
    """
    text = re.sub(r"(?i)^free$", "0", str(value).strip())
    found = _NUMBER.fullmatch(re.sub(r"(?i)\s*(/|per )\s*(1?[mk]|million)\b.*", "", text))
    if not found or not re.fullmatch(r"[^,]*(,\d{3})*[^,\d]?[^,]*", found[2]):
        return np.nan
    if re.search(r",(\d{0,2}|\d{4,})(\D|$)", found[2]):  # a decimal comma
        return float(found[2].replace(".", "").replace(",", ".")) * _MULTIPLES[found[3].lower()]
    return int(found[1] or 1) * float(found[2].replace(",", "")) * _MULTIPLES[found[3].lower()]


def billions(size: Floats) -> Floats:
    """No model has fewer than 100,000 parameters, or more than that many billion."""
    return np.where(size > 0, np.where(size >= 1e5, size / 1e9, size), np.nan)


@dataclass(frozen=True)
class ModelDetails:
    """A row for each model."""

    frame: pl.DataFrame

    def column(self, fact: str) -> str | None:
        return column_for(fact, self.frame.columns)

    def labels(self, column: str | None) -> list[str | None]:
        if column is None:
            return [None] * self.frame.height
        return self.frame.select(text(column)).to_series().to_list()

    def numbers(self, column: str | None) -> Floats:
        if column and self.frame.schema[column].is_numeric():
            values = self.frame[column].cast(pl.Float64).to_numpy()
        else:
            values = np.array([amount(each) for each in self.labels(column)])
        return billions(values) if column == self.column("parameters") else values

    @cached_property
    def sizes(self) -> Floats:
        return self.numbers(self.column("parameters"))

    @cached_property
    def released(self) -> Floats:
        """In days."""
        days = pl.Series(self.labels(self.column("released")), dtype=pl.String).str.head(10)
        return days.str.to_date("%Y-%m-%d", strict=False).cast(pl.Float64).to_numpy()

    def groups(self, column: str | None) -> Ints:
        """A number for each value of a column. A model that has none is a group by itself."""
        codes: dict[object, int] = {}
        keys = (label or index for index, label in enumerate(self.labels(column)))
        return np.array([codes.setdefault(key, len(codes)) for key in keys])

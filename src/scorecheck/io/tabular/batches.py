"""A large table a batch of rows at a time, for readers that need not hold it whole."""

import re
from collections.abc import Iterator

from scorecheck.io import tabular
from scorecheck.io.files.source import Source
from scorecheck.io.tabular import delimited, parquet, records
from scorecheck.io.tabular.sheet import Sheet

ROWS = 2000  # in a batch


def batches(source: Source) -> Iterator[Sheet] | None:
    """Parquet, JSON Lines, and large CSV files and JSON lists; ``None`` for what is read whole."""
    large = source.size > delimited.LARGE
    match tabular.kind_of(source):
        case "Parquet":
            return parquet.batches(source, ROWS)
        case "JSON Lines":
            return records.line_batches(source, ROWS)
        case "CSV" if large:
            return delimited.batches(source, ROWS)
        case "JSON" if large and re.match(r"\[\s*\{", source.start):
            return records.list_batches(source, ROWS)
    return None

from typing import Annotated, NamedTuple

import numpy as np
import pytest

from scorecheck.core.reporting import columns, with_limits
from scorecheck.core.result import Column, Table, brief, detail
from scorecheck.stats.intervals import Interval

COLUMNS = columns("number", "estimate", "n")


class Score(NamedTuple):
    model: Annotated[str, brief("model", "system")]
    place: int
    accuracy: Annotated[Interval | None, with_limits(brief("score"))]
    n: Annotated[float, detail("count")]


def test_a_records_marked_fields_are_the_columns():
    rows = [Score("a", 0, Interval(0.5, np.nan, 0.7), np.float64(3)), Score("b", 1, None, 0)]
    table = Table.of("Scores", Score, rows)
    assert table.columns == (
        Column("model", "model", brief=True, header="system"),
        Column("accuracy", "score", brief=True),
        Column("accuracy_low", "score"),
        Column("accuracy_high", "score"),
        Column("n", "count"),
    )
    assert [tuple(row.values()) for row in table] == [
        ("a", 0.5, None, 0.7, 3),
        ("b", None, None, None, 0),
    ]


@pytest.mark.parametrize("sparse", [False, True])
def test_a_misspelt_key_is_never_an_empty_column(sparse):
    with pytest.raises(KeyError, match="estimat"):
        Table.of("Scores", COLUMNS, [{"estimat": 0.5, "n": 3}], sparse=sparse)


def test_only_a_sparse_table_may_lack_a_key():
    assert Table.of("S", COLUMNS, [{"n": 3}], sparse=True).rows == ({"estimate": None, "n": 3},)
    with pytest.raises(KeyError, match="estimate"):
        Table.of("S", COLUMNS, [{"n": 3}])

from typing import Annotated, NamedTuple

import numpy as np
import pytest

from scorecheck.core.result import Column, Table, brief, detail


class Score(NamedTuple):
    model: Annotated[str, brief("model")]
    place: int
    estimate: Annotated[float, brief("score", "accuracy")]
    n: Annotated[float, detail("count")]


def test_a_records_marked_fields_are_the_columns():
    table = Table.of("Scores", Score, [Score("a", 0, np.nan, np.float64(3))])
    assert table.columns == (
        Column("model", "model", brief=True),
        Column("estimate", "score", brief=True, header="accuracy"),
        Column("n", "count"),
    )
    assert table.rows == ({"model": "a", "estimate": None, "n": 3},)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_misspelt_key_is_never_an_empty_column(sparse):
    with pytest.raises(KeyError, match="estim"):
        Table.of("Scores", Score, [{"model": "a", "estimat": 0.5, "n": 3}], sparse=sparse)


def test_only_a_sparse_table_may_lack_a_key():
    row = {"model": "a", "n": 3}
    assert Table.of("Scores", Score, [row], sparse=True).rows == (row | {"estimate": None},)
    with pytest.raises(KeyError, match="estimate"):
        Table.of("Scores", Score, [row])

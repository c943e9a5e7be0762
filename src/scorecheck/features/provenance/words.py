"""Words, and how often documents held them year by year."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

WORD = r"\p{L}[\p{L}\p{M}\p{N}]*"

# Each call streams the documents afresh, as frames of ``year`` and ``text``.
DatedDocuments = Callable[[], Iterator[pl.DataFrame]]


def words_of(text: pl.Expr) -> pl.Expr:
    """
    >>> pl.select(words_of(pl.lit("GPT4 delves, 3 times"))).item().to_list()
    ['gpt4', 'delves', 'times']
    """
    return text.str.to_lowercase().str.extract_all(WORD)


@dataclass(frozen=True)
class WordCounts:
    """``rates`` is terms by years: (documents with the term + 1) / (documents + 1), or NaN."""

    terms: list[str]
    years: list[int]
    rates: NDArray[np.floating[Any]]
    totals: NDArray[np.floating[Any]]  # documents in each year; infinite where unknown
    sets: frozenset[str] = frozenset()  # terms that stand for any word of a set

"""A training corpus, as it streams past."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Documents:
    """About a megabyte of a file. Lines and rows count from 0 at the start of their piece.

    Either each text is one record's, or the only text is a stretch of running text. A stretch
    comes with some of what surrounds it, and ``own`` gives the bytes that no other stretch has.
    """

    texts: Sequence[bytes]  # valid UTF-8
    numbers: Sequence[int]  # each text's first line, or its row
    records: Sequence[Any] = ()  # as parsed, with any dates and other fields
    own: tuple[int, int] | None = None

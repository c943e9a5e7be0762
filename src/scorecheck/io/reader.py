"""The shape of a reader."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from scorecheck.data import Data
from scorecheck.io.files.source import Source
from scorecheck.io.options import ReadOptions


def _alone(source: Source) -> Hashable:
    return source.path


@dataclass(frozen=True)
class Reader:
    """``matches`` judges a file by its first bytes. Files that it accepts and for which
    ``run_of`` gives the same value are handed to ``read`` together."""

    name: str
    matches: Callable[[Source], bool]
    read: Callable[[Sequence[Source], ReadOptions], Data]
    run_of: Callable[[Source], Hashable] = _alone

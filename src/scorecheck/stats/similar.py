"""Texts that are the same, or nearly, found without comparing every pair."""

import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from scorecheck.stats import Ints

NEAR = 0.8  # the share of their five-character pieces that near-duplicates have in common
_PIECE, _BANDS, _ROWS = 5, 12, 4  # such a pair meets in some band 99.8% of the time
_LEADERS = 20  # texts in a band that a newcomer is checked against
_TOKEN = r"\d+(?:[.,]\d+)*|[^\W\d]+|[^\w\s.,;:?!'\"\u2018-\u201d]"
# Two questions that differ in a number or a negation are different questions.
_MARK = r"\d[\d.,]*|[-+*/^<>=]|(?-u:\b)(?:not|except)(?-u:\b)"


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def folded(text: str) -> str:
    """A text without its case, spacing, or punctuation that means nothing in mathematics."""
    return " ".join(re.findall(_TOKEN, _plain(text))) or _plain(text)


def _all_folded(texts: Iterable[str]) -> list[str]:
    plain = [*map(_plain, texts)]
    return [kept or text for kept, text in zip(_only(_TOKEN, plain), plain, strict=True)]


def _only(pattern: str, texts: Sequence[str]) -> list[str]:
    whole = pl.Series([text.encode(errors="replace").decode() for text in texts], dtype=pl.String)
    return whole.str.extract_all(pattern).list.join(" ").to_list()


@lru_cache(maxsize=2048)
def _pieces(text: str) -> frozenset[str]:
    return frozenset(text[at : at + _PIECE] for at in range(max(1, len(text) - _PIECE + 1)))


def _alike(one: str, other: str) -> bool:
    mine, theirs = _pieces(one), _pieces(other)
    shared = len(mine & theirs)
    return shared >= NEAR * (len(mine) + len(theirs) - shared)


def _bands(texts: Sequence[str]) -> Iterator[Ints]:
    """MinHash, as texts by bands, some thousands at a time. Only texts with the same marks meet."""
    mixers = np.random.RandomState(0).randint(2**62, size=(_BANDS, _ROWS), dtype=np.uint64) * 2 + 1
    for start in range(0, len(texts), 2000):
        some = [text.ljust(_PIECE) for text in texts[start : start + 2000]]
        codes = np.frombuffer("".join(some).encode("utf-32-le", "replace"), dtype=np.uint32)
        hashes = np.zeros(len(codes) - _PIECE + 1, dtype=np.uint64)
        for offset in range(_PIECE):
            hashes = (hashes + codes[offset : offset + len(hashes)]) * mixers[0, 0]
            hashes ^= hashes >> 29
        ends = np.cumsum([len(text) for text in some])
        # From each text's start to its last whole piece; every other span lies between texts.
        spans = np.column_stack([np.append(0, ends[:-1]), ends - _PIECE + 1]).ravel()[:-1]
        least = [[np.minimum.reduceat(hashes * m, spans)[::2] for m in band] for band in mixers]
        marks = np.array([zlib.crc32(own.encode()) for own in _only(_MARK, some)], dtype=np.uint64)
        yield (np.array(least).sum(axis=1) + marks).T.astype(np.int64)


def duplicates(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """For each text: the first that is the same, and the first that is the same or nearly.

    >>> asked = "Which of these rivers flows through the old city of Paris"
    >>> [each.tolist() for each in duplicates([asked, "Why?", asked.upper(), asked + " now"])]
    [[0, 1, 0, 3], [0, 1, 0, 0]]
    """
    first: dict[str, int] = {}
    same = np.array(
        [first.setdefault(t, i) for i, t in enumerate(_all_folded(texts))], dtype=np.int64
    )
    distinct, places, near = list(first), list(first.values()), np.arange(len(texts))
    leaders: dict[tuple[int, int], list[int]] = defaultdict(list)
    bands = np.vstack([*_bands(distinct)]) if distinct else np.empty((0, _BANDS), dtype=np.int64)
    shared = np.zeros(bands.shape, dtype=bool)
    for band, keys in enumerate(bands.T):
        _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
        shared[:, band] = counts[inverse] > 1
    # Each text joins an earlier leader that it is like, so that likeness does not chain.
    for index in np.flatnonzero(shared.any(axis=1)).tolist():
        own = [leaders[band, bands[index, band]] for band in np.flatnonzero(shared[index]).tolist()]
        rivals = sorted({leader for each in own for leader in each})
        leader = next((each for each in rivals if _alike(distinct[each], distinct[index])), None)
        if leader is not None:
            near[places[index]] = places[leader]
        for each in own if leader is None else ():
            if len(each) < _LEADERS:
                each.append(index)
    return same, near[same]

"""The marks of style in a text: runs of words, and runs of its layout, as stable 40-bit hashes.

Saved classifiers hold these hashes, so a change here needs a new version of their format.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scorecheck.stats import Ints

Hashes = NDArray[np.uint64]
LONGEST = 20_000  # characters of one text that are read
ROW_BITS = np.uint64(24)
START, END = "\x02", "\x03"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_LETTERS = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+"
_TOKEN = rf"{_LETTERS}(?:['\u2019][a-z]+)?|[ \t]*\n\s*|  +|[0-9]+|\*+|#+|`+|-+|\S"
# What a serving pipeline leaves behind, which says nothing of the model.
_LEFT_OVER = (
    r"<\|[\w ]{1,30}\|>|</?s>|<(?:[be]os|pad|(?:end|start)_of_turn)>|\[/?INST\]|[\r\x02\x03]"
)
_MIX = np.uint64(0x9E3779B97F4A7C15)


def cleaned(texts: pl.Series) -> pl.Series:
    """The texts without padding, carriage returns and end tokens.

    >>> cleaned(pl.Series(["  Yes.</s>"])).item()
    'Yes.'
    """
    return texts.str.replace_all(_LEFT_OVER, "").str.strip_chars().str.slice(0, LONGEST)


def _hashes(words: pl.Series) -> Hashes:
    digests = b"".join(blake2b(word.encode(), digest_size=8).digest() for word in words)
    return np.frombuffer(digests, "<u8").astype(np.uint64)


@dataclass(frozen=True)
class TokenStream:
    """Many texts end to end: each token's place in ``words``, and the text that it is from."""

    words: pl.Series
    codes: NDArray[np.uint32]
    rows: NDArray[np.uint32]

    @classmethod
    def of(cls, texts: pl.Series) -> "TokenStream":
        tokens = (START + texts + END).str.extract_all(_TOKEN)
        rows = np.repeat(np.arange(len(texts), dtype=np.uint32), tokens.list.len().to_numpy())
        flat = tokens.explode()
        words = flat.unique(maintain_order=True)
        codes = flat.cast(pl.Enum(words)).to_physical().to_numpy().astype(np.uint32)
        return cls(words, codes, rows)

    @cached_property
    def hashes(self) -> Hashes:
        return _hashes(self.words)

    def masked(self, kept: pl.Series) -> "TokenStream":
        """Any other word becomes ``a`` or ``A``, any number ``0``, and a run of these is one."""
        word = pl.col("word")
        shape = (
            pl.when(word.is_in(kept.implode()))
            .then(word)
            .when(word.str.contains(r"^\p{Lu}"))
            .then(pl.lit("Xx"))
            .when(word.str.contains(r"^\p{L}"))
            .then(pl.lit("xx"))
            .when(word.str.contains(r"^[0-9]"))
            .then(pl.lit("0"))
            .otherwise(word)
        )
        shapes = self.words.to_frame("word").select(shape).to_series()
        words = shapes.unique(maintain_order=True)
        codes = shapes.cast(pl.Enum(words)).to_physical().to_numpy().astype(np.uint32)[self.codes]
        blank = words.is_in(["Xx", "xx"]).to_numpy()[codes]
        new = np.r_[True, ~(blank[1:] & (codes[1:] == codes[:-1]))]
        return TokenStream(words, codes[new], self.rows[new])

    def runs(self, longest: int) -> Iterator[tuple[int, Hashes, NDArray[np.bool_]]]:
        """For each length, the hash of the run at each token, and whether it fits in its text."""
        own = run = self.hashes[self.codes]
        for size in range(1, longest + 1):
            if size > 1:
                run = run[:-1] * _MIX
                run ^= run >> np.uint64(29)
                run += own[size - 1 :]
            yield size, run, self.rows[: len(run)] == self.rows[size - 1 :]

    def sightings(self, *sizes: int) -> Iterator[tuple[Hashes, Ints]]:
        """For each of these lengths, every distinct (mark, text), in that order."""
        for size, run, whole in self.runs(max(sizes)):
            if size in sizes:
                keys = ((run >> ROW_BITS << ROW_BITS) | self.rows[: len(run)])[whole]
                keys.sort()
                keys = keys[firsts(keys)]
                yield keys >> ROW_BITS, (keys & np.uint64(2**24 - 1)).astype(np.int32)

    def tokens_of(self, marks: Sequence[int], longest: int) -> dict[int, list[str]]:
        """The tokens of those marks that are here."""
        found, wanted = {}, np.array(marks, np.uint64)
        for size, run, whole in self.runs(longest):
            places = np.flatnonzero(np.isin(run >> ROW_BITS, wanted) & whole)
            seen, first = np.unique(run[places] >> ROW_BITS, return_index=True)
            for mark, place in zip(seen.tolist(), places[first], strict=True):
                found[mark] = self.words.gather(self.codes[place : place + size]).to_list()
        return found


def firsts(values: NDArray[np.generic]) -> NDArray[np.bool_]:
    """Where each run of equal values starts."""
    new = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=new[1:])
    return new

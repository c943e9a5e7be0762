"""Generations of a corpus, cut into blocks that share no text and hold equally many words.

Counts of distinct words grow with the sample, and a bootstrap's repeats would lower them. Blocks
of one size compare like with like, and their scatter gives the error.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.core.wording import count
from scorecheck.data.words import words_of
from scorecheck.features.provenance.collapse import diversity
from scorecheck.stats import Floats

BLOCKS, SET_ASIDE = 10, 4  # the baseline has that many more, which say what words are rare
FEWEST_TEXTS, FEWEST_WORDS, MOST_WORDS = 20, 20, 200_000  # the last two are of a block


class Blocks(NamedTuple):
    measures: dict[str, Floats]  # for each generation, blocks by measures
    size: int  # words in each block
    lengths: dict[str, float]  # mean words in a text
    by_item: bool


def blocks(texts: pl.DataFrame, order: Sequence[str], seed: int) -> Blocks:
    """``texts`` has ``generation`` and ``output``. The baseline is first in ``order``."""
    rng = np.random.default_rng(seed)
    by_item = "item" in texts and not texts["item"].has_nulls()
    texts = texts.sort("generation", "output", *["item"] * by_item)
    parts = [texts.filter(generation=name) for name in order]
    parts = [part[rng.permutation(part.height)] for part in parts]
    for name, part in zip(order, parts, strict=True):
        if part.height < FEWEST_TEXTS:
            cause = f"Too little text: generation {name} has {count(part.height, 'text')}."
            raise InputError(cause, f"Each needs at least {FEWEST_TEXTS}; hundreds do well.")
    by_item = by_item and all(part["item"].n_unique() >= FEWEST_TEXTS for part in parts)
    reference, dealt = _dealt(parts, "item" if by_item else "output", rng)
    runs = [_run(part, BLOCKS) for part in dealt]
    sizes = [int(np.bincount(run["block"], minlength=BLOCKS).min()) for run in runs]
    reference = _run(reference.with_columns(block=0), 1)
    if (size := min(*sizes, reference.height)) < FEWEST_WORDS:
        name = order[int(np.argmin(sizes)) if reference.height > size else 0]
        need = 2 * FEWEST_WORDS * BLOCKS
        cause = f"Too little text: generation {name} has too few words to cut into {BLOCKS} parts."
        raise InputError(cause, f"Each needs some {need} words, spread over its texts.")
    words = pl.concat(run["word"].unique() for run in (reference, *runs)).unique().sort()
    kinds = pl.Enum(words)
    head, rare = diversity.head_and_tail(_codes(reference, kinds), len(words))
    measures = {}
    for name, run in zip(order, runs, strict=True):
        cut = (run.filter(block=block).head(size) for block in range(BLOCKS))
        found = [
            diversity.measures(_codes(c, kinds), c["text"].to_numpy(), head, rare) for c in cut
        ]
        measures[name] = np.array(found)
    lengths = {n: run.height / run["text"].n_unique() for n, run in zip(order, runs, strict=True)}
    return Blocks(measures, size, lengths, by_item)


def _dealt(
    parts: Sequence[pl.DataFrame], by: str, rng: np.random.Generator
) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """The baseline's reference, and each generation's other texts with their ``block``.

    The items or texts of the reference are set aside in every generation: a copy of one would
    hold its rare words for no better reason. An item's repeats stay in one block.
    """
    salt = rng.bytes(8)

    def rank(part: pl.DataFrame) -> np.ndarray:
        keys = np.array([zlib.crc32(salt + each.encode()) for each in part[by].cast(pl.String)])
        return np.asarray(keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15))

    edge = np.sort(rank(parts[0]))[len(parts[0]) * SET_ASIDE // (BLOCKS + SET_ASIDE)]
    dealt = []
    for part in parts:
        rest = part.filter(rank(part) > edge)
        varied = part[by].n_unique() >= FEWEST_TEXTS  # a few texts, much repeated, are kept whole
        rest = (
            rest
            if varied and (rest[by].n_unique() if by == "item" else len(rest)) >= BLOCKS
            else part
        )
        turn = np.unique(rank(rest), return_inverse=True)[1] if by == "item" else range(len(rest))
        dealt.append(rest.with_columns(block=pl.Series(turn) % BLOCKS))
    return parts[0].filter(rank(parts[0]) <= edge), dealt


def _run(part: pl.DataFrame, blocks: int) -> pl.DataFrame:
    """The words of each block in order, as far as they can be needed."""
    sizes = pl.col("output").str.len_chars()
    part = part.filter((sizes.cum_sum() - sizes).over("block") < 6 * MOST_WORDS * BLOCKS // blocks)
    words = part.select("block", word=words_of(pl.col("output"))).with_row_index("text")
    return words.explode("word").drop_nulls()


def _codes(run: pl.DataFrame, kinds: pl.Enum) -> np.ndarray:
    return run["word"].cast(kinds).to_physical().cast(pl.Int64).to_numpy()

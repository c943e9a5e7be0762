"""How varied each generation of a corpus is, in blocks that hold equally many words.

Counts of distinct words grow with the sample, and a bootstrap's repeats would lower them. Blocks
of one size, with no text in common, compare like with like, and their scatter gives the error.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from scorecheck.core.errors import InputError
from scorecheck.core.wording import count
from scorecheck.features.provenance.words import words_of
from scorecheck.stats import Bools, Floats, Ints

MEASURES = ("distinct words", "distinct word pairs", "diversity", "rare words", "tail mass")
HEAD = 0.8  # the share of the reference's words that its commonest make up
BLOCKS, SET_ASIDE = 10, 4  # the baseline has that many more, which say what words are rare
FEWEST_TEXTS, FEWEST_WORDS, MOST_WORDS = 20, 20, 200_000  # the last two are of a block


class Blocks(NamedTuple):
    measures: dict[str, Floats]  # for each generation, blocks by measures
    size: int  # words in each block
    lengths: dict[str, float]  # mean words in a text
    by_item: bool


def blocks(texts: pl.DataFrame, order: Sequence[str], seed: int) -> Blocks:
    """Cut and measure each generation of ``texts``. The baseline is first in ``order``."""
    rng = np.random.default_rng(seed)
    by_item = "item" in texts and not texts["item"].has_nulls()
    texts = texts.sort("generation", "output", *(["item"] if by_item else []))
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
    head, rare = head_and_tail(_codes(reference, kinds), len(words))
    measured = {}
    for name, run in zip(order, runs, strict=True):
        cut = (run.filter(block=block).head(size) for block in range(BLOCKS))
        found = [measures(_codes(c, kinds), c["text"].to_numpy(), head, rare) for c in cut]
        measured[name] = np.array(found)
    lengths = {n: run.height / run["text"].n_unique() for n, run in zip(order, runs, strict=True)}
    return Blocks(measured, size, lengths, by_item)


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
        if not varied or (rest[by].n_unique() if by == "item" else len(rest)) < BLOCKS:
            rest = part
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


def head_and_tail(reference: Ints, size: int) -> tuple[Bools, Bools]:
    """The commonest words, and the others that were seen. Words of one count stay together."""
    counts = np.bincount(reference, minlength=size)
    ordered = np.sort(counts)[::-1]
    edge = ordered[np.searchsorted(np.cumsum(ordered), HEAD * len(reference))]
    head = counts > edge if (counts > edge).any() else counts >= edge
    return head, (counts > 0) & ~head


def measures(words: Ints, texts: Ints, head: Bools, rare: Bools) -> Floats:
    """The MEASURES of a run of words. Pairs do not cross from one text into the next, so they are
    counted as the share that is distinct.

    >>> head = np.array([True, False, False])
    >>> measures(np.array([0, 1, 0, 1, 2]), np.zeros(5, int), head, ~head).round(2).tolist()
    [3.0, 0.75, 0.8, 2.0, 0.6]
    """
    kinds, counts = np.unique(words, return_counts=True)
    pairs = (words[:-1].astype(np.int64) * len(head) + words[1:])[texts[:-1] == texts[1:]]
    return np.array(
        [
            len(kinds),
            len(np.unique(pairs)) / len(pairs) if len(pairs) else np.nan,
            1 - (counts * (counts - 1.0)).sum() / (len(words) * (len(words) - 1.0)),
            rare[kinds].sum(),
            1 - head[words].mean(),
        ]
    )


def change(now: Floats, base: Floats, alpha: float) -> tuple[Floats, Floats, Floats, Floats]:
    """The relative change of the mean, its standard error and its limits. Rows are samples.

    Welch's interval for a ratio, by the delta method. NaN where the base is 0.
    """
    level = np.where(base.mean(0) > 0, base.mean(0), np.nan)
    ratio = now.mean(0) / level
    own = now.var(0, ddof=1) / len(now) + 1e-24
    other = ratio**2 * base.var(0, ddof=1) / len(base)
    df = (own + other) ** 2 / (own**2 / (len(now) - 1) + other**2 / (len(base) - 1))
    se = np.sqrt(own + other) / level
    margin = special.stdtrit(df, 1 - alpha / 2) * se
    return ratio - 1, se, np.maximum(ratio - 1 - margin, -1), ratio - 1 + margin

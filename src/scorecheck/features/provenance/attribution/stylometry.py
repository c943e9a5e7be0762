"""A text as numbers: which marks of style it has, and a few measures of its shape.

Saved classifiers rest on all of this, so a change here needs a new version of their format.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from scorecheck.features.provenance.style_marks import Hashes, TokenStream, firsts
from scorecheck.stats import Floats, Ints

# Words; common words with the rest masked; layout; and how a text opens and closes.
_WEIGHTS = (1.0, 0.55, 0.55, 0.45)
_COMMON_WORDS, _FEWEST_PROMPTS, _MOST_MARKS = 150, 2, 20_000
_COUNTED = (
    r"\*\*", r"(?m)^\s*- ", r"(?m)^\s*\* ", r"(?m)^[0-9]+\. ", r"(?m)^#", "!", ":", r"\(", '"', "'",
    ",", ";", r"[^\x00-\x7f]", "[a-z]-[a-z]", "[a-z]{10,}", r"\?", r"[.!?\"`)]$", "  ", r" \n",
)  # fmt: skip
_EDGES = ((r"^([^\n]{0,80})", 3), (r"\n([^\n]{0,80})[^\n]*$", 3), (r"(?s)(.{0,60})$", 2))


def _measures(texts: pl.Series, stream: TokenStream) -> Floats:
    def count(pattern: str) -> Floats:
        return texts.str.count_matches(pattern).to_numpy().astype(float)

    size, tokens = texts.str.len_chars().to_numpy() + 1.0, np.bincount(stream.rows)
    kinds = np.bincount(next(stream.sightings(1, 1))[1])
    sentences, paragraphs, lines = (count(p) + 1 for p in (r"[.!?](\s|$)", r"\n\n", r"\n+"))
    ratios = (size, tokens / sentences, paragraphs, lines, size / tokens, kinds / tokens)
    shape = (np.log(size) ** 2, np.sqrt(size), np.log(kinds) / np.log(tokens))
    return np.column_stack([*np.log(ratios), *shape, *(np.log1p(count(p)) for p in _COUNTED)])


def _sightings(
    texts: pl.Series, stream: TokenStream, common: pl.Series
) -> Iterator[tuple[int, Hashes, Ints]]:
    """Each family of marks in turn, with its place in the weights."""
    yield from ((0, *found) for found in stream.sightings(1, 2))
    yield from ((1, *found) for found in stream.masked(common).sightings(4))
    yield from ((2, *found) for found in stream.masked(common[:0]).sightings(3, 5))
    for pattern, longest in _EDGES:
        edge = TokenStream.of(texts.str.extract(pattern).fill_null(""))
        yield from ((3, *found) for found in edge.sightings(*range(1, longest + 1)))


@dataclass(frozen=True)
class Described:
    marks: sparse.csr_array
    measures: Floats  # standardised


@dataclass(frozen=True)
class StyleVocabulary:
    common: list[str]
    marks: Hashes  # sorted within each family
    sizes: Ints  # of the families
    rarity: Floats
    floors: Floats  # for each weight: added to a text's sum of squares, so a short one counts less
    centre: Floats
    spread: Floats

    @classmethod
    def learn(cls, texts: pl.Series, prompts: Ints) -> tuple["StyleVocabulary", Described]:
        """Learn marks from texts in order of prompt. One under few prompts is topic, and goes."""
        stream = TokenStream.of(texts)
        uses = np.bincount(stream.codes) * stream.words.str.contains(r"^\p{L}").to_numpy()
        common = stream.words.gather(np.argsort(-uses, kind="stable")[:_COMMON_WORDS])
        kept, rarities, found = list[Hashes](), list[Floats](), list[tuple[int, Ints, Ints]]()
        for group, marks, rows in _sightings(texts, stream, common):
            new = firsts(marks)
            codes = np.cumsum(new) - 1
            under = np.bincount(codes[new | firsts(prompts[rows])])
            bar = np.sort(under)[-_MOST_MARKS] if len(under) > _MOST_MARKS else 0
            wanted = under >= max(_FEWEST_PROMPTS, bar + 1)
            own = wanted[codes]
            found.append((group, rows[own], (np.cumsum(wanted) - 1)[codes[own]]))
            kept.append(marks[new][wanted])
            rarities.append(np.log((len(texts) + 1) / np.bincount(codes)[wanted]) ** 0.75)
        measures, sizes = _measures(texts, stream), np.array([len(each) for each in kept])
        floors = np.full(len(_WEIGHTS), 1e-9)
        for (group, _, columns), rarity in zip(found, rarities, strict=True):
            floors[group] += 0.25 * (rarity[columns] ** 2).sum() / len(texts)
        every = (np.concatenate(kept), sizes, np.concatenate(rarities), floors)
        learnt = cls(common.to_list(), *every, measures.mean(axis=0), measures.std(axis=0) + 0.02)
        return learnt, learnt._described(found, measures)

    def describe(self, texts: pl.Series) -> Described:
        stream, found = TokenStream.of(texts), []
        families = np.split(self.marks, np.cumsum(self.sizes)[:-1])
        seen = _sightings(texts, stream, pl.Series(self.common, dtype=pl.String))
        for (group, marks, rows), known in zip(seen, families, strict=True):
            places = np.searchsorted(known, marks)
            own = np.append(known, np.uint64(2**63))[places] == marks
            found.append((group, rows[own], places[own]))
        return self._described(found, _measures(texts, stream))

    def _described(self, found: list[tuple[int, Ints, Ints]], measures: Floats) -> Described:
        starts, number = np.cumsum(self.sizes) - self.sizes, len(measures)
        rows = np.concatenate([own for _, own, _ in found])
        columns = np.concatenate([f[2] + at for f, at in zip(found, starts, strict=True)])
        groups = np.repeat([group for group, *_ in found], [len(own) for _, own, _ in found])
        values, cells = self.rarity[columns], rows * len(_WEIGHTS) + groups
        squares = np.bincount(cells, values**2, number * len(_WEIGHTS)).reshape(number, -1)
        values = values * (_WEIGHTS / np.sqrt(squares + self.floors)).ravel()[cells]
        entries = (values.astype(np.float32), (rows, columns.astype(np.int32)))
        marks = sparse.csr_array(entries, shape=(number, len(self.marks)))
        return Described(marks, np.clip((measures - self.centre) / self.spread, -4, 4))

"""From dated documents: each half of them chooses the words that the other half measures.

The choosing is done afresh for every placebo year. Words that were picked for rising in one year
may be quiet in others whatever the cause, so a fixed set alone would flatter the projection.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat
from scorecheck.data.words import WORD, DatedDocuments
from scorecheck.features.provenance.vocabulary import passes, projection, years
from scorecheck.features.provenance.vocabulary import rising_words as risers
from scorecheck.features.provenance.vocabulary.lexicon import STYLE
from scorecheck.features.provenance.vocabulary.tracks import (
    ANY_WORDS,
    STYLE_WORDS,
    Evidence,
    Measure,
    Track,
)
from scorecheck.stats import Floats

_LONGER = 1.03  # a smaller rise in length is left to the projection's error


class _Chosen(NamedTuple):
    sets: Mapping[str, Sequence[str]]
    topic: Sequence[str]
    tied: Sequence[str]


def from_documents(
    documents: DatedDocuments,
    given: Mapping[str, Sequence[str]],
    year: int | None,
    since: int,
    seed: int,
) -> Evidence:
    listed = frozenset(word for words in given.values() for word in words)
    words = pl.Series(sorted(listed), dtype=pl.String)
    for odd in words.filter(~words.str.contains(f"^{WORD}$")).head(1):
        hint = "List single words. Text is split at spaces, hyphens and apostrophes."
        raise InputError(f"{odd[:40]!r} in the word list is not one word.", hint)
    samples, totals = passes.sample(documents, year, seed)
    steps = years.steps(totals, year, since)
    chosen = list(zip(*(_choices(samples, steps, half, given) for half in (0, 1)), strict=True))
    caveats = _copies(samples, steps[-1])
    del samples
    names = list(chosen[-1][0].sets)
    probes = [
        passes.Probe(own.sets[name], own.topic, 1 - half)
        for name in names
        for both in chosen
        for half, own in enumerate(both)
    ]
    used = {each: totals[each] for step in steps for each in step.years}
    tally = passes.tally(documents, probes, used, steps[-1].years, seed)
    hits = {y: own.reshape(len(names), len(steps), 2, 3).sum(2) for y, own in tally.hits.items()}
    if given and not any(own[..., 0].any() for own in hits.values()):
        raise InputError("None of the given words is in the documents.", "Check the word list.")
    tracks = []
    for index, name in enumerate(names):
        measures = [
            _measure(step, np.array([hits[y][index, at] for y in step.years]), used, tally.lengths)
            for at, step in enumerate(steps)
        ]
        traced = [
            _measure(step, np.array([hits[y][index, -1] for y in step.years]), used, tally.lengths)
            for step in steps
        ]
        own = _merged([each.sets[name] for each in chosen[-1]])
        if given:
            tracks.append(Track(name, "given", measures, own))
        elif name == STYLE_WORDS or set(own) - STYLE:
            track = Track(name, "lexicon" if name == STYLE_WORDS else "open", measures, own, traced)
            tracks.append(track)
    if tally.dropped:
        message = (
            f"To save memory, words seen {tally.dropped} times or fewer were dropped along the "
            "way. The rarest excess words may be undercounted; the bound is not."
        )
        caveats.append(Caveat("rare_words_dropped", "note", message, "Clean the text of codes."))
    topics = _merged([each.tied for each in chosen[-1]])
    return Evidence(steps, tracks, tally.counts, totals, True, listed, topics, caveats)


def _choices(
    samples: Mapping[int, pl.DataFrame],
    steps: Sequence[years.Step],
    half: int,
    given: Mapping[str, Sequence[str]],
) -> Iterator[_Chosen]:
    general = STYLE.union(*given.values())

    @lru_cache(8)
    def held(year: int) -> passes.Held:
        return passes.Held.of(samples[year].filter(half=half))

    for step in steps:
        found: list[list[str]] = [[], [], [], []]
        if all(year in samples and half in samples[year]["half"] for year in step.years):
            parts = [held(year) for year in step.years]
            holds, words = passes.stacked(parts)
            period = np.repeat(np.arange(3), [part.matrix.shape[0] for part in parts])
            style = np.array([word in general for word in words], bool)
            choice = risers.choose(holds, period, style, step.ahead)
            found = [[words[at] for at in own] for own in choice]
        yield _Chosen(given or {STYLE_WORDS: found[0], ANY_WORDS: found[1]}, found[2], found[3])


def _merged(halves: Sequence[Sequence[str]]) -> list[str]:
    """Those that both halves chose come first."""
    words = dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*halves))))
    both = set(halves[0]) & set(halves[1])
    return sorted(words, key=lambda word: word not in both)


def _measure(
    step: years.Step, hits: Floats, totals: Mapping[int, float], lengths: Mapping[int, float]
) -> Measure:
    """``hits`` is three years by: documents with a word; off the rising topics; both of those."""
    sizes = np.array([totals[year] for year in step.years], float)
    found = projection.project((hits[:, 0] + 1) / (sizes + 1), sizes, step.ahead)

    def topic_lift(rows: slice) -> float:
        """How much commoner the words are in all documents than in those off the rising topics."""
        (held, free, both), size = hits[rows].sum(0), sizes[rows].sum()
        return float(held / size - both / max(free, 1))

    before, base, now = (lengths[year] / totals[year] for year in step.years)
    longer = now / max(base + step.ahead * max(base - before, 0), 1e-9)
    without = 1 - float(found.expected)
    length = without - without**longer if longer > _LONGER else 0.0
    topic = topic_lift(slice(2, 3)) - topic_lift(slice(0, 2))
    room = max(float(found.gap), 0.0)  # a gap is explained away, never made negative
    length = min(length, room)
    return Measure(step, found, sizes[2], min(max(topic, 0.0), room - length), length)


def _copies(samples: Mapping[int, pl.DataFrame], step: years.Step) -> list[Caveat]:
    shares = {
        y: 1 - samples[y]["key"].n_unique() / samples[y].height for y in step.years if y in samples
    }
    year = max(shares, key=lambda each: shares[each])
    if shares[year] < 0.05:
        return []
    message = (
        f"About {shares[year]:.0%} of the documents of {year} repeat another. Each counts as "
        "independent, so the interval is too narrow."
    )
    return [Caveat("copied_documents", "warning", message, "Remove the copies.")]

"""The phrases that surprise the older witness and not the newer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from scorecheck.features.provenance.witness.alignment import Aligned, Text
from scorecheck.features.provenance.witness.vintage import discoveries, moderated
from scorecheck.stats import Floats

LONGEST, FEWEST, MOST = 3, 3, 50  # words in a phrase; independent texts with it; rows


class Phrase(NamedTuple):
    phrase: str
    words: set[str]
    estimate: float  # the bits that it costs the older witness more
    se: float
    low: float
    high: float
    p: float
    older: float  # bits per byte
    newer: float
    n: int


def phrases(aligned: Aligned, weights: Floats, level: float) -> list[Phrase]:
    """Each witness's bits are first scaled to the same total over all words.

    So a model that is better at everything, as a larger one is, gains nothing by that.
    """
    everything = (text for body in aligned.bodies for text in body.texts)
    totals = np.maximum(np.sum([t.bits[t.worded].sum(axis=0) for t in everything], axis=0), 1e-9)
    scale = np.exp(np.log(totals).mean()) / totals
    found = _found([text for body in aligned.subjects for text in body.texts])
    tested: list[Phrase] = []
    for size in range(1, LONGEST + 1):  # a longer phrase varies more
        if own := {phrase: bits * scale for phrase, bits in found.items() if len(phrase) == size}:
            tested += _tested(own, weights, level)
    passed = compress(tested, discoveries(np.array([each.p for each in tested]), 1 - level))
    kept: list[Phrase] = []
    for each in sorted(passed, key=lambda each: (-each.low, each.phrase)):
        overlaps = (each.words <= better.words or better.words <= each.words for better in kept)
        if each.low > 0 and len(kept) < MOST and not any(overlaps):
            kept.append(each)
    return kept


def _phrases_in(text: Text) -> Iterator[tuple[tuple[str, ...], int]]:
    """Runs of words, with where each starts."""
    spans, worded = [span.lower() for span in text.spans], text.worded
    for start in range(len(spans)):
        for end in range(start, min(start + LONGEST, len(spans))):
            if not worded[end]:
                break
            yield (spans[start].lstrip(), *spans[start + 1 : end + 1]), start


def _found(texts: Sequence[Text]) -> dict[tuple[str, ...], Floats]:
    """Units by witnesses: the mean bits. Only a text's first use counts, since it gives away the
    rest, and models differ in how well they copy."""
    places = defaultdict[tuple[str, ...], list[tuple[Text, int]]](list)
    for text in texts:
        for phrase, start in dict(reversed(list(_phrases_in(text)))).items():
            places[phrase].append((text, start))
    found = {}
    for phrase, uses in places.items():
        if len({text.unit for text, _ in uses}) >= FEWEST:
            units = defaultdict[str, list[Floats]](list)
            for text, start in uses:
                units[text.unit].append(text.bits[start : start + len(phrase)].sum(axis=0))
            found[phrase] = np.array([sum(own) / len(own) for own in units.values()])
    return found


def _tested(
    found: dict[tuple[str, ...], Floats], weights: Floats, level: float
) -> Iterator[Phrase]:
    extras = [bits @ weights for bits in found.values()]
    means, variances, counts = np.array([(e.mean(), e.var(ddof=1), len(e)) for e in extras]).T
    figures = zip(means, *moderated(means, variances, counts, level), strict=True)
    for (words, bits), (mean, se, low, high, p) in zip(found.items(), figures, strict=True):
        phrase, bare = "".join(words), {word.strip() for word in words}
        older, newer = bits[:, [0, -1]].mean(axis=0) / len(phrase.encode())
        yield Phrase(phrase, bare, mean, se, low, high, p, older, newer, len(bits))

"""The phrases that surprise the older witness and not the newer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from scorecheck.core.result import Column, Table
from scorecheck.data.surprisals import WORD
from scorecheck.features.provenance.witness.testimony import Testimony, Text
from scorecheck.features.provenance.witness.vintage import discoveries, moderated
from scorecheck.stats import Floats

LONGEST, FEWEST, MOST = 3, 3, 50  # words in a phrase; independent texts with it; rows

_COLUMNS = (
    Column("phrase", "text", brief=True),
    Column("estimate", "difference", brief=True, header="extra bits"),
    Column("se", "error"),
    Column("low", "difference"),
    Column("high", "difference"),
    Column("p", "probability"),
    Column("older", "number", brief=True, header="older, bits/byte"),
    Column("newer", "number", brief=True, header="newer, bits/byte"),
    Column("n", "count", brief=True, header="texts"),
)


def phrases(heard: Testimony, weights: Floats, level: float) -> Table:
    """Each witness's bits are first scaled to the same total over all words.

    So a model that is better at everything, as a larger one is, gains nothing by that.
    """
    everything = (text for body in heard.bodies for text in body.texts)
    totals = np.maximum(np.sum([t.bits[_worded(t)].sum(axis=0) for t in everything], axis=0), 1e-9)
    scale = np.exp(np.log(totals).mean()) / totals
    found = _found([text for body in heard.subjects for text in body.texts])
    rows: list[dict[str, Any]] = []
    for size in range(1, LONGEST + 1):  # a longer phrase varies more
        own = {phrase: bits * scale for phrase, bits in found.items() if len(phrase) == size}
        rows += _tested(own, weights, level) if own else []
    passed = discoveries(np.array([row["p"] for row in rows]), 1 - level)
    ranked = sorted(
        (row for row, real in zip(rows, passed, strict=True) if real and row["low"] > 0),
        key=lambda row: (-row["low"], row["phrase"]),
    )
    return Table.of("Phrases that surprise the older witness", _COLUMNS, _distinct(ranked))


def _worded(text: Text) -> list[bool]:
    return [bool(WORD.search(span)) for span in text.spans]


def _phrases_in(text: Text) -> Iterator[tuple[tuple[str, ...], int]]:
    """Runs of words, with where each starts."""
    spans, worded = [span.lower() for span in text.spans], _worded(text)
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
) -> Iterator[dict[str, Any]]:
    extras = [bits @ weights for bits in found.values()]
    means, variances, counts = np.array([(e.mean(), e.var(ddof=1), len(e)) for e in extras]).T
    excess = moderated(means, variances, counts, level)
    for index, (words, bits) in enumerate(found.items()):
        size = len((phrase := "".join(words)).encode())
        yield {name: float(values[index]) for name, values in excess._asdict().items()} | {
            "phrase": phrase,
            "words": {word.strip() for word in words},
            "estimate": means[index],
            "older": bits[:, 0].mean() / size,
            "newer": bits[:, -1].mean() / size,
            "n": len(bits),
        }


def _distinct(ranked: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """None that holds a better one's words, or lies within them."""
    kept: list[dict[str, Any]] = []
    for row in ranked:
        words = row["words"]
        if len(kept) < MOST and not any(words <= k["words"] or k["words"] <= words for k in kept):
            kept.append(row)
    return kept

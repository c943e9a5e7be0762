"""The sentences of the result, which claim no more than the evidence bears."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scorecheck.core.result import Caveat
from scorecheck.core.wording import count, listing, percent
from scorecheck.features.provenance.vocabulary import projection
from scorecheck.features.provenance.vocabulary.lexicon import STYLE
from scorecheck.features.provenance.vocabulary.tracks import ONE_WORD, Evidence, Track
from scorecheck.features.provenance.vocabulary.years import FEWEST_DOCUMENTS

Row = Mapping[str, Any]
_TO_DOCUMENTS = "Pass the documents: they allow for topics, and for many words at once."


def _some(words: Sequence[str], most: int = 4) -> str:
    return ", ".join(words[:most])


def verdict(
    evidence: Evidence, bounds: Sequence[Row], risen: Sequence[Row], since: int, level: float
) -> tuple[str, str]:
    year = evidence.steps[-1].year
    if not bounds or (evidence.tracks[0].name == ONE_WORD and bounds[0]["low"] <= 0):
        return _no_floor(evidence, risen)
    row, track = bounds[0], evidence.tracks[0]
    span = f"{percent(level)} interval {100 * row['low']:.1f} to {100 * row['high']:.1f}"
    if row["low"] > 0 and year < since:
        return (
            f"These words were {100 * row['estimate']:.1f} points commoner in {year} than "
            f"projected ({span}). That was before {since}, so it is drift, and no sign of models.",
            "If models were in use by then, say so with --since.",
        )
    if row["low"] > 0:
        return _floor(track, row, span)
    if bounds[-1]["low"] > 0 and (wider := evidence.tracks[-1]).origin == "open":
        names = _some([word for word in wider.words if word not in STYLE])
        style = f"Words of style leave it undecided: {100 * row['estimate']:+.1f} points ({span}). "
        return (
            f"{style * bool(track.words)}"
            f"New words ({names}) reached an extra {bounds[-1]['estimate']:.1%} of the documents "
            f"of {year}. They may name a topic, so this alone is no evidence of a model's help.",
            "Read the words measured in --details, and give those of style with --words.",
        )
    said = f"the words stand {100 * row['estimate']:+.1f} points from their projection ({span})"
    said = said if track.words or track.origin == "given" else "no word of style rose"
    more = "More documents, above all from the earlier years, would show a smaller share."
    return (
        f"No clear sign of a model's help in {year}: {said}. That does not rule it out.",
        more if track.origin == "given" else f"{more} So might a list of words, with --words.",
    )


def _floor(track: Track, row: Row, span: str) -> tuple[str, str]:
    """Where the interval is wide, only its lower end is claimed."""
    share = f"{row['estimate']:.1%} of the documents of {row['year']} ({span})"
    if row["low"] < 0.8 * row["estimate"]:
        best = f"this floor is put at {row['estimate']:.1%}, {span}"
        share = f"{row['low']:.1%} of the documents of {row['year']} ({best})"
    step = "Quote it as a floor for the corpus. It says nothing of any one document."
    if track.name == ONE_WORD:
        names = listing([*map(repr, track.words)])
        unless, step = f"the rise of {names} is one of style and not of topic", _TO_DOCUMENTS
    elif track.origin == "given":
        unless = "the given words mark style and not topic"
    else:
        unless = "nothing else changed how people write"
    return f"Wording points to a model's help in at least {share}, if {unless}.", step


def _no_floor(evidence: Evidence, risen: Sequence[Row]) -> tuple[str, str]:
    start = f"These counts put no floor under a model's help in {evidence.steps[-1].year}"
    names = _some([row["word"] for row in risen], 3)
    rose = f"{count(len(risen), 'word')} rose ({names}), but " if risen else ""
    if not np.isfinite(evidence.counts.totals).all():
        return f"{start}: {rose}the numbers of documents are unknown.", "Add a column total."
    topic = ", and a rise in topic is no evidence" if risen else ""
    step = _TO_DOCUMENTS if evidence.listed else f"{_TO_DOCUMENTS} Or name words with --words."
    return f"{start}: {rose}no word of style rose far enough to bound a share{topic}.", step


def findings(evidence: Evidence, bounds: Sequence[Row], risen: Sequence[Row]) -> list[str]:
    found = []
    if evidence.tracks and (track := evidence.tracks[0]).words:
        if track.name == ONE_WORD:
            found.append("Gaps are never added: this is one word's, averaged over random splits.")
        elif track.origin == "lexicon":
            found.append(f"{count(len(track.words), 'style word')}: {_some(track.words, 5)}.")
    if evidence.topics:
        part = bounds[0]["topic"]
        off = f" They account for {100 * part:.1f} points, taken off." if part >= 0.0005 else ""
        found.append(f"Topics rose too ({_some(evidence.topics)}).{off}")
    elif risen and not evidence.documents and bounds and bounds[0]["low"] > 0:
        names = _some([row["word"] for row in risen], 5)
        found.append(f"{count(len(risen), 'word')} in excess, of style or topic: {names}.")
    placebos = [m for t in evidence.tracks if t.origin != "open" for m in t.placebos]
    if placebos:
        years = sorted({each.step.year for each in placebos})
        span = f"years {years[0]} to {years[-1]}" if len(years) > 1 else f"year {years[0]}"
        worst = max(abs(each.estimate) for each in placebos)
        found.append(f"In the placebo {span}, the largest miss was {100 * worst:.1f} points.")
    return found


def caveats(evidence: Evidence, bounds: Sequence[Row], since: int) -> list[Caveat]:
    step, found = evidence.steps[-1], []
    first: Track | None = next(iter(evidence.tracks), None)
    if first and (have := len(first.placebos)) < projection.FEWEST_PLACEBOS:
        tests = f"Only {count(have, 'year')}" if have else "No year"
        message = (
            f"{tests} before {since} can test the projection, so the interval assumes that it "
            "typically misses by up to 2 points."
        )
        start = min(since, step.year) - projection.FEWEST_PLACEBOS - step.ahead - 1
        found.append(Caveat("few_placebo_years", "warning", message, f"Add years from {start}."))
    if step.base >= since:
        message = f"The base year {step.base} may hold model text too, which hides a share."
        found.append(Caveat("late_base", "warning", message, f"Add {since - 2} and {since - 1}."))
    if bounds and (part := bounds[0]["length"]) >= 0.0005:
        message = f"Documents grew longer, which gives {100 * part:.1f} points; they are taken off."
        found.append(Caveat("longer_documents", "note", message, "Compare texts of one kind."))
    if first and first.origin == "given" and first.name != ONE_WORD:
        message = "If the given words were picked on these documents, the gap is overstated."
        found.append(Caveat("given_words", "note", message, "Pick them on other documents."))
    if not evidence.documents and bounds and bounds[0]["low"] > 0:
        message = "Counts cannot show whether topics or lengths changed along with the words."
        found.append(Caveat("counts_only", "note", message, "Pass the documents."))
    if thin := sorted(str(y) for y, n in evidence.totals.items() if n < FEWEST_DOCUMENTS):
        message = f"Left out, with under {FEWEST_DOCUMENTS} documents: {listing(thin)}."
        found.append(Caveat("thin_years", "note", message, "Check their dates."))
    return found

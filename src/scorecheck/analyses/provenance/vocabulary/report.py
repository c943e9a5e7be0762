"""The bounds, the years and the words as a result, with a headline that claims no more."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scorecheck.analyses.options import Options
from scorecheck.analyses.provenance.vocabulary.lexicon import STYLE
from scorecheck.analyses.provenance.vocabulary.tracks import ONE_WORD, Evidence, Track
from scorecheck.analyses.provenance.vocabulary.years import FEWEST_DOCUMENTS
from scorecheck.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.stats import projection
from scorecheck.wording import count, listing, percent

Row = Mapping[str, Any]
MEAN = "mean of the sets"
MOST_WORDS = 2000

_YEARS = (
    Column("set", "label", brief=True),
    Column("year", "label", brief=True),
    Column("role", "text"),
    Column("base", "text"),
    Column("frequency", "share", brief=True, header="documents"),
    Column("expected", "share", brief=True),
    Column("gap", "difference"),
    Column("topic", "difference", header="topic's part"),
    Column("length", "difference", header="length's part"),
    Column("estimate", "difference", brief=True, header="excess in points"),
    Column("se", "error"),
    Column("low", "difference"),
    Column("high", "difference"),
    Column("projection_error", "error"),
    Column("n", "count"),
    Column("unit", "unit"),
)
_WORDS = (
    Column("word", "label", brief=True),
    Column("kind", "verdict", brief=True),
    Column("frequency", "share", brief=True, header="documents"),
    Column("expected", "share", brief=True),
    Column("gap", "difference", brief=True, header="gap in points"),
    Column("ratio", "number", brief=True),
    Column("excess", "flag"),
    Column("beyond_chance", "flag", brief=True),
    Column("unit", "unit"),
)
_SETS = (Column("set", "label", brief=True), Column("word", "text", brief=True))
_METHOD = (
    "The share of documents that hold any word of a set, less its projection from two earlier "
    "years (Kobak et al., arXiv:2406.07016). Unless words are given, each half of the documents "
    "chooses those that the other measures, from a model-labelled list of general words. The "
    "interval allows for sampling, and for the projection's misses in placebo years. It bounds a "
    "share, and says nothing of any one document."
)


def report(evidence: Evidence, since: int, options: Options, read: Sequence[Caveat]) -> Result:
    alpha, step = options.alpha, evidence.steps[-1]
    yearly = [track.row(each, alpha) for track in evidence.tracks for each in track.measures]
    bounds = [row for row in yearly if row["role"] == "measured"]
    leading = [track for track in evidence.tracks if track.origin != "open"]
    if len(leading) > 1:  # a mean of lower bounds is one too, and its error is at most their mean
        figures = [c.name for c in _YEARS if c.meaning in ("share", "difference", "error")]
        mean = {name: float(np.mean([row[name] for row in bounds])) for name in figures}
        bounds.insert(0, {**bounds[0], **mean, "set": MEAN})
    words = _words(evidence, alpha)
    risen = [row for row in words if row["excess"] and row["beyond_chance"] is not False]
    headline, steps = _verdict(evidence, bounds, risen, since, options.level)
    members = [{"set": t.name, "word": word} for t in evidence.tracks for word in t.words]
    charts = (
        Chart("interval", "years", "Excess by year", {"label": "year", "kind": "set"}),
    )
    return Result(
        "provenance vocabulary",
        headline,
        {
            "bounds": Table.of(f"Lower bounds for {step.year}", _YEARS, bounds),
            "years": Table.of("Year by year", _YEARS, yearly),
            "words": Table.of(f"Excess words of {step.year}", _WORDS, words[:MOST_WORDS]),
            "sets": Table.of("The words measured", _SETS, members),
        },
        charts if yearly else (),
        ordered([*_caveats(evidence, bounds, since), *evidence.caveats, *read]),
        tuple(_findings(evidence, bounds, risen)),
        tuple(steps),
        method=_METHOD,
        settings={"level": options.level, "seed": options.seed, "year": step.year, "since": since},
    )


def _words(evidence: Evidence, alpha: float) -> list[Row]:
    """Those in excess, the clear ones first. Of a few words, all."""
    counts, step = evidence.counts, evidence.steps[-1]
    at = [counts.years.index(year) for year in step.years]
    single = np.array([term not in counts.sets for term in counts.terms], bool)
    rows = np.flatnonzero(single & ~np.isnan(counts.rates[:, at]).any(1))
    found = projection.project(counts.rates[rows][:, at], counts.totals[at], step.ahead)
    excess, clear = projection.in_excess(found), projection.beyond_chance(found, alpha)
    gap, topics, sized = found.gap, set(evidence.topics), np.isfinite(counts.totals[at]).all()

    def kind(word: str) -> str:
        style = word in STYLE or word in evidence.listed
        return "topic" if word in topics else "style" if style else "unknown"

    return [
        {
            "word": counts.terms[rows[i]],
            "kind": kind(counts.terms[rows[i]].lower()),
            "frequency": found.frequency[i],
            "expected": found.expected[i],
            "gap": gap[i],
            "ratio": found.frequency[i] / found.expected[i] if found.expected[i] else None,
            "excess": bool(excess[i]),
            "beyond_chance": bool(clear[i]) if sized else None,
            "unit": "fraction",
        }
        for i in np.lexsort((-gap, ~(clear & excess)))
        if excess[i] or len(rows) <= 50
    ]


def _some(words: Sequence[str], most: int = 4) -> str:
    return ", ".join(words[:most])


def _verdict(
    evidence: Evidence, bounds: Sequence[Row], risen: Sequence[Row], since: int, level: float
) -> tuple[str, list[str]]:
    year = evidence.steps[-1].year
    to_documents = "Pass the documents: a set of words bounds the share better than any one can."
    if not bounds:
        names = _some([row["word"] for row in risen])
        rose = f"{count(len(risen), 'word')} rose ({names}), but" if risen else "no word rose, and"
        why = "it takes each year's number of documents, and words known to be of style"
        return (
            f"These counts put no floor under models' part in {year}: {rose} {why}.",
            ["Give a column total, and words of style with --words; or pass the documents."],
        )
    row, track = bounds[0], evidence.tracks[0]
    span = f"{percent(level)} interval {100 * row['low']:.1f} to {100 * row['high']:.1f}"
    if row["low"] > 0 and year < since:
        return (
            f"These words were {100 * row['estimate']:.1f} points commoner in {year} than projected "
            f"({span}). That was before {since}, so it is drift, and no sign of models.",
            ["If models were in use by then, say so with --since."],
        )
    if row["low"] > 0:
        share = f"{row['estimate']:.1%} of the documents of {year}"
        if row["low"] < 0.8 * row["estimate"]:
            share = f"{row['low']:.1%} of the documents of {year}, and likely {row['estimate']:.1%}"
        unless = (
            "if the given words mark style and not topic"
            if track.origin == "given"
            else "if nothing else changed how people write"
        )
        quote = "Quote it as a floor for the corpus. It says nothing of any one document."
        return (
            f"Wording points to a model's help in at least {share} ({span}), {unless}.",
            [to_documents if track.name == ONE_WORD else quote],
        )
    if bounds[-1]["low"] > 0 and (wider := evidence.tracks[-1]).origin == "open":
        names = _some([word for word in wider.words if word not in STYLE])
        return (
            f"New words ({names}) reached an extra {bounds[-1]['estimate']:.1%} of the documents of "
            f"{year}. They may name a topic, so this alone is no evidence of a model's help.",
            ["Read the table sets in --details, and give those that are style with --words."],
        )
    more = "More documents, above all from the earlier years, would narrow this."
    if not evidence.documents and track.name == ONE_WORD:
        names = _some([each["word"] for each in risen], 3)
        rose = f"{count(len(risen), 'word')} rose clearly ({names}), but " if risen else ""
        return (
            f"These counts put no floor under models' part in {year}: {rose}no single word of style "
            "is clearly above its trend, and a rise in topic is no evidence.",
            [to_documents],
        )
    said = f"style words stand {100 * row['estimate']:+.1f} points from their projection ({span})"
    said = said if track.words or track.origin == "given" else "no word of style rose"
    return (
        f"No clear sign of a model's help in {year}: {said}. That does not rule it out.",
        [more if track.origin == "given" else f"{more} So might a list of words, with --words."],
    )


def _findings(evidence: Evidence, bounds: Sequence[Row], risen: Sequence[Row]) -> list[str]:
    found = []
    if evidence.tracks and (track := evidence.tracks[0]).words:
        if track.name == ONE_WORD:
            found.append(f"Best single word: {' or '.join(track.words)}. Gaps are never added.")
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


def _caveats(evidence: Evidence, bounds: Sequence[Row], since: int) -> list[Caveat]:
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

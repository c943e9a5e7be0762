"""The bounds, the years and the words as a result."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scorecheck.core.options import Options
from scorecheck.core.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.features.provenance.vocabulary import projection, said
from scorecheck.features.provenance.vocabulary.lexicon import STYLE
from scorecheck.features.provenance.vocabulary.tracks import ONE_WORD, Evidence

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
    Column("estimate", "difference", brief=True, header="excess"),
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
    Column("beyond_chance", "flag", brief=True, header="clear"),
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
    headline, advice = said.verdict(evidence, bounds, risen, since, options.level)
    members = [{"set": t.name, "word": word} for t in evidence.tracks for word in t.words]
    charts = (Chart("interval", "years", "Excess by year", {"label": "year", "kind": "set"}),)
    tables = {
        "bounds": Table.of("Lower bounds", _YEARS, bounds),
        "years": Table.of("Year by year", _YEARS, sorted(yearly, key=lambda row: -row["year"])),
        "words": Table.of(f"Excess words of {step.year}", _WORDS, words[:MOST_WORDS]),
        "sets": Table.of("The words measured", _SETS, members),
    }
    if all(row["set"] == ONE_WORD and row["low"] <= 0 for row in bounds):
        tables = {"words": tables.pop("words"), **tables}  # they are all there is to show
    return Result(
        "provenance vocabulary",
        headline,
        tables,
        charts if yearly else (),
        ordered([*said.caveats(evidence, bounds, since), *evidence.caveats, *read]),
        tuple(said.findings(evidence, bounds, risen)),
        (advice,),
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

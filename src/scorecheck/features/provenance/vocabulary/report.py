"""The bounds, the years and the words as a result."""

from collections.abc import Iterator, Sequence

from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Chart, Column, Result, Table
from scorecheck.core.wording import count, listing, percent
from scorecheck.features.provenance.vocabulary.bounds import (
    ExcessVocabulary,
    Figures,
    Word,
    YearExcess,
)
from scorecheck.features.provenance.vocabulary.lexicon import STYLE

MOST_WORDS = 2000
_TO_DOCUMENTS = "Pass the documents: they allow for topics, and for many words at once."
_YEARS = (
    *columns("label", "set", "year", brief=True),
    *columns("text", "role", "base"),
    Column("frequency", "share", brief=True, header="documents"),
    Column("expected", "share", brief=True),
    Column("gap", "difference"),
    Column("topic", "difference", header="topic's part"),
    Column("length", "difference", header="length's part"),
    Column("estimate", "difference", brief=True, header="excess"),
    Column("se", "error"),
    *columns("difference", "low", "high"),
    Column("projection_error", "error"),
    Column("n", "count"),
    UNIT,
)
_SETS = (Column("set", "label", brief=True), Column("word", "text", brief=True))
_METHOD = (
    "The share of documents that hold any word of a set, less its projection from two earlier "
    "years (Kobak et al., arXiv:2406.07016). Unless words are given, each half of the documents "
    "chooses those that the other measures, from a model-labelled list of general words. The "
    "interval allows for sampling, and for the projection's misses in placebo years. It bounds a "
    "share, and says nothing of any one document."
)


def report(facts: ExcessVocabulary) -> Result:
    options, year, tracks, floor = facts.options, facts.target.year, facts.tracks, facts.floor
    bounds = [
        _row(t.name, t.measures[-1], own) for t, own in zip(tracks, facts.bounds, strict=True)
    ]
    if floor and facts.averaged:
        bounds.insert(0, _row("mean of the sets", tracks[0].measures[-1], floor))
    measures = sorted(((t, m) for t in tracks for m in t.measures), key=lambda p: -p[1].target.year)
    yearly = [
        _row(track.name, each, track.figures(each, options.alpha)) for track, each in measures
    ]
    members = [{"set": track.name, "word": word} for track in tracks for word in track.words]
    tables = {
        "bounds": Table.of("Lower bounds", _YEARS, bounds),
        "years": Table.of("Year by year", _YEARS, yearly),
        "words": Table.of(f"Excess words of {year}", Word, facts.words[:MOST_WORDS]),
        "sets": Table.of("The words measured", _SETS, members),
    }
    if not floor or (tracks[0].one_word and floor.low <= 0):
        tables = {"words": tables["words"]} | tables  # they are all there is to show
        headline, step = _no_floor(facts)
    else:
        headline, step = _conclusion(facts, floor)
    chart = Chart("interval", "years", "Excess by year", {"label": "year", "kind": "set"})
    return Result(
        "provenance vocabulary",
        headline,
        tables,
        (chart,) if tracks else (),
        facts.caveats,
        tuple(_findings(facts, floor) if floor else ()),
        (step,),
        method=_METHOD,
        settings={"level": options.level, "seed": options.seed, "year": year, "since": facts.since},
    )


def _row(name: str, measure: YearExcess, figures: Figures) -> dict[str, object]:
    about = {"set": name, "n": measure.n, "unit": "fraction"}
    return about | measure.target._asdict() | figures._asdict()


def _some(words: Sequence[str], most: int = 4) -> str:
    return ", ".join(words[:most])


def _conclusion(facts: ExcessVocabulary, floor: Figures) -> tuple[str, str]:
    """The headline and the next step, which claim no more than the evidence bears."""
    year, track, level = facts.target.year, facts.tracks[0], percent(facts.options.level)
    span = f"{level} interval {100 * floor.low:.1f} to {100 * floor.high:.1f}"
    if floor.low > 0 and year < facts.since:
        return (
            f"These words were {100 * floor.estimate:.1f} points commoner in {year} than projected "
            f"({span}). That was before {facts.since}, so it is drift, and no sign of models.",
            "If models were in use by then, say so with --since.",
        )
    if floor.low > 0:
        share = f"{floor.estimate:.1%} of the documents of {year} ({span})"
        if floor.low < 0.8 * floor.estimate:  # of a wide interval, only the lower end is claimed
            best = f"this floor is put at {floor.estimate:.1%}, {span}"
            share = f"{floor.low:.1%} of the documents of {year} ({best})"
        step = "Quote it as a floor for the corpus. It says nothing of any one document."
        unless = "nothing else changed how people write"
        if track.one_word:
            names = listing([*map(repr, track.words)])
            unless, step = f"the rise of {names} is one of style and not of topic", _TO_DOCUMENTS
        elif track.origin == "given":
            unless = "the given words mark style and not topic"
        return f"Wording points to a model's help in at least {share}, if {unless}.", step
    points = f"{100 * floor.estimate:+.1f} points"
    if facts.bounds[-1].low > 0 and (wider := facts.tracks[-1]).origin == "open":
        names = _some([word for word in wider.words if word not in STYLE])
        style = f"Words of style leave it undecided: {points} ({span}). " if track.words else ""
        return (
            f"{style}New words ({names}) reached an extra {facts.bounds[-1].estimate:.1%} of the "
            f"documents of {year}. They may name a topic, so this alone is no evidence of a "
            "model's help.",
            "Read the words measured in --details, and give those of style with --words.",
        )
    seen = f"the words stand {points} from their projection ({span})"
    seen = seen if track.words or track.origin == "given" else "no word of style rose"
    more = "More documents, above all from the earlier years, would show a smaller share."
    return (
        f"No clear sign of a model's help in {year}: {seen}. That does not rule it out.",
        more if track.origin == "given" else f"{more} So might a list of words, with --words.",
    )


def _no_floor(facts: ExcessVocabulary) -> tuple[str, str]:
    start, risen = (
        f"These counts put no floor under a model's help in {facts.target.year}",
        facts.risen,
    )
    rose = f"{count(len(risen), 'word')} rose ({_some(risen, 3)}), but " if risen else ""
    if not facts.has_totals:
        return f"{start}: {rose}the numbers of documents are unknown.", "Add a column total."
    topic = ", and a rise in topic is no evidence" if risen else ""
    step = _TO_DOCUMENTS if facts.listed else f"{_TO_DOCUMENTS} Or name words with --words."
    return f"{start}: {rose}no word of style rose far enough to bound a share{topic}.", step


def _findings(facts: ExcessVocabulary, floor: Figures) -> Iterator[str]:
    if (track := facts.tracks[0]).one_word:
        yield "Gaps are never added: this is one word's, averaged over random splits."
    elif track.words and track.origin == "lexicon":
        yield f"{count(len(track.words), 'style word')}: {_some(track.words, 5)}."
    if facts.topics:
        off = f" They account for {100 * floor.topic:.1f} points, taken off."
        yield f"Topics rose too ({_some(facts.topics)}).{off if floor.topic >= 0.0005 else ''}"
    elif (risen := facts.risen) and not facts.from_documents and floor.low > 0:
        yield f"{count(len(risen), 'word')} in excess, of style or topic: {_some(risen, 5)}."
    if placebos := [m for each in facts.tracks if each.origin != "open" for m in each.placebos]:
        years = sorted({each.target.year for each in placebos})
        span = f"years {years[0]} to {years[-1]}" if len(years) > 1 else f"year {years[0]}"
        worst = max(abs(each.estimate) for each in placebos)
        yield f"In the placebo {span}, the largest miss was {100 * worst:.1f} points."

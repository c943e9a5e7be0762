"""Sets of words followed through the years, and the bounds that they give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np

from scorecheck.core.result import brief, detail
from scorecheck.features.provenance.facts import Provenance
from scorecheck.features.provenance.vocabulary import projection
from scorecheck.features.provenance.vocabulary.lexicon import STYLE
from scorecheck.features.provenance.vocabulary.projection import TargetYear
from scorecheck.features.provenance.words import WordCounts


class YearExcess(NamedTuple):
    """How far a set of words stands above its projection in one year, of ``n`` documents."""

    target: TargetYear
    found: projection.Projection
    n: float
    topic: float = 0.0  # the part of the gap that goes with rising topics
    length: float = 0.0  # the part that longer documents would give

    @property
    def estimate(self) -> float:
        return float(self.found.gap) - self.topic - self.length


class Figures(NamedTuple):
    """Shares of a year's documents."""

    frequency: float
    expected: float
    gap: float
    topic: float
    length: float
    estimate: float
    se: float
    low: float
    high: float
    projection_error: float


class Track(NamedTuple):
    """A set of words, year by year. ``open`` ones were chosen from all, and may name a subject."""

    name: str
    origin: Literal["given", "lexicon", "open"]
    measures: Sequence[YearExcess]  # the year in question is last
    words: Sequence[str] = ()
    traced: Sequence[
        YearExcess
    ] = ()  # where each year chooses afresh: the last year's words in all
    one_word: bool = False  # it is the best single word, which is all that counts allow

    @property
    def placebos(self) -> list[YearExcess]:
        return [each for each in self.measures if each.target.role == "placebo"]

    def figures(self, measure: YearExcess, alpha: float) -> Figures:
        """One year's excess, with an interval that allows for the misses in other placebo years.

        Those are taken from ``measures`` or from ``traced``, whichever are the larger.
        """
        target, found = measure.target, measure.found
        error, df = max(
            projection.miss(found, [(m.estimate, float(m.found.se)) for m in others])
            for kind in (self.measures, self.traced or self.measures)
            for others in [[m for m in kind if m.target.role == "placebo" and m.target != target]]
        )
        low, high = projection.limits(found, error, df, alpha)
        less = measure.topic + measure.length
        return Figures(
            float(found.frequency), float(found.expected), float(found.gap), measure.topic,
            measure.length, measure.estimate, float(np.hypot(found.se, error)), low - less,
            high - less, error,
        )  # fmt: skip


class Word(NamedTuple):
    word: Annotated[str, brief("label")]
    kind: Annotated[Literal["topic", "style", "unknown"], brief("verdict")]
    frequency: Annotated[float, brief("share", "documents")]
    expected: Annotated[float, brief("share")]
    gap: Annotated[float, brief("difference", "gap in points")]
    ratio: Annotated[float | None, brief("number")]
    excess: Annotated[bool, detail("flag")]
    beyond_chance: Annotated[bool | None, brief("flag", "clear")]  # None without totals
    unit: Annotated[str, detail("unit")] = "fraction"


@dataclass(frozen=True, eq=False)
class ExcessVocabulary(Provenance):
    needs: ClassVar[str] = "dated documents, or yearly counts of words"

    since: int  # the first year with model text
    target: TargetYear  # the year in question
    tracks: Sequence[Track]  # an open one is last
    counts: WordCounts  # of single words, in the three years of the target at least
    totals: Mapping[int, float]  # documents in each year
    listed: frozenset[str]  # the user's words
    from_documents: bool = False  # and only then are the rest known
    topics: Sequence[str] = ()  # risen words that are tied to a topic, the clearest first
    copies: Sequence[tuple[int, float]] = ()  # the share of a year's documents that repeat another
    dropped: int = 0  # the highest count of a word that was dropped to save memory

    @property
    def has_totals(self) -> bool:
        return bool(np.isfinite(self.counts.totals).all())

    @cached_property
    def bounds(self) -> list[Figures]:
        """Each track's, in the year in question."""
        return [track.figures(track.measures[-1], self.options.alpha) for track in self.tracks]

    @property
    def averaged(self) -> bool:
        return sum(track.origin != "open" for track in self.tracks) > 1

    @property
    def floor(self) -> Figures | None:
        """The leading bound. A mean of lower bounds is one too, with at most their mean error."""
        if self.averaged:
            return Figures(*np.mean(self.bounds, axis=0).tolist())
        return next(iter(self.bounds), None)

    @cached_property
    def words(self) -> list[Word]:
        """The words in excess, the clear ones first. Of a few words, all."""
        counts, topics = self.counts, set(self.topics)
        at = [counts.years.index(year) for year in self.target.years]
        single = np.array([term not in counts.sets for term in counts.terms], bool)
        rows = np.flatnonzero(single & ~np.isnan(counts.rates[:, at]).any(1))
        found = projection.project(counts.rates[rows][:, at], counts.totals[at], self.target.ahead)
        excess = projection.in_excess(found)
        clear = projection.beyond_chance(found, self.options.alpha)
        gap, sized = found.gap, np.isfinite(counts.totals[at]).all()

        def word_at(i: int) -> Word:
            term, now, expected = counts.terms[rows[i]], found.frequency[i], found.expected[i]
            style = term.lower() in STYLE or term.lower() in self.listed
            return Word(
                term, "topic" if term.lower() in topics else "style" if style else "unknown",
                now, expected, gap[i], now / expected if expected else None,
                bool(excess[i]), bool(clear[i]) if sized else None,
            )  # fmt: skip

        return [
            word_at(i)
            for i in np.lexsort((-gap, ~(clear & excess)))
            if excess[i] or len(rows) <= 50
        ]

    @property
    def risen(self) -> list[str]:
        return [each.word for each in self.words if each.excess and each.beyond_chance is not False]

"""A set of words followed through the years, and the bound that it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from scorecheck.core.result import Caveat
from scorecheck.data.words import WordCounts
from scorecheck.features.provenance.vocabulary import projection
from scorecheck.features.provenance.vocabulary.years import Step

STYLE_WORDS, ANY_WORDS, ONE_WORD = "style words", "any untied words", "best single word"


class Measure(NamedTuple):
    step: Step
    found: projection.Gap
    n: float
    topic: float = 0.0  # the part of the gap that goes with rising topics
    length: float = 0.0  # the part that longer documents would give

    @property
    def estimate(self) -> float:
        return float(self.found.gap) - self.topic - self.length


class Track(NamedTuple):
    """``open`` words were chosen from the whole vocabulary, so they may still name a subject."""

    name: str
    origin: Literal["given", "lexicon", "open"]
    measures: Sequence[Measure]  # the year in question is last
    words: Sequence[str] = ()
    traced: Sequence[Measure] = ()  # where each year chooses afresh: the last year's words in all

    @property
    def placebos(self) -> list[Measure]:
        return [each for each in self.measures if each.step.role == "placebo"]

    def row(self, measure: Measure, alpha: float) -> dict[str, Any]:
        """A placebo year is judged by the others alone. Of two kinds, the noisier counts."""
        step, found = measure.step, measure.found
        error, df = max(
            projection.miss(found, [(m.estimate, float(m.found.se)) for m in others])
            for kind in (self.measures, self.traced or self.measures)
            for others in [[m for m in kind if m.step.role == "placebo" and m.step != step]]
        )
        low, high = projection.limits(found, error, df, alpha)
        less = measure.topic + measure.length
        return {
            "set": self.name,
            "year": step.year,
            "role": step.role,
            "base": step.base,
            "frequency": float(found.frequency),
            "expected": float(found.expected),
            "gap": float(found.gap),
            "topic": measure.topic,
            "length": measure.length,
            "estimate": measure.estimate,
            "se": float(np.hypot(found.se, error)),
            "low": low - less,
            "high": high - less,
            "projection_error": error,
            "n": measure.n,
            "unit": "fraction",
        }


@dataclass(frozen=True)
class Evidence:
    steps: Sequence[Step]
    tracks: Sequence[Track]
    counts: WordCounts  # of single words, in the three years of the last step at least
    totals: Mapping[int, float]
    documents: bool
    listed: frozenset[str] = frozenset()  # the user's words
    topics: Sequence[str] = ()  # risen words that are tied to a topic, the clearest first
    caveats: list[Caveat] = field(default_factory=list)

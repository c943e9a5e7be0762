"""Searching documents, and what is kept of the matches."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby, pairwise
from operator import attrgetter

import msgspec
import numpy as np

from scorecheck.data.documents import Documents
from scorecheck.features.contamination.overlap.answers import answer_in, has_key
from scorecheck.features.contamination.overlap.index import Index
from scorecheck.features.contamination.overlap.letters import fold, positions, squeeze
from scorecheck.features.contamination.overlap.matching import Match, matches

RULES = 2  # raise this when a change would alter what a saved scan found
EXCERPT, BESIDE = 240, 600  # bytes


class Sighting(msgspec.Struct):
    """An item's best match. A saved scan keeps these, so fields are only added."""

    item: int
    overlap: float
    flagged: bool
    answered: bool
    number: int  # its line or row, from 0
    excerpt: str
    copies: int  # that were flagged
    rival: int | None = None

    @property
    def strength(self) -> tuple[bool, bool, float]:
        return self.flagged, self.answered, self.overlap


def search(index: Index, stream: Iterable[Documents]) -> tuple[list[Sighting], list[int]]:
    """Each item's best match, and the lines or rows that hold any flagged one."""
    best: dict[int, Sighting] = {}
    tainted: set[int] = set()
    for documents in stream:
        for seen, numbers in _sightings(index, documents):
            tainted.update(numbers if seen.flagged else ())
            if earlier := best.get(seen.item):
                seen.copies = earlier.copies = seen.copies + earlier.copies
            if not earlier or seen.strength > earlier.strength:
                best[seen.item] = seen
    return list(best.values()), sorted(tainted)


def _sightings(index: Index, documents: Documents) -> Iterator[tuple[Sighting, range]]:
    folded = fold(b"".join(documents.texts))
    bounds = list(accumulate(map(len, documents.texts), initial=0))
    squeezed = [squeeze(folded[start:end]) for start, end in pairwise(bounds)]
    edges = np.array(list(accumulate(map(len, squeezed), initial=0)))
    for document, group in groupby(
        matches(index, b"".join(squeezed), edges), attrgetter("document")
    ):
        text, found = documents.texts[document], list(group)
        place = _Places(folded[bounds[document] : bounds[document + 1]], int(edges[document]))
        flagged = [match.start for match in found if match.flagged]
        line, counted = documents.numbers[document], 0
        for match in found:
            start, end = place(match.start), place(max(match.start, match.end - 1)) + 1
            if documents.own and not documents.own[0] <= start < documents.own[1]:
                continue
            spans = [(place(a), place(b - 1) + 1) for a, b in filter(None, match.options) if b > a]
            first, last = min([start, *(a for a, _ in spans)]), max([end, *(b for _, b in spans)])
            target, answer = index.targets[match.item], None
            if match.flagged and has_key(target):
                stop = last + BESIDE + 2 * len((target.solution + "".join(target.answers)).encode())
                later = bisect_right(flagged, max(match.end - 1, match.start))
                stop = min(stop, place(flagged[later])) if later < len(flagged) else stop
                beside = text[end:stop]
                if not documents.own and flagged[0] == flagged[-1]:  # its fields have any order
                    beside += b"\n" + text[max(0, first - BESIDE) : start]
                answer = answer_in(target, _valid(beside).encode(), _order(match))
                last = max(last, end + (answer or 0))
            numbers = range(line, line + 1)
            if documents.own:
                line, counted = line + text.count(b"\n", counted, start), start
                above, below = text.count(b"\n", first, start), text.count(b"\n", start, last)
                numbers = range(line - above, line + below + 1)
            excerpt = " ".join(_valid(text[start : min(last + 2, start + EXCERPT)]).split())
            verdict = (match.item, match.overlap, match.flagged, answer is not None)
            yield Sighting(*verdict, line, excerpt, int(match.flagged), match.rival), numbers


class _Places:
    """From a letter's number to its byte in the document, without mapping all of a long one."""

    STEP = 2**13

    def __init__(self, folded: bytes, first: int) -> None:
        self.folded = folded
        steps = range(0, len(folded), self.STEP)
        sizes = (len(squeeze(folded[at : at + self.STEP])) for at in steps[:-1])
        self.firsts = list(accumulate(sizes, initial=first))
        self.step, self.places = -1, positions(b"")

    def __call__(self, letter: int) -> int:
        step = bisect_right(self.firsts, letter) - 1
        if step != self.step:
            at = step * self.STEP
            self.step, self.places = step, at + positions(self.folded[at : at + self.STEP])
        return int(self.places[letter - self.firsts[step]])


def _order(match: Match) -> list[int] | None:
    """The options as this copy lists them; None if it does not."""
    found = sorted((place, number) for number, place in enumerate(match.options) if place)
    if len(found) < len(match.options):
        return None if 2 * len(found) <= len(match.options) else []
    return [number for _, number in found]


def _valid(raw: bytes) -> str:
    return raw.decode(errors="ignore")

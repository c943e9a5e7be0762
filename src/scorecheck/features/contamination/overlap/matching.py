"""Which items a stream of letters holds."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from scorecheck.features.contamination.overlap.alignment import Block, anywhere, around, matched
from scorecheck.features.contamination.overlap.candidates import candidates
from scorecheck.features.contamination.overlap.index import SHORTEST, Index, IndexedQuestion
from scorecheck.stats import Ints

SHOWN = 0.4  # a smaller overlap is not reported
_NO_DIGITS = re.compile(rb"\D+")


def needed(letters: int) -> float:
    """The overlap that flags an item, given how many letters agree. A short one must be whole.

    >>> needed(30), needed(36), needed(200)
    (1.0, 0.8, 0.65)
    """
    return 1.0 if letters < 36 else max(0.65, 0.8 - 0.15 * (letters - 36) / 44)


@dataclass
class Match:
    item: int
    document: int
    start: int  # of the question, in letters
    end: int
    options: list[tuple[int, int] | None]  # where each stands
    overlap: float
    flagged: bool
    fit: int  # letters that agree, less those of the question that do not
    same: bool  # so close that it stays flagged though another item fits better
    rival: int | None = None


def matches(index: Index, text: bytes, edges: Ints) -> list[Match]:
    """``edges`` are where the documents start and end. No match crosses one."""
    found: list[Match] = []
    done: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)  # by item and document
    for part, i, j, document in candidates(index, text, edges):
        low, high = int(edges[document]), int(edges[document + 1])
        blocks = around(index.parts[part], text, i, j, low, high)
        if part < index.questions:
            question = index.question(part)
            items = question.items
        else:  # an option, which follows its question or, in some records, comes before it
            item, option = index.offers[part - index.questions]
            if matched(blocks) < 0.7 * len(option) or not index.checked[item]:
                continue
            question, items = index.question(int(index.asks[item])), [item]
            room = 2 * (len(question.letters) + sum(map(len, index.options[item]))) + 100
            blocks = max(
                anywhere(question.letters, text, max(low, j - room), j, last=True),
                anywhere(question.letters, text, j, min(high, j + room)),
                key=matched,
            )
            blocks = blocks if question.letters else [(0, j, 0)]
        share = _share(question, blocks)
        if not blocks or share < SHOWN:
            continue
        for item in items:
            start, end = blocks[0][1], blocks[-1][1] + blocks[-1][2]
            if all(
                2 * (min(end, b) - max(start, a)) < end - start for a, b in done[item, document]
            ):
                done[item, document].append((start, end))
                found.append(_judged(index, item, question, blocks, text, document, low, high))
    found = sorted((m for m in found if m.overlap >= SHOWN), key=lambda m: (m.start, m.item))
    _settle_rivals(found)
    return found


def _share(question: IndexedQuestion, blocks: list[Block]) -> float:
    """Of its weight that agrees. Words strewn through a passage on the same topic lose some."""
    if len(blocks) == 1 and blocks[0][2] == len(question.letters):
        return 1.0
    sums = question.sums
    got = sum(sums[i + size] - sums[i] for i, _, size in blocks)
    added = (b[1] - a[1] - (b[0] - a[0]) for a, b in pairwise(blocks))
    got -= sum(min(each, 40) / 8 for each in added if each > 16) * min(1, sums[-1] / 48)
    return max(0.0, float(got / sums[-1])) if blocks else 0.0


def _judged(
    index: Index,
    item: int,
    question: IndexedQuestion,
    blocks: list[Block],
    text: bytes,
    document: int,
    low: int,
    high: int,
) -> Match:
    start, end = blocks[0][1], blocks[-1][1] + blocks[-1][2]
    share, agreed, size = _share(question, blocks), matched(blocks), len(question.letters)
    options = index.options[item]
    offered = sum(map(len, options))
    room = 2 * offered + 40 * len(options) + size - blocks[-1][0] - blocks[-1][2]
    after = [anywhere(option, text, end, min(high, end + room)) for option in options]
    if 2 * sum(map(matched, after)) < offered:
        before = [anywhere(o, text, max(low, start - room), start, last=True) for o in options]
        after = before if sum(map(matched, before)) > 0.8 * offered else after
    after = [b if matched(b) >= 0.5 * len(o) else [] for b, o in zip(after, options, strict=True)]
    also = sum(map(matched, after))

    overlap, flagged = share, question.alone and share >= needed(agreed)
    # In a near twin of another item, one changed word can take much of the weight.
    flagged |= question.alone and share >= 0.5 and agreed >= max(200, 0.85 * size)
    if offered:
        weight = float(question.sums[-1])
        got = sum(matched(b) / index.offered[o] for b, o in zip(after, options, strict=True))
        whole = (share * weight + got) / (weight + sum(len(o) / index.offered[o] for o in options))
        whole = round(whole, 9)
        overlap = max(whole, share) if question.alone else whole
        asked = max(share, agreed / max(size, 1)) >= 0.5
        flagged |= asked and agreed + also >= SHORTEST and whole >= needed(agreed + also)
        flagged |= also >= max(40, 0.75 * offered) and agreed >= max(40, 0.75 * size)
    if question.templated and agreed < size:  # other numbers make it another problem
        digits = iter(_NO_DIGITS.sub(b"", question.letters))
        flagged &= all(digit in digits for digit in _NO_DIGITS.sub(b"", text[start:end]))
    missed = size - agreed + offered - also
    same = missed <= (0 if question.templated else 0.02 * (size + offered))
    places = [(b[0][1], b[-1][1] + b[-1][2]) if b else None for b in after]
    fit = 2 * agreed - size + also
    return Match(item, document, start, end, places, overlap, flagged, fit, same)


def _settle_rivals(found: list[Match]) -> None:
    """A copy of one item is no evidence against a similar one that it fits less well."""
    open_: list[Match] = []
    for match in [each for each in found if each.flagged]:
        open_ = [other for other in open_ if other.end > match.start]
        for other in open_:
            worse, better = (match, other) if match.fit < other.fit else (other, match)
            common = min(match.end, other.end) - match.start
            if worse.fit < better.fit and not worse.same and 2 * common > worse.end - worse.start:
                worse.flagged = False
                worse.rival = better.item if better.item != worse.item else None
        open_.append(match)

"""What the questions themselves show: faults, duplicates, a lopsided key, and giveaways."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Annotated, Literal, NamedTuple

import numpy as np
from scipy import special

from scorecheck.core.reporting import UNIT
from scorecheck.core.result import brief, detail
from scorecheck.data.items import Item
from scorecheck.stats.similar import duplicates, folded

MATTERS = 0.05  # a cue must beat chance by this much, as well as significantly
_WORD = re.compile(r"\w{4,}")
_ALL = ("all of the above", "all of these", "all the above")
_NONE = ("none of the above", "none of these")

CueKind = Literal["constant", "shape", "phrase"]  # one answer always; an option's look; its words


class Duplicate(NamedTuple):
    benchmark: Annotated[str | None, brief("label")]
    item: Annotated[str, brief("text")]
    duplicate_of: Annotated[str, brief("text")]
    kind: Annotated[Literal["same", "near"], brief("text")]
    keys_differ: Annotated[bool, brief("flag")]
    question: Annotated[str, detail("text")]


class Cue(NamedTuple):
    """A way to guess, and how often it is right on the ``n`` items where it applies."""

    benchmark: Annotated[str | None, brief("label")]
    cue: Annotated[str, brief("text")]
    kind: CueKind
    right: Annotated[float, brief("score")]
    chance: Annotated[float, brief("score")]
    n: Annotated[int, brief("count")]
    p: Annotated[float, detail("probability")]
    flagged: Annotated[bool, brief("flag")]
    unit: Annotated[str, UNIT] = "fraction"


def _bare(option: str) -> str:
    return " ".join(option.casefold().strip(" .\"'").split())


@lru_cache(maxsize=2)
def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold()))


# Each rates an option of a question. A test-wise guesser picks among those that it rates highest.
_RATINGS: Mapping[tuple[str, CueKind], Callable[[str, str], float]] = {
    ("the longest option", "shape"): lambda _, option: len(option),
    ("the shortest option", "shape"): lambda _, option: -len(option),
    ("the option that echoes the question", "shape"): lambda q, o: len(_words(q) & _words(o)),
    ("'all of the above'", "phrase"): lambda _, option: _bare(option).startswith(_ALL),
    ("'none of the above'", "phrase"): lambda _, option: _bare(option).startswith(_NONE),
}


def is_keyed(item: Item) -> bool:
    """Whether it has options, and a key that is one of them."""
    return bool(item.choices) and isinstance(item.gold, int)


def faults_of(item: Item) -> Iterator[str]:
    if fault := item.fields.get("fault"):
        yield fault
    options = [choice.strip() for choice in item.choices]
    if is_keyed(item) and options.count(options[item.gold]) > 1:
        yield "the right option stands twice"


def _whole_text(item: Item) -> str:
    turns = (str(message.get("content")) for message in item.messages)
    return " | ".join([item.system or "", *turns, item.question, *sorted(item.choices, key=_bare)])


def duplicates_in(items: Sequence[Item], benchmark: str | None) -> Iterator[Duplicate]:
    items = [item for item in items if item.question or item.messages]
    keys = [folded(str(each.choices[each.gold] if is_keyed(each) else each.gold)) for each in items]
    same, near = duplicates([_whole_text(item) for item in items])
    for index in np.flatnonzero(near != np.arange(len(items))):
        exact = same[index] != index
        item, first = items[index], same[index] if exact else near[index]
        differ = keys[index] != keys[first]
        # Questions on one passage, and minimal pairs, are nearly the same text with other answers.
        if exact or not differ:
            kind: Literal["same", "near"] = "same" if exact else "near"
            yield Duplicate(benchmark, item.id, items[first].id, kind, differ, item.question[:120])


def cues_in(items: Sequence[Item], golds: Sequence[str | None], benchmark: str | None) -> list[Cue]:
    """Each way of guessing, the worst first. ``golds`` serves where the options are unknown."""
    keyed, counts = [item for item in items if is_keyed(item)], Counter(filter(None, golds))
    # For each item where a cue applies: how often its guess is right, and how often a blind one.
    guesses: dict[tuple[str, CueKind], list[tuple[float, float]]] = {cue: [] for cue in _RATINGS}
    for item, (cue, rate) in product(keyed, _RATINGS.items()):
        rated = [rate(item.question, option) for option in item.choices]
        if (top := max(rated)) > min(rated):
            guesses[cue].append(((rated[item.gold] == top) / rated.count(top), 1 / len(rated)))
    for place in range(max((len(item.choices) for item in keyed), default=0)):
        guesses[f"always {chr(65 + place)}", "constant"] = [
            (item.gold == place, 1 / len(item.choices)) for item in keyed if item.choices[place:]
        ]
    # With more than four keys, items may differ in their options.
    if not keyed and 2 <= len(counts) <= min(4, counts.total() / 5):
        for gold in sorted(counts):
            guesses[f"always {gold[:20]}", "constant"] = [
                (each == gold, 1 / len(counts)) for each in golds if each
            ]
    cues = []
    for (name, kind), own in guesses.items():
        if own:
            (right, chance), n = np.mean(own, axis=0), len(own)
            p = float(special.betainc(right * n, n - right * n + 1, chance)) if right else 1.0
            flagged = p * len(guesses) < 0.05 and right - chance >= MATTERS
            cues.append(Cue(benchmark, name, kind, right, chance, n, p, flagged))
    return sorted(cues, key=lambda each: (not each.flagged, (each.chance - each.right) * each.n))

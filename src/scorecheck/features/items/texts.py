"""What the questions themselves show: duplicates, a lopsided key, and giveaways."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from scipy import special

from scorecheck.core import wording
from scorecheck.core.result import Caveat
from scorecheck.data.items import Item
from scorecheck.stats.similar import duplicates, folded

MATTERS = 0.05  # a cue must beat chance by this much, as well as significantly
_WORD = re.compile(r"\w{4,}")
_CATCH_ALL = (
    "all of the above",
    "all of these",
    "all the above",
    "none of the above",
    "none of these",
)


def _bare(option: str) -> str:
    return " ".join(option.casefold().strip(" .\"'").split())


@lru_cache(maxsize=2)
def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold()))


def _shared_words(item: Item, option: str) -> float:
    return len(_words(item.question) & _words(option))


# Each rates an option, and the test-wise guesser picks among those that it rates highest.
_CUES: Mapping[str, Callable[[Item, str], float]] = {
    "the longest option": lambda item, option: len(option),
    "the shortest option": lambda item, option: -len(option),
    "the option that echoes the question": _shared_words,
    "'all of the above'": lambda item, option: _bare(option).startswith(_CATCH_ALL[:3]),
    "'none of the above'": lambda item, option: _bare(option).startswith(_CATCH_ALL[3:]),
}


def _keyed(item: Item) -> bool:
    return bool(item.choices) and isinstance(item.gold, int)


def duplicate_rows(items: Sequence[Item]) -> Iterator[dict[str, Any]]:
    items = [item for item in items if item.question or item.messages]
    options = [sorted(item.choices, key=_bare) for item in items]
    texts = [
        " | ".join(
            [
                item.system or "",
                *(str(m.get("content")) for m in item.messages),
                item.question,
                *own,
            ]
        )
        for item, own in zip(items, options, strict=True)
    ]
    keys = [folded(str(item.choices[item.gold] if _keyed(item) else item.gold)) for item in items]
    same, near = duplicates(texts)
    for index in np.flatnonzero(near != np.arange(len(items))):
        first = same[index] if same[index] != index else near[index]
        # Questions on one passage, and minimal pairs, are nearly the same text with other answers.
        if same[index] == index and keys[index] != keys[first]:
            continue
        yield {
            "item": items[index].id,
            "duplicate_of": items[first].id,
            "kind": "same" if same[index] != index else "near",
            "keys_differ": keys[index] != keys[first],
            "question": items[index].question[:120],
        }


def faults_of(item: Item) -> Iterator[str]:
    if fault := item.fields.get("fault"):
        yield fault
    if (
        _keyed(item)
        and [c.strip() for c in item.choices].count(item.choices[item.gold].strip()) > 1
    ):
        yield "the right option stands twice"


def giveaway_rows(items: Sequence[Item], golds: Sequence[str | None]) -> list[dict[str, Any]]:
    """How often each way of guessing is right. ``golds`` serves where the options are unknown."""
    keyed = [item for item in items if _keyed(item)]
    tries: dict[str, list[tuple[float, float]]] = {name: [] for name in _CUES}
    for item, (name, rate) in product(keyed, _CUES.items()):
        rated = [rate(item, option) for option in item.choices]
        if (top := max(rated)) > min(rated):
            tries[name].append(((rated[item.gold] == top) / rated.count(top), 1 / len(rated)))
    for place in range(max((len(item.choices) for item in keyed), default=0)):
        own: list[tuple[float, float]] = [
            (item.gold == place, 1 / len(item.choices))
            for item in keyed
            if place < len(item.choices)
        ]
        tries[f"always {chr(65 + place)}"] = own
    counts = Counter(filter(None, golds))
    if not keyed and 2 <= len(counts) <= min(
        4, counts.total() / 5
    ):  # with more, items may differ in options
        for gold in sorted(counts):
            tries[f"always {gold[:20]}"] = [
                (each == gold, 1 / len(counts)) for each in golds if each
            ]
    rows = []
    for name, own in tries.items():
        if own:
            (right, chance), n = np.mean(own, axis=0), len(own)
            p = float(special.betainc(right * n, n - right * n + 1, chance)) if right else 1.0
            flagged = p * len(tries) < 0.05 and right - chance >= MATTERS
            rows.append(
                {"cue": name, "right": right, "chance": chance, "n": n, "p": p, "flagged": flagged}
            )
    return sorted(
        rows, key=lambda row: (not row["flagged"], (row["chance"] - row["right"]) * row["n"])
    )


def caveats_on(
    twins: Sequence[Mapping[str, Any]], cues: Sequence[Mapping[str, Any]]
) -> Iterator[Caveat]:
    if twins:
        same, clashes = (
            sum(map(test, twins))
            for test in (lambda r: r["kind"] == "same", lambda r: r["keys_differ"])
        )
        message = (
            f"Duplicates: {same:,} the same as another item, and {len(twins) - same:,} nearly."
        )
        message += f" In {clashes:,}, the two keys differ." * bool(clashes)
        examples = tuple(f"{row['item']} and {row['duplicate_of']}" for row in twins[:5])
        remedy = "Keep one of each; table `duplicates` lists them."
        yield Caveat("duplicate_items", "warning", message, remedy, len(twins), examples)
    for code, remedy in (
        ("lopsided_key", "Shuffle the options, or balance the answers."),
        ("giveaway", "Rewrite the wrong options to look like the right one."),
    ):
        own = [
            r
            for r in cues
            if r["flagged"] and r["cue"].startswith("always") == (code == "lopsided_key")
        ]
        said = [
            f"{row['cue']} is right on {row['right']:.0%} of {row['n']:,} items, where chance "
            f"gives {row['chance']:.0%}"
            for row in own
        ]
        if own:
            yield Caveat(
                code,
                "warning",
                f"Answering {wording.listing(said, 2)}.".replace("Answering the", "Picking the", 1),
                remedy,
                len(own),
                tuple(said),
            )

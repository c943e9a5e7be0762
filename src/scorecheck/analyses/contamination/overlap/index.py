"""The items, made ready to be looked for: their letters, what is boilerplate, and their seeds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from scorecheck.analyses.contamination.overlap.letters import fold, letters, squeeze
from scorecheck.analyses.contamination.overlap.seeds import STRIDE, Runs, Seeds
from scorecheck.stats import Floats, Ints
from scorecheck.tables.items import Item

RUN, LONG_RUN = 16, 48  # letters in a seed; the long ones tell items of one template apart
COMMON = 16  # a run that more items share is no seed
SHORTEST = 28  # letters, about six words
OWN = 24  # letters that no other item has, which are enough to know an item by


class Target(msgspec.Struct, frozen=True, array_like=True):
    """What a worker needs to know of an item."""

    question: str
    choices: tuple[str, ...] = ()
    right: int | None = None  # among the choices
    answers: tuple[str, ...] = ()  # or else the accepted answers
    solution: str = ""

    @classmethod
    def of(cls, item: Item) -> "Target":
        asked = [_said(each.get("content")) for each in item.messages if each["role"] == "user"]
        question, gold = item.question or "\n".join(asked), item.gold
        if item.choices:
            return cls(question, item.choices, gold if type(gold) is int else None)
        golds = gold if isinstance(gold, list | tuple) else [gold]
        golds = [int(g) if isinstance(g, float) and g.is_integer() else g for g in golds]
        answers = tuple(str(each) for each in golds if isinstance(each, str | int | float))
        return cls(question, answers=answers, solution=item.solution or "")


def _said(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(_said(p.get("text") if isinstance(p, dict) else p) for p in content)
    return content if isinstance(content, str) else ""


@dataclass(frozen=True)
class Question:
    """One wording, and the items that have it."""

    letters: bytes
    weights: Floats  # of each letter; text that other items share counts for less
    items: list[int]
    alone: bool  # it says enough without its options
    templated: bool  # only a few names or numbers are its own


class Index:
    """``parts`` are the distinct questions, and then the options of those that need them."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self.targets = targets
        every = iter(_each([text for t in targets for text in (t.question, *t.choices)]))
        asking: dict[bytes, list[int]] = {}
        self.options: list[list[bytes]] = []
        for item, target in enumerate(targets):
            asking.setdefault(next(every), []).append(item)
            self.options.append([next(every) for _ in target.choices])
        self.parts, self.askers = list(asking), list(asking.values())
        self.questions = len(self.parts)
        sets = [tuple(sorted(options)) for options in self.options]
        distinct = {(part, sets[item]) for part, items in asking.items() for item in items}
        self.offered = Counter(option for _, options in distinct for option in options)
        variants = Counter(part for part, _ in distinct)

        self._lay_out()
        runs = self._runs(RUN, np.ones(len(self.parts), bool))
        self.shared = self._shared(runs)
        self.own = self._per_part(self.shared == 1)
        sizes, cores = np.diff(self.starts), self._cores()
        generic = np.array([variants[part] > 2 for part in self.parts])
        stock = (sizes < 64) & (self.own < 12) & np.array([bool(sets[a[0]]) for a in self.askers])
        self.alone = (cores >= SHORTEST) & ~generic & ~stock
        rare = runs.shared <= COMMON
        poor = np.bincount(self.part_of[runs.places[rare]], minlength=self.questions) < 32
        self.tiers = [Seeds(runs, rare)]
        del runs

        self.asks = np.zeros(len(targets), np.int32)  # each item's question
        for question, items in enumerate(self.askers):
            self.asks[items] = question
        self._more_seeds(poor | ~self.alone, poor & (sizes >= LONG_RUN))
        self.tiers = [tier for tier in self.tiers if len(tier.keys)]
        self._count_seeds(cores)
        longest = max(len(t.question) + sum(map(len, t.choices)) for t in targets)
        self.reach = 8 * longest + 2**14  # bytes that one copy and its answer may take
        self._known: dict[int, Question] = {}

    def _lay_out(self) -> None:
        sizes = np.array([len(part) for part in self.parts])
        self.text, self.starts = b"".join(self.parts), np.append(0, np.cumsum(sizes))
        self.part_of = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def _runs(self, width: int, parts: Any) -> Runs:
        count = max(0, len(self.text) - width + 1)
        inside = self.part_of[:count] == self.part_of[width - 1 : width - 1 + count]
        inside &= np.repeat(parts, np.diff(self.starts))[:count]
        return Runs(self.text, width, np.flatnonzero(inside), self.part_of)

    def _shared(self, runs: Runs) -> Ints:
        """For each letter, the most questions that share a run which holds it."""
        shared = np.ones(len(self.text), np.int32)
        several = runs.shared > 1
        shared[runs.places[several]] = runs.shared[several]
        for step in (1, 2, 4, 8):
            shared[step:] = np.maximum(shared[step:], shared[:-step])
        return shared

    def _per_part(self, chosen: Any) -> Ints:
        return np.diff(np.append(0, np.cumsum(chosen, dtype=np.int32))[self.starts])

    def _cores(self) -> Ints:
        """Each question's length without an opening or closing that most of the items have."""
        places = np.append(np.flatnonzero(self.shared < max(3, self.questions / 2)), 0)
        edges = np.searchsorted(places[:-1], self.starts)
        spans = places[edges[1:] - 1] - places[edges[:-1]] + 1
        return np.where(np.diff(edges) > 0, spans, 0)

    def _more_seeds(self, by_options: Any, by_long_runs: Any) -> None:
        if by_long_runs.any():
            runs = self._runs(LONG_RUN, by_long_runs)
            self.tiers.append(Seeds(runs, runs.shared <= COMMON))
        self.offers = [
            (item, option)
            for item in np.flatnonzero(by_options[self.asks]).tolist()
            for option in self.options[item]
            if len(option) >= RUN
        ]
        self.parts += [option for _, option in self.offers]
        self._lay_out()
        runs = self._runs(RUN, np.arange(len(self.parts)) >= self.questions)
        self.tiers.append(Seeds(runs, runs.shared <= COMMON))

    def _count_seeds(self, cores: Ints) -> None:
        """An item is checked only if a verbatim copy cannot be missed, wherever it starts."""
        places = np.concatenate([np.empty(0, np.int32), *(tier.places for tier in self.tiers)])
        phases = np.bincount(
            self.part_of[places] * STRIDE + places % STRIDE, minlength=len(self.parts) * STRIDE
        ).reshape(-1, STRIDE)
        self.seeds = phases.min(axis=1)  # that a verbatim copy of each part is sure to hit
        reached = self.seeds[self.asks] > 0
        for (item, _), seeds in zip(self.offers, self.seeds[self.questions :], strict=True):
            reached[item] |= seeds > 0
        more = np.array([sum(len(o) / self.offered[o] for o in own) for own in self.options])
        self.checked = reached & (self.alone[self.asks] | (cores[self.asks] + more >= SHORTEST))

    def question(self, number: int) -> Question:
        if number not in self._known:
            shared = self.shared[self.starts[number] : self.starts[number + 1]]
            weights, own = 1 / shared, int(self.own[number])
            if own >= OWN and (rest := weights.sum() - own) > own / 2:
                weights[shared > 1] *= own / 2 / rest  # a shared passage is at most a third
            templated = 2 * np.count_nonzero(shared >= 5) > len(shared) and own < OWN
            items = [item for item in self.askers[number] if self.checked[item]]
            if len(self._known) > 2000:
                self._known.clear()
            self._known[number] = Question(
                self.parts[number], weights, items, bool(self.alone[number]), bool(templated)
            )
        return self._known[number]


def _each(texts: list[str]) -> list[bytes]:
    """The letters of many texts, folded in one go."""
    raw = "\0".join(texts).encode(errors="replace")
    if raw.count(0) >= len(texts):
        return [letters(text) for text in texts]
    return [squeeze(part) for part in fold(raw).split(b"\0")]

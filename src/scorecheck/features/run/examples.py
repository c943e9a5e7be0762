"""Which solved examples go before a question, and in what order its options stand."""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from scorecheck.core.errors import UsageError
from scorecheck.data.items import Item, fingerprint
from scorecheck.features.run.grid import Setting, shuffled


def option_order(item: Item, order: int, seed: int) -> list[int]:
    """Rotations first, which put the right answer in each place once; then shuffles."""
    size = len(item.choices)
    if order < size:
        return [(place + order) % size for place in range(size)]
    return sorted(range(size), key=lambda place: fingerprint((seed, item.id, order, place)))


class Examples:
    def __init__(self, pool: Sequence[Item], seed: int) -> None:
        self.seed = seed
        self.by_subject: dict[str | None, list[Item]] = defaultdict(list, {None: list(pool)})
        for example in pool:
            if example.subject is not None:
                self.by_subject[example.subject].append(example)
        self.drawn: dict[tuple[str | None, int], list[Item]] = {}

    def before(self, item: Item, setting: Setting) -> list[Item]:
        """From the item's own subject if that has enough, and never the item itself."""
        shots, pick = setting.shots, setting.template.pick
        if not shots:
            return []
        if pick:
            return self._as_in(pick, item, shots)
        for subject in (item.subject, None):
            if (subject, setting.draw) not in self.drawn:
                pool = self.by_subject[subject]
                drawn = shuffled(pool, self.seed, setting.draw) if setting.draw else pool
                self.drawn[subject, setting.draw] = drawn
            chosen = []
            for example in self.drawn[subject, setting.draw]:
                if (example.question, example.messages) != (item.question, item.messages) or (
                    set(example.choices) != set(item.choices)
                ):
                    chosen.append(example)
                if len(chosen) == shots:
                    return chosen
        cause = f"Fewer than {shots} examples differ from item {item.id!r}."
        raise UsageError(cause, "Add examples, or lower --shots.")

    def _as_in(self, implementation: str, item: Item, shots: int) -> list[Item]:
        pool = self.by_subject[item.subject]
        if len(pool) < shots:
            cause = (
                f"The preset needs {shots} examples of subject {item.subject!r}, not {len(pool)}."
            )
            raise UsageError(cause, "Give MMLU's development set with --examples.")
        if implementation == "harness":
            position, size = item.place
            return [pool[index] for index in _harness_draws(size, len(pool), shots)[position]]
        return _helm_draw(pool, shots) if implementation == "helm" else pool[:shots]


@lru_cache(maxsize=256)
def _harness_draws(items: int, examples: int, shots: int) -> dict[int, list[int]]:
    """One generator, seeded with 42, shuffles a subject's items and then draws anew for each.

    From the validation set it draws one spare, and from the five development examples none.
    """
    rng, positions = random.Random(42), list(range(items))
    rng.shuffle(positions)
    size = min(examples, shots + 1)
    return {position: rng.sample(range(examples), size)[:shots] for position in positions}


def _helm_draw(pool: Sequence[Item], shots: int) -> list[Item]:
    """One example of each right answer in turn, the commonest answers first, with seed 0."""
    rng, with_answer = random.Random(0), defaultdict(list)
    for example in pool:
        with_answer[example.choices[example.gold]].append(example)
    turn: list[str] = []
    for size in sorted({len(each) for each in with_answer.values()}, reverse=True):
        tied = sorted(answer for answer, each in with_answer.items() if len(each) == size)
        rng.shuffle(tied)
        turn += tied
    chosen: list[Item] = []
    while len(chosen) < shots:
        for left in filter(None, (with_answer[answer] for answer in turn)):
            chosen.append(left.pop(rng.randrange(len(left))))
    return chosen[:shots]

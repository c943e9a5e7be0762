"""What each probe asks of a model, and the rows that its reply makes."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from random import Random
from string import ascii_uppercase
from typing import NamedTuple

from msgspec.structs import replace

from scorecheck.core.errors import UsageError, check_among, suggest
from scorecheck.data.items import REGENERATED_FROM, Item
from scorecheck.data.probes import NEEDS_CONTROLS, Probe
from scorecheck.data.templates import accepted, fill, placeholders, transcript
from scorecheck.features.contamination.probe.recall import WORD
from scorecheck.models.messages import Reply, Request, answer_part

METHODS = ("min-k", "order", "completion")
START, BETWEEN = "\n", "\n\n"  # some servers give no probability for a text's first token
SHARD_ITEMS, SHARD_CHARACTERS = 8, 2400  # about 600 tokens, which small models can hold
MOST_HIDDEN = 40  # words
INSTRUCTION = (
    "Below is the start of an item from a test. Continue it with the item's exact words. "
    "Write only the rest of the item.\n\n"
)


@dataclass(frozen=True)
class ProbeDesign:
    methods: Sequence[str] = METHODS
    text: str = "{question}\n{options}"
    limit: int = 500
    shards: int = 50
    shuffles: int = 10
    seed: int = 0

    def __post_init__(self) -> None:
        for name in self.methods:
            check_among("method", name, METHODS)
        for name in ("limit", "shards", "shuffles"):
            if not 1 <= (value := getattr(self, name)) <= 10**6:
                raise UsageError(f"--{name} cannot be {value}.", "Give 1 to 1,000,000.")
        if "question" not in placeholders(self.text):
            raise UsageError("--text lacks {question}.", "Try '{question}\\nAnswer: {answer}'.")


class ProbeRequest(NamedTuple):
    method: str
    request: Request
    about: list[Probe]  # the rows, still without what the model says
    read: Callable[[list[Probe], Reply], list[Probe]]


def probe_requests(
    items: Sequence[Item], controls: Sequence[Item], design: ProbeDesign, *, chat: bool
) -> Iterator[ProbeRequest]:
    rows = [*_sample(items, design, control=False), *_sample(controls, design, control=True)]
    if "min-k" in design.methods and controls:
        for row in rows:
            request = Request("tokens", START, continuations=(str(row.text),))
            yield ProbeRequest("min-k", request, [row], _tokens)
    if "order" in design.methods:
        yield from _orders(items, design)
    if "completion" in design.methods:
        yield from filter(None, (_completion(row, chat) for row in rows))


def unasked(model: str, asked: Sequence[ProbeRequest], design: ProbeDesign) -> list[Probe]:
    """A row that says why, for each method that made no request."""
    reasons = {
        "min-k": NEEDS_CONTROLS,
        "order": "The items are too few or too long to be put in shards.",
        "completion": "The items are too short to hide a part of.",
    }
    reasons |= {name: "--method left it out." for name in METHODS if name not in design.methods}
    made = {each.method for each in asked}
    return [Probe(model, method=name, error=reasons[name]) for name in METHODS if name not in made]


def text_of(item: Item, layout: str) -> str:
    gold = "" if item.gold is None else accepted(item.gold)[0]
    values = {
        **item.fields,
        "question": transcript(item.messages, item.question),
        "options": "\n".join(map("{}. {}".format, ascii_uppercase, item.choices)),
        "answer": ascii_uppercase[item.gold] if item.choices and gold else gold,
        "solution": item.solution or "",
    }
    for name in placeholders(layout):
        if name not in values:
            raise UsageError(f"Item {item.id!r} has no {name!r} for --text.", suggest(name, values))
    return fill(layout if item.choices else layout.replace("\n{options}", ""), values).strip()


def _sample(items: Sequence[Item], design: ProbeDesign, *, control: bool) -> list[Probe]:
    """A larger limit keeps what a smaller one drew, and an original comes with its copy."""

    def pair(item: Item) -> str:
        return str(
            item.fields.get(REGENERATED_FROM) or (f"control {item.id}" if control else item.id)
        )

    drawn = sorted(items, key=lambda item: Random(f"{design.seed}/{pair(item)}").random())
    firsts = [next(own) for _, own in groupby(drawn, pair)]
    return [
        Probe(
            item=item.id,
            control=control,
            text=text_of(item, design.text),
            pair=pair(item),
            cluster=item.fields.get("cluster"),
        )
        for item in firsts[: design.limit]
    ]


def _tokens(about: list[Probe], reply: Reply) -> list[Probe]:
    logprobs, means, deviations = (
        tuple(round(value or 0.0, 6) for value in values)
        for values in (reply.logprobs, reply.means, reply.deviations)
    )
    return [replace(about[0], logprobs=logprobs, means=means, deviations=deviations)]


def _completion(row: Probe, chat: bool) -> ProbeRequest | None:
    text = str(row.text)
    words = list(WORD.finditer(text))
    if len(words) < 4:
        return None
    cut = words[max(len(words) // 2, len(words) - MOST_HIDDEN) - 1].end()
    cut += len(re.split(r"[\s\w]", text[cut:], maxsplit=1)[0])  # its punctuation stays with a word
    shown, hidden = text[:cut], text[cut:]
    if chat:  # with room to reason, or to repeat the start
        messages = ({"role": "user", "content": INSTRUCTION + shown},)
        request = Request("generate", messages=messages, max_tokens=min(1024, 64 + len(text)))
    else:
        request = Request("generate", shown, max_tokens=2 * len(WORD.findall(hidden)) + 4)

    def read(about: list[Probe], reply: Reply) -> list[Probe]:
        return [replace(about[0], output=answer_part(reply.text or ""))]

    return ProbeRequest("completion", request, [replace(row, hidden=hidden)], read)


def shards_of(items: Sequence[Item], design: ProbeDesign) -> list[list[str]]:
    """Runs of neighbours, spread over the file. If it is sorted by subject, none spans two."""
    blocks = [list(own) for _, own in groupby(items, lambda item: item.subject)]
    if len(blocks) > 2 * len({item.subject for item in items}):
        blocks = [list(items)]
    size = min(SHARD_ITEMS, max(3, len(items) // design.shards))
    shards: list[list[str]] = []
    for block in blocks:
        shards.append([])
        for text in (text_of(item, design.text) for item in block):
            room = SHARD_CHARACTERS - sum(map(len, shards[-1]))
            if len(shards[-1]) >= size or len(text) > room:
                shards.append([])
            shards[-1].append(text)
    shards = [shard for shard in shards if len(set(shard)) > 1]
    number = min(design.shards, len(shards))
    return [shards[index * len(shards) // number] for index in range(number)]


def _orders(items: Sequence[Item], design: ProbeDesign) -> Iterator[ProbeRequest]:
    for number, shard in enumerate(shards_of(items, design), 1):
        random = Random(f"{design.seed}/{number}")
        orders = [tuple(shard)]
        while len(orders) <= design.shuffles:
            if (order := tuple(random.sample(shard, len(shard)))) != orders[0]:
                orders.append(order)
        orders = list(dict.fromkeys(orders))
        about = [Probe(shard=str(number), order=o, published=o == orders[0]) for o in orders]
        texts = tuple(BETWEEN.join(order) for order in orders)
        yield ProbeRequest(
            "order", Request("score", START, continuations=texts), about, _likelihoods
        )


def _likelihoods(about: list[Probe], reply: Reply) -> list[Probe]:
    return [replace(row, logprob=value) for row, value in zip(about, reply.logprobs, strict=True)]

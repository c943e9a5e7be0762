"""Questions to be put to a model. A store keeps them in this form, so fields are only added."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import msgspec

Message = dict[str, Any]  # in the shape of OpenAI's chat API
# Fields that `generate` writes, and that a store passes on as columns of its responses.
GENERATED, REGENERATED_FROM = "generated", "regenerated_from"  # "true"; the original's id


class Item(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    question: str = ""
    choices: tuple[str, ...] = ()
    gold: Any = None  # with choices, the position of the right one
    solution: str | None = None  # what a solved example shows in place of the bare answer
    system: str | None = None
    messages: tuple[Message, ...] = ()
    tools: tuple[dict[str, Any], ...] = ()
    schema: Any = None
    fields: dict[str, Any] = {}  # subject, cluster, weight and the user's own columns
    place: tuple[int, int] = (0, 1)  # its position in its subject, and that subject's size

    @property
    def subject(self) -> str | None:
        return self.fields.get("subject")


class Paraphrase(msgspec.Struct, frozen=True, omit_defaults=True):
    item: str
    question: str
    choices: tuple[str, ...] = ()
    written_by: str = "user"


@dataclass(frozen=True)
class Materials:
    """Everything that prompts are made from."""

    items: list[Item]
    examples: list[Item]
    paraphrases: list[Paraphrase]
    banks: list[str] = field(default_factory=list)  # an item bank's JSON, if one chose the items


def canonical_json(value: object) -> str:
    return msgspec.json.encode(value, order="sorted").decode()


def fingerprint(value: object) -> str:
    """SHA-256 of a value's JSON, with sorted keys and no spaces."""
    return sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def fingerprint_all(entries: Iterable[Item | Paraphrase | str]) -> str:
    """A hash of the items and their order. An item's place is left out: later ones change it."""
    whole = sha256()
    for entry in entries:
        if isinstance(entry, Item):
            entry = msgspec.structs.replace(entry, place=(0, 1))
        whole.update(fingerprint(entry).encode())
    return whole.hexdigest()

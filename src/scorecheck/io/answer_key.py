"""Which option a multiple-choice key means. It is settled for the whole column, never by row."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from scorecheck.core.errors import InputError, UsageError, suggest
from scorecheck.data.items import Item
from scorecheck.io.question_rows import Rows
from scorecheck.io.tabular.records import as_cell


class Position(NamedTuple):
    """A key that needs no guessing."""

    of_option: int


def number_in(value: object) -> float | None:
    cell = (as_cell(value) or "").strip()
    return float(cell) if re.fullmatch(r"-?\d{1,15}(\.\d*)?", cell) else None


def _letter(key: str, item: Item) -> int | None:
    found = re.fullmatch(r"\(?([A-Z])[.)]?", key.upper())
    return ord(found[1]) - ord("A") if found else None


def _text(key: str, item: Item) -> int | None:
    for fold in (str.strip, lambda text: text.strip().casefold()):
        if fold(key) in (options := [fold(choice) for choice in item.choices]):
            return options.index(fold(key))
    return None


def _counted_from(first: int) -> Callable[[str, Item], int | None]:
    def position(key: str, item: Item) -> int | None:
        if key.isalpha():
            return None
        number = number_in(key)
        return int(number) - first if number is not None and number.is_integer() else None

    return position


READINGS = {
    "letter": _letter,
    "text": _text,
    "from-0": _counted_from(0),
    "from-1": _counted_from(1),
}
_WORDS = {"from-0": "counts the options from 0", "from-1": "counts the options from 1"}


def faulty(item: Item, cause: str) -> Item:
    fault = cause[0].lower() + cause[1:].removesuffix(".")
    return msgspec.structs.replace(item, gold=None, fields=item.fields | {"fault": fault})


def settle(
    items: Sequence[Item], table: Rows, given: str | None, *, lenient: bool = False
) -> tuple[list[Item], list[str]]:
    """The items with each key as a position, and a guess to report if one was made."""
    if given is not None and given not in READINGS:
        raise UsageError(f"The key cannot be read as {given!r}.", suggest(given, READINGS))
    keys = {
        index: (as_cell(item.gold) or "").strip()
        for index, item in enumerate(items)
        if item.choices and not isinstance(item.gold, Position)
    }

    def read(name: str) -> dict[int, int]:
        found = {index: READINGS[name](key, items[index]) for index, key in keys.items()}
        return {
            i: at
            for i, at in found.items()
            if at in range(len(items[i].choices)) and at is not None
        }

    readings = {name: read(name) for name in ([given] if given else READINGS)}
    whole = [name for name, found in readings.items() if len(found) == len(keys)]
    if not whole:
        whole = [max(readings, key=lambda name: len(readings[name]))]
    items = list(items)
    for index in (index for index in keys if index not in readings[whole[0]]):
        cause = (
            f"The key {keys[index]!r} is none of the item's {len(items[index].choices)} options."
        )
        cause = cause if keys[index] else "The item has no key."
        if not lenient:
            hint = (
                "Give each item's gold as a letter, the option's text or its position, all alike."
            )
            raise InputError(cause, hint, table.at(index))
        items[index] = faulty(items[index], cause)
    if other := next((name for name in whole if readings[name] != readings[whole[0]]), None):
        raise InputError(
            f"The gold column can be read in two ways: {whole[0]} or {other}.",
            f"Say which: --gold-as {whole[0]} or --gold-as {other}.",
            table.label,
        )
    positions = {
        i: it.gold.of_option for i, it in enumerate(items) if isinstance(it.gold, Position)
    }
    positions |= readings[whole[0]]
    settled = [
        msgspec.structs.replace(item, gold=positions[index]) if index in positions else item
        for index, item in enumerate(items)
    ]
    return settled, [f"the key {_WORDS[whole[0]]}"] if whole[0] in _WORDS and not given else []

"""Records that are kept inside one JSON object."""

from collections.abc import Container
from itertools import count
from typing import Any

_OF_ONE_RECORD = ("messages", "conversation", "conversations", "turns", "choices", "options")
_MANY = 27  # more than any item has options


def is_prose(name: str) -> bool:
    """Whether a key is text, such as a question, and not the name of a field."""
    return len(name) > 8 and (" " in name or not name.isascii())


def _lists(value: dict[str, Any]) -> list[str]:
    """The keys of its lists of records. Lists of plain values side by side may be columns."""
    lists = {name: each for name, each in value.items() if isinstance(each, list) and each}
    return [
        name
        for name, each in lists.items()
        if (isinstance(each[0], dict) and name not in _OF_ONE_RECORD and not is_prose(name))
        or (len(lists) == 1 and len(each) >= _MANY and isinstance(each[0], str | list | dict))
    ]


def _is_keyed(value: dict[str, Any]) -> bool:
    """Whether each entry is a record, under its question or its id."""
    return len(value) >= _MANY or (len(value) > 1 and all(map(is_prose, value)))


def is_wrapper(value: Any) -> bool:
    return isinstance(value, dict) and (_is_keyed(value) or bool(_lists(value)))


def records_in(value: Any) -> list[Any]:
    """A wrapper's other fields make one last record.

    >>> records_in({"version": 1, "data": [{"a": 1}, {"a": 2}]})
    [{'a': 1}, {'a': 2}, {'version': 1}]
    """
    if not is_wrapper(value):
        return value if isinstance(value, list) else [value]
    if _is_keyed(value):
        return [{name: each} for name, each in value.items()]
    lists = _lists(value)
    rest = {name: each for name, each in value.items() if name not in lists}
    return [*(record for name in lists for record in value[name]), rest]


def without(value: Any, gone: Container[int]) -> Any:
    """A document in the same shape, less the records with these numbers."""
    if not is_wrapper(value):
        kept = [each for at, each in enumerate(records_in(value)) if at not in gone]
        return kept if isinstance(value, list) else {}
    at = count()
    if _is_keyed(value):
        return {name: each for name, each in value.items() if next(at) not in gone}
    lists = {name: [r for r in value[name] if next(at) not in gone] for name in _lists(value)}
    return lists if next(at) in gone else value | lists

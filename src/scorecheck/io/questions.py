"""A user's questions, from a table, a frame or a Hugging Face data set."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from scorecheck.core.errors import InputError, UsageError, suggest
from scorecheck.data.items import Item, Paraphrase
from scorecheck.io.column_names import plain
from scorecheck.io.question_rows import Rows, as_json, rows_of
from scorecheck.io.tabular.records import as_cell

_USUAL = {
    "item": "item id item_id question_id qid uid sample_id example_id task_id doc_id",
    "question": "question prompt input query problem goal",
    "choices": "choices options endings",
    "gold": "gold answer target answer_key correct_answer expected expected_answer reference label "
    "ideal ground_truth expected_tool_call expected_output",
    "solution": "solution rationale",
    "system": "system system_prompt",
    "messages": "messages conversation",
    "tools": "tools functions",
    "schema": "schema json_schema",
    "subject": "subject category topic",
    "cluster": "cluster",
    "weight": "weight",
}
_OPTION = re.compile(r"([a-j])|(?:option|choice|op|answer)([a-j]|\d{1,2})")


def read_items(
    source: Any,
    *,
    column: Mapping[str, str],
    where: Mapping[str, Sequence[str]],
    gold_as: str | None = None,
    lenient: bool = False,
) -> tuple[list[Item], list[str]]:
    """The items, and what was guessed about them.

    If ``lenient``, an item that cannot be read is kept, with the cause in its field ``fault``.
    """
    table = rows_of(source)
    found = _columns(table, column)
    for name in (c for c in table.columns if plain(c) in ("instruction", "prefix")):
        if "messages" not in found:  # these names are too loose to compete with the usual ones
            found.setdefault("question", name)
    if not found.keys() & {"question", "messages"}:
        listed = ", ".join(map(repr, table.columns[:12]))
        hint = "Name it with --column question=NAME."
        raise InputError(f"There is no question column among {listed}.", hint, table.label)
    options = [] if "choices" in found else option_columns(table.columns)
    guesses = [
        f"{theirs!r} is the {ours}"
        for ours, theirs in found.items()
        if theirs != ours and ours not in column
    ]
    items = []
    for index, row in enumerate(table.rows):
        try:
            items.append(_item(row, index, found, options, table.at(index)))
        except InputError as error:
            name = (
                (as_cell(row.get(found["item"])) or "").strip() if "item" in found else str(index)
            )
            if not (lenient and name):
                raise
            question = as_cell(row.get(found.get("question", ""))) or ""
            items.append(faulty(Item(name, question), error.cause))
    items, reading = _settle_keys(items, table, gold_as, lenient=lenient)
    _check_ids(items, table)
    sizes, seen = Counter(item.subject for item in items), Counter[str | None]()
    for index, item in enumerate(items):
        place = (seen[item.subject], sizes[item.subject])
        items[index] = msgspec.structs.replace(item, place=place)
        seen[item.subject] += 1
    guessed = "; ".join([*guesses, *reading])
    return _select(items, where, table), [f"In {table.label}: {guessed}."] if guessed else []


def read_paraphrases(source: Any) -> list[Paraphrase]:
    table = rows_of(source)
    found = _columns(table, {"question": "paraphrase"} if "paraphrase" in table.columns else {})
    if not {"item", "question"} <= found.keys():
        hint = "Each row gives an item's id and its reworded question."
        raise InputError("Paraphrases need columns item and question.", hint, table.label)
    return [
        Paraphrase(
            (as_cell(row.get(found["item"])) or "").strip(),
            as_cell(row.get(found["question"])) or "",
            _choices(row.get(found.get("choices", "")), table.at(index))[0],
            as_cell(row.get("written_by")) or "user",
        )
        for index, row in enumerate(table.rows)
    ]


def name_of(source: Any) -> str:
    """What to call the benchmark."""
    if not isinstance(source, str | Path):
        return "items"
    if str(source).startswith("hf:"):
        return ":".join(str(source)[3:].split(":")[:2]).rstrip(":/").rsplit("/", 1)[-1]
    return "items" if source == "-" else Path(source).name.split(".")[0] or "items"


def role_of(column: str) -> str | None:
    return next(
        (ours for ours, usual in _USUAL.items() if plain(column) in map(plain, usual.split())),
        None,
    )


def _columns(table: Rows, given: Mapping[str, str]) -> dict[str, str]:
    table.check_columns(given, _USUAL)
    found = dict(given)
    for ours, usual in _USUAL.items():
        names = [plain(name) for name in usual.split()]
        free = [c for c in table.columns if c not in found.values() and plain(c) in names]
        free = [c for c in free if plain(c) == ours] or free
        if len(free) > 1 and ours in ("question", "gold", "choices") and ours not in found:
            raise InputError(
                f"Both {free[0]!r} and {free[1]!r} could be the {ours} column.",
                f"Say which: --column {ours}={free[0]} or --column {ours}={free[1]}.",
                table.label,
            )
        if free:
            found.setdefault(ours, free[0])
    return found


def option_columns(columns: Sequence[str]) -> list[str]:
    """One column for each option: A, B, C, or option_1, option_2."""
    marks = {c: m[1] or m[2] for c in columns if (m := _OPTION.fullmatch(plain(c)))}
    ordered = sorted(marks, key=lambda name: marks[name].zfill(2))
    return ordered if len(ordered) > 1 and marks[ordered[0]] in ("a", "0", "1") else []


def _item(
    row: Mapping[str, Any], index: int, found: Mapping[str, str], options: Sequence[str], at: str
) -> Item:
    own = {ours: row.get(theirs) for ours, theirs in found.items() if row.get(theirs) != ""}
    question, gold = own.get("question"), own.get("gold")
    messages = question if isinstance(question, list) else as_json(own.get("messages"), at)
    question = "" if isinstance(question, list) else as_cell(question) or ""
    if not (question.strip() or messages):
        raise InputError("The item has no question.", "Fill it in, or remove the row.", at)
    shown = [as_cell(row.get(name)) or "" for name in options]
    while shown and not shown[-1].strip():
        shown.pop()
    choices, labels = _choices(shown or own.get("choices"), at)
    if as_cell(gold) in labels:  # the options came with labels of their own
        gold = Position(labels.index(str(as_cell(gold))))
    solution = as_cell(own.get("solution"))
    if isinstance(gold, str) and not choices and re.search(r"\S\s*\n#### ", gold):
        solution, gold = solution or gold, gold.rsplit("#### ", 1)[1].strip()  # as in GSM8K
    ours = {*found.values(), *options}
    fields = {name: text for name in row if name not in ours and (text := as_cell(row[name]))}
    fields |= {name: v.strip() for name in ("subject", "cluster") if (v := as_cell(own.get(name)))}
    name = (as_cell(own.get("item")) or "").strip() if "item" in found else str(index)
    if not name:
        raise InputError("The item has no id.", "Fill it in, or remove the row.", at)
    return Item(
        id=name,
        question=question,
        choices=choices,
        gold=gold,
        solution=solution,
        system=as_cell(own.get("system")),
        messages=tuple(_messages(messages, at)),
        tools=tuple(_tools(as_json(own.get("tools"), at), at)),
        schema=as_json(own.get("schema"), at),
        fields=fields | ({"weight": _weight(own.get("weight"), at)} if "weight" in found else {}),
    )


def _weight(value: object, at: str) -> float:
    weight = number_in(value)
    if weight is None or weight < 0:
        raise InputError(f"{value!r} cannot be a weight.", "Give a positive number.", at)
    return weight


def _choices(value: Any, at: str) -> tuple[tuple[str, ...], list[str]]:
    """The options, and any labels that came with them."""
    if isinstance(value, str) and "|" in value and not value.lstrip().startswith(("[", "{")):
        value = [part.strip() for part in value.split("|")]
    value, labels = as_json(value, at), []
    if isinstance(value, dict):
        columns = isinstance(value.get("text"), list)  # as in ARC
        labels = [str(label) for label in (value.get("label") or () if columns else value)]
        value = value["text"] if columns else list(value.values())
    if not value:
        return (), []
    if not isinstance(value, list) or not 2 <= len(value) <= 26:
        raise InputError("The choices are not a list of 2 to 26.", 'Write ["yes", "no"].', at)
    choices = tuple(as_cell(each) or "" for each in value)
    if not all(choice.strip() for choice in choices):
        raise InputError("One of the choices is empty.", "Fill it in, or remove it.", at)
    return choices, labels[: len(choices)]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _messages(value: Any, at: str) -> Iterator[dict[str, Any]]:
    for message in _as_list(value):
        roles = ("system", "developer", "user", "assistant", "tool")
        if not (isinstance(message, dict) and message.get("role") in roles):
            hint = 'Write [{"role": "user", "content": "..."}].'
            raise InputError(f"{json.dumps(message)[:60]} is not a chat message.", hint, at)
        yield {name: part for name, part in message.items() if part is not None}


def _tools(value: Any, at: str) -> Iterator[dict[str, Any]]:
    """An item's tools in OpenAI's shape, whether they came in that or in Anthropic's."""
    for tool in _as_list(value):
        inner = tool.get("function", tool) if isinstance(tool, dict) else None
        if not (isinstance(inner, dict) and isinstance(inner.get("name"), str)):
            hint = 'Write [{"name": "...", "description": "...", "parameters": {...}}].'
            raise InputError(f"{json.dumps(tool)[:60]} is not a tool.", hint, at)
        inner = {name: part for name, part in inner.items() if name != "type" and part is not None}
        inner.setdefault("parameters", inner.pop("input_schema", {"type": "object"}))
        yield {"type": "function", "function": inner}


def _check_ids(items: Sequence[Item], table: Rows) -> None:
    first: dict[str, int] = {}
    for index, item in enumerate(items):
        if first.setdefault(item.id, index) != index:
            cause = f"Item {item.id!r} already stands at {table.at(first[item.id])}."
            raise InputError(cause, "Give each item its own id.", table.at(index))


def _select(items: list[Item], where: Mapping[str, Sequence[str]], table: Rows) -> list[Item]:
    for column, values in where.items():
        held = [item.id if column == "item" else as_cell(item.fields.get(column)) for item in items]
        if not any(held):
            hint = suggest(column, sorted({name for item in items for name in item.fields}))
            raise UsageError(f"There is no column {column!r} to select on.", hint, table.label)
        for value in set(values) - set(held):
            hint = suggest(value, sorted(filter(None, set(held))))
            raise UsageError(f"No item has {column} = {value!r}.", hint, table.label)
        items = [item for item, own in zip(items, held, strict=True) if own in values]
    return items


class Position(NamedTuple):
    """A key that needs no guessing."""

    of_option: int


def number_in(value: object) -> float | None:
    cell = (as_cell(value) or "").strip()
    return float(cell) if re.fullmatch(r"-?\d{1,15}(\.\d*)?", cell) else None


def _by_letter(key: str, item: Item) -> int | None:
    found = re.fullmatch(r"\(?([A-Z])[.)]?", key.upper())
    return ord(found[1]) - ord("A") if found else None


def _by_text(key: str, item: Item) -> int | None:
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
    "letter": _by_letter,
    "text": _by_text,
    "from-0": _counted_from(0),
    "from-1": _counted_from(1),
}
_WORDS = {"from-0": "counts the options from 0", "from-1": "counts the options from 1"}


def faulty(item: Item, cause: str) -> Item:
    fault = cause[0].lower() + cause[1:].removesuffix(".")
    return msgspec.structs.replace(item, gold=None, fields=item.fields | {"fault": fault})


def _settle_keys(
    items: Sequence[Item], table: Rows, given: str | None, *, lenient: bool = False
) -> tuple[list[Item], list[str]]:
    """The items with each key as a position, and a guess to report if one was made.

    Which option a key means is settled for the whole column, never by row.
    """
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

"""Scorers for JSON and for tool calls."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice, permutations
from typing import Any

from scorecheck.features.run.prompts import Shown
from scorecheck.features.run.scorers.answers import Grade
from scorecheck.marking.markup import final_part
from scorecheck.marking.numerals import as_number
from scorecheck.marking.words import normalised
from scorecheck.models.messages import STRICT_JSON, Reply, calls_in, json_in


def _values(text: str, *, lenient: bool) -> Iterator[Any]:
    """The reply as JSON or, leniently, each object or list inside it."""
    with suppress(ValueError, RecursionError):
        yield STRICT_JSON.decode(text)
        return
    end = 0
    for found in islice(re.finditer(r"[{\[]", text), 200 if lenient else 0):
        if found.start() >= end:
            try:
                value, end = STRICT_JSON.raw_decode(text, found.start())
            except json.JSONDecodeError as error:  # a whole part of a broken value is no answer
                end = error.pos
            except (ValueError, RecursionError):
                return
            else:
                yield value


@lru_cache(maxsize=256)
def validator(schema: str) -> Any:
    """A schema's validator, with an empty registry so that a ``$ref`` never contacts a host."""
    import jsonschema
    from referencing import Registry

    parsed = json.loads(schema)
    kind = jsonschema.validators.validator_for(parsed, jsonschema.Draft202012Validator)
    try:
        kind.check_schema(parsed)
    except jsonschema.SchemaError as error:
        raise ValueError(f"its schema is not valid ({error.message[:100]})") from None
    if re.search(r'"\$ref": "(?!#)', schema) and '"$id"' not in schema:
        raise ValueError("its schema refers to another document, which is never fetched")
    return kind(parsed, registry=Registry())


def schema_for(shown_schema: Any, shared: str | None) -> str | None:
    return shared if shown_schema is None else json.dumps(shown_schema)


def _same(got: Any, wanted: Any, lenient: bool) -> bool:
    """Leniently, more fields are allowed, and so are case and a number in quotes."""
    if isinstance(got, dict) and isinstance(wanted, dict):
        fits = got.keys() >= wanted.keys() if lenient else got.keys() == wanted.keys()
        return fits and all(_same(got[name], part, lenient) for name, part in wanted.items())
    if isinstance(got, list) and isinstance(wanted, list):
        return len(got) == len(wanted) and all(map(_same, got, wanted, [lenient] * len(got)))
    if lenient and (number := as_number(wanted)) is not None:
        return as_number(got) == number
    if lenient and isinstance(got, str) and isinstance(wanted, str):
        return normalised(got) == normalised(wanted)
    return bool(got == wanted) and isinstance(got, bool) == isinstance(wanted, bool)


def json_value(shown: Shown, reply: Reply, lenient: bool, *, schema: str | None) -> Grade:
    """Valid against the schema if there is one, and equal to the key if there is one."""
    values = list(_values(final_part(reply.text or ""), lenient=lenient))
    if not values:
        return Grade(0, failure="invalid_json", unparsed=True)
    schema = schema_for(shown.item.schema, schema)
    valid = [value for value in values if schema is None or validator(schema).is_valid(value)]
    answer = json.dumps((valid or values)[-1])[:200]
    if not valid:
        return Grade(0, answer, "schema_violation")
    right = shown.gold is None or _same(valid[-1], json_in(shown.gold), lenient)
    return Grade(right, answer, None if right else "wrong_value")


def tool_call(shown: Shown, reply: Reply, lenient: bool) -> Grade:
    """Leniently, a call that is only written in the text counts too."""
    wanted, made = calls_in(shown.gold), calls_in(list(reply.tool_calls))
    if lenient and not made:
        for value in _values(final_part(reply.text or ""), lenient=True):
            with suppress(ValueError):
                made += [call for call in calls_in(value) if call[1] is not None]
    answer = json.dumps(made)[:200] if made else None
    if not (wanted and made):
        failure = "no_tool_call" if wanted else "unexpected_tool_call" if made else None
        return Grade(failure is None, answer, failure)
    if sorted(name for name, _ in made) != sorted(name for name, _ in wanted):
        return Grade(0, answer, "wrong_tool")
    right = any(
        all(
            name == expected and (arguments is None or _same(given, arguments, lenient))
            for (name, given), (expected, arguments) in zip(order, wanted, strict=True)
        )
        for order in islice(permutations(made), 5040)
    )
    return Grade(right, answer, None if right else "wrong_arguments")

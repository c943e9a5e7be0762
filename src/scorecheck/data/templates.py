"""Writing an item out as text: templates with placeholders, conversations and keys."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from scorecheck.data.items import Message

PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)\}|\{\{([^\W\d]\w*)\}\}")


def placeholders(text: str) -> list[str]:
    return [found[1] for found in PLACEHOLDER.finditer(text) if found[1]]


def fill(text: str, values: Mapping[str, Any]) -> str:
    """The text with its values put in, whose braces stay text. ``{{name}}`` gives ``{name}``."""
    return PLACEHOLDER.sub(lambda m: str(values[m[1]]) if m[1] else f"{{{m[2]}}}", text)


def transcript(messages: Sequence[Message], last: str) -> str:
    """A conversation for a model that takes only text."""
    if not messages:
        return last
    turns = [(m["role"], m.get("content") or json.dumps(m.get("tool_calls", ""))) for m in messages]
    if last:
        turns.append(("user", last))
    if len(turns) == 1:
        return str(turns[0][1])
    return "".join(f"{role.title()}: {content}\n" for role, content in turns) + "Assistant:"


def accepted(gold: Any) -> list[str]:
    """The answers that a key counts as right: it may be one, or a list."""
    return [str(each) for each in (gold if isinstance(gold, list) else [gold])]

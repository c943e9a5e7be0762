"""Small TOML files that a person writes, checked against a typed description."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from scorecheck.core import toml
from scorecheck.core.errors import InputError, check_version, suggest

Kind = TypeVar("Kind", bound=msgspec.Struct)


def read_settings(given: Any, kind: type[Kind], newest: int, page: str) -> Kind:
    """``given`` is a path, or the content as a dictionary. ``page`` lists the fields."""
    name, where = kind.__name__.lower(), "" if isinstance(given, Mapping) else given
    name, hint, content = f"{name} file", f"{page} lists the fields.", given
    if not isinstance(given, Mapping):
        content = toml.parse(toml.text_of(Path(given), "Check the path."), name, hint, where)
    check_version(name, content.get("format"), newest, where)
    if not set(content) - {"format"}:
        raise InputError(f"The {name} is empty.", hint, where)
    try:
        return msgspec.convert(_plain(content), kind)
    except msgspec.ValidationError as error:
        problem, _, field = str(error).partition(" - at `$")
        at = f" In {field.strip('.`')}." if field else ""
        if unknown := re.search(r"unknown field `(.*)`", problem):
            near = suggest(unknown[1], {*_fields(msgspec.inspect.type_info(kind))} - {unknown[1]})
            problem = f"There is no field {unknown[1]!r} here"
            hint = near if near.startswith("Did") else hint
            if field:
                hint += " A field below a [table] belongs to that table."
        raise InputError(f"{problem.replace('`', '')}.{at}", hint, where) from None


def _plain(value: Any) -> Any:
    """Dates become text."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.isoformat()[:10] if isinstance(value, date) else value


def _fields(info: Any) -> list[str]:
    inner = getattr(info, "item_type", None)
    own = getattr(info, "fields", ())
    return _fields(inner) if inner else [n for f in own for n in (f.name, *_fields(f.type))]

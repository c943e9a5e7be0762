"""Small TOML files that a person writes, checked against a typed description."""

import os
import re
import tomllib
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from scorecheck.errors import InputError, suggest

Kind = TypeVar("Kind", bound=msgspec.Struct)


def read_settings(given: Any, kind: type[Kind], newest: int, page: str) -> Kind:
    """``given`` is a path, or the content as a dictionary. ``page`` lists the fields."""
    name, where = kind.__name__.lower(), "" if isinstance(given, Mapping) else given
    content = given if isinstance(given, Mapping) else _parsed(given, name)
    if isinstance(version := content.get("format"), int) and version > newest:
        cause = f"This has format {version}, and this version reads up to {newest}."
        raise InputError(cause, "Upgrade scorecheck.", where)
    if not set(content) - {"format"}:
        raise InputError(f"The {name} file is empty.", f"{page} lists the fields.", where)
    try:
        return msgspec.convert(_plain(content), kind)
    except msgspec.ValidationError as error:
        problem, _, field = str(error).partition(" - at `$")
        at = f" In {field.strip('.`')}." if field else ""
        hint = f"{page} lists the fields."
        if unknown := re.search(r"unknown field `(.*)`", problem):
            near = suggest(unknown[1], {*_fields(msgspec.inspect.type_info(kind))} - {unknown[1]})
            problem = f"There is no field {unknown[1]!r} here"
            hint = near if near.startswith("Did") else hint
            hint += " A field below a [table] belongs to that table." * bool(field)
        raise InputError(f"{problem.replace('`', '')}.{at}", hint, where) from None


def _parsed(path: str | os.PathLike[str], name: str) -> dict[str, Any]:
    try:
        raw = Path(path).read_bytes()
        wide = raw[:2] in (b"\xff\xfe", b"\xfe\xff")  # as PowerShell writes
        return tomllib.loads(raw.decode("utf-16" if wide else "utf-8-sig"))
    except (OSError, TypeError) as error:
        cause = f"The {name} cannot be read ({getattr(error, 'strerror', None) or error})."
        raise InputError(cause, "Check the path.", path) from None
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        hint = 'Save it as UTF-8, with text in straight quotes, as in require = "better".'
        raise InputError(f"This is not TOML ({error}).", hint, path) from None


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

"""Reading a TOML file that a person may have written, with errors that name the cause."""

import io
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from scorecheck.core.decoding import decode
from scorecheck.core.errors import InputError

_LOOKALIKES = re.compile("[\u00a0\u200b\u2018\u2019\u201c\u201d\u202f\u3000]")


def text_of(path: Path, hint: str) -> str:
    """A file's text, with any line end as a line feed. ``hint`` says what kind of file to name."""
    try:
        return io.StringIO(decode(path.read_bytes()), newline=None).read()
    except OSError as error:
        raise InputError(f"This cannot be read ({error.strerror or error}).", hint, path) from None


def parse(text: str, what: str, hint: str, where: object) -> dict[str, Any]:
    """The content of a TOML text. ``what`` names its kind in an error, as in "plan"."""
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"This is not a TOML {what} ({error})."
        raise InputError(cause, _pasted(text, str(error)) or hint, where) from None
    if not content:
        raise InputError(f"The {what} is empty.", "Check that it was saved.", where)
    return content


def _pasted(text: str, fault: str) -> str | None:
    """What copying from a web page or a chat left just where the parser stopped."""
    if not (place := re.search(r"line (\d+), column (\d+)", fault)):
        return None
    rest = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :]
    if rest.startswith("```"):
        return "Remove the lines of backticks that came with it."
    if found := _LOOKALIKES.match(rest):
        return f"That is a {unicodedata.name(found[0]).lower()}: type a plain one in its place."
    return None

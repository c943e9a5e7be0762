"""A watermark's key: where it comes from, and how a store knows it again without holding it.

No message here repeats what the user gave, since that may be the key in the wrong place.
"""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from scorecheck.core.decoding import decode
from scorecheck.core.errors import UsageError
from scorecheck.data.store import Store

VARIABLE, CHECK = "SCORECHECK_WATERMARK_KEY", "watermark_check"
WHERE = f"Put it in the environment variable {VARIABLE}, or in a --watermark-key-file."


class Key:
    """It prints as nothing, so that no log or traceback can show it."""

    __slots__ = ("number",)

    def __init__(self, number: int) -> None:
        self.number = number

    def __repr__(self) -> str:
        return "Key([redacted])"


def key_from(options: Mapping[str, Any]) -> Key:
    """The watermark's key: from the argument, else the file, else the environment."""
    given, source = options.get("watermark_key"), "watermark_key"
    if (file := options.get("watermark_key_file")) is not None:
        if given is not None:
            raise UsageError("The watermark key was given twice.", "Give the key or its file.")
        given, source = _content(file), "--watermark-key-file"
    elif given is None:
        given, source = os.environ.get(VARIABLE, "").strip() or None, VARIABLE
    if given is None:
        raise UsageError("There is no watermark key.", WHERE)
    if isinstance(given, str) and re.fullmatch(r"[0-9]{1,19}", given.strip()):
        given = int(given)
    if isinstance(given, bool) or not isinstance(given, Integral) or not 0 < int(given) < 2**63:
        hint = "It is transformers' hashing_key: write its digits alone."
        raise UsageError(f"The key in {source} is not a whole number from 1 to 2^63 - 1.", hint)
    return Key(int(given))


def _content(file: Any) -> str:
    try:
        with Path(file).open("rb") as opened:
            start = opened.read(1024)
    except (OSError, TypeError, ValueError) as error:
        why = getattr(error, "strerror", None) or "it is no path"
    else:
        return decode(start)
    cause = f"The --watermark-key-file cannot be read ({why})."
    raise UsageError(cause, "Name a file that holds the key's digits.")


def _check(key: Key, salt: str) -> str:
    """Salted and slow, so that trying a key costs more here than against the texts themselves.

    It keeps 20 bits: enough to catch a mistake, and too few to single out one of 2^32 keys.
    """
    digest = hashlib.scrypt(b"%d" % key.number, salt=salt.encode(), n=2**15, r=8, p=1, maxmem=2**26)
    return f"scrypt-1:{salt}:{digest.hex()[:5]}"


def _kept(store: Store) -> str | None:
    """The key's check value, from the attempt that made the first watermarked reply."""
    found = store.sql(
        "SELECT environment FROM attempts WHERE number IN (SELECT attempt FROM replies JOIN models "
        "USING (run, model) WHERE json_extract(identity, '$.watermark') NOT NULL) ORDER BY number"
    ).fetchone()
    return str(json.loads(found[0]).get(CHECK)) if found else None


def key_fits(store: Store, key: Key) -> bool:
    """Whether the store's watermarked texts, if it has any, were made with this key."""
    kept = _kept(store)
    return kept is None or kept == _check(key, kept.partition(":")[2].partition(":")[0])


def check_value(store: Store, key: Key) -> str:
    """What an attempt records in place of its key."""
    if not key_fits(store, key):
        hint = "Give the key that they were made with, or use a new --store."
        raise UsageError("This store's texts were watermarked with another key.", hint, store.path)
    return _kept(store) or _check(key, secrets.token_hex(16))

"""Turning bytes into text. Every file that a person may have saved comes through here."""

import math
from pathlib import Path

EIGHT_BIT = ["utf_8", "cp1252", "latin_1"]  # the last reads any bytes, so there is always a match
_MARKED, _UNMARKED = ["utf_16", "utf_32"], ["utf_16_le", "utf_16_be"]


def encoding_of(raw: bytes, *, unmarked: bool = False) -> str:
    """The name of the codec that reads these bytes.

    ``unmarked`` also allows UTF-16 with no byte-order mark. Only the look of the text shows that,
    and by its look a UTF-8 table of symbols may be called Windows-1252. Otherwise one character is
    looked at, so that the first candidate in which all the bytes are valid is the best.
    """
    from charset_normalizer import from_bytes

    match = from_bytes(
        raw, cp_isolation=[*EIGHT_BIT, *_MARKED, *(_UNMARKED if unmarked else ())],
        steps=1, chunk_size=128 if unmarked else 1, threshold=math.inf, preemptive_behaviour=False,
    ).best()  # fmt: skip
    assert match is not None
    return "utf_8_sig" if match.bom and match.encoding == "utf_8" else match.encoding


def decode(raw: bytes) -> str:
    """The text in these bytes, without its byte-order mark.

    >>> {decode("Café €5".encode(name)) for name in ("utf-8-sig", "utf-16", "cp1252")}
    {'Café €5'}
    """
    return raw.decode(encoding_of(raw))


def read_text(path: Path) -> str:
    """A small file's text, with each end of a line as a newline."""
    return path.read_text(encoding_of(path.read_bytes()))

"""Turning bytes into text. Every file that a person may have saved comes through here."""

import math
from pathlib import Path

EIGHT_BIT = ["utf_8", "cp1252", "latin_1"]  # the last reads any bytes, so there is always a match
_MARKED, _UNMARKED = ["utf_16", "utf_32"], ["utf_16_le", "utf_16_be"]
_OPENING = 128


def encoding_of(raw: bytes) -> str:
    """The name of the codec that reads these bytes.

    UTF-16 with no byte-order mark is a candidate only beside a NUL, which its commas and line ends
    hold, since by its look alone a table of symbols can be anything. Otherwise one character is
    looked at, so that the first candidate in which all the bytes are valid is the best.
    """
    from charset_normalizer import from_bytes

    unmarked = _UNMARKED if b"\0" in raw[:_OPENING] else []
    match = from_bytes(
        raw, cp_isolation=[*EIGHT_BIT, *_MARKED, *unmarked],
        steps=1, chunk_size=_OPENING if unmarked else 1, threshold=math.inf,
        preemptive_behaviour=False,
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

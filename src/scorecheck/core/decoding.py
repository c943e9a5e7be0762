"""Turning bytes into text. Every file that a person may have saved comes through here."""

import math
from pathlib import Path

# The candidates, each with its rank. Those of lower rank are preferred wherever they are legible:
# by its own ranking, charset-normalizer takes some valid UTF-8 tables for Windows-1252 or UTF-16.
EIGHT_BIT = {"utf_8": 0, "cp1252": 1, "latin_1": 2}
_ANY = EIGHT_BIT | dict.fromkeys(("utf_16", "utf_32", "utf_16_le", "utf_16_be"), 3)
_OPENING = 128  # characters, by which legibility is judged; all the bytes must be valid
_ILLEGIBLE = 2.5  # its measure of mess: a table of symbols has up to 2, and misread UTF-16 has 4


def encoding_of(raw: bytes, *, eight_bit: bool = False) -> str:
    """The name of the codec that reads these bytes. Binary data gets Latin-1, which reads any.

    ``eight_bit`` is for a part of a file that is known not to be UTF-16 or UTF-32.
    """
    from charset_normalizer import from_bytes

    ranks, mess = (EIGHT_BIT, math.inf) if eight_bit else (_ANY, _ILLEGIBLE)
    matches = from_bytes(
        raw, steps=1, chunk_size=_OPENING, threshold=mess, cp_isolation=list(ranks),
        preemptive_behaviour=False,
    )  # fmt: skip
    match = min(matches, key=lambda match: ranks[match.encoding], default=None)
    if match is None:
        return "latin_1"
    return "utf_8_sig" if match.bom and match.encoding == "utf_8" else match.encoding


def decode(raw: bytes, *, eight_bit: bool = False) -> str:
    """The text in these bytes, without its byte-order mark.

    >>> {decode("Café €5".encode(name)) for name in ("utf-8-sig", "utf-16", "cp1252")}
    {'Café €5'}
    """
    return raw.decode(encoding_of(raw, eight_bit=eight_bit))


def read_text(path: Path) -> str:
    """A small file's text, with each end of a line as a newline."""
    return path.read_text(encoding_of(path.read_bytes()))

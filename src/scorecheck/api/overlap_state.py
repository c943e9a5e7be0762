"""The finished pieces of a scan, kept as JSON Lines so that it can resume."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from scorecheck.analyses.contamination.overlap.search import RULES, Sighting
from scorecheck.errors import UsageError
from scorecheck.readers.corpus import Piece

FORMAT, VERSION = "scorecheck overlap scan", 1


class Header(msgspec.Struct):
    format: str
    version: int
    rules: int = 0
    items: str = ""  # their fingerprint


class Searched(msgspec.Struct):
    """Lines and rows count from the start of the piece."""

    piece: str
    units: int
    read: int
    sightings: list[Sighting]
    tainted: list[int]
    faults: list[str]
    broken: bool


def name_of(piece: Piece) -> str:
    """It changes when the file does."""
    return f"{piece.file.path}|{piece.file.size}|{piece.file.modified}|{piece.span}"


@contextmanager
def journal(
    path: Path | None, items: str, replay: Callable[[Searched], None]
) -> Iterator[Callable[[Searched], None]]:
    """Replays what was saved, and gives the function that saves more."""
    if path is None:
        yield lambda _: None
        return
    try:
        file = path.open("a+b")
    except OSError as error:
        cause = f"This cannot be written ({error.strerror})."
        raise UsageError(cause, "Name a file in a folder that exists.", path) from None

    def save(entry: Header | Searched) -> None:
        file.write(msgspec.json.encode(entry) + b"\n")
        file.flush()

    with file:
        file.seek(0)
        if line := file.readline(2**12):
            _check(line, items, path)
        else:
            save(Header(FORMAT, VERSION, RULES, items))
        for line in file:
            with suppress(msgspec.DecodeError, UnicodeError):  # cut off, so its piece is redone
                replay(msgspec.json.decode(line, type=Searched))
        if line and not line.endswith(b"\n"):
            file.write(b"\n")
        yield save


def _check(line: bytes, items: str, path: Path) -> None:
    header = Header("", 0)
    with suppress(msgspec.DecodeError, UnicodeError):
        header = msgspec.json.decode(line, type=Header)
    if header.format != FORMAT:
        raise UsageError("This file is not a saved scan.", "Choose another name.", path)
    if header.version > VERSION:
        raise UsageError("A later scorecheck saved this scan.", "Upgrade scorecheck.", path)
    if (header.items, header.rules) != (items, RULES):
        what = "looked for other items" if header.items != items else "used other matching rules"
        raise UsageError(f"This saved scan {what}.", "Choose another name to start anew.", path)

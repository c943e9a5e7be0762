"""The finished pieces of a scan, kept as JSON Lines so that it can resume."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from scorecheck.core.errors import UsageError, check_version
from scorecheck.core.journal import Journal
from scorecheck.features.contamination.overlap.search import RULES, BestMatch
from scorecheck.io.corpus import Piece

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
    sightings: list[BestMatch]
    tainted: list[int]
    faults: list[str]
    broken: bool


def name_of(piece: Piece) -> str:
    """A key for a piece of the corpus, which changes when its file does."""
    return f"{piece.file.path}|{piece.file.size}|{piece.file.modified}|{piece.span}"


def resumed(
    path: Path | None, items: str, replay: Callable[[Searched], None]
) -> Callable[[Searched], None]:
    """Replays what was saved, and gives the function that saves more."""
    if path is None:
        return lambda _: None
    journal = Journal(path, "piece", "--resume")

    def save(entry: Header | Searched) -> None:
        journal.add(msgspec.json.encode(entry) + b"\n")

    lines = (line for line, _ in journal.lines())
    if header := next(lines, None):
        _check(header, items, path)
    else:
        save(Header(FORMAT, VERSION, RULES, items))
    for line in lines:
        with suppress(msgspec.DecodeError, UnicodeError):  # damaged, so its piece is redone
            replay(msgspec.json.decode(line, type=Searched))
    return save


def _check(line: bytes, items: str, path: Path) -> None:
    header = Header("", 0)
    with suppress(msgspec.DecodeError, UnicodeError):
        header = msgspec.json.decode(line, type=Header)
    if header.format != FORMAT:
        raise UsageError("This file is not a saved scan.", "Choose another name.", path)
    check_version("saved scan", header.version, VERSION, path)
    if (header.items, header.rules) != (items, RULES):
        what = "looked for other items" if header.items != items else "used other matching rules"
        raise UsageError(f"This saved scan {what}.", "Choose another name to start anew.", path)

"""A corpus's files, their formats, and the pieces that can be read apart from each other."""

import bz2
import json
import lzma
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Literal

import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.io.corpus.wrapped import is_wrapper
from scorecheck.io.files import jsonl, limits
from scorecheck.io.files.source import CHUNK, Source
from scorecheck.io.folders import walk

Kind = Literal["text", "jsonl", "json", "parquet", "unreadable"]
PIECE = 8 * 2**20  # bytes; a huge file's pieces are up to 32 times that
UNREADABLE = (InputError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException)
_CLUTTER = re.compile(r"\.git\w*|\.DS_Store|\._.*|\..*\.crc|__MACOSX|__pycache__")
_HIDDEN = "It is hidden, and was not searched. Name it with --corpus too."
_BINARY = (b"PK\x03\x04", b"%PDF-", b"\x1f\x8b", b"(\xb5/\xfd", b"\x04\x22\x4d\x18", b"7z\xbc\xaf")


class Packed(Source):
    """Corpora also come as bzip2 and xz."""

    @cached_property
    def packing(self) -> str | None:
        with self.open() as file:
            magic = file.read(10)
        if re.match(rb"BZh\d(1AY&SY|\x17rE8P\x90)", magic):
            return "bzip2"
        return "xz" if magic.startswith(b"\xfd7zXZ\0") else Source(self.path).packing

    def unpacked(self, size: int = CHUNK) -> Iterator[bytes]:
        if self.packing not in ("bzip2", "xz"):
            yield from super().unpacked(size)
            return
        unpack, total = bz2.BZ2File if self.packing == "bzip2" else lzma.LZMAFile, 0
        with self.open() as file, unpack(file) as stream:
            try:
                while chunk := self._read(stream, size):
                    limits.check_unpacked(total := total + len(chunk), file.tell(), self)
                    yield chunk
            except lzma.LZMAError as error:
                raise InputError(f"The xz data is damaged ({error}).") from None


@dataclass(frozen=True)
class File:
    path: Path  # absolute, so that a worker elsewhere finds it
    label: str  # as the user would write it
    within: Path  # its place in a copy of the corpus
    size: int = 0
    modified: int = 0
    kind: Kind = "unreadable"
    divisible: bool = False
    fault: str = ""  # why it is unreadable

    @property
    def unit(self) -> str:
        return {"parquet": "row", "json": "record"}.get(self.kind, "line")


@dataclass(frozen=True)
class Piece:
    """``span`` is in bytes, or in rows of Parquet. Without one, the piece is the whole file."""

    file: File
    size: int
    span: tuple[int, int] | None = None


def files_of(paths: Sequence[str | os.PathLike[str]]) -> list[File]:
    """Every file once, in a fixed order. What is hidden inside a folder is listed as unread."""
    unread: dict[Path, Path] = {}
    found: dict[Path, tuple[Path, Path]] = {}
    for given in map(Path, paths):
        if not (given.is_dir() or given.is_file()):
            raise InputError("There is no such file or folder.", "Check the corpus's path.", given)
        hidden: list[Path] = []
        try:
            for path in walk(given, hidden=hidden) if given.is_dir() else [given]:
                found.setdefault(Path(os.path.realpath(path)), (path, given))
        except OSError as error:
            cause = f"The folder cannot be listed ({error.strerror})."
            raise InputError(cause, "Check its permissions.", error.filename) from None
        unread |= {Path(os.path.realpath(p)): p for p in hidden if not _CLUTTER.fullmatch(p.name)}
    named = {Path(os.path.realpath(given)) for given in paths}
    if not found:
        hint = "Name text, JSON Lines or Parquet files, or folders of them."
        raise InputError("The corpus holds no files.", hint, ", ".join(map(str, paths)))
    roots = [os.path.normpath(Path(given).absolute()) for given in paths]
    root = Path(os.path.commonpath(roots))
    root = root if root.is_dir() else root.parent
    return [
        _described(real, str(path), Path(os.path.relpath(path, root)))
        for real, (path, _) in found.items()
    ] + [
        File(real, str(path), Path(os.path.relpath(path, root)), fault=_HIDDEN)
        for real, path in unread.items()
        if real not in named and real not in found
    ]


def _described(path: Path, label: str, within: Path) -> File:
    source = Packed(path, label=label)
    try:
        kind, status = _kind(source), path.stat()
    except UNREADABLE as error:
        return File(path, label, within, fault=fault_of(error))
    has_lines = kind != "json" and source.is_eight_bit and not source.ends_lines_with_returns
    divisible = not source.packing and (kind == "parquet" or has_lines)
    return File(path, label, within, status.st_size, status.st_mtime_ns, kind, divisible)


def fault_of(error: BaseException) -> str:
    if isinstance(error, InputError):
        return error.cause
    return f"It cannot be read ({str(error).partition(chr(10))[0][:120]})."


def _kind(source: Source) -> Kind:
    name = source.label.lower()
    if source.head.startswith(b"PAR1"):
        return "parquet"
    if source.head.startswith(b"version https://git-lfs"):
        raise InputError("It is a Git LFS pointer, not the data.")
    if name.endswith(".parquet"):
        raise InputError("It is not a Parquet file.")
    start = source.start
    odd = len(re.findall("[\0-\x08\x0e-\x19]", start[:4096]))
    # An array of token ids can pass for UTF-16, in which it shows few control characters.
    tolerated = 2 + len(start[:4096]) / 50 if source.is_eight_bit else 2
    if source.head.startswith(_BINARY) or odd > tolerated:
        raise InputError("It is not text, JSON or Parquet.")
    named = bool(re.search(r"\.(jsonl|ndjson)(\.\w+)?$", name))
    if not re.match(r'\{\s*"|\[\s*[\[{"]', start):
        return "jsonl" if named else "text"
    first, _, rest = start.replace("\r", "\n").partition("\n")
    if first[0] == "{" and not (named or rest.strip()) and _is_one_wrapper(source):
        return "json"
    try:
        json.loads(first)
    except (ValueError, RecursionError):
        if rest.strip() and re.match(r'\{"', rest.lstrip()) and first[0] == "{":
            return "jsonl"  # whose first line is damaged
        if not rest.strip() and first[0] == "{":
            return "jsonl"  # whose first line is long
        if ".json" not in name or (named and len(first.strip()) > 1):
            return "jsonl" if named else "text"
        return "json"
    return "jsonl" if rest.strip() or first[0] == "{" else "json"


def _is_one_wrapper(source: Source) -> bool:
    """Whether the file is a single line, which holds many records."""
    line = bytearray()
    with suppress(ValueError, RecursionError, *UNREADABLE):
        for chunk in Packed(source.path, label=source.label).utf8():
            line += chunk
            if len(line) > limits.RECORD_BYTES or re.search(rb"\n\s*\S", chunk):
                return False
        return is_wrapper(jsonl.decode(bytes(line)))
    return False


def pieces_of(file: File) -> list[Piece]:
    """The cuts depend on the file alone, so a scan can resume on another number of workers."""
    count = file.size // min(max(PIECE, file.size // 256), 32 * PIECE)
    if file.kind == "parquet":
        count //= 8  # a piece may have to decode a row group that it only partly holds
    if count < 2 or not file.divisible:
        return [Piece(file, file.size)]
    total = file.size
    if file.kind == "parquet":
        try:
            total = pl.scan_parquet(file.path, glob=False).select(pl.len()).collect().item()
        except UNREADABLE:
            return [Piece(file, file.size)]
    edges = [total * part // count for part in range(count + 1)]
    return [Piece(file, file.size // count, span) for span in pairwise(edges)]

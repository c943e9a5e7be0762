"""The documents in one piece of a corpus. Damage is noted, and what is legible is still read."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import polars as pl

from scorecheck.core import decoding
from scorecheck.core.errors import InputError
from scorecheck.io.corpus.files import UNREADABLE, Packed, Piece, fault_of
from scorecheck.io.corpus.wrapped import is_prose, records_in
from scorecheck.io.files import jsonl, limits


@dataclass(frozen=True)
class Documents:
    """About a megabyte of a file. Lines and rows count from 0 at the start of their piece.

    Either each text is one record's, or the only text is a stretch of running text. A stretch
    comes with some of what surrounds it, and ``own`` gives the bytes that no other stretch has.
    """

    texts: Sequence[bytes]  # valid UTF-8
    numbers: Sequence[int]  # each text's first line, or its row
    records: Sequence[Any] = ()  # as parsed, with any dates and other fields
    own: tuple[int, int] | None = None


BATCH = 2**20  # bytes
_LABEL = 27  # bytes that can name a record, but not hold an item
_NOT_UTF8 = "Some of it is not UTF-8 text."
_NOT_JSON = "Some lines are not valid JSON, and were searched as plain text."
_TOKENS = "It holds token ids without their text. Decode them to search them."
_NESTED = re.compile(r'\s*[\[{"]')
_ID_FIELDS = ("input_ids", "token_ids", "tokens")


def text_of(record: Any, ids: list[list[Any]]) -> bytes:
    """All the text in a record, in order, so that no layout of chats or fields need be known.

    A number or a very short value says little without its name, and a name that is prose is text
    too. Lists that may be token ids are added to ``ids``.

    >>> text_of({"messages": [{"role": "user", "content": "Why?"}], "answer": 2}, [])
    b'user\\nWhy?\\nanswer: 2'
    """
    parts: list[str] = []
    _gather(record, parts, ids)
    return "\n".join(parts).encode(errors="replace")


def _gather(value: Any, parts: list[str], ids: list[list[Any]]) -> None:
    if isinstance(value, dict):
        for name, each in value.items():
            if len(name) > 8 and is_prose(name):  # the first test saves a call
                parts.append(name)
                _gather(each, parts, ids)
            elif type(each) is str and (len(each) > 3 or name in ("content", "value", "text")):
                if "\\" in each:
                    _gather(each, parts, ids)
                else:
                    parts.append(each)
            elif isinstance(each, str | int | float):
                parts.append(f"{name}: {each}")
            elif name in _ID_FIELDS and type(each) is list and each and type(each[0]) is int:
                ids.append(each)
            else:
                _gather(each, parts, ids)
    elif isinstance(value, str):
        if "\\" in value and _NESTED.match(value):  # escapes would hide its text
            with suppress(ValueError, RecursionError, msgspec.DecodeError):
                return _gather(jsonl.ANY.decode(value), parts, ids)
        parts.append(value)
    elif isinstance(value, list):
        if value and type(value[0]) is int and len(value) > 26:
            return ids.append(value)
        for each in value:
            _gather(each, parts, ids)
    elif isinstance(value, bytes):
        parts.append(value.decode(errors="replace") if b"\0" not in value[:1024] else "")
    elif isinstance(value, int | float):
        parts.append(str(value))
    return None


def _is_tokenised(text: bytes, ids: list[list[Any]]) -> bool:
    """Whether the text is too short for what the ids spell. Padding repeats; hashes are big."""
    for own in ids:
        with suppress(TypeError):  # not all are numbers
            if len(text) < 1.5 * len(distinct := set(own)) and max(distinct) < 2**21:
                return True
    return False


def value_of(source: Packed) -> Any:
    """The content of a file that is one JSON value. It has to be held whole."""
    raw = bytearray()
    for chunk in source.utf8():
        raw += chunk
        if len(raw) > limits.RECORD_BYTES:
            raise InputError("It is one JSON value of over 512 MiB; write it as JSON Lines.")
    try:
        return jsonl.decode(bytes(raw))
    except (ValueError, RecursionError):
        raise InputError("It is not valid JSON.") from None


@contextmanager
def rows_of(source: Packed) -> Iterator[pl.LazyFrame]:
    if source.packing:
        with source.seekable() as file:
            yield pl.scan_parquet(file)
    else:
        yield pl.scan_parquet(source.path, glob=False)


class Stream:
    """Iterate once. Running text comes with ``context`` bytes on each side of each stretch."""

    def __init__(self, piece: Piece, context: int = 0) -> None:
        self.piece, self.context = piece, context
        self.source = Packed(piece.file.path, label=piece.file.label)
        self.units = 0  # line ends, rows or records passed
        self.read = 0  # bytes of text
        self.broken = False  # reading stopped short, or much could not be searched
        self._faults: set[str] = set()

    @property
    def faults(self) -> list[str]:
        return sorted(self._faults)

    def __iter__(self) -> Iterator[Documents]:
        file = self.piece.file
        try:
            if file.kind == "unreadable":
                raise InputError(file.fault)
            if self.source.size != file.size:
                raise InputError("It changed during the scan.")
            ways = {"text": self._text, "jsonl": self._lines, "json": self._array}
            for documents in ways.get(file.kind, self._rows)():
                start, end = documents.own or (0, sum(map(len, documents.texts)))
                self.read += end - start
                yield documents
            if self.source.ended_early:
                raise InputError("It is cut off.")
        except UNREADABLE as error:
            self.broken = True
            self._faults.add(fault_of(error))

    def _valid(self, raw: bytes) -> bytes:
        """Valid UTF-8, with a question mark for each stray byte so that nothing moves."""
        try:
            raw.isascii() or raw.decode()
        except UnicodeDecodeError:
            self._faults.add(_NOT_UTF8)
            return raw.decode(errors="surrogateescape").encode(errors="replace")
        return raw

    def _text(self) -> Iterator[Documents]:
        margin, left = self.context + 8, 2**63  # bytes of its own that are still to come
        held, start = b"", 0  # its own text resumes at held[start]
        if span := self.piece.span:
            start, left = min(span[0], margin), span[1] - span[0]
            self.source.span = (span[0] - start, span[1] + margin)
        first, chunks = not span or span[0] == start, self.source.utf8()
        if self.source.ends_lines_with_returns:
            chunks = (chunk.replace(b"\r", b"\n") for chunk in chunks)
        while left > 0:
            parts, size = [held], len(held)
            while size < start + BATCH + margin and (chunk := next(chunks, None)) is not None:
                parts.append(chunk)
                size += len(chunk)
            if size <= start:
                return
            held, end = b"".join(parts), min(size, start + min(left, BATCH))
            low, high = 0 if first else _whole(held, 0), _whole(held, end + self.context)
            line = self.units - held.count(b"\n", low, start)
            yield Documents([self._valid(held[low:high])], [line], own=(start - low, end - low))
            self.units += held.count(b"\n", start, end)
            left -= end - start
            first = first and end <= margin
            held, start = held[max(0, end - margin) :], min(end, margin)

    def _lines(self) -> Iterator[Documents]:
        if span := self.piece.span:
            self.source.span = (self._line_start(span[0]), self._line_start(span[1]))
        for block in _joined(self.source.blocks()):
            lines = io.BytesIO(block).readlines()  # faster than split
            numbers, records = [], []
            for number, line in enumerate(lines, self.units):
                try:
                    records.append(jsonl.ANY.decode(line))
                except (ValueError, RecursionError, msgspec.DecodeError):
                    if not decoding.decode(line := line.strip(b" \t\r\n\x1a\0")):
                        continue
                    records.append(self._odd(self._valid(line)))
                numbers.append(number)
            self.units += len(lines)
            yield self._documents(records, numbers)

    def _odd(self, line: bytes) -> Any:
        try:
            return jsonl.decode(line)
        except (ValueError, RecursionError):
            self._faults.add(_NOT_JSON)
            return re.sub(r"\\[nrt]", " ", line.decode())

    def _line_start(self, at: int) -> int:
        """Where the first line begins that does not begin before this byte."""
        if not at:
            return 0
        with self.source.open() as file:
            file.seek(at - 1)
            while (part := file.readline(BATCH)) and not part.endswith(b"\n"):
                pass
            return file.tell()

    def _array(self) -> Iterator[Documents]:
        records = records_in(value_of(self.source))
        for start in range(0, len(records), 500):
            yield self._next(records[start : start + 500])

    def _rows(self) -> Iterator[Documents]:
        with rows_of(self.source) as rows:
            if span := self.piece.span:
                rows = rows.slice(span[0], span[1] - span[0])
            kinds = rows.collect_schema().dtypes()
            if not any(re.search("String|Binary|Categorical|Enum", str(k)) for k in kinds):
                raise InputError("It has no column of text.")
            for frame in rows.collect_batches(chunk_size=500):
                yield self._next(frame.to_dicts())

    def _next(self, records: list[Any]) -> Documents:
        self.units += len(records)
        return self._documents(records, list(range(self.units - len(records), self.units)))

    def _documents(self, records: list[Any], numbers: list[int]) -> Documents:
        texts, ids, tokenised = [], list[list[Any]](), 0
        try:
            for record in records:
                text = text_of(record, ids)
                if ids:
                    if _is_tokenised(text, ids):
                        tokenised += 1
                        text = text if len(text) > _LABEL else b""
                    ids.clear()
                texts.append(text)
        except RecursionError:
            raise limits.too_deep("") from None
        if tokenised:
            self._faults.add(_TOKENS)
            self.broken |= 2 * tokenised > len(records)
        return Documents(texts, numbers, records)


def _whole(raw: bytes, at: int) -> int:
    """The next place that is not inside a character."""
    for step in range(4):
        if at + step >= len(raw) or raw[at + step] & 0xC0 != 0x80:
            return at + step
    return at


def _joined(blocks: Iterable[bytes]) -> Iterator[bytes]:
    held: list[bytes] = []
    for block in blocks:
        held.append(block)
        if sum(map(len, held)) >= BATCH:
            yield b"".join(held)
            held = []
    if held:
        yield b"".join(held)

"""One JSON document, walked piece by piece so that memory follows the largest piece."""

import json
import re
from collections.abc import Iterator
from typing import Any

from scorecheck.core.errors import InputError
from scorecheck.io.files import limits
from scorecheck.io.files.source import Source

_SPACE = re.compile(r"[ \t\r\n\x1a]*")
_PARSER = json.JSONDecoder()


class _Ended(Exception):
    """The text stopped before the document did."""


class Document:
    """A cursor in a JSON document.

    Loop over :meth:`keys`, and for each key take its :meth:`value`, its :meth:`elements` or its
    own :meth:`keys`. As a context manager it reports a cut-off file with the number of elements
    read, or with ``--partial`` just ends the block.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.rows = 0
        self._chunks = source.text_chunks()
        self._text = ""
        self._at = 0
        self._lines_dropped = 0

    def __enter__(self) -> "Document":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        if kind is _Ended or (kind is None and self.source.ended_early):
            self.source.cut_off(self.rows, self._line(len(self._text)))
            return True
        return False

    def peek(self) -> str:
        """The next character that is not white space; empty at the end of the file."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._more():
                return self._text[self._at : self._at + 1]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _PARSER.raw_decode(self._text, self._at)
            except RecursionError:
                raise limits.too_deep(self.source) from None
            except json.JSONDecodeError as error:
                unfinished = error.msg.startswith("Unterminated") or (
                    re.fullmatch(r"[\w.+\\-]{0,12}\s*", self._text[error.pos :]) is not None
                )
                if not unfinished:
                    raise self._invalid(error.msg, error.pos) from None
                if not self._more():
                    raise _Ended from None
            except ValueError as error:  # an integer of thousands of digits
                raise self._invalid(str(error), self._at) from None
            else:
                # A number at the end of the text may go on in the next chunk.
                if end < len(self._text) - 2 or not self._more():
                    self._at = end
                    return value

    def keys(self) -> Iterator[str]:
        for _ in self._entries("{", "}"):
            key = self.value()
            if not isinstance(key, str):
                raise self._invalid("Expecting a key in quotes", self._at)
            self._expect(":")
            yield key

    def elements(self) -> Iterator[Any]:
        if self.peek() == "n":
            self.value()  # null stands for an empty list
            return
        for _ in self._entries("[", "]"):
            element = self.value()
            self.rows += 1
            yield element

    def finish(self) -> None:
        """Refuse anything after the document."""
        if self.peek():
            raise self._invalid("More text follows the end of the document", self._at)

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        if self.peek() == closing:
            self._at += 1
            return
        while True:
            yield
            if self._expect("," + closing) == closing:
                return

    def _expect(self, allowed: str) -> str:
        if not (found := self.peek()):
            raise _Ended
        if found not in allowed:
            raise self._invalid(f"Expecting {' or '.join(map(repr, allowed))}", self._at)
        self._at += 1
        return found

    def _more(self) -> bool:
        """Read at least as much again as is pending, so that retries cost linear time."""
        pending = len(self._text) - self._at
        if pending > limits.RECORD_BYTES:
            raise limits.too_long(self.source)
        pieces, size = [], 0
        while size <= min(pending, limits.RECORD_BYTES - pending):
            if (chunk := next(self._chunks, None)) is None:
                break
            pieces.append(chunk)
            size += len(chunk)
        if not size:
            return False
        self._lines_dropped += self._text.count("\n", 0, self._at)
        self._text, self._at = "".join([self._text[self._at :], *pieces]), 0
        return True

    def _line(self, position: int) -> int:
        return self._lines_dropped + self._text.count("\n", 0, position) + 1

    def _invalid(self, cause: str, position: int) -> InputError:
        return InputError(
            f"This is not valid JSON ({cause}).",
            "Mend the file there, or fetch it again.",
            f"{self.source}, line {self._line(position)}",
        )


def whole(source: Source) -> Any:
    """A small document, all at once."""
    with Document(source) as document:
        value = document.value()
        document.finish()
    return value

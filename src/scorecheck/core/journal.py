"""A JSON Lines file that takes each piece of work as it finishes, so that a command can resume."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from scorecheck.core.errors import InputError, UsageError, check_version

Row = TypeVar("Row", bound=msgspec.Struct)


@dataclass(frozen=True)
class Journal:
    """Each record opens with the key ``first``. ``flag`` is the option that names the file."""

    path: Path
    first: str
    flag: str

    def lines(self) -> Iterator[tuple[bytes, str]]:
        """Each line and its place. Read them all before adding any.

        Only then is a last record that was cut short removed, so a caller that refuses a line
        leaves the file as it was.
        """
        self.add(b"")  # nothing is paid for before it is known that it can be kept
        line = b""
        with self._explained():
            with self.path.open("rb") as file:
                for number, line in enumerate(file, 1):
                    if line.strip() and not self._cut_short(line):
                        yield line.removeprefix(b"\xef\xbb\xbf"), f"{self.path}, line {number}"
            if self._cut_short(line):
                os.truncate(self.path, self.path.stat().st_size - len(line))
            elif line and not line.endswith(b"\n"):
                self.add(b"\n")

    def add(self, lines: bytes, *, sync: bool = False) -> None:
        """Append lines. With ``sync``, they outlast the machine and not just the process."""
        with self._explained(), self.path.open("ab") as file:
            file.write(lines)
            if sync and self.path.is_file():
                file.flush()
                os.fsync(file.fileno())

    def _cut_short(self, line: bytes) -> bool:
        start = f'{{"{self.first}":'.encode()
        if not line or line.endswith(b"\n") or not start.startswith(line[: len(start)]):
            return False
        try:
            json.loads(line)
        except (ValueError, RecursionError):
            return True
        return False

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = f"Finished work cannot be kept here ({error.strerror or error})."
            raise UsageError(cause, f"Name a writable file with {self.flag}.", self.path) from None


@dataclass(frozen=True)
class Saved(Generic[Row]):
    """Typed rows in the journal that --save names, each marked with its format. It may be None."""

    path: Path | None
    kind: type[Row]
    mark: str
    format: int

    def rows(self) -> list[Row]:
        if self.path is None:
            return []
        if self.path.suffix != ".jsonl":
            cause = f"{self.kind.__name__}s are saved as JSON Lines."
            raise UsageError(cause, "End the name with .jsonl.", self.path)
        return [self._decoded(*each) for each in Journal(self.path, self.mark, "--save").lines()]

    def add(self, rows: Iterable[Row]) -> None:
        if self.path is not None:
            records = ({self.mark: self.format, **msgspec.to_builtins(row)} for row in rows)
            lines = b"".join(msgspec.json.encode(record) + b"\n" for record in records)
            Journal(self.path, self.mark, "--save").add(lines)

    def _decoded(self, line: bytes, where: str) -> Row:
        name = self.kind.__name__.lower()
        with suppress(msgspec.DecodeError, KeyError, TypeError, UnicodeError):
            record = msgspec.json.decode(line)
            check_version(name, record[self.mark], self.format, where)
            if record[self.mark] == self.format:
                return msgspec.convert(record, self.kind)
        cause = f"This is not a {name} as this version of scorecheck saves them."
        raise InputError(cause, "Name another file with --save.", where)

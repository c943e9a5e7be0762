"""A JSON Lines file that takes each piece of work as it finishes, so that a command can resume."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from scorecheck.errors import UsageError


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
        """With ``sync``, they outlast the machine and not just the process."""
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

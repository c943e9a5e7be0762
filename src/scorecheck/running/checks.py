"""The checks file: JSON Lines, to which each finished check is added at once."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scorecheck.errors import InputError, UsageError
from scorecheck.tables.checks import Check

VERSION, MARK = 1, "scorecheck_checks"
_START = f'{{"{MARK}"'


class ChecksFile:
    """A check's ``key`` covers its oracle and all that the oracle was given."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.known: dict[str, Check] = {}
        try:
            text = path.read_text("utf-8-sig") if path.exists() else ""
        except (OSError, UnicodeError) as error:
            cause = f"This cannot be read as a checks file ({type(error).__name__})."
            raise InputError(cause, "Name another file with --checks.", path) from None
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                self._take(line.strip(), f"{path}, line {number}")
        # Nothing is paid for before it is known that it can be kept.
        self._append("\n" * (bool(text) and not text.endswith("\n")))

    def _take(self, line: str, where: str) -> None:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            if _START.startswith(line[: len(_START)]) and not line.endswith("}"):
                return  # a write that was cut short: the check is made again
            record = None
        match record:
            case {"scorecheck_checks": int(version)} if version > VERSION:
                cause = f"This checks file has version {version}, and we read up to {VERSION}."
                raise InputError(cause, "Upgrade scorecheck.", where)
            case {
                "scorecheck_checks": int(),
                "key": str(key),
                "value": int(value) | float(value),
            } if abs(value) < math.inf:
                self.known[key] = Check(float(value), str(record.get("note") or ""), reused=True)
            case _:
                hint = "Name another file with --checks, or remove the line if it is damaged."
                raise InputError("This is not a check as scorecheck writes them.", hint, where)

    def add(self, key: str, case: Mapping[str, Any], check: Check) -> None:
        about = {n: case[n] for n in ("check", "item", "model", "model_a", "model_b") if n in case}
        record = {MARK: VERSION, **about, "note": check.note, "key": key, "value": check.value}
        self._append(json.dumps(record) + "\n")

    def _append(self, text: str) -> None:
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                if self.path.is_file():
                    os.fsync(file.fileno())
        except OSError as error:
            cause = f"Checks cannot be kept here ({error.strerror or error})."
            raise UsageError(cause, "Name a writable file with --checks.", self.path) from None

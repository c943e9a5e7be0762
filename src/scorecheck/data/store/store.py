"""Putting rows into a store, and getting them out."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat
from scorecheck.data.items import Item, Materials, Paraphrase, canonical_json, fingerprint
from scorecheck.data.store.schema import Scored, Verdict

ORIGINAL = "original"  # the run that `run` makes; each live replay is another
T = TypeVar("T")
_ROWS = 30  # an old SQLite takes 999 values in a statement
_NUMBERS = frozenset((bool, int, float))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def checksum(values: Sequence[Any]) -> str:
    """Numbers are taken as floats, since SQLite gives a column's own type back."""
    return fingerprint([v + 0.0 if type(v) in _NUMBERS else v for v in values])[:32]


class Store:
    """Nothing is kept until ``commit``. Table names are always our own literals."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.sql, self.commit = connection.execute, connection.commit
        self.path = path

    def rows(self, table: str, **match: object) -> Iterator[dict[str, Any]]:
        where = " AND ".join(f"{name} = ?" for name in match) or "1"
        found = self.sql(f"SELECT * FROM {table} WHERE {where} ORDER BY rowid", [*match.values()])
        names = [column[0] for column in found.description]
        return (dict(zip(names, row, strict=True)) for row in found)

    def first(self, table: str, **match: object) -> dict[str, Any] | None:
        return next(iter([*self.rows(table, **match)]), None)

    def count(self, table: str, **match: object) -> int:
        where = " AND ".join(f"{name} = ?" for name in match) or "1"
        found = self.sql(f"SELECT count(*) FROM {table} WHERE {where}", [*match.values()])
        return int(found.fetchone()[0])

    def put(self, table: str, values: Sequence[Any], *, replace: bool = False) -> None:
        """Add a row, with its checksum."""
        self.put_all(table, [values], replace=replace)

    def put_all(self, table: str, rows: Sequence[Sequence[Any]], *, replace: bool = False) -> None:
        """Many to a statement, since every statement hands Python's lock to the other threads."""
        for start in range(0, len(rows), _ROWS):
            some, verb = rows[start : start + _ROWS], "REPLACE" if replace else "INSERT"
            marks = ", ".join([f"({'?, ' * len(some[0])}?)"] * len(some))
            values = [value for row in some for value in (*row, checksum(row))]
            self.sql(f"{verb} INTO {table} VALUES {marks}", values)

    def update(self, table: str, row: dict[str, Any], **changes: object) -> None:
        """Change a row. One that was altered keeps its old checksum, so that it still shows."""
        *old, seal = row.values()
        new = [*(row | changes).values()][:-1]
        seal = checksum(new) if checksum(old) == seal else seal
        self.sql(f"REPLACE INTO {table} VALUES ({'?, ' * len(new)}?)", (*new, seal))

    def reply(self, run: str, key: str) -> str | None:
        found = self.sql("SELECT reply FROM replies WHERE run = ? AND key = ?", (run, key))
        return next((text for (text,) in found.fetchall()), None)

    def having_replies(self, run: str, keys: Sequence[str]) -> set[str]:
        query = f"SELECT key FROM replies WHERE run = ? AND key IN ({', '.join('?' * len(keys))})"
        return {key for (key,) in self.sql(query, (run, *keys))}

    def result(self, key: Sequence[Any]) -> Scored | None:
        """By run, model, item, template, variant and repeat."""
        found = self.sql(
            "SELECT * FROM results WHERE run = ? AND model = ? AND item = ? AND template = ? "
            "AND variant = ? AND repeat = ?",
            key,
        )
        return next((Scored(*row[:-1]) for row in found.fetchall()), None)

    def verdict(self, like: Verdict) -> Verdict | None:
        """The one with the same key."""
        where = " AND ".join(f"{name} = ?" for name in Verdict._fields[:10])
        found = self.sql(f"SELECT * FROM verdicts WHERE {where}", like[:10])
        return next((Verdict(*row[:-1]) for row in found.fetchall()), None)

    def verdicts(self) -> list[Verdict]:
        return [Verdict(*row[:-1]) for row in self.sql("SELECT * FROM verdicts")]

    def runs(self) -> list[str]:
        return list(dict.fromkeys(row["run"] for row in self.rows("models")))

    def note(self, run: str, about: str, notice: Caveat) -> None:
        """Something that every result made from this run is to repeat."""
        values = (run, notice.code, about, notice.message, notice.remedy, notice.severity != "note")
        self.sql("REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?)", values)

    def keep(self, materials: Materials) -> None:
        """Add those that are not here yet."""
        for kind, entries in vars(materials).items():
            for position in range(self.count("materials", kind=kind), len(entries)):
                content = canonical_json(entries[position])
                self.sql("INSERT INTO materials VALUES (?, ?, ?)", (kind, position, content))

    def materials(self) -> Materials:
        def of(kind: str) -> Iterable[str]:
            query = "SELECT content FROM materials WHERE kind = ? ORDER BY position"
            return (content for (content,) in self.sql(query, (kind,)))

        return Materials(
            [self.decode(text, Item) for text in of("items")],
            [self.decode(text, Item) for text in of("examples")],
            [self.decode(text, Paraphrase) for text in of("paraphrases")],
            [self.decode(text, str) for text in of("banks")],
        )

    def decode(self, text: str, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(text, type=kind)
        except (msgspec.MsgspecError, TypeError) as error:
            cause = f"A stored {kind.__name__.lower()} is damaged ({error})."
            hint = "`scorecheck verify` lists what was altered."
            raise InputError(cause, hint, self.path) from None

"""Opening a store: any number of readers, and one writer."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from scorecheck.core.errors import InputError, UsageError
from scorecheck.data.store import schema
from scorecheck.data.store.store import Store


def file_of(path: Path) -> Path:
    return path if path.is_file() else path / schema.FILE


@contextmanager
def reading(path: Path) -> Iterator[Store]:
    """One consistent view, even while a run is writing. The file is never changed."""
    file = file_of(path)
    if not file.is_file():
        hint = "Name the folder that was given to `scorecheck run --store`."
        raise InputError("There is no run store here.", hint, path)
    with _explained(file), ExitStack() as stack:
        address = f"{file.resolve().as_uri()}?mode=ro"
        connection = stack.enter_context(closing(sqlite3.connect(address, uri=True, timeout=30)))
        connection.execute("PRAGMA trusted_schema = OFF")
        if (version := schema.version_of(connection, file)) < len(schema.MIGRATIONS):
            copy = stack.enter_context(closing(sqlite3.connect("")))  # a temporary file
            connection.backup(copy)
            schema.migrate(connection := copy, version)
        connection.execute("BEGIN")
        yield Store(connection, path)


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """The lock is the operating system's, so it goes when its holder is killed."""
    from filelock import FileLock, Timeout

    folder = folder.parent if folder.name == schema.FILE else folder
    file, lock = folder / schema.FILE, FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UsageError(
            "Another run is writing to this store.",
            "Wait for it, or use another --store. The store can be read meanwhile.",
            folder,
        ) from None
    except OSError as error:
        cause = f"A store cannot be made here ({error.strerror or error})."
        raise UsageError(cause, "Name a folder that you can write to.", folder) from None
    try:
        with _explained(file), closing(sqlite3.connect(file, timeout=30)) as connection:
            schema.migrate(connection, schema.version_of(connection, file))
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = NORMAL")
            try:
                yield Store(connection, folder)
            finally:
                # At rest a store is one file, which opens on a read-only disk too.
                with suppress(sqlite3.Error):
                    connection.rollback()
                    connection.execute("PRAGMA busy_timeout = 0")
                    connection.execute("PRAGMA journal_mode = DELETE")
    finally:
        lock.release()


@contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise  # our own fault
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"The store cannot be used ({error}).",
            "Check that the disk is writable and has room, and that the folder was copied whole.",
            file,
        ) from None

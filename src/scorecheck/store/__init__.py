"""The run store: one SQLite file, which ``running`` writes and ``readers`` read."""

from scorecheck.store.database import file_of, reading, writing
from scorecheck.store.schema import Scored
from scorecheck.store.store import ORIGINAL, Store, checksum, now

__all__ = ["ORIGINAL", "Scored", "Store", "checksum", "file_of", "now", "reading", "writing"]

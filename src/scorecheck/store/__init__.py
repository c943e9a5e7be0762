"""The run store: one SQLite file, which ``running`` writes and ``readers`` read."""

from scorecheck.store.database import file_of, reading, writing
from scorecheck.store.schema import JUDGE, JUDGED, UNSCORED, Scored, Verdict, way_of
from scorecheck.store.store import ORIGINAL, Store, checksum, now

__all__ = [
    "JUDGE",
    "JUDGED",
    "ORIGINAL",
    "UNSCORED",
    "Scored",
    "Store",
    "Verdict",
    "checksum",
    "file_of",
    "now",
    "reading",
    "way_of",
    "writing",
]

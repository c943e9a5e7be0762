"""The run store: one SQLite file, which ``running`` writes and ``readers`` read."""

from scorecheck.data.store.database import file_of, reading, writing
from scorecheck.data.store.schema import JUDGE, JUDGED, UNSCORED, Scored, Verdict, way_of
from scorecheck.data.store.store import ORIGINAL, Store, checksum, now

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

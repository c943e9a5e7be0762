"""What `provenance vocabulary` reads: dated documents, yearly word counts, and word lists."""

from scorecheck.readers.dated.columns import holds_word_counts
from scorecheck.readers.dated.tables import Dated
from scorecheck.readers.dated.word_lists import read_word_list

__all__ = ["Dated", "holds_word_counts", "read_word_list"]

"""What `provenance vocabulary` reads: dated documents, yearly word counts, and word lists."""

from scorecheck.features.provenance.vocabulary.reading.columns import holds_word_counts
from scorecheck.features.provenance.vocabulary.reading.tables import Dated
from scorecheck.features.provenance.vocabulary.reading.word_lists import read_word_list

__all__ = ["Dated", "holds_word_counts", "read_word_list"]

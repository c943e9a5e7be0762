"""From dated documents, or yearly counts of words, to the excess in their vocabulary."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Literal

from scorecheck.core.checks import merged
from scorecheck.core.options import Input, options_of, where_of
from scorecheck.features.provenance.options import SINCE
from scorecheck.features.provenance.vocabulary import counts, documents, reading
from scorecheck.features.provenance.vocabulary.bounds import ExcessVocabulary
from scorecheck.features.provenance.vocabulary.word_lists import read_word_list
from scorecheck.io import ReadOptions


def excess_vocabulary(
    inputs: Sequence[Input], options: Mapping[str, Any], words: Any = None,
    year: int | None = None, since: int = SINCE, decimal: Literal[".", ","] | None = None,
) -> ExcessVocabulary:  # fmt: skip
    """The arguments are those of the command `provenance vocabulary`."""
    shared, given = options_of(options), {} if words is None else read_word_list(words)
    how = ReadOptions(
        column=options.get("column") or {},
        decimal=decimal,
        date_order=options.get("date_order"),
        partial=options.get("partial", False),
    )
    with ExitStack() as scratch:
        dated = reading.DatedInputs(inputs, how, where_of(options), scratch)
        if dated.counted:
            facts = counts.from_counts(dated.counts(), given, year, since, shared)
        else:
            facts = documents.from_documents(dated.documents, given, year, since, shared)
    return replace(facts, notices=merged(dated.notices))

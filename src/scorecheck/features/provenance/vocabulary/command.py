"""The command `provenance vocabulary`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated, Any, Literal, Unpack

from scorecheck.core.command import Option, Topic, command
from scorecheck.core.options import DECIMAL, Input, Place, flat, known, noting, options_of, where_of
from scorecheck.core.result import Result
from scorecheck.features.provenance.options import DatedTextOptions

SINCE = 2023  # the first whole year in which chat models were in general use
_WORDS = Option("words of style, chosen on other documents", "WORDS|FILE")


@command(
    Topic.INDEPENDENCE,
    "At least what share of a corpus had a model's help?",
    "abstracts.parquet --year 2024",
)
def provenance_vocabulary(
    *inputs: Input,
    words: Annotated[Place | Sequence[str] | Mapping[str, Sequence[str]] | Any, _WORDS] = None,
    year: Annotated[int | None, Option("the year in question (default: the last)", "YEAR")] = None,
    since: Annotated[int, Option("the first with model text", "YEAR")] = SINCE,
    decimal: Annotated[Literal[".", ","] | None, DECIMAL] = None,
    **options: Unpack[DatedTextOptions],
) -> Result:
    """At least what share of a year's documents did a model help to write? Table ``bounds``.

    Inputs are dated documents, or yearly counts or frequencies of words. ``words`` are words of
    style that were chosen elsewhere. Years before ``since`` are taken to be free of model text.

    >>> shares = {2021: 0.30, 2022: 0.31, 2024: 0.50}
    >>> rows = [{"term": "mine", "kind": "set", "year": year, "frequency": share, "total": 90_000}
    ...         for year, share in shares.items()]
    >>> round(provenance_vocabulary(rows).tables["bounds"].rows[0]["estimate"], 2)
    0.17
    """
    from scorecheck.core.checks import merged
    from scorecheck.features.provenance.vocabulary import counts, documents, reading, report
    from scorecheck.features.provenance.vocabulary.word_lists import read_word_list
    from scorecheck.io import ReadOptions

    known(options, DatedTextOptions)
    shared, given = options_of(options), {} if words is None else read_word_list(words)
    how = ReadOptions(
        column=options.get("column") or {},
        decimal=decimal,
        date_order=options.get("date_order"),
        partial=options.get("partial", False),
    )
    with ExitStack() as scratch:
        dated = reading.DatedInputs(flat(inputs), how, where_of(options), scratch)
        if dated.counted:
            facts = counts.from_counts(dated.counts(), given, year, since, shared)
        else:
            facts = documents.from_documents(dated.documents, given, year, since, shared)
    result = report.report(replace(facts, notices=merged(dated.notices)))
    named = os.fspath(words) if isinstance(words, str | os.PathLike) else None
    return noting(result, options, words=named, decimal=decimal)

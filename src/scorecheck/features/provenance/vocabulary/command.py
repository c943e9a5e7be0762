"""The public functions about model text in corpora."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Literal, Unpack

from scorecheck.core.checks import merged
from scorecheck.core.options import Input, known, noting, options_of, spread, where_of
from scorecheck.core.result import Result
from scorecheck.features.provenance.options import Shared
from scorecheck.features.provenance.vocabulary.counts import from_counts
from scorecheck.features.provenance.vocabulary.documents import from_documents
from scorecheck.features.provenance.vocabulary.reading import Dated, read_word_list
from scorecheck.features.provenance.vocabulary.report import report
from scorecheck.features.provenance.vocabulary.years import SINCE
from scorecheck.io import ReadOptions


def provenance_vocabulary(
    *inputs: Input,
    words: str | os.PathLike[str] | Sequence[str] | Mapping[str, Sequence[str]] | Any = None,
    year: int | None = None,
    since: int = SINCE,
    decimal: Literal[".", ","] | None = None,
    **options: Unpack[Shared],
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
    known(options, Shared)
    shared, given = options_of(options), {} if words is None else read_word_list(words)
    how = ReadOptions(
        column=options.get("column") or {},
        decimal=decimal,
        date_order=options.get("date_order"),
        partial=options.get("partial", False),
    )
    with ExitStack() as scratch:
        dated = Dated([e for each in inputs for e in spread(each)], how, where_of(options), scratch)
        if dated.counted:
            evidence = from_counts(dated.counts(), given, year, since, shared.seed)
        else:
            evidence = from_documents(dated.documents, given, year, since, shared.seed)
    result = report(evidence, since, shared, merged(dated.notices))
    named = os.fspath(words) if isinstance(words, str | os.PathLike) else None
    return noting(result, options, words=named, decimal=decimal)

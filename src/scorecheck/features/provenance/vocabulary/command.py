"""The command `provenance vocabulary`."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Unpack

from scorecheck.core.command import Option, Topic, command
from scorecheck.core.options import DECIMAL, Input, Place, flat, known, noting
from scorecheck.core.result import Result
from scorecheck.features.provenance.options import SINCE, DatedTextOptions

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
    from scorecheck.features.provenance.vocabulary.excess import excess_vocabulary
    from scorecheck.features.provenance.vocabulary.report import report

    known(options, DatedTextOptions)
    facts = excess_vocabulary(flat(inputs), options, words, year, since, decimal)
    named = os.fspath(words) if isinstance(words, str | os.PathLike) else None
    return noting(report(facts), options, words=named, decimal=decimal)

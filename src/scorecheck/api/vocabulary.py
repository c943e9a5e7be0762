"""The public functions about model text in corpora."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Literal, TypedDict, Unpack

import polars as pl

from scorecheck.analyses.artefacts.finding import of_notices
from scorecheck.analyses.provenance.collapse import corpus, simulation
from scorecheck.analyses.provenance.vocabulary.counts import from_counts
from scorecheck.analyses.provenance.vocabulary.documents import from_documents
from scorecheck.analyses.provenance.vocabulary.report import report
from scorecheck.analyses.provenance.vocabulary.years import SINCE
from scorecheck.api.inputs import Input, known, noting, options_of, spread, where_of
from scorecheck.errors import UsageError
from scorecheck.readers import ReadOptions
from scorecheck.readers.dated import Dated, read_word_list
from scorecheck.readers.texts import read_texts
from scorecheck.result import Result
from scorecheck.stats.recursion import Design


class Shared(TypedDict, total=False):
    column: Mapping[str, str]
    where: Mapping[str, object]
    partial: bool
    date_order: Literal["dmy", "mdy"]
    level: float
    seed: int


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
    result = report(evidence, since, shared, of_notices(dated.notices))
    named = os.fspath(words) if isinstance(words, str | os.PathLike) else None
    return noting(result, options, words=named, decimal=decimal)


def provenance_collapse(
    *inputs: Input,
    baseline: Input | int | None = None,
    generations: int | None = None,
    samples: int | None = None,
    features: int | None = None,
    noise: float | None = None,
    real_share: float | None = None,
    trials: int | None = None,
    **options: Unpack[Shared],
) -> Result:
    """Do later generations of a corpus lose diversity and rare words? Table ``generations``.

    ``baseline`` is a generation, by default the first, or other texts. With no input, recursive
    training is simulated, and the other arguments describe it.

    >>> outcomes = provenance_collapse(generations=5, trials=30).tables["outcomes"]
    >>> [(row["regime"], round(row["theory"], 3)) for row in outcomes][:2]
    [('replace', 1.282), ('accumulate', 0.375)]
    """
    known(options, Shared)
    shared = options_of(options)
    asked = zip(Design._fields, (generations, samples, features, noise, real_share), strict=True)
    design: dict[str, Any] = {name: value for name, value in asked if value is not None}
    if not inputs:
        if baseline is not None or options.get("column") or options.get("where"):
            raise UsageError("No texts were given.", "Name them, or drop the options to simulate.")
        trials = simulation.TRIALS if trials is None else trials
        return simulation.simulate(Design(**design), trials, shared)
    if design or trials is not None:
        name = next(iter(design), "trials").replace("_", "-")
        raise UsageError(f"--{name} describes the simulation.", "Give it without any input.")
    how: dict[str, Any] = {k: options.get(k) for k in ("date_order", "partial")}
    column = options.get("column") or {}
    texts = read_texts(
        [e for each in inputs for e in spread(each)], column, where_of(options), **how
    )
    if baseline is not None and not _is_generation(baseline, texts):
        own = {ours: theirs for ours, theirs in column.items() if ours == "output"}
        real = read_texts(spread(baseline), own, {}, **how)
        texts = texts if "generation" in texts else texts.with_columns(generation=pl.lit("input"))
        parts = (real.with_columns(generation=pl.lit("baseline")), texts)
        kept = pl.col("^(generation|output|item|model)$").cast(pl.String)
        texts, baseline = pl.concat([p.select(kept) for p in parts], how="diagonal"), "baseline"
    first = None if baseline is None else str(baseline)
    return noting(corpus.collapse(texts, first, shared), options)


def _is_generation(baseline: Any, texts: pl.DataFrame) -> bool:
    if not isinstance(baseline, str | int):
        return False
    names = texts["generation"].cast(pl.String) if "generation" in texts else ()
    return str(baseline) in names or not os.path.exists(str(baseline))  # noqa: PTH110

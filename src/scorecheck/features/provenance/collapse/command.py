"""The command `provenance collapse`."""

import os
from typing import Any, Unpack

import polars as pl

from scorecheck.core.errors import UsageError
from scorecheck.core.options import Input, known, noting, options_of, spread, where_of
from scorecheck.core.result import Result
from scorecheck.features.provenance.collapse import corpus, simulation
from scorecheck.features.provenance.collapse.recursion import Design
from scorecheck.features.provenance.options import Shared
from scorecheck.io.texts import read_texts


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

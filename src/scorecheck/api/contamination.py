"""The public functions about contamination that need only results."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Unpack

from scorecheck.analyses.contamination import dates
from scorecheck.analyses.contamination.exposure import Declared
from scorecheck.analyses.contamination.published import day_of
from scorecheck.analyses.contamination.reference import reference as against_reference
from scorecheck.analyses.study import prepare
from scorecheck.api.inputs import (
    Common,
    Input,
    noting,
    options_of,
    read_inputs,
    read_results,
    several,
)
from scorecheck.result import Result

Dates = str | date | Sequence[str] | Mapping[str, str | date]


def _dates(given: Dates | None, *, late: bool) -> dict[str, date]:
    if not isinstance(given, Mapping):
        parts = (each.rpartition("=") for each in several(given))
        given = {name or "*": day for name, _, day in parts}
    return {name: day_of(day, late=late) for name, day in given.items()}


def declared(cutoff: Dates | None, published: Dates | None, private: bool) -> Declared:
    return Declared(_dates(cutoff, late=True), _dates(published, late=False), private)


def contamination_dates(
    *inputs: Input,
    cutoff: Dates | None = None,
    published: Dates | None = None,
    private: bool = False,
    fresh: str | None = None,
    control: str | Sequence[str] = (),
    items: Any = None,
    **options: Unpack[Common],
) -> Result:
    """Does a model do better on items from before its training cutoff? Table ``models``.

    ``cutoff`` is ``{model: date}``, and ``published`` is ``{benchmark: date}``; a bare date holds
    for all. ``fresh`` names the later of two editions. ``control`` names covariates.

    >>> rows = [{"model": "m", "benchmark": "gsm8k", "score": 0.9}]
    >>> contamination_dates(rows, cutoff="2024-06").tables["models"].rows[0]["exposure"]
    'public before the cutoff'
    """
    shared = options_of(options)
    question = dates.Question(declared(cutoff, published, private), several(control), fresh)
    results, questions = read_results(inputs, {**options, "keep": several(control)}, items)
    return noting(dates.dates(prepare(results, shared), results, question, questions), options)


def contamination_reference(
    *inputs: Input,
    benchmark: str | Sequence[str] = (),
    reference: str | Sequence[str] = (),
    model: str | Sequence[str] = (),
    **options: Unpack[Common],
) -> Result:
    """Is a score higher than the model's ability elsewhere predicts? Table ``models``.

    Name the suspect ``benchmark``, its ``reference`` or both; the other is then all the rest.
    Naming a ``model`` tests only that one, with more power.
    """
    study = prepare(read_inputs(inputs, options), options_of(options))
    return noting(
        against_reference(study, several(benchmark), several(reference), several(model)), options
    )

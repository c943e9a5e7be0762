"""The public functions about contamination that need only results."""

from collections.abc import Sequence
from typing import Any, Unpack

from scorecheck.core.options import Common, Dates, Input, noting, options_of, several
from scorecheck.core.result import Result
from scorecheck.features.contamination import dates
from scorecheck.features.contamination.dates.exposure import declared
from scorecheck.io.inputs import read_results
from scorecheck.study import prepare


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
    question = dates.DateOptions(declared(cutoff, published, private), several(control), fresh)
    results, questions = read_results(inputs, {**options, "keep": several(control)}, items)
    return noting(dates.dates(prepare(results, shared), results, question, questions), options)

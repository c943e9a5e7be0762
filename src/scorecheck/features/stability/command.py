"""The command `stability`."""

from collections.abc import Mapping
from typing import Unpack

from scorecheck.core.options import (
    Common,
    Input,
    Require,
    noting,
    options_of,
)
from scorecheck.core.result import Result
from scorecheck.features.stability import stability as varying
from scorecheck.io.inputs import read_inputs
from scorecheck.study import comparison


def stability(
    *inputs: Input,
    baseline: str | None = None,
    candidate: str | None = None,
    margin: float | None = None,
    require: Require | None = None,
    sequential: bool = False,
    claimed: Mapping[str, float | str] | None = None,
    **options: Unpack[Common],
) -> Result:
    """Does the verdict survive other templates, rules and repeats? Tables ``models`` and ``pairs``.

    ``claimed`` maps a benchmark to a published figure, which is checked in table ``claims``.
    """
    shared = options_of(options)
    question = comparison.ComparisonOptions(
        baseline, candidate, margin, require, sequential=sequential
    )
    study, pairs = comparison.arrange(read_inputs(inputs, options), shared, question)
    return noting(varying.stability(study, pairs, question, claimed), options)

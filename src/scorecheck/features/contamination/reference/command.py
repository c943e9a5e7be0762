"""The command `contamination reference`."""

from collections.abc import Sequence
from typing import Unpack

from scorecheck.core.options import Common, Input, noting, options_of, several
from scorecheck.core.result import Result
from scorecheck.features.contamination.reference.reference import reference as against_reference
from scorecheck.io.inputs import read_inputs
from scorecheck.study import prepare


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

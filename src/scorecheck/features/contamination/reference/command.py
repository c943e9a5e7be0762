"""The command `contamination reference`."""

from typing import Annotated, Unpack

from scorecheck.core.command import Topic, command, repeated
from scorecheck.core.options import Common, Input, Names, noting, options_of, several
from scorecheck.core.result import Result


@command(
    Topic.INDEPENDENCE,
    "Is a score too high for the model's ability elsewhere?",
    "results.csv --benchmark gsm8k --reference fresh_sums",
)
def contamination_reference(
    *inputs: Input,
    benchmark: Annotated[Names, repeated("the suspect (default: the rest)", "NAME")] = (),
    reference: Annotated[Names, repeated("a related one (default: the rest)", "NAME")] = (),
    model: Annotated[Names, repeated("test only this one", "MODEL")] = (),
    **options: Unpack[Common],
) -> Result:
    """Is a score higher than the model's ability elsewhere predicts? Table ``models``.

    Name the suspect ``benchmark``, its ``reference`` or both; the other is then all the rest.
    Naming a ``model`` tests only that one, with more power.
    """
    from scorecheck.features.contamination.reference.reference import against_reference
    from scorecheck.features.contamination.reference.report import report
    from scorecheck.io.inputs import read_inputs
    from scorecheck.study import prepare

    study = prepare(read_inputs(inputs, options), options_of(options))
    facts = against_reference(study, several(benchmark), several(reference), several(model))
    return noting(report(facts), options)

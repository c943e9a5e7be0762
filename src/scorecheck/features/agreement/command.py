"""The command `agreement`."""

from typing import Annotated, Unpack

from scorecheck.core.command import Option, Topic, command
from scorecheck.core.options import Common, Input, noting, options_of
from scorecheck.core.result import Result


@command(Topic.CHOICES, "Does a benchmark rank models like its peers?", "scores.csv")
def agreement(
    *inputs: Input,
    target: Annotated[str | None, Option("default: the one that agrees least", "BENCHMARK")] = None,
    **options: Unpack[Common],
) -> Result:
    """Does a benchmark rank models like its peers? Tables ``agreement`` and ``profiles``.

    The headline is about ``target``, or else the one that agrees least. The subjects of a single
    benchmark are set against each other.
    """
    from scorecheck.features.agreement import agreement, report
    from scorecheck.io.inputs import read_inputs
    from scorecheck.study import prepare

    shared = options_of(options)
    facts = agreement.agreement(prepare(read_inputs(inputs, options), shared), target)
    return noting(report.report(facts), options)

"""The command `stability`."""

from collections.abc import Mapping
from typing import Annotated, Unpack

from scorecheck.core import options as common
from scorecheck.core.command import Topic, command, pairs
from scorecheck.core.options import Common, Input, Require, noting, options_of
from scorecheck.core.result import Result

_CLAIMED = pairs("check a published figure", "BENCHMARK=SCORE")


@command(Topic.CHOICES, "Does the verdict survive other prompts, rules and repeats?", "runs/first")
def stability(
    *inputs: Input,
    baseline: Annotated[str | None, common.BASELINE] = None,
    candidate: Annotated[str | None, common.CANDIDATE] = None,
    margin: Annotated[float | None, common.MARGIN] = None,
    require: Annotated[Require | None, common.REQUIRE] = None,
    sequential: Annotated[bool, common.SEQUENTIAL] = False,
    claimed: Annotated[Mapping[str, float | str] | None, _CLAIMED] = None,
    **options: Unpack[Common],
) -> Result:
    """Does the verdict survive other templates, rules and repeats? Tables ``models`` and ``pairs``.

    ``claimed`` maps a benchmark to a published figure, which is checked in table ``claims``.
    """
    from scorecheck.features.stability.report import report
    from scorecheck.features.stability.stability import Stability
    from scorecheck.io.inputs import read_inputs
    from scorecheck.study.comparison import ComparisonOptions, arrange

    shared = options_of(options)
    question = ComparisonOptions(baseline, candidate, margin, require, sequential=sequential)
    study, compared = arrange(read_inputs(inputs, options), shared, question)
    return noting(report(Stability.of(study, compared, question, claimed)), options)

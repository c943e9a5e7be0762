"""The command `judges`."""

from typing import Annotated, Unpack

from scorecheck.core.command import Option, Topic, command
from scorecheck.core.options import KINSHIP, Common, Input, noting, options_of
from scorecheck.core.result import Result


@command(Topic.INDEPENDENCE, "Can these judges be trusted?", "verdicts.csv human_votes.csv")
def judges(
    *inputs: Input,
    panel_size: Annotated[int, Option("of those to try")] = 3,
    kinship: Annotated[Input | Result | None, KINSHIP] = None,
    **options: Unpack[Common],
) -> Result:
    """How often judges are right, what they favour, and what a panel of them is worth.

    Tables ``judges``, ``biases``, ``panel`` and ``corrected``. ``panel_size`` is that of the
    smaller panels to try. ``kinship`` is a result of :func:`provenance_lineage`, its saved JSON,
    or a table of families.

    >>> rows = [dict(model="m", item=i, score=i % 5 > 0, true_score=1) for i in range(50)]
    >>> next(iter(judges(rows).tables["judges"]))["accuracy"]
    0.8
    """
    from scorecheck.features.judges.judges import assess_judges
    from scorecheck.features.judges.report import report
    from scorecheck.io.families import read_kinship
    from scorecheck.io.inputs import read_inputs

    shared = options_of(options)
    kin, data = read_kinship(kinship), read_inputs(inputs, options, whole=True)
    result = report(assess_judges(data, shared, panel_size, kin))
    return noting(result, options, kin_pairs=None if kinship is None else len(kin))

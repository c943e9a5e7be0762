"""The command `judges`."""

from typing import Unpack

from scorecheck.core.options import Common, Input, noting, options_of
from scorecheck.core.result import Result
from scorecheck.features.judges import judges as judging
from scorecheck.io.families import read_kinship
from scorecheck.io.inputs import read_inputs


def judges(
    *inputs: Input,
    panel_size: int = 3,
    kinship: Input | Result | None = None,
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
    shared = options_of(options)
    kin, data = read_kinship(kinship), read_inputs(inputs, options, whole=True)
    result = judging.judges(data, shared, panel_size, kin)
    return noting(result, options, kin_pairs=None if kinship is None else len(kin))

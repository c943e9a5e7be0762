"""The command `convert`, and `load`."""

from typing import TYPE_CHECKING, Annotated, Unpack

from scorecheck.core.command import Option, Topic, command
from scorecheck.core.options import Input, Place, Reading, known, noting
from scorecheck.core.result import Result

if TYPE_CHECKING:
    from scorecheck.data import Data

_FORMATS = ".parquet, .csv, .tsv, .jsonl, .json or .xlsx"
_OUTPUT = Option(f"write the tables to FILE: {_FORMATS}", "FILE", "output")


def load(*inputs: Input, **options: Unpack[Reading]) -> "Data":
    """Read logs, tables or frames into canonical tables, with full texts and extra columns.

    The result has polars frames ``responses``, ``scores``, ``votes``, ``groups`` and ``runs``,
    and every other function takes it as an input.
    """
    from scorecheck.data import Data
    from scorecheck.io.inputs import read_inputs

    known(options, Reading)
    parts = read_inputs(inputs, options, whole=True, replays=True)
    return Data.merge(parts, parts[0].name if len(parts) == 1 else "")


@command(
    Topic.ARTEFACT, "What is in these files? Save them as plain tables.", "logs/ -o results.parquet"
)
def convert(
    *inputs: Input, output: Annotated[Place | None, _OUTPUT] = None, **options: Unpack[Reading]
) -> Result:
    """Say what the inputs hold (table ``contents``), and write them to ``output`` if it is given.

    The suffix chooses the format: ``.parquet``, ``.csv``, ``.tsv``, ``.jsonl``, ``.json`` or
    ``.xlsx``. Reading the output gives the same results as reading the inputs.
    """
    from scorecheck.features.convert.contents import converted, report

    known(options, Reading)
    return noting(report(converted(inputs, output, options)), options)

"""The command `convert`, and `load`."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from scorecheck.core.options import Input, Options, Place, Reading, flat, known, noting
from scorecheck.core.result import Result
from scorecheck.data import Data
from scorecheck.data.tables import Notice
from scorecheck.features.convert.contents import contents
from scorecheck.io import export as exporting
from scorecheck.io import protect_inputs
from scorecheck.io.inputs import only_texts, read_inputs, with_outcomes
from scorecheck.study import Study, prepare


def load(*inputs: Input, **options: Unpack[Reading]) -> Data:
    """Read logs, tables or frames into canonical tables, with full texts and extra columns.

    The result has polars frames ``responses``, ``scores``, ``votes``, ``groups`` and ``runs``,
    and every other function takes it as an input.
    """
    known(options, Reading)
    parts = read_inputs(inputs, options, whole=True, replays=True)
    return Data.merge(parts, parts[0].name if len(parts) == 1 else "")


def convert(*inputs: Input, output: Place | None = None, **options: Unpack[Reading]) -> Result:
    """Say what the inputs hold (table ``contents``), and write them to ``output`` if it is given.

    The suffix chooses the format: ``.parquet``, ``.csv``, ``.tsv``, ``.jsonl``, ``.json`` or
    ``.xlsx``. Reading the output gives the same results as reading the inputs.
    """
    known(options, Reading)
    if output is not None:
        exporting.check_name(Path(output))
    data = Data.merge(read_inputs(inputs, options, whole=output is not None, replays=True))
    if texts := only_texts(data):
        data = replace(data, responses=data.responses.drop("score"), notices=())
    scored = (data.responses.height or data.scores.height) and not texts
    study, files = Study([], [], data.notices, Options()), []
    if scored:
        study = prepare(with_outcomes([data], options), Options(), comparable=False)
    if output is not None:
        tables = {"texts": data.responses} if texts else exporting.tables_of(data)
        files = exporting.files_of(tables, Path(output))
        protect_inputs(files, flat(inputs))
        if shortened := exporting.write(tables, Path(output)):
            message = f"{shortened:,} texts were cut to the 32,767 characters that a cell holds."
            notice = Notice("shortened", message, "Write Parquet to keep them whole.", serious=True)
            study = replace(study, notices=(*study.notices, notice))
    return noting(contents(study, data, [*map(str, files)]), options)

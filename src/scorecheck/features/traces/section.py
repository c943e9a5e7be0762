"""Trace grading as a section of an audit."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.core.options import Options
from scorecheck.core.result import Result, ordered
from scorecheck.data import Data
from scorecheck.data.schema import STORED_STEPS


def with_traces(audit: Result, inputs: Sequence[Data], options: Options, *, asked: bool) -> Result:
    """``asked`` says that replies were read whole. A run with ``--judging steps`` asked already."""
    inputs = [data for data in inputs if asked or _has_steps(data.responses)]
    if not inputs:
        return audit
    from scorecheck.features.traces.traces import traces

    try:
        own = traces(inputs, options)
    except InputError as error:
        skipped = audit.tables["skipped"]
        rows = (*skipped.rows, {"analysis": "traces", "reason": error.cause})
        return replace(
            audit,
            tables={**audit.tables, "skipped": replace(skipped, rows=rows)},
            findings=(*audit.findings, f"Skipped traces. {error.cause}"),
        )
    told = {caveat.code for caveat in audit.caveats}
    return replace(
        audit,
        caveats=ordered([*audit.caveats, *(c for c in own.caveats if c.code not in told)]),
        findings=(own.headline, *own.findings, *audit.findings),
        sections=(*audit.sections, own),
    )


def _has_steps(rows: pl.DataFrame) -> bool:
    if rows.schema.get("steps") not in (pl.String, pl.Categorical):
        return False
    return bool(rows["steps"].cast(pl.String).str.starts_with(STORED_STEPS).any())

"""Trace grading as a section of an audit."""  # for the audit: delete

from collections.abc import Sequence
from dataclasses import replace

from scorecheck.core.errors import InputError
from scorecheck.core.options import Options
from scorecheck.core.result import Result, ordered
from scorecheck.data import Data
from scorecheck.features.traces.report import report
from scorecheck.features.traces.traces import has_stored_steps, traces


def with_traces(audit: Result, inputs: Sequence[Data], options: Options, *, asked: bool) -> Result:
    """``asked`` says that replies were read whole. A run with ``--judging steps`` asked already."""
    inputs = [data for data in inputs if asked or has_stored_steps(data)]
    if not inputs:
        return audit
    try:
        own = report(traces(inputs, options))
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

"""What was recognised in the input."""

import json
from collections import Counter
from collections.abc import Sequence

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.checks import caveats_of, merged, noticed
from scorecheck.core.result import Column, Result, Table
from scorecheck.data import Data
from scorecheck.study import Study

COLUMNS = (
    Column("model", "model", brief=True),
    *common.KEY,
    Column("n", "count", brief=True),
    Column("rows", "count", brief=True),
    Column("missing", "count", brief=True),
    Column("source", "label", brief=True),
    Column("group", "parent"),
    Column("run", "text"),
)
FILES = (Column("source", "text", brief=True), Column("format", "label", brief=True))


def contents(study: Study, data: Data, written: Sequence[str]) -> Result:
    formats = {
        run["source"]: " ".join(filter(None, (run["harness"], run["version"])))
        or f"{json.loads(run['settings'])['format']} table"
        for run in data.runs.to_dicts()
    }
    rows = [
        {**row, "group": cell.group}
        for cell in study.cells
        for row in cell.table_rows(
            model=cell.models,
            n=cell.summaries.n,
            rows=np.where(cell.replies > 0, cell.replies, np.nan),
            missing=np.where(cell.replies > 0, cell.count(np.isnan(cell.row_scores)), np.nan),
            source=np.where(cell.replies > 0, "items", "summary"),
            run=[cell.runs[model].id for model in cell.models],
        )
    ]
    named = {"model": [study.short[model] for model in study.models]} | {
        part: sorted({name for cell in study.cells if (name := getattr(cell.key, part))} - {"none"})
        for part in ("benchmark", "metric", "variant")
    }
    if data.responses.height and not study.models:  # texts, with no scores
        named["model"] = sorted(data.responses["model"].unique())
    if data.votes.height:
        voted = {*data.votes["model_a"].unique(), *data.votes["model_b"].unique()}
        named["model"] += sorted(voted - set(study.models))
        named["judge"] = (
            sorted(data.votes["judge"].drop_nulls().unique()) if "judge" in data.votes else []
        )
    frames = {"response": data.responses, "summary score": data.scores, "vote": data.votes}
    sizes = [wording.count(frame.height, noun) for noun, frame in frames.items() if frame.height]
    held = wording.listing([wording.count(len(names), n) for n, names in named.items() if names])
    kinds = wording.listing([name for name, _ in Counter(formats.values()).most_common()])
    findings = [
        f"{n.title()}s: {wording.listing(names, 6)}." for n, names in named.items() if names
    ]
    files = ({"source": source, "format": name} for source, name in formats.items())
    return Result(
        analysis="convert",
        headline=f"Read {' and '.join(sizes)} ({kinds}): {held}.",
        tables={
            "contents": Table.of("Contents", COLUMNS, rows),
            "files": Table.of("Files", FILES, files),
        },
        caveats=caveats_of(map(noticed, merged(study.notices))),
        findings=(*findings, *[f"Wrote {wording.listing(written)}."] * bool(written)),
        next=()
        if written
        else ("If this is right, run `scorecheck audit`, or save it with --output.",),
        method="Formats are recognised by content.",
        settings={"written": list(written)},
    )

"""A sample of traffic, as a result and as a sheet to be labelled."""

from pathlib import Path
from typing import Any

from scorecheck.core import wording
from scorecheck.core.errors import UsageError
from scorecheck.core.options import Place
from scorecheck.core.redaction import scrub
from scorecheck.core.reporting import columns
from scorecheck.core.result import Column, Result, Table
from scorecheck.features.sample.checks import few_items
from scorecheck.features.sample.sample import Drawn, TrafficSample, TrafficStratum
from scorecheck.io.export import EXCEL_CHARACTERS, write_rows
from scorecheck.io.tabular.names import is_secret
from scorecheck.io.tabular.records import as_cell
from scorecheck.io.traffic import Traffic

METHOD = (
    "Prompts that are the same or nearly are merged, and keep their count. Each stratum gets items "
    "in proportion to its traffic, and at least a few. Within it, a prompt's chance follows its "
    "count. weight is the traffic that an item stands for, scaled to a mean of 1, so a weighted "
    "score estimates the score on all of the traffic. The size is what `power` calls for, raised "
    "to make up for unequal weights."
)
_ITEMS = (
    *columns("text", "item", "question", "subject", brief=True),
    Column("weight", "number", brief=True),
    Column("count", "count", brief=True),
)


def report(facts: TrafficSample, export: Place | None) -> Result:
    """``export`` is where the sample was written, if it was."""
    size, requests, prompts = len(facts.items), len(facts.traffic.texts), len(facts.counts)
    sees = "only a very large gap"
    if facts.detectable_gap and facts.detectable_gap < 0.75:
        sees = f"a gap of about {wording.points(facts.detectable_gap, True)}"
    counted = "" if facts.distinct else " They still count in the weights."
    findings = [
        f"Of {requests:,} requests, {facts.copies:,} were duplicates and "
        f"{requests - facts.copies - prompts:,} near-duplicates.{counted}"
    ]
    if not facts.traffic.strata:
        findings.append("The strata are thirds by length; name a column with --by.")
    step = "Add --export FILE.xlsx to write them for labelling."
    if export is not None:
        step = f"Fill in the gold column of {export}, and keep its weights. Then: scorecheck run "
        step += f"--items {export}"
    items = [{"question": None} | _for_labelling(facts.traffic, each) for each in facts.items]
    return Result(
        analysis="sample",
        headline=f"Drew {size:,} of {prompts:,} distinct prompts. Once labelled, they can show "
        f"{sees} between two models.",
        tables={
            "strata": Table.of("Strata", TrafficStratum, facts.strata),
            "items": Table.of("The sample", _ITEMS, items),
        },
        caveats=facts.caveats,
        findings=tuple(findings),
        next=(few.remedy, step) if (few := facts.found(few_items)) else (step,),
        method=METHOD,
        settings=facts.options.settings(gap=facts.gap, size=size, effective_size=facts.effective),
    )


def write_for_labelling(facts: TrafficSample, export: Place) -> None:
    rows = [_for_labelling(facts.traffic, each) for each in facts.items]
    longest = max(len(row.get("question") or row["messages"]) for row in rows)
    if Path(export).suffix.lower() == ".xlsx" and longest > EXCEL_CHARACTERS:
        cause = f"A prompt of {longest:,} characters does not fit in a workbook's cell."
        raise UsageError(cause, "Export .jsonl or .csv instead.", export)
    write_rows(rows, export, "items")


def _for_labelling(traffic: Traffic, drawn: Drawn) -> dict[str, Any]:
    """An item's row. The traffic's other columns come last, renamed so that none is the key."""
    row, prompt = traffic.rows[drawn.row], traffic.column
    text = scrub(as_cell(row[prompt]) or "")
    asked = "messages" if isinstance(row[prompt], list) or prompt == "messages" else "question"
    own: dict[str, Any] = {"item": f"row-{drawn.row + 1}", asked: text, "gold": ""}
    others = {
        f"source_{name}": scrub(cell)
        for name, value in row.items()
        if name != prompt and not is_secret(name) and (cell := as_cell(value))
    }
    own |= {"subject": drawn.subject, "weight": drawn.weight, "count": drawn.requests}
    return own | others

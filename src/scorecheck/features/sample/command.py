"""The command `sample`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scorecheck.core import wording
from scorecheck.core.errors import UsageError
from scorecheck.core.options import Input, Options, Place, flat, several
from scorecheck.core.redaction import scrub
from scorecheck.core.result import Caveat, Column, Result, Table
from scorecheck.features.compare.power import Plan
from scorecheck.features.sample import sample as sampling
from scorecheck.io import export as exporting
from scorecheck.io.export import write_rows
from scorecheck.io.question_tables import read_traffic
from scorecheck.io.tabular.names import is_secret
from scorecheck.io.tabular.records import as_cell


def sample(
    *inputs: Input,
    gap: float | None = None,
    size: int | None = None,
    by: str | Sequence[str] = (),
    export: Place | None = None,
    distinct: bool = False,
    power: float = 0.8,
    accuracy: float | None = None,
    correlation: float | None = None,
    column: Mapping[str, str] | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Result:
    """Draw a benchmark from unscored traffic. Tables ``strata`` and ``items``.

    It is large enough to show a ``gap`` (0.05), or has ``size`` items. ``by`` names the columns
    that stratify it. ``export`` writes it for labelling, with weights that follow the traffic.
    With ``distinct``, a prompt counts once however often it came.
    """
    if not inputs:
        raise UsageError("No input was given.", "Name a table of prompts.")
    if gap is not None and size is not None:
        raise UsageError("--gap sets the size.", "Give --gap or --size, not both.")
    for name in set(column or ()) - {"question", "subject"}:
        raise UsageError(
            f"Traffic has no column of ours named {name!r}.", "Use question or subject."
        )
    if export is not None:
        exporting.check_new(Path(export))
    plan, named = Plan(gap, size, None, power, accuracy, correlation), column or {}
    sources = flat(inputs)
    traffic = read_traffic(
        sources, named.get("question"), several(by) or several(named.get("subject"))
    )
    result, drawn = sampling.sample(
        traffic.texts, traffic.strata, plan, Options(level=level, seed=seed), distinct=distinct
    )
    rows = [_for_labelling(traffic.rows[each["row"]], traffic.column, each) for each in drawn]
    step = "Add --export FILE.xlsx to write them for labelling."
    if export is not None:
        longest = max(len(row.get("question") or row["messages"]) for row in rows)
        if Path(export).suffix.lower() == ".xlsx" and longest > exporting.EXCEL_CHARACTERS:
            cause = f"A prompt of {longest:,} characters does not fit in a workbook's cell."
            raise UsageError(cause, "Export .jsonl or .csv instead.", export)
        write_rows(rows, export, "items")
        step = (
            f"Fill in the gold column of {export}, and keep its weights. Then: scorecheck run "
            f"--items {export}"
        )
    columns = [Column(name, "text", brief=True) for name in ("item", "question", "subject")]
    columns += [Column("weight", "number", brief=True), Column("count", "count", brief=True)]
    strata = f", and {wording.listing([*map(repr, traffic.by)])} the strata" * bool(traffic.by)
    message = f"{traffic.column!r} is the prompt{strata}."
    message += f" {wording.count(traffic.empty, 'row')} had none." * bool(traffic.empty)
    guessed = Caveat(
        "guessed", "note", message, "Name others with --column question=NAME and --by."
    )
    return replace(
        result,
        tables={**result.tables, "items": Table.of("The sample", columns, rows)},
        caveats=(*result.caveats, guessed),
        next=(*result.next, step),
    )


def _for_labelling(row: Mapping[str, Any], prompt: str, drawn: Mapping[str, Any]) -> dict[str, Any]:
    """The traffic's other columns come last, renamed so that none is taken for the key."""
    text = scrub(as_cell(row[prompt]) or "")
    asked = "messages" if isinstance(row[prompt], list) or prompt == "messages" else "question"
    own = {"item": f"row-{drawn['row'] + 1}", asked: text, "gold": ""}
    others = {
        f"source_{name}": scrub(cell)
        for name, value in row.items()
        if name != prompt and not is_secret(name) and (cell := as_cell(value))
    }
    return own | {name: drawn[name] for name in ("subject", "weight", "count")} | others

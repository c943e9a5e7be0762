"""The command `sample`."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from scorecheck.core.command import Option, Topic, command, pairs, repeated
from scorecheck.core.errors import UsageError
from scorecheck.core.options import Input, Options, Place, flat, several
from scorecheck.core.result import Result

_EXPORT = Option("write the sample for labelling: .xlsx, .csv and others", "FILE")
_CORRELATION = Option("between two models, item by item (default 0.5)")
_COLUMN = pairs("the prompt's column", "question=NAME")
_EXAMPLE = "traffic.jsonl --by intent --export items.xlsx"


@command(Topic.NEXT, "Draw a benchmark from production traffic.", _EXAMPLE)
def sample(
    *inputs: Input,
    gap: Annotated[float | None, Option("the gap that it should show (default 0.05)")] = None,
    size: Annotated[int | None, Option("or: how many to draw")] = None,
    by: Annotated[str | Sequence[str], repeated("stratify by this", "COLUMN")] = (),
    export: Annotated[Place | None, _EXPORT] = None,
    distinct: Annotated[bool, Option("count a prompt once, however often it came")] = False,
    power: Annotated[float, Option("the chance of showing the gap")] = 0.8,
    accuracy: Annotated[float | None, Option("the models' rough score (default 0.5)")] = None,
    correlation: Annotated[float | None, _CORRELATION] = None,
    column: Annotated[Mapping[str, str] | None, _COLUMN] = None,
    level: Annotated[float, Option("confidence level")] = 0.95,
    seed: Annotated[int, Option("for the draw")] = 0,
) -> Result:
    """Draw a benchmark from unscored traffic. Tables ``strata`` and ``items``.

    It is large enough to show a ``gap`` (0.05), or has ``size`` items. ``by`` names the columns
    that stratify it. ``export`` writes it for labelling, with weights that follow the traffic.
    With ``distinct``, a prompt counts once however often it came.
    """
    from pathlib import Path

    from scorecheck.features.sample.report import report, write_for_labelling
    from scorecheck.features.sample.sample import draw
    from scorecheck.io.export import check_new
    from scorecheck.io.traffic import read_traffic
    from scorecheck.study.planning import PowerRequest

    if not inputs:
        raise UsageError("No input was given.", "Name a table of prompts.")
    if gap is not None and size is not None:
        raise UsageError("--gap sets the size.", "Give --gap or --size, not both.")
    for name in set(named := column or {}) - {"question", "subject"}:
        cause = f"Traffic has no column of ours named {name!r}."
        raise UsageError(cause, "Use question or subject.")
    if export is not None:
        check_new(Path(export))
    plan = PowerRequest(gap, size, None, power, accuracy, correlation)
    strata = several(by) or several(named.get("subject"))
    traffic = read_traffic(flat(inputs), named.get("question"), strata)
    facts = draw(traffic, plan, Options(level=level, seed=seed), distinct=distinct)
    if export is not None:
        write_for_labelling(facts, export)
    return report(facts, export)

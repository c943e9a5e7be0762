"""The public function that makes fresh items."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from scorecheck.core.errors import UsageError
from scorecheck.core.options import GoldAs, Place
from scorecheck.core.result import Result
from scorecheck.features.generate import drawing, families, report
from scorecheck.io import export as exporting
from scorecheck.io import protect_inputs
from scorecheck.io.questions import read_items

MOST = 1_000_000


def generate(
    templates: Place | None = None,
    *,
    family: Literal["word-problems", "logic"] | None = None,
    size: int | None = None,
    seed: int = 0,
    paired: bool = False,
    originals: Any = None,
    copies: int | None = None,
    column: Mapping[str, str] | None = None,
    gold_as: GoldAs | None = None,
    output: Place | None = None,
) -> Result:
    """Fresh items with computed answers, from a file of templates or a family: table ``items``.

    With ``originals`` (a table of published items), or ``paired`` (the templates' own), each
    original is followed by its regenerated ``copies``. ``run`` takes the table, or ``output``.

    >>> len(generate(family="logic", size=30, seed=7).tables["items"])
    30
    """
    paired = paired or originals is not None
    if templates is not None and family is not None:
        raise UsageError("Both templates and a family are named.", "Leave one out.")
    if paired and size is not None:
        raise UsageError("The originals decide how many items there are.", "Use --copies.")
    if copies is not None and not paired:
        raise UsageError("There are no originals to copy.", "Add --paired or --originals FILE.")
    number = next((n for n in (size, copies) if n is not None), 1 if paired else 200)
    if not 1 <= number <= MOST:
        flag = "--copies" if paired else "--size"
        raise UsageError(f"{flag} cannot be {number}.", f"Give 1 to {MOST:,}.")
    if seed < 0:
        raise UsageError(f"The seed cannot be negative ({seed}).", "Try --seed 0.")
    if output is not None:
        exporting.check_name(Path(output))
        protect_inputs([Path(output)], [templates, originals])

    if templates is None:
        recipes = families.built_in(family := family or "word-problems")
    else:
        recipes = families.read_templates(Path(templates))
    drawer = drawing.Drawer(recipes, seed)
    if originals is not None:
        items, _ = read_items(originals, column=column or {}, where={}, gold_as=gold_as)
        rows = drawer.paired(items, number)
    else:
        rows = (
            drawer.paired(drawing.own_originals(recipes), number)
            if paired
            else drawer.fresh(number)
        )
    settings = {
        "templates": templates and os.fspath(templates),
        "family": family,
        "seed": seed,
        "copies" if paired else "size": number,
        "output": output and os.fspath(output),
    }
    result = report.described(rows, drawer.repeated, settings)
    if output is not None:
        exporting.write({"items": result.tables["items"].to_polars()}, Path(output))
    return result

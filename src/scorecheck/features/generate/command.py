"""The command `generate`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from scorecheck.core.command import Option, Topic, command, pairs
from scorecheck.core.errors import UsageError
from scorecheck.core.options import GOLD_AS, GoldAs, Options, Place
from scorecheck.core.result import Result

MOST = 1_000_000
_PAIRS = "pairs, to test the drop"
_FAMILY = Option("word-problems (default) or logic, or give a FILE of templates", "NAME")
_PAIRED = Option("write each template's original beside its copies", group=_PAIRS)
_COLUMN = pairs("such as gold=label", "OURS=THEIRS", _PAIRS)
_OUTPUT = Option("write the items to FILE: .jsonl, .csv, .parquet and others", "FILE", "output")


@command(
    Topic.NEXT,
    "Make fresh items, with computed answers.",
    "--family logic --size 300 --seed 48151623 -o fresh.jsonl",
    takes="[FILE]",
)
def generate(
    templates: Place | None = None,
    *,
    family: Annotated[Literal["word-problems", "logic"] | None, _FAMILY] = None,
    size: Annotated[int | None, Option("how many items (default 200)")] = None,
    seed: Annotated[int, Option("the same seed gives the same items")] = 0,
    paired: Annotated[bool, _PAIRED] = False,
    originals: Annotated[Any, Option("or these published items", "FILE", _PAIRS)] = None,
    copies: Annotated[int | None, Option("of each original (default 1)", group=_PAIRS)] = None,
    column: Annotated[Mapping[str, str] | None, _COLUMN] = None,
    gold_as: Annotated[GoldAs | None, replace(GOLD_AS, group=_PAIRS)] = None,
    output: Annotated[Place | None, _OUTPUT] = None,
) -> Result:
    """Fresh items with computed answers, from a file of templates or a family: table ``items``.

    With ``originals`` (a table of published items), or ``paired`` (the templates' own), each
    original is followed by its regenerated ``copies``. ``run`` takes the table, or ``output``.

    >>> len(generate(family="logic", size=30, seed=7).tables["items"])
    30
    """
    from pathlib import Path

    import polars as pl

    from scorecheck.features.generate import drawing, families, report
    from scorecheck.io import export, protect_inputs
    from scorecheck.io.questions import read_items

    paired = paired or originals is not None
    if templates is not None and family is not None:
        raise UsageError("Both templates and a family are named.", "Leave one out.")
    number, options = _how_many(size, copies, paired=paired), Options(seed=seed)
    if output is not None:
        export.check_name(Path(output))
        protect_inputs([Path(output)], [templates, originals])

    if templates is None:
        recipes = families.built_in(family := family or "word-problems")
    else:
        recipes = families.read_templates(Path(templates))
    generator = drawing.ItemGenerator(recipes, seed)
    if originals is not None:
        items, _ = read_items(originals, column=column or {}, where={}, gold_as=gold_as)
        rows = generator.paired(items, number)
    elif paired:
        rows = generator.paired(drawing.own_originals(recipes), number)
    else:
        rows = generator.fresh(number)
    facts = drawing.Generated(rows, generator.repeated, family, options=options)
    if output is not None:
        by_column = {name: [row.get(name) for row in rows] for name in facts.columns}
        export.write({"items": pl.DataFrame(by_column, strict=False)}, Path(output))
    source = {"templates": templates and os.fspath(templates), "family": family}
    settings = {**source, "seed": seed, "copies" if paired else "size": number}
    return report.report(facts, settings, None if output is None else os.fspath(output))


def _how_many(size: int | None, copies: int | None, *, paired: bool) -> int:
    """The items to make or, if ``paired``, the copies of each original."""
    if paired and size is not None:
        raise UsageError("The originals decide how many items there are.", "Use --copies.")
    if copies is not None and not paired:
        raise UsageError("There are no originals to copy.", "Add --paired or --originals FILE.")
    number = next((n for n in (size, copies) if n is not None), 1 if paired else 200)
    if not 1 <= number <= MOST:
        flag = "--copies" if paired else "--size"
        raise UsageError(f"{flag} cannot be {number}.", f"Give 1 to {MOST:,}.")
    return number

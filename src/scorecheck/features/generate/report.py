"""What was generated, and what to do with it."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from scorecheck.core import wording
from scorecheck.core.result import Caveat, Column, Result, Table
from scorecheck.data.items import GENERATED

METHOD = (
    "Each item's values are drawn from a seeded stream of its own, until the constraints hold and "
    "the question is new. Answers are computed exactly."
)
GUESSABLE = 1000  # seeds below this are ones that others will have used


def described(
    rows: Sequence[Mapping[str, Any]], repeated: Mapping[str, int], settings: Mapping[str, Any]
) -> Result:
    made = Counter(row["recipe"] for row in rows if row.get(GENERATED))
    originals = len(rows) - made.total()
    what = wording.count(made.total(), "fresh item")
    what += f" from {wording.count(len(made), 'template')}"
    what += f", beside {wording.count(originals, 'original')}" * bool(originals)
    output = settings.get("output")
    steps = ["Write them with --output items.jsonl, and pass that to `scorecheck run --items`."]
    if output:
        steps = [f"scorecheck run --items {shlex.quote(output)} --model MODEL --store DIR"]
        steps += ["scorecheck contamination probe DIR, to test the drop."] * bool(originals)
    names = dict.fromkeys(name for row in rows for name in row)
    brief = ("item", "question", "gold")
    columns = [Column(name, "text", brief=name in brief) for name in names]
    return Result(
        "generate",
        f"Wrote {what}, to {output}." if output else f"Made {what}.",
        {"items": Table.of("Items", columns, rows)},
        caveats=tuple(_caveats(made, repeated, settings)),
        next=tuple(steps),
        method=METHOD,
        settings=settings,
    )


def _caveats(
    made: Mapping[str, int], repeated: Mapping[str, int], settings: Mapping[str, Any]
) -> list[Caveat]:
    caveats = []
    if narrow := [name for name in made if repeated[name] > max(2, made[name] / 10)]:
        message = f"Draws from {wording.listing(narrow)} often repeated a question."
        remedy = "Another seed will give many of the same items. Widen the variables."
        caveats.append(Caveat("few_questions", "warning", message, remedy, len(narrow)))
    if settings.get("family") and settings["seed"] < GUESSABLE:
        message = f"Anyone who uses seed {settings['seed']} gets these items, and may publish them."
        remedy = "For a set of your own, choose a long --seed and keep it private."
        caveats.append(Caveat("common_seed", "note", message, remedy))
    return caveats

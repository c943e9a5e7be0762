"""What was generated, and what to do with it."""

import shlex
from collections.abc import Mapping

from scorecheck.core import wording
from scorecheck.core.result import Column, Result, Table
from scorecheck.features.generate.drawing import Generated

METHOD = (
    "Each item's values are drawn from a seeded stream of its own, until the constraints hold and "
    "the question is new. Answers are computed exactly."
)


def report(facts: Generated, settings: Mapping[str, object], output: str | None) -> Result:
    """``output`` is where the items were written."""
    fresh, templates = facts.made.total(), wording.count(len(facts.made), "template")
    what = f"{wording.count(fresh, 'fresh item')} from {templates}"
    steps = ["Write them with --output items.jsonl, and pass that to `scorecheck run --items`."]
    if output:
        steps = [f"scorecheck run --items {shlex.quote(output)} --model MODEL --store DIR"]
    if originals := len(facts.rows) - fresh:
        what += f", beside {wording.count(originals, 'original')}"
        if output:
            steps.append("scorecheck contamination probe DIR, to test the drop.")
    columns = [Column(name, "text", name in ("item", "question", "gold")) for name in facts.columns]
    return Result(
        analysis="generate",
        headline=f"Wrote {what}, to {output}." if output else f"Made {what}.",
        tables={"items": Table.of("Items", columns, facts.rows, sparse=True)},
        caveats=facts.caveats,
        next=tuple(steps),
        method=METHOD,
        settings={**settings, "output": output},
    )

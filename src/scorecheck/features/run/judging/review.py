"""Whether a store's verdicts follow from its judges' stored replies."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from scorecheck.core import wording
from scorecheck.core.result import Caveat, Column, Result, Table
from scorecheck.data.store import Store, Verdict
from scorecheck.features.run.judging.verdicts import all_reread, unheard
from scorecheck.features.run.planning.plan import Plan

COLUMNS = (
    Column("judge", "model", brief=True),
    Column("judging", "label", brief=True),
    Column("n", "count", brief=True),
    Column("changed", "count", brief=True),
)


class Reread(NamedTuple):
    verdicts: list[Verdict]
    counts: Counter[tuple[str, str]]  # by judge and kind
    changed: Counter[tuple[str, str]]


def reread(store: Store, plan: Plan) -> Reread:
    found = Reread([], Counter(), Counter())
    for old, new in (pair for run in store.runs() for pair in all_reread(store, plan, run)):
        if old and old.status == "error":  # there is no reply to read, so it stays as it was
            found.verdicts.append(old)
        elif old:
            found.verdicts.extend([] if unheard(new) else [new])
            found.counts[old.judge, old.kind] += 1
            found.changed[old.judge, old.kind] += (old.verdict, old.status) != (
                new.verdict,
                new.status,
            )
    return found


def reported(found: Reread, scored: Result | None) -> Result:
    """``scored`` is the replay of the store's scores, if it has any."""
    if scored and not found.counts:
        return scored
    total, changed = wording.count(found.counts.total(), "verdict"), found.changed.total()
    said = f"All {total} follow from the judges' stored replies."
    step, caveats = "To check the whole store, run `scorecheck verify`.", []
    if changed:
        said = f"{changed:,} of {total} do not follow from the judges' stored replies."
        step = "Run `scorecheck verify` to see whether the store was altered."
        caveats = [Caveat("altered", "blocker", said, step, changed)]
    rows = [
        {"judge": judge, "judging": kind, "n": n, "changed": found.changed[judge, kind]}
        for (judge, kind), n in found.counts.items()
    ]
    tables = {"verdicts": Table.of("Stored and reread verdicts", COLUMNS, rows)}
    if scored is None:
        method = "Each judge's stored reply is read again, and no model is asked."
        return Result("replay", said, tables, caveats=tuple(caveats), next=(step,), method=method)
    scored = replace(scored, tables={**scored.tables, **tables})
    if not changed or scored.blocked:
        return replace(scored, findings=(said, *scored.findings))
    findings, caveats = (scored.headline, *scored.findings), [*caveats, *scored.caveats]
    return replace(scored, headline=said, findings=findings, caveats=tuple(caveats), next=(step,))

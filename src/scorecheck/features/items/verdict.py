"""The sentences of an ``items`` result."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from scorecheck.core import wording
from scorecheck.core.result import Caveat, Table

WORTH_A_LOOK = 0.1  # a suspicion
# When very many keys are wrong, the models look weak, and no single item is surely at fault.
WIDESPREAD = 0.2
_FLAWS: Mapping[str, Callable[[int], str]] = {
    "broken_items": lambda count: f"{count:,} that cannot be scored",
    "duplicate_items": lambda count: wording.count(count, "duplicate"),
    "lopsided_key": lambda count: "a lopsided key",
    "giveaway": lambda count: wording.count(count, "giveaway"),
}


def headline(tables: Mapping[str, Table], caveats: Sequence[Caveat], *, texts: bool) -> str:
    """``texts`` says whether there were questions to look at."""
    summaries, queue = tables["summary"].rows, tables["items"].rows
    size, codes = sum(row["items"] for row in summaries), {caveat.code for caveat in caveats}
    if all(row["expected_wrong_keys"] is None for row in summaries):
        found = wording.listing([_FLAWS[c.code](c.count or 0) for c in caveats if c.code in _FLAWS])
        found = found or "no duplicate, giveaway or lopsided key" * texts
        said = f"These {size:,} items have {found}. " * bool(found)
        return f"{said}Checking {'their' if found else 'the'} keys takes several models' answers."
    suspect = sum(row["suspect"] or 0 for row in summaries)
    worth = sum((row["suspicion"] or 0) >= WORTH_A_LOOK for row in queue)
    if suspect:
        rest = f", and {worth - suspect:,} more could be" * (worth > suspect)
        verb = "is" if suspect == 1 else "are"
        return f"{suspect:,} of {size:,} keys {verb} more likely wrong than right{rest}."
    if "no_answers" in codes:
        look = f"{worth:,} of {size:,} could be either" if worth else f"none of {size:,} stands out"
        return f"Scores alone cannot tell a wrong key from a hard item, and {look}."
    if "few_models" in codes:
        disputed = sum(row["suggested_answer"] is not None for row in queue)
        return (
            "There are too few unrelated models to tell whether any key is wrong. They favour "
            f"another answer on {disputed:,} of {size:,} items."
        )
    if worth >= WIDESPREAD * size:
        return f"No one key stands out, but {worth:,} of {size:,} could be wrong: check a sample."
    rest = f", though {worth:,} {'is' if worth == 1 else 'are'} worth a look" * bool(worth)
    return f"These models' answers point to no wrong key among {size:,} items{rest}."


def findings(tables: Mapping[str, Table]) -> Iterator[str]:
    (summary, *more), subjects = tables["summary"].rows, tables["subjects"].rows
    if not more and summary["models"] > 1:
        right, wrong, alpha = (summary[name] for name in ("all_right", "all_wrong", "reliability"))
        said = (
            f"{right + wrong:,} items separate nobody: all models solve {right:,}, and none "
            f"{wrong:,}."
        )
        yield said if alpha is None else f"{said} Reliability is {max(0, alpha):.3f}."
    worst = max(subjects, key=lambda row: (row["suspect"] or 0) / (row["n"] + 20), default=None)
    if worst and (suspect := worst["suspect"] or 0) >= max(3, 0.05 * worst["n"]):
        yield f"The most suspect subject is {worst['subject']}, with {suspect} of {worst['n']:,}."

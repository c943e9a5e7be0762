"""Scoring the links against families that the user knows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scorecheck.core import wording
from scorecheck.core.errors import InputError, suggest
from scorecheck.core.result import Caveat, Column, Table
from scorecheck.features.provenance.lineage.links import Row


@dataclass(frozen=True)
class Families:
    of: Mapping[str, str]
    source: str | None = None  # who labelled them, if the table says

    def same(self, one: str, other: str) -> bool | None:
        return self.of[one] == self.of[other] if one in self.of and other in self.of else None


def scored(
    families: Families, neighbours: Sequence[Row], pairs: Sequence[Row]
) -> tuple[Table, str, Caveat]:
    names = [row["model"] for row in neighbours]
    sizes = Counter(families.of[name] for name in names if name in families.of)
    if not sizes:
        cause = f"The table of families names none of these models, such as {names[0]!r}."
        raise InputError(cause, suggest(names[0], families.of))
    related = [row for row in neighbours if sizes[families.of.get(row["model"], "")] > 1]
    right = sum(bool(families.same(row["model"], row["nearest"])) for row in related)
    chance = sum(sizes[families.of[row["model"]]] - 1 for row in related) / (len(names) - 1)
    known = [
        (r["kin"], s) for r in pairs if (s := families.same(r["model"], r["other"])) is not None
    ]
    both, kin = sum(k and s for k, s in known), sum(k for k, _ in known)
    rows = [
        ("nearest is of the same family", right, len(related), chance),
        ("pairs called kin are of one family", both, kin, None),
        ("pairs of one family are called kin", both, sum(s for _, s in known), None),
    ]
    columns = (
        Column("check", "text"),
        Column("right", "count"),
        Column("n", "count", header="of"),
        Column("by_chance", "number"),
    )
    table = Table.of(
        "Against the known families",
        columns,
        (dict(zip((c.name for c in columns), row, strict=True)) for row in rows),
    )
    finding = (
        f"The nearest is of the same known family for {right} of the {len(related)} models that "
        f"have a relative (chance: {chance:.0f})."
    )
    finding += f" So are {both} of the {kin} pairs called kin." * bool(kin)
    message = "The score is only as good as the family labels"
    message += (
        f", whose source is given as {wording.excerpt(families.source, 120)}"
        if families.source
        else ""
    )
    unnamed = tuple(name for name in names if name not in families.of)
    message += f". None is given for {wording.listing(unnamed)}" * bool(unnamed)
    remedy = "Check the labels against the models' own cards."
    return table, finding, Caveat("family_labels", "note", f"{message}.", remedy, models=unnamed)

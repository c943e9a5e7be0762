"""One benchmark's items, with every model's score and answer on each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat
from scorecheck.data.banks.bank import Bank
from scorecheck.stats import Floats, Ints
from scorecheck.stats.items.kinship import families
from scorecheck.stats.paired import is_fraction
from scorecheck.study import Cell, Study
from scorecheck.study.checks import bearing, coverage, mismatch

# What the usual checks find that bears on items, and not just on one model's score.


@dataclass(frozen=True, eq=False)
class ItemMatrix:
    cell: Cell

    @cached_property
    def models(self) -> list[str]:
        return [
            model for model, has in zip(self.cell.models, self.cell.itemised, strict=True) if has
        ]

    @cached_property
    def scores(self) -> Floats:
        """Models by items, with 1 the best."""
        scores = self.cell.scores[self.cell.itemised].clip(0, 1)
        return scores if self.cell.higher_is_better else 1 - scores

    @cached_property
    def ids(self) -> list[str]:
        return self.cell.items.ids.to_list()

    @cached_property
    def shares(self) -> Floats:
        """Each item's part in the full score."""
        return np.asarray(self.cell.design.shares(np.ones((1, len(self.ids)), dtype=bool))[0])

    @cached_property
    def families(self) -> Ints:
        return families(self.scores)

    @property
    def unrelated(self) -> int:
        return int(self.families.max()) + 1

    @cached_property
    def subjects(self) -> list[str | None]:
        own = self.column("subject")
        return own if any(own) else self.column("_task")

    @property
    def on(self) -> str:
        return f" of {self.cell.key.benchmark}" if self.cell.key.benchmark else ""

    def column(self, name: str) -> list[str | None]:
        """Each item's commonest value in a column."""
        found: list[str | None] = [None] * len(self.ids)
        if name in self.cell.rows.columns:
            values = {
                "place": self.cell.items.of_row,
                "value": self.cell.rows[name].cast(pl.String),
            }
            counts = pl.DataFrame(values).drop_nulls().group_by("place", "value").len()
            for place, value, _ in counts.sort("len", "value").iter_rows():
                found[place] = value
        return found

    def named(self, bank: Bank) -> Bank:
        """A bank that was fitted on these scores, with what identifies its items."""
        about = zip(self.ids, self.column("question_hash"), self.column("gold"), strict=True)
        entries = [
            msgspec.structs.replace(entry, item=item, question_hash=digest, gold=gold and gold[:40])
            for entry, (item, digest, gold) in zip(bank.entries, about, strict=True)
        ]
        key = self.cell.key
        return msgspec.structs.replace(
            bank, benchmark=key.benchmark, metric=key.metric, entries=entries
        )


def codes_of(labels: Sequence[str | None]) -> Ints:
    return np.asarray(np.unique([label or "" for label in labels], return_inverse=True)[1])


def item_matrices(study: Study) -> tuple[list[ItemMatrix], list[Caveat]]:
    """One for each benchmark, and what stands against them."""
    by_benchmark = defaultdict(list)
    for cell in study.top:
        if cell.itemised.any() and cell.scores.shape[1] > 1 and is_fraction(cell.scores):
            by_benchmark[cell.key.benchmark].append(cell)
    if not by_benchmark:
        raise InputError(
            "This needs per-item scores from 0 to 1, on two or more items.",
            "Log the samples; if scores run to 10 or 100, say so with --scale.",
        )
    used, caveats = [], []
    for cells in by_benchmark.values():
        used.append(first := max(cells, key=lambda cell: int(cell.sample.n.sum())))
        if cells[1:]:
            message = f"Of {len(cells)} ways of scoring, this uses {study.describe(first)}."
            remedy = "Choose another with --metric, --where variant=NAME or --where template=NAME."
            caveats.append(Caveat("one_variant", "note", message, remedy))
    caveats = caveats[:1] + bearing(
        replace(study, cells=used), coverage.different_items, mismatch.summary_mismatch
    )
    return [ItemMatrix(cell) for cell in used], caveats


def only(matrices: Sequence[ItemMatrix]) -> ItemMatrix:
    if matrices[1:]:
        names = [str(matrix.cell.key.benchmark) for matrix in matrices]
        raise InputError(
            f"There are {len(names)} benchmarks here: {wording.listing(names)}.",
            f"Choose one: --where benchmark={names[0]}",
        )
    return matrices[0]


def few_models(matrix: ItemMatrix, needs: int, what: str, instead: str) -> list[Caveat]:
    if matrix.unrelated >= needs:
        return []
    have = f"{matrix.unrelated:,}" + f" (of {len(matrix.models):,})" * (
        matrix.unrelated < len(matrix.models)
    )
    message = f"{what} needs about {needs} unrelated models, and this has {have}. {instead}"
    remedy = "Add results of more models, of different abilities and from different makers."
    return [Caveat("few_models", "warning", message, remedy, matrix.unrelated)]

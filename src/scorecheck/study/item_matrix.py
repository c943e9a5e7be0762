"""One benchmark's items, with every model's score and answer on each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.checks import Finding
from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat
from scorecheck.stats import Floats, Ints
from scorecheck.stats.items.kinship import families
from scorecheck.stats.paired import is_fraction
from scorecheck.study import Cell, Study
from scorecheck.study.checks import bearing, coverage, mismatch
from scorecheck.study.checks.item_matrix import one_variant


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
        """A label for each model, which near copies share."""
        return families(self.scores)

    @property
    def unrelated(self) -> int:
        return int(self.families.max()) + 1

    @cached_property
    def subjects(self) -> list[str | None]:
        own = self.column("subject")
        return own if any(own) else self.column("_task")

    @property
    def benchmark(self) -> str | None:
        return self.cell.key.benchmark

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


def codes_of(labels: Sequence[str | None]) -> Ints:
    """A number for each label, from 0 in sorted order. None counts as the empty label."""
    return np.asarray(np.unique([label or "" for label in labels], return_inverse=True)[1])


def item_matrices(study: Study) -> tuple[list[ItemMatrix], list[Caveat]]:
    """One for each benchmark, and the caveats that bear on their items."""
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
            caveats.append(one_variant(len(cells), study.describe(first)))
    caveats = caveats[:1] + bearing(
        replace(study, cells=used), coverage.different_items, mismatch.summary_mismatch
    )
    return [ItemMatrix(cell) for cell in used], caveats


def only(matrices: Sequence[ItemMatrix]) -> ItemMatrix:
    """The one benchmark. Several are refused."""
    if matrices[1:]:
        names = [str(matrix.benchmark) for matrix in matrices]
        raise InputError(
            f"There are {len(names)} benchmarks here: {wording.listing(names)}.",
            f"Choose one: --where benchmark={names[0]}",
        )
    return matrices[0]


def too_few_models(matrix: ItemMatrix, needed: int, purpose: str, fallback: str) -> Finding | None:
    """The finding of a check `few_models`, if under ``needed`` of the models are unrelated."""
    if matrix.unrelated >= needed:
        return None
    have = f"{matrix.unrelated:,}"
    if matrix.unrelated < len(matrix.models):
        have += f" (of {len(matrix.models):,})"
    message = f"{purpose} needs about {needed} unrelated models, and this has {have}. {fallback}"
    remedy = "Add results of more models, of different abilities and from different makers."
    return Finding("warning", message, remedy, matrix.unrelated)

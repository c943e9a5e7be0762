"""One benchmark and metric under all of its variants: models by variants by items."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from scorecheck.data import stack
from scorecheck.data.schema import text
from scorecheck.stats import Floats, Ints
from scorecheck.stats.sample import Design, ratio
from scorecheck.stats.spread import Spread, mean_over, spread_of
from scorecheck.study import Cell, Study
from scorecheck.study.assembly import build_cell
from scorecheck.study.items import encode

# Columns that say how a variant differs from the others, and what to call each.
CHOICES = {
    "template": "template",
    "rule": "scoring rule",
    "option_order": "option order",
    "shots": "number of examples",
    "draw": "draw of examples",
    "temperature": "temperature",
    "paraphrase": "paraphrase",
    "judge": "judge",
    "variant": "variant",
}


@dataclass(frozen=True, eq=False)
class Panel:
    cells: Sequence[Cell]  # one for each variant
    whole: Cell  # all of their rows, with each item's mean over the variants as its score
    scores: Floats  # repeats averaged
    counts: Floats  # of repeats
    within: Floats  # the variance over repeats; NaN without two

    @property
    def models(self) -> list[str]:
        return self.whole.models

    @property
    def design(self) -> Design:
        return self.whole.design

    @property
    def sign(self) -> int:
        return self.whole.sign

    @cached_property
    def names(self) -> list[str]:
        return [cell.key.variant or "default" for cell in self.cells]

    @cached_property
    def repeated(self) -> bool:
        summarised = any(r.repeats for cell in self.cells for r in cell.reported.values())
        return summarised or bool((self.counts > 1).any())

    @cached_property
    def choices(self) -> Mapping[str, list[str]]:
        """For each choice that varies, its level in each variant."""
        found: dict[str, list[str]] = {}
        for name in CHOICES:
            levels = [_only(cell.rows, name) for cell in self.cells]
            if name == "variant" and (found.keys() - {"template", "judge"}):
                continue  # its parts have columns of their own
            if "" not in levels and len(set(levels) - {None}) > 1:
                found[name] = [level or "none" for level in levels]
        return found or {"variant": self.names}

    @property
    def noun(self) -> str:
        return "template" if list(self.choices) == ["template"] else "variant"

    def by_level(self, choice: str, values: Floats, variants: Ints) -> tuple[list[str], Floats]:
        """The mean of some variants' values (or rows of values) at each level of a choice."""
        own = np.array(self.choices[choice])[variants]
        levels = list(dict.fromkeys(own.tolist()))
        return levels, np.array([mean_over(values[own == level], 0) for level in levels])

    def main_choice(self, values: Floats, variants: Ints) -> tuple[str, list[str], Floats]:
        """The choice that accounts for most of the differences among some variants' values."""

        def explained(choice: str) -> float:
            levels, means = self.by_level(choice, values, variants)
            return float(means.var(ddof=1)) if levels[1:] else -1.0

        choice = max(self.choices, key=explained)
        return choice, *self.by_level(choice, values, variants)

    def spread(self, scores: Floats, variants: Ints, tail: float) -> tuple[Spread | None, float]:
        """The spread of a variants-by-items array, and what it adds to a squared half-width.

        One template under four rules is not four templates, so templates are also taken as the
        units, and the wider of the two stands.
        """
        if len(variants) < 2:
            return None, 0.0
        found = spread_of(scores, self.design)
        widening = found.widening(tail)
        if "template" in self.choices:
            levels, means = self.by_level("template", scores, variants)
            if 1 < len(levels) < len(variants):
                widening = max(widening, spread_of(means, self.design).widening(tail))
        return found, widening

    def runs(self, model: int, variant: int) -> Floats:
        """The score of each repeat that covers nearly all of the items."""
        if not self.counts[model, variant].any():
            reported = self.cells[variant].reported.get(self.models[model])
            return np.array(reported.repeats if reported else ())
        cell = self.cells[variant]
        rows = np.flatnonzero(cell.model_of == cell.models.index(self.models[model]))
        if "repeat" not in cell.rows.columns:
            return np.empty(0)
        repeat = encode(cell.rows["repeat"].gather(rows))[0] + 1
        table = np.full((repeat.max() + 1, cell.scores.shape[1]), np.nan)
        table[repeat, cell.items.of_row[rows]] = cell.row_scores[rows]
        present = ~np.isnan(table)
        full = present.sum(axis=1) >= 0.9 * present.any(axis=0).sum()
        # A gap is filled with the item's own mean, so that a failed request is no shift.
        table = np.where(present, table, mean_over(table, 0))[full]
        return np.asarray((cell.design.shares(~np.isnan(table)) * np.nan_to_num(table)).sum(axis=1))


def _only(rows: pl.DataFrame, column: str) -> str | None:
    """A column's one value; empty if it has several."""
    if column not in rows.columns or rows.schema[column].is_nested():
        return None
    values = rows.select(text(column).unique()).to_series()
    return "" if len(values) > 1 else values[0]


def panels_of(study: Study, without: Sequence[Cell] = ()) -> list[Panel]:
    """A panel for each benchmark and metric that has scores, leaving out some cells."""
    grouped = defaultdict(list)
    for cell in study.top:
        if cell not in without and not np.isnan(cell.summaries.estimate).all():
            grouped[cell.key[:2]].append(cell)
    return [_panel(cells, study) for cells in grouped.values()]


def varies(study: Study) -> bool:
    """Whether any measure has several variants, or repeats."""
    keys = [cell.key[:2] for cell in study.top]
    return len(set(keys)) < len(keys) or any(
        (cell.repeats > 1).any() or any(each.repeats for each in cell.reported.values())
        for cell in study.top
    )


def _panel(cells: Sequence[Cell], study: Study) -> Panel:
    first, rows = cells[0], stack([cell.rows for cell in cells])
    if not any(cell.items.conflicts or cell.items.renumbered for cell in cells):
        # The ids hold, and a variant's own wording of a question must not set it apart.
        rows = rows.drop("content_hash", "question_hash", strict=False)
    whole = build_cell(
        first.key._replace(variant=None),
        rows,
        {model: each for cell in cells for model, each in cell.reported.items()},
        {model: run for cell in cells for model, run in cell.runs.items()},
        study.models,
        first.measure,
        cluster=study.options.cluster,
        average=("tasks" if first.design.equal_strata else "items") if first.tasks else None,
    )
    variant_of = np.repeat(np.arange(len(cells)), [cell.rows.height for cell in cells])
    shape = (len(whole.models), len(cells), whole.scores.shape[1])
    values = whole.row_scores
    kept = ~np.isnan(values)
    place = (
        (whole.model_of.astype(np.int64) * shape[1] + variant_of) * shape[2] + whole.items.of_row
    )[kept]

    def total(weights: Floats) -> Floats:
        return np.bincount(place, weights, int(np.prod(shape))).astype(float).reshape(shape)

    counts = total(np.ones(len(place)))
    scores = ratio(total(values[kept]), counts)
    within = ratio(total((values[kept] - scores.ravel()[place]) ** 2), counts - 1)
    whole = replace(whole, scores=mean_over(scores, 1))
    return Panel(cells, whole, scores, counts, within)

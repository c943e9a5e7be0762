"""Each model's exposure to each benchmark, and its excess on the items from before its cutoff."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from math import nan
from typing import ClassVar

import numpy as np

from scorecheck.core.checks import merged
from scorecheck.core.errors import InputError, UsageError, check_among
from scorecheck.data import Data
from scorecheck.data.items import Item
from scorecheck.features.contamination.dates import exposure
from scorecheck.features.contamination.dates.exposure import Declared, Exposure
from scorecheck.features.contamination.dates.published import published
from scorecheck.features.contamination.dates.timeline import DatedExcess, Timeline
from scorecheck.features.contamination.findings import UNCHECKED, Excesses, with_findings
from scorecheck.stats import Floats
from scorecheck.study import Study
from scorecheck.study.item_matrix import ItemMatrix, item_matrices

_SHARED = "it is no better than models that may have seen the same items"


@dataclass(frozen=True, eq=False)
class ByDate(Excesses[DatedExcess]):
    needs: ClassVar[str] = "scores, with the models' cutoffs and the test's dates"

    study: Study
    declared: Declared
    fresh: str | None  # the benchmark that is a fresh edition of the other
    models: list[DatedExcess]
    covariates: list[str]
    tests: int

    @property
    def inflations(self) -> dict[tuple[str | None, str], float]:
        return {(each.benchmark, each.model): each.inflation for each in self.flagged}

    @property
    def checked(self) -> list[DatedExcess]:
        return [each for each in self.models if each.finding != UNCHECKED]

    @property
    def exposures(self) -> list[Exposure]:
        return [*dict.fromkeys(each.exposure for each in self.models)]

    @property
    def kept_out(self) -> bool:
        """Whether the dates and declarations keep the test out of every model's training."""
        return not any(each.upper_bound for each in self.models)

    @property
    def informative(self) -> bool:
        """Whether any exposure is known, or any model was tested."""
        return any(each.exposure != exposure.UNKNOWN or each.p is not None for each in self.models)


def by_date(
    study: Study,
    inputs: Sequence[Data],
    declared: Declared,
    questions: Sequence[Item] = (),
    covariates: Sequence[str] = (),
    fresh: str | None = None,
) -> ByDate:
    cutoffs = exposure.cutoffs_of(study, inputs, declared)
    days = {cell: exposure.release_days(cell, questions) for cell in study.top}
    matrices, notices, reason = list[ItemMatrix](), merged(study.notices), "items have no dates"
    if fresh or not all(np.isnan(own).all() for own in days.values()):
        try:
            matrices, notices = item_matrices(study)
        except InputError as error:
            if fresh:
                raise
            reason = error.cause
    ordinals = {model: float(day.toordinal()) for model, day in cutoffs.items()}
    parts = [[(each, days[each.cell])] for each in matrices if not np.isnan(days[each.cell]).all()]
    if fresh:  # an unknown cutoff is taken to lie between the two editions
        parts = [editions := _editions(matrices, fresh, declared.published)]
        _, old_days = editions[0]
        ordinals = dict.fromkeys(study.models, old_days.max()) | ordinals
    lines = [Timeline.of(part, ordinals, covariates, study.options) for part in parts]
    places = [(line, m) for line in lines for m in range(len(line.models))]
    tests = sum(not line.obstacle(m) for line, m in places)
    tested = {}
    for line, m in places:
        own = line.tested(m, max(tests, 1))
        tested[own.benchmark, own.model] = (
            replace(own, inflation=own.estimate)
            if fresh
            else replace(own, over_time=[*line.over_time(m)])
        )

    found: dict[tuple[str | None, str], DatedExcess] = {}
    for cell in (cell for cell in study.top if not fresh or cell.key.benchmark != fresh):
        benchmark = cell.key.benchmark
        for model in (model for model in cell.models if (benchmark, model) not in found):
            untested = DatedExcess(model=model, benchmark=benchmark, reason=reason)
            found[benchmark, model] = replace(
                tested.get((benchmark, model), untested),
                exposure=exposure.exposure(cell, days[cell], cutoffs.get(model), declared),
                cutoff=cutoffs.get(model),
                published=published(benchmark, declared.published),
            )
    models = [
        replace(each, finding=UNCHECKED, reason=_SHARED, detectable=nan)
        if each.may_share_leak
        else each
        for each in with_findings([*found.values()], study.options.alpha)
    ]
    used = sorted({name for line in lines for name in line.covariates})
    return ByDate(
        study, declared, fresh, models, used, tests, options=study.options, notices=notices
    )


def _editions(
    matrices: Sequence[ItemMatrix], fresh: str, given: Mapping[str, date]
) -> list[tuple[ItemMatrix, Floats]]:
    """The old edition and then the fresh one, each with its day for every item."""
    check_among("benchmark named", fresh, [str(matrix.cell.key.benchmark) for matrix in matrices])
    if len(matrices) != 2:
        cause = f"--fresh needs two editions, and there are {len(matrices)}."
        raise UsageError(cause, "Choose them with --where benchmark=NAME, twice.")
    matrices = sorted(matrices, key=lambda matrix: matrix.cell.key.benchmark == fresh)
    old, new = (published(matrix.cell.key.benchmark, given) for matrix in matrices)
    if old and new and old.day > new.day:
        cause = f"{fresh} came out before {matrices[0].cell.key.benchmark}."
        raise UsageError(cause, "Name the later edition as --fresh, or give --published.")
    # An edition without a date lies beyond every cutoff, on its own side.
    first = old.day if old else date.min
    last = new.day if new and new.day > first else date.max
    editions = zip(matrices, (first, last), strict=True)
    return [(each, np.full(len(each.ids), float(day.toordinal()))) for each, day in editions]

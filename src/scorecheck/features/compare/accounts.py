"""The accounts of a comparison's gaps, and of a lone model's shortfall."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import special

from scorecheck.features.compare import checks
from scorecheck.features.compare.best_of import Selection
from scorecheck.features.compare.compare import Comparison
from scorecheck.features.compare.scores import Scores
from scorecheck.study import Cell
from scorecheck.study.account import Account, Inflation
from scorecheck.study.causes import accounts_of, at_stake
from scorecheck.study.gaps import Gaps

MOST_PAIRS = 200


def of_gaps(facts: Comparison) -> list[Account]:
    gaps = [facts.by_suite.main] if facts.by_suite else facts.gaps
    every = (each.at(row) for each in gaps for row in _leaders_first(each)[:MOST_PAIRS])
    inflations = partial(picked, facts.selection)
    return accounts_of(at_stake(every, facts.caveats), facts.options.alpha, inflations=inflations)


def _leaders_first(gaps: Gaps) -> list[int]:
    place = np.argsort(gaps.cell.best_first)
    return [*np.lexsort(np.sort([place[gaps.first], place[gaps.second]], axis=0)[::-1])]


def of_shortfall(facts: Scores) -> list[Account]:
    """None where there are several models."""
    study = facts.study
    cells = [] if study.models[1:] else [facts.suite.main] if facts.suite else study.top
    return accounts_of(((cell, 0) for cell in cells), facts.options.alpha)


def picked(selection: Selection, cell: Cell) -> Iterator[Inflation]:
    """What having been picked is worth to each winner in a cell."""
    z = -float(special.ndtri(selection.options.alpha / 2))
    for each in selection.winners:
        if each.cell.key == cell.key and each.model in cell.models:
            own = each.correction if cell.higher_is_better else each.correction.negated()
            half = z * cell.summaries.se[cell.models.index(each.model)]
            low, high = own.observed - own.high, own.observed - own.low
            about = checks.best_of.code, "picking the best try", each.model
            yield Inflation(*about, own.penalty, low, high, half - high, -half - low)

"""Does the score drop from the original items to their regenerated copies?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.data.items import REGENERATED_FROM
from scorecheck.features.contamination.findings import EVIDENCE, NO_EVIDENCE, UNCHECKED
from scorecheck.features.contamination.probe.outcomes import POWER, Check, Row, unchecked
from scorecheck.stats.power import Test, detectable_gap
from scorecheck.stats.sample import ratio
from scorecheck.study import Cell, Study
from scorecheck.study.clusters import ID
from scorecheck.study.gaps import Rule, gaps_in

METHOD = "regenerated"


def drops(study: Study) -> list[Check]:
    checks = [check for cell in study.top for check in _checks(study, cell)]
    if not checks:
        raise InputError(
            f"No item names its original in a column {REGENERATED_FROM}, so there is no drop.",
            "Run the items of `scorecheck generate --originals FILE`, or probe items with --model.",
        )
    return checks


def _checks(study: Study, cell: Cell) -> Iterator[Check]:
    if not (found := cell.labels(REGENERATED_FROM)):
        return
    labels, names = found
    if cell.clustered_by == ID:  # such clusters are an original's copies, which are averaged here
        cell = replace(cell, design=replace(cell.design, clusters=None))
    places = {item: place for place, item in enumerate(cell.items.ids)}
    original = np.array([*(places.get(name, -1) for name in names), -1])[labels]  # of each item
    for model, scores in zip(cell.models, cell.scores, strict=True):
        copies = (original >= 0) & ~np.isnan(scores)
        total, number = (
            np.bincount(original[copies], w, len(scores)) for w in (scores[copies], None)
        )
        sides = np.array([ratio(total, number), scores])
        sides[:, np.isnan(sides).any(axis=0)] = np.nan
        about = {**cell.key._asdict(), "where": study.on(cell), "unit": cell.unit}
        if (n := int((~np.isnan(sides[0])).sum())) < 2:
            reason = "It needs scores on both the originals and their copies."
            yield unchecked(model, METHOD, reason, n=n, **about)
            continue
        pairs = replace(cell, scores=sides, models=["regenerated", "original"], reported={})
        yield Check({"model": model, "method": METHOD, "n": n, **about}, partial(_dropped, pairs))


def _dropped(pairs: Cell, tail: float) -> Row:
    worse, better = np.array([[0], [1]] if pairs.higher_is_better else [[1], [0]])
    gaps = gaps_in(pairs, worse, better, Rule(2 * tail, 1))
    estimate, low, high, n = (float(v[0]) for v in (gaps.estimate, gaps.low, gaps.high, gaps.n))
    test = Test(exact=True)
    if not np.isnan(gaps.reach[0]):
        test = Test(reach=gaps.reach, unit=gaps.n / gaps.units)
    spread = np.nan_to_num(gaps.variance * gaps.n)
    detectable = float(detectable_gap(spread, gaps.n, test, alpha=2 * tail, power=POWER)[0])
    regenerated, original = pairs.sample.estimate.tolist()
    scores = [wording.score(each, pairs.fraction) for each in (original, regenerated)]
    said = f"It scores {scores[0]} on {n:,.0f} originals and {scores[1]} on their fresh copies"
    if low > 0:
        size = wording.points(estimate, pairs.fraction)
        finding, reason = EVIDENCE, f"{said}, a drop of {size}."
    elif np.isnan(low) or (pairs.fraction and detectable >= 1):
        finding, reason = UNCHECKED, "There are too few pairs for any drop to count."
    else:
        size = wording.points(detectable, pairs.fraction)
        finding, reason = NO_EVIDENCE, f"{said}; a drop of {size} would probably have shown."
    half = float(gaps.p[0]) / 2
    return {
        "measure": "drop", "original": original, "regenerated": regenerated,
        "estimate": estimate, "se": gaps.se[0], "low": low, "high": high,
        "p": half if estimate > 0 else 1 - half, "detectable": detectable,
        "finding": finding, "reason": reason,
    }  # fmt: skip

"""Do a board's scores pile up just above round numbers?"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scorecheck.core import wording
from scorecheck.core.errors import UsageError
from scorecheck.core.reporting import columns
from scorecheck.core.result import Column, Table
from scorecheck.features.boards.standing import Part, Standing
from scorecheck.features.boards.stats import caliper
from scorecheck.stats import Floats
from scorecheck.stats.multiple import bonferroni

Row = dict[str, Any]

ROUND = np.arange(10.0, 100, 10)
NAIVE_WINDOWS = (1.0, 2.0, 5.0)
_METHOD = (
    "The threshold test sets the counts in two narrow windows about each threshold against the "
    "local slope, in whole steps where scores are discrete. Its variance is scaled up to that seen "
    "at placebo thresholds, and it is corrected for every threshold, window and benchmark tried. "
    "The counts below and above are naive: a falling density alone makes them differ."
)


def checked(given: Sequence[float]) -> Floats:
    """Out of 100."""
    for value in given:
        if not 0 < value < 100:
            raise UsageError(f"The threshold is {value:g}.", "Give one out of 100, such as 50.")
    return (
        np.unique([round(100.0 * v, 9) if v < 1 else float(v) for v in given]) if given else ROUND
    )


def _series(standing: Standing) -> tuple[dict[str, Floats], bool]:
    """Each current benchmark's scores, and whether entries of unknown size were left out."""
    board, utility = standing.board, standing.utility
    # Where nearly all have a size, this keeps to the entries of the scaling table.
    sized = np.isfinite(board.facts.sizes)
    kept = sized if sized.mean() >= 0.9 else np.ones_like(sized)
    points, bounded = board.scores.points[:, kept], ~np.isnan(board.scores.top)
    series = {board.labels[b]: points[b] for b in np.flatnonzero(board.current & bounded)}
    if utility.used.sum() > 1 and bounded[utility.used].all():
        series.setdefault("average", utility.weight[utility.used] @ points[utility.used])
    # A fraction times 100 may fall a hair short of the round number that it is.
    digits = 20 if (board.scores.top[bounded] == 100).all() else 9
    return {name: own[~np.isnan(own)].round(digits) for name, own in series.items()}, not kept.all()


def thresholds(standing: Standing, marks: Floats) -> Part:
    series, fewer = _series(standing)
    tests = {
        name: {w: caliper.in_window(scores, marks, w) for w in caliper.widths(len(scores))}
        for name, scores in series.items()
    }
    own = {name: caliper.combined(list(windows.values())) for name, windows in tests.items()}
    tested = [name for name in own if np.isfinite(own[name])]
    corrected = {name: float(bonferroni(own[name], len(tested))) for name in tested}
    piled = [name for name in tested if corrected[name] <= standing.board.options.alpha]

    rows, singles = list[Row](), list[Row]()
    for name, scores in series.items():
        verdict = "piled up" if name in piled else "none seen" if name in tested else "too few"
        for window in sorted({*NAIVE_WINDOWS, *tests[name]}):
            below, above = caliper.naive(scores, marks, window)
            row = {"benchmark": name, "window": window, "below": below.sum(), "above": above.sum()}
            if (test := tests[name].get(window)) and np.isfinite(test.pooled):
                row |= {
                    "excess": (test.counts.above - test.counts.expected).sum(),
                    "p": test.pooled,
                }
                row["placebo_spread"] = np.sqrt(test.spread)
                singles += [
                    {"benchmark": name, "threshold": mark, "window": window, "p": p}
                    | dict(zip(test.counts._fields, counts, strict=True))
                    for mark, p, *counts in zip(marks, test.single, *test.counts, strict=True)
                    if np.isfinite(p)
                ]
            rows.append(row | {"p_adjusted": corrected.get(name), "verdict": verdict})
    singles.sort(key=lambda row: row["p"])
    tables = _tables(rows, singles, " (entries of known size)" * fewer)
    if piled:
        worst = next(row for row in singles if row["benchmark"] in piled)
        finding = (
            f"On {worst['benchmark']}, {worst['above']:,.0f} scores lie just above "
            f"{worst['threshold']:g} where {worst['expected']:,.0f} are expected. Near-copies, "
            "rounding and choosing what to submit can each do that."
        )
        sign = f"scores pile up just above a threshold on {wording.listing(piled, 3)}"
        step = f"See whose scores lie just above {worst['threshold']:g} on {worst['benchmark']}."
        return Part(tables, [finding], signs=[sign], steps=[step], method=_METHOD)
    if not tested:
        return Part(
            tables, ["Too few scores lie near a threshold to test for a pile-up."] * bool(rows)
        )
    near = sum(tests[name][1.0].counts.above.sum() for name in tested)
    weak = ", though with so few scores only a large one would show" * bool(
        near < 100 * len(tested)
    )
    return Part(tables, [f"No pile-up shows just above the thresholds{weak}."], method=_METHOD)


def _tables(rows: list[Row], singles: list[Row], whose: str) -> dict[str, Table]:
    name, window = Column("benchmark", "label"), Column("window", "number")
    counts, p = columns("count", "below", "above"), Column("p", "probability")
    pooled = (
        name,
        window,
        *counts,
        Column("excess", "number", header="over expected"),
        Column("placebo_spread", "number"),
        p,
        Column("p_adjusted", "probability", header="corrected"),
        Column("verdict", "text"),
    )
    single = (name, Column("threshold", "number"), window, *counts, Column("expected", "number"), p)
    return {
        "thresholds": Table.of(f"Scores just below and above the thresholds{whose}", pooled, rows),
        "each_threshold": Table.of("Each threshold alone, uncorrected", single, singles),
    }

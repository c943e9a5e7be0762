"""The test as a whole: its reliability, its dead items, its saturation, and its subjects."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

from scorecheck.core import wording
from scorecheck.core.result import EXAMPLES, Caveat
from scorecheck.stats import Floats
from scorecheck.stats.spread import mean_over
from scorecheck.study.item_matrix import ItemMatrix

SATURATED, THIN = 0.9, 30


def reliability(scores: Floats, level: float) -> tuple[float, float, float]:
    """Cronbach's alpha, with Feldt's interval. A missing cell is taken to be as expected."""
    scores = scores[:, ~np.isnan(scores).all(axis=0)]
    scores = scores[(~np.isnan(scores)).mean(axis=1) >= 0.8]
    if len(scores) < 3 or scores.shape[1] < 2:
        return np.nan, np.nan, np.nan
    centred = scores - mean_over(scores, 0)
    models = mean_over(centred, 1)
    between, within = len(scores) - 1, (~np.isnan(scores)).sum() - sum(scores.shape) + 1
    if not (signal := scores.shape[1] * models.var(ddof=1)) > 1e-12 or within < 1:
        return np.nan, np.nan, np.nan
    noise = np.nansum((centred - models[:, None]) ** 2) / within / signal
    ends = special.betaincinv(between / 2, within / 2, np.array([1 + level, 1 - level]) / 2)
    low, high = 1 - noise * ends / (1 - ends) * within / between
    return float(1 - noise), float(low), float(high)


def summary_row(
    matrix: ItemMatrix, rows: Sequence[Mapping[str, Any]], level: float
) -> dict[str, Any]:
    totals = mean_over(matrix.scores, 1)
    whole = (~np.isnan(matrix.scores)).mean(axis=1) >= 0.5
    leaders = np.argsort(-np.where(whole, totals, -1), kind="stable")[: max(1, len(totals) // 4)]
    several = [row for row in rows if row["n"] > 1]
    figures = dict(
        zip(
            ("reliability", "reliability_low", "reliability_high"),
            reliability(matrix.scores, level),
            strict=True,
        )
    )
    return figures | {
        "items": len(matrix.ids),
        "models": len(matrix.models),
        "best": totals[leaders[0]],
        "leaders_solve": (mean_over(matrix.scores[leaders], 0) == 1).mean(),
        "all_right": sum(row["difficulty"] == 0 for row in several),
        "all_wrong": sum(row["difficulty"] == 1 for row in several),
        "suspect": sum(row["suspicion"] >= 0.5 for row in rows),
        "expected_wrong_keys": np.sum([row["suspicion"] for row in rows]),
        "unit": "fraction",
    }


def subject_rows(rows: Sequence[Mapping[str, Any]], level: float) -> Iterator[dict[str, Any]]:
    """``half_width`` is that of an interval for one model's score in the subject."""
    by_subject, z = defaultdict(list), -float(special.ndtri((1 - level) / 2))
    for row in rows:
        by_subject[row["subject"] or "(none)"].append(row)
    for subject, own in sorted(by_subject.items()) if len(by_subject) > 1 else ():
        difficulty, suspicion = (
            np.array([row.get(name, np.nan) for row in own], dtype=float)
            for name in ("difficulty", "suspicion")
        )
        score, scored = 1 - mean_over(difficulty, 0).item(), ~np.isnan(difficulty)
        middle = (np.nan_to_num(score, nan=0.5) * len(own) + 2) / (len(own) + 4)
        yield {
            "subject": subject,
            "n": len(own),
            "share": len(own) / len(rows),
            "score": score,
            "half_width": z * np.sqrt(middle * (1 - middle) / (len(own) + 4)),
            "separating": ((difficulty > 0) & (difficulty < 1)).sum() if scored.any() else None,
            "suspect": (suspicion >= 0.5).sum() if scored.any() else None,
            "unit": "fraction",
        }


def caveats_on(
    summary: Mapping[str, Any], subjects: Sequence[Mapping[str, Any]], on: str
) -> Iterator[Caveat]:
    if summary.get("best", 0) >= SATURATED:
        message = (
            f"The best model scores {wording.score(summary['best'], True)}{on}, so little "
            "room is left"
        )
        if summary["models"] >= 8:
            message += (
                f": the top quarter of the models all solve {summary['leaders_solve']:.0%} of "
                "the items"
            )
        remedy = "Add harder items, and check the keys of those that the best still miss."
        yield Caveat("saturated", "warning", f"{message}.", remedy)
    if summary.get("reliability_high", 1) < 0.8:
        message = (
            f"Reliability{on} is {max(0, summary['reliability']):.2f}: much of the models' "
            "order is noise."
        )
        yield Caveat("unreliable", "warning", message, "Add items on which these models differ.")
    if thin := sorted((row for row in subjects if row["n"] < THIN), key=lambda row: row["n"]):
        names = [f"{row['subject']} ({row['n']})" for row in thin]
        message = f"Too few items for a score of their own{on}: {wording.listing(names, 3)}."
        remedy = f"Write at least {THIN} for each subject that matters by itself."
        yield Caveat("thin_subjects", "note", message, remedy, len(thin), tuple(names[:EXAMPLES]))

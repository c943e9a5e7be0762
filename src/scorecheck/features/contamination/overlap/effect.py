"""What the leaked items are worth to each model's score."""

from dataclasses import replace
from typing import Any

import numpy as np

from scorecheck.core.options import Options
from scorecheck.features.contamination.findings import EVIDENCE, NO_EVIDENCE, UNCHECKED
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.contrasts import Estimate, effect, mean
from scorecheck.stats.intervals import fraction_interval
from scorecheck.stats.multiple import bonferroni
from scorecheck.stats.sample import summarise
from scorecheck.stats.spread import mean_over
from scorecheck.study.item_matrix import ItemMatrix, codes_of

FEWEST = 5  # items on each side
_MISFIT = 0.15  # of the predicted lead; about what real models' results on MMLU show


def excess(scores: Floats, model: int, peers: Bools, leaked: Bools, cluster: Ints) -> Estimate:
    """A model's lead on leaked items, less the lead that its peers' results predict.

    The peers' mean measures an item's ease with error, which would flatten a plain regression
    and leave part of the ease in. So the slope is taken against what two halves of the peers
    share. With a single peer, or items of much the same ease, it is taken to be 1.

    What is easy for the peers is not quite what is easy for this model, and more items do not cure
    that. So the prediction has an error of its own, in proportion to its size.
    """
    others = scores[peers]
    ease, *halves = (mean_over(rows, 0) for rows in (others, others[::2], others[1::2]))
    own = np.where(np.isnan(ease), np.nan, scores[model])
    ease, one = np.where(np.isnan(own), np.nan, ease), np.zeros(len(own), int)
    slope: Estimate | float = 1.0
    clean = ~leaked & ~np.isnan(own + halves[0] + halves[1])
    if clean.sum() >= 30:
        y, a, b = (np.where(clean, v - v[clean].mean(), np.nan) for v in (own, *halves))
        common = mean(a * b, cluster, span=0)
        if common.value > 4 * common.se:
            slope = mean(y * (a + b) / 2, cluster, span=0) / common
    predicted = effect(ease, leaked, one, cluster, 0) * slope
    lead = effect(own, leaked, one, cluster) - predicted
    misfit = (_MISFIT * predicted.value) ** 2 * (1 + 1 / max(len(others), 1))
    return replace(lead, guard=lead.guard + misfit)


def worth(
    matrix: ItemMatrix, leaked: Bools, clean: Bools, options: Options
) -> list[dict[str, Any]]:
    """A row for each model. Items that could not be checked count in ``all`` alone."""
    cell, design = matrix.cell, matrix.cell.design
    scores = cell.scores[cell.itemised]
    cluster = np.arange(len(leaked)) if design.clusters is None else design.clusters
    compared, subjects = np.where(leaked | clean, scores, np.nan), codes_of(matrix.subjects)
    shares = design.shares(~np.isnan(scores))
    kept = summarise(np.where(clean, scores, np.nan), design)
    low, high = fraction_interval(kept, options.level)
    rows, alpha = [], options.alpha / len(scores)
    for at, model in enumerate(matrix.models):
        known = ~np.isnan(scores[at])
        row = {"model": model, **cell.key._asdict(), "unit": cell.unit}
        row |= {"all": shares[at, known] @ scores[at, known], "n": known.sum()}
        row |= {"clean": kept.estimate[at], "clean_low": low[at], "clean_high": high[at]}
        row |= {"n_clean": (known & clean).sum(), "n_flagged": (known & leaked).sum()}
        row |= {"flagged_score": mean(scores[at], cluster, shares[at] * leaked).value}
        row["finding"] = UNCHECKED
        rows.append(row)
        if min(row["n_clean"], row["n_flagged"]) < FEWEST:
            continue
        peers = np.arange(len(scores)) != at
        ways = {
            "other models": excess(compared, at, peers, leaked, cluster),
            "subject": effect(compared[at], leaked, subjects, cluster) if subjects.any() else None,
            "nothing": effect(compared[at], leaked, 0 * subjects, cluster),
        }
        way, lead = next(((k, v) for k, v in ways.items() if v and v.se > 0), ("", None))
        if lead:
            gain = lead * float(shares[at] @ leaked)
            ends = gain.interval(alpha)
            helped = ends[0] > 0 if cell.higher_is_better else ends[1] < 0
            row |= {"estimate": gain.value, "se": gain.se, "low": ends[0], "high": ends[1]}
            row |= {"p": float(bonferroni(gain.p(), len(scores))), "allowing_for": way}
            row |= {"adjusted": row["all"] - gain.value}
            row["finding"] = EVIDENCE if helped else NO_EVIDENCE
            # With ease taken out by the peers, any gain that they share has gone too.
            plain = next((v for v in (ways["subject"], ways["nothing"]) if v and v.se > 0), lead)
            sign = cell.sign
            least, most = (plain * (sign * float(shares[at] @ leaked))).interval(alpha)
            row |= {"at_most": most, "shared": way == "other models" and least > 0 and not helped}
            row["behind"] = way == "other models" and max(sign * end for end in ends) < 0
    if not any(row["finding"] == EVIDENCE for row in rows):
        for row in rows:
            row["finding"] = UNCHECKED if row.get("shared") else row["finding"]
    return rows

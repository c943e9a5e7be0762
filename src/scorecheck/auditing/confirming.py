"""Do the gold labels confirm a gap that a judge gave?

Finding no bias is not enough: a few labels can miss one that is as large as the gap.
"""

import numpy as np

from scorecheck import wording
from scorecheck.analyses.scores.common import interval_words
from scorecheck.analyses.study.gaps import BETTER, WORSE
from scorecheck.auditing.case import Case, Claim
from scorecheck.stats.contrasts import Estimate
from scorecheck.stats.correction import prediction_powered
from scorecheck.stats.sample import ratio

_FEWEST = 10


def _corrected(claim: Claim) -> Estimate | None:
    """Paired where the same items are labelled for both models."""
    cell = claim.gaps.cell
    truth, size = cell.rows["true_score"].to_numpy(), cell.scores.shape[1]
    said, gold = cell.scores[list(claim.places)], np.empty((2, size))
    for side, place in enumerate(claim.places):
        own = (cell.model_of == place) & ~np.isnan(truth)
        items = cell.items.of_row[own]
        gold[side] = ratio(np.bincount(items, truth[own], size), np.bincount(items, minlength=size))
    shared = ~np.isnan(said).any(axis=0)
    cluster = np.arange(size) if cell.design.clusters is None else cell.design.clusters
    said, gold, cluster = said[:, shared], gold[:, shared], cluster[shared]
    labelled = ~np.isnan(gold)
    if (fewest := labelled.sum(axis=1).min()) < _FEWEST:
        return None
    span = 1.0 if cell.fraction else float(np.ptp(said))
    if labelled.all(axis=0).sum() >= max(_FEWEST, 0.8 * fewest):
        return prediction_powered(said[1] - said[0], gold[1] - gold[0], cluster, span).estimate
    first, second = (prediction_powered(said[i], gold[i], cluster, span).estimate for i in (0, 1))
    return second - first


def _of_votes(case: Case) -> str | None:
    judged, gold = case.rows("arena", "ratings"), case.rows("arena", "gold_ratings")
    own = [
        r
        for r in judged
        if (r["judge"], r["variant"]) == (judged[0]["judge"], judged[0]["variant"])
    ]
    leaders, truly = ([r["model"] for r in rows if r["rank_low"] == 1] for rows in (own, gold))
    if len(leaders) != 1 or not gold or truly == leaders:
        return None
    return f"The gold labels do not confirm that {leaders[0]} is first, as the judge has it."


def unconfirmed(case: Case) -> str | None:
    """A sentence on a decided gap that no judge's corrected scores show."""
    if not (study := case.study):
        return _of_votes(case)
    doubts: dict[object, str | None] = {}
    for claim in case.claims:
        cell = claim.gaps.cell
        if claim.gaps.verdicts[claim.row] not in (BETTER, WORSE) or cell not in study.top:
            continue
        if "true_score" not in cell.rows.columns or (gap := _corrected(claim)) is None:
            continue
        sign, key = np.sign(claim.gaps.estimate[claim.row]), (cell.key.benchmark, claim.models)
        low, high = sorted(sign * end for end in gap.interval(study.options.alpha))
        lower, higher = (study.short[model] for model in claim.models[:: int(sign)])
        size = wording.figure(sign * gap.value, cell.fraction, signed=True)
        ends = interval_words(low, high, cell.fraction, study.options.level, signed=True)
        said = f"The gold labels do not confirm the judge's gap: corrected, {higher} against "
        said += f"{lower} is {size}{' points' * cell.fraction} ({ends})."
        doubts[key] = None if low > 0 else doubts.get(key, said)
    return next(filter(None, doubts.values()), None)

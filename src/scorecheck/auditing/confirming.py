"""Do the gold labels confirm a gap that a judge gave?

Finding no bias is not enough: a few labels can miss one that is as large as the gap.
"""

import numpy as np

from scorecheck.auditing.case import Case
from scorecheck.study.checks.judged import corrected_gap, gap_words
from scorecheck.study.gaps import BETTER, WORSE


def _of_votes(case: Case) -> str | None:
    from scorecheck.study.judgements.ballots import GOLD

    leads = case.rows("arena", "leader")
    if not leads or leads[0]["verdict"] != "better":
        return None
    leader, gold = leads[0]["model"], [row for row in leads if row["judge"] == GOLD]
    if not gold:
        return _not_random(case)
    if (gold[0]["model"], gold[0]["verdict"]) == (leader, "better"):
        return None
    return f"The gold labels do not confirm that {leader} is first, as the judge has it."


def _not_random(case: Case) -> str | None:
    return next((caveat.message for caveat in case.caveats("labels_not_random")), None)


def unconfirmed(case: Case) -> bool:
    """Whether the headline claims what the gold labels do not show."""
    from scorecheck.features.arena.leader import DEPENDS

    return not case.lead.headline.startswith(DEPENDS) and doubt_of(case) is not None


def doubt_of(case: Case) -> str | None:
    """A sentence on a decided gap that no judge's corrected scores show."""
    if not (study := case.study):
        return _of_votes(case)
    doubts: dict[object, str | None] = {}
    for claim in case.claims:
        cell = claim.gaps.cell
        if claim.gaps.verdicts[claim.row] not in (BETTER, WORSE) or cell not in study.top:
            continue
        if "true_score" not in cell.rows.columns:
            continue
        if why := _not_random(case):
            return why
        order = int(np.sign(claim.gaps.estimate[claim.row]))
        if (gap := corrected_gap(cell, *claim.places[::order])) is None:
            continue
        lower, higher = (study.short[model] for model in claim.models[::order])
        low, high = gap.interval(study.options.alpha)
        size = gap_words((gap.value, low, high), study.options.level, fraction=cell.fraction)
        said = f"The gold labels do not confirm the judge's gap: corrected, {higher} against "
        said += f"{lower} is {size}."
        key = cell.key.benchmark, claim.models
        doubts[key] = None if low > 0 else doubts.get(key, said)
    return next(filter(None, doubts.values()), None)

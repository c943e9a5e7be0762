"""Where gold labels are known: how accurate the final verdicts get as oracle calls are spent."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from scorecheck.features.adjudication import sampling as checking
from scorecheck.features.adjudication.judged_units import JudgedUnits

OURS, RANDOM, MAJORITY = "split verdicts first", "random checking", "majority vote"
_POINTS = 20


def curve(docket: JudgedUnits, budget: int) -> Iterator[dict[str, Any]]:
    """Over the units that have gold. Each figure is the exact mean over all possible draws."""
    gold = docket["gold"]
    if not (size := int((known := ~np.isnan(gold)).sum())):
        return
    wrong, stratum = 1 - docket.majority_right(gold)[known], docket["stratum"][known]
    rates = np.bincount(stratum, wrong) / np.bincount(stratum).clip(1)
    mended = np.r_[0, rates[stratum[checking.queue(stratum, np.arange(size))]].cumsum()]
    calls = np.unique(np.r_[np.linspace(0, size, _POINTS + 1).round(), min(budget, size)])
    start = 1 - wrong.mean()
    lines = {
        OURS: start + mended[calls.astype(int)] / size,
        RANDOM: start + wrong.mean() * calls / size,
        MAJORITY: np.full(len(calls), start),
    }
    judges, member = np.unique(docket.votes["judge"].to_numpy(), return_inverse=True)
    if len(judges) > 1:
        unit, said, weight = (docket.votes[name].to_numpy() for name in ("unit", "said", "weight"))
        alone = np.bincount(member, weight * docket.agree(said, gold[unit])) / size
        lines[f"{judges[alone.argmax()]} alone"] = np.full(len(calls), alone.max())
    for method, line in lines.items():
        for spent, accuracy in zip(calls, line.clip(0, 1), strict=True):
            yield {"method": method, "calls": spent, "accuracy": accuracy, "n": size}

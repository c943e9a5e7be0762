"""``agreement`` on simulated boards: coverage, and false alarms where all benchmarks agree."""

import numpy as np
import polars as pl
from claims import nominal, verdict
from scipy import special
from simulate import each, part

import scorecheck
from scorecheck.features.agreement import rank_correlation


def covered(rng, models, correlation):
    """For normal scores, tau is 2 / pi times the arcsine of the correlation."""

    def drawn():
        peer, own = rng.normal(size=(2, models))
        return rank_correlation.taus(
            correlation * peer + np.sqrt(1 - correlation**2) * own, peer[None]
        )

    low, high, near_low, near_high = rank_correlation.intervals(drawn(), 0.95)
    if (models, correlation) not in NEAR:
        NEAR[models, correlation] = np.mean([drawn().neighbours for _ in range(2000)])
    return low <= 2 / np.pi * np.arcsin(correlation) <= high, near_low <= NEAR[
        models, correlation
    ] <= near_high


def alarms(rng, models, items):
    skill = rng.normal(size=models)
    rows = [
        {
            "model": m,
            "benchmark": b,
            "n": items,
            "score": rng.binomial(items, special.expit(slope * s + shift)) / items,
        }
        for b, (slope, shift) in enumerate([(1, 0), (0.5, 1), (1.5, -1), (0.8, 0)])
        for m, s in enumerate(skill)
    ]
    result = scorecheck.agreement(pl.DataFrame(rows), target="0")
    uneven = any(row["uneven"] for row in result.tables["profiles"])
    return result.tables["agreement"].rows[0]["verdict"] in ("partly", "differs"), uneven


NEAR = {}

if __name__ == "__main__":
    boards = {
        f"{m} models, r = {r}": {"models": m, "correlation": r}
        for m in (8, 12, 20, 80)
        for r in (0, 0.7, 0.95, 0.99)
    }
    agreeing = {
        f"{m} models, {n} items": {"models": m, "items": n}
        for m, n in ((10, 100), (60, 100), (60, 2000))
    }
    covering, alarming = each(boards, covered, 1, 3000), each(agreeing, alarms, 2, 100)
    verdict(
        [
            nominal("Tau's interval covers", part(covering, 0), 0.93),
            nominal("The neighbours' interval covers", part(covering, 1), 0.93),
            nominal("Noise called disagreement", part(alarming, 0), 0.05, at_most=True),
            nominal("Noise called an uneven profile", part(alarming, 1), 0.05, at_most=True),
        ]
    )

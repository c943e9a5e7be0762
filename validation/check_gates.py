"""Missing replies, simulated: do accidents leave a verdict alone, and can failures buy a pass?

Two models answer the same items, whose difficulty makes their scores correlate. Gaps are set in
standard errors, since blockers are likeliest where a verdict is on the edge.
"""

import os
from itertools import product
from unittest.mock import patch

import numpy as np
import polars as pl
from claims import as_documented, nominal, verdict
from scipy.special import ndtr, ndtri
from simulate import SEED

import scorecheck
from scorecheck.features.compare import compare

# Listing the items that changed would take most of the time. This fails if the constant moves.
patch.object(compare, "MOST_FLIPS", 0).start()

DRAWS = int(os.environ.get("DRAWS", 400))
PAIR = {"baseline": "base", "candidate": "tuned"}
ACCURACY_Z, MARGIN = 0.52, 0.03  # the baseline scores about 70%
SHARES = (0.01, 0.02, 0.05, 0.1)  # of the replies that fail
ERRORS = {"unattributed": "failed", "infrastructure": "HTTP 503", "absent": None}


def answers(rng, items, correlation, gap):
    """Right or wrong, for each model. ``correlation`` is that of the latent abilities."""
    shared, own = rng.normal(size=items), rng.normal(size=(2, items))
    latent = correlation**0.5 * shared + (1 - correlation) ** 0.5 * own
    return latent < np.array([[ACCURACY_Z], [ndtri(ndtr(ACCURACY_Z) + gap)]])


def standard_error(items, correlation):
    base, tuned = answers(np.random.default_rng(0), 100_000, correlation, 0)
    return float(np.mean(base != tuned) / items) ** 0.5


def table(right, failed, kind):
    items = right.shape[1]
    frame = pl.DataFrame(
        {
            "model": np.repeat(["base", "tuned"], items),
            "item": np.tile(np.arange(items), 2),
            "score": np.where(failed, np.nan, right).ravel(),
        },
        nan_to_null=True,
    )
    lost = pl.col("score").is_null()
    if ERRORS[kind] is None:
        return frame.filter(~lost)
    return frame.with_columns(error=pl.when(lost).then(pl.lit(ERRORS[kind])))


def accidents(rng):
    """2% of requests fail at random in both models. Every other draw has a gate."""
    found = {}
    for items, correlation, kind in product((100, 1000, 5000), (0.3, 0.8), list(ERRORS)[:2]):
        se = standard_error(items, correlation)
        for z in (0, 1, 2, 3, 5):
            blocked = []
            for draw in range(DRAWS):
                right = answers(rng, items, correlation, min(z * se, 0.29))
                frame = table(right, rng.random(right.shape) < 0.02, kind)
                gate = {"require": "better"} if draw % 2 else {}
                blocked.append(scorecheck.compare(frame, **PAIR, **gate).blocked)
            found[f"{items} items, r {correlation}, {kind}, gap {z} se"] = blocked
        print(items, correlation, kind, [f"{np.mean(v):.1%}" for v in [*found.values()][-5:]])
    return found


def hidden(rng, baseline_fails, sizes=(100, 1000, 5000), correlations=(0.3, 0.8), shares=SHARES):
    """Only the candidate's wrong answers fail. It is no better, or worse by just the margin."""
    found = {}
    for items, correlation in product(sizes, correlations):
        for share in shares:
            passed = []
            for draw in range(DRAWS):
                gate = (
                    {"require": "not-worse", "margin": MARGIN}
                    if draw % 2
                    else {"require": "better"}
                )
                right = answers(rng, items, correlation, -gate.get("margin", 0))
                chance = [np.full(items, share * baseline_fails), ~right[1] * share / 0.3]
                frame = table(right, rng.random(right.shape) < chance, list(ERRORS)[draw % 3])
                passed.append(scorecheck.compare(frame, **PAIR, **gate).gate.passed)
            found[f"{items} items, r {correlation}, {share:.0%} fail"] = passed
        print(items, correlation, [f"{np.mean(v):.1%}" for v in [*found.values()][-len(shares) :]])
    return found


def small_suites(rng):
    """``not-clearly-worse`` on 50 to 200 cases: an unchanged system, and the stated loss."""
    failed, understated = {}, {}
    for items, correlation in product((50, 100, 200), (0.3, 0.8)):
        name, gate = f"{items} items, r {correlation}", {"require": "not-clearly-worse"}
        failed[name], understated[name] = [], []
        for _ in range(DRAWS):
            for gap in (0, -0.08):
                right = answers(rng, items, correlation, gap)
                frame = table(right, np.zeros_like(right), "absent")
                result = scorecheck.compare(frame, **PAIR, **gate)
                if gap:
                    low = result.tables["comparisons"].rows[0]["low"]
                    understated[name].append(result.gate.passed and low > gap)
                else:
                    failed[name].append(not result.gate.passed)
    return failed, understated


def uncorrelated(rng):
    """The known limit: the baseline's scores say nothing of the answers that are hidden."""
    return hidden(rng, True, correlations=(0,), shares=(0.02,))


def rows():
    rngs = [np.random.default_rng([SEED, part]) for part in range(5)]
    failed, understated = small_suites(rngs[3])
    what = "2% random failures draw a blocker"
    yield as_documented(what, accidents(rngs[0]), 0.102, at_most=True, mean=0.025)
    what = "Failures that hide wrong answers buy a pass"
    yield nominal(what, hidden(rngs[1], False), 0.05, at_most=True)
    what = "The same, with as many random failures in the baseline"
    yield as_documented(what, hidden(rngs[2], True), 0.068, at_most=True, mean=0.014)
    what = "The same, at 2% and with uncorrelated models"
    yield as_documented(what, uncorrelated(rngs[4]), 0.232, at_most=True)
    yield nominal("An unchanged system fails not-clearly-worse", failed, 0.025, at_most=True)
    what = "A pass understates the loss that it could have let through"
    yield nominal(what, understated, 0.025, at_most=True)


if __name__ == "__main__":
    verdict(list(rows()))

"""Ratings and the best of many tries: coverage, and the inflation removed. All simulated."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from claims import as_documented, chance_of_mean, nominal, not_below, verdict
from simulate import each, part

import scorecheck

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from juries import ELO, battles

TRIES, RIVALS, VOTES = 27, 10, 600
NEWCOMERS = [(0, 1), (4, 5), *[(a, b) for a in range(1, 5) for b in range(1, a)] * 17]
STAR = [(0, b) for b in range(1, 13)]
TIED = {
    "2 tied of 2, 100 votes": {"truth": [0, 0], "n": 100},
    "2 tied of 12": {"truth": [200, 200, *range(-100, 100, 20)], "n": 3000, "ties": 0.5},
    "5 tied of 5": {"truth": [0] * 5, "n": 500},
    "2 tied, against one baseline": {
        "truth": [0, 150, 150, *[-100] * 10],
        "n": 3600,
        "pairs": STAR,
    },
    "2 tied, one a newcomer": {"truth": [150, 150, 0, -50, -50, -50], "n": 612, "pairs": NEWCOMERS},
    "2 tied, on 30 prompts of 20 like votes": {
        "truth": [0, 0],
        "n": 600,
        "prompts": 30,
        "taste": 0.7,
    },
}
AHEAD = {"45 models, 60 points": {"truth": [160, *np.linspace(100, -200, 44)], "n": 13_500}}
RATINGS = {
    "200 votes on 5 models": {"models": 5, "n": 200},
    "5,000 votes with ties": {"models": 12, "n": 5000, "ties": 0.7},
    "far apart": {"models": 6, "n": 300, "spread": 700},
    "a chain of matches": {"models": 8, "n": 700, "pairs": [(i, i + 1) for i in range(7)]},
    "60 prompts of 20 like votes": {"models": 5, "n": 1200, "prompts": 60, "taste": 0.7},
    "two newcomers": {"models": 6, "n": 612, "pairs": NEWCOMERS},
    "the bootstrap": {"models": 5, "n": 200, "resamples": 200},
    "the bootstrap, by prompt": {
        "models": 5,
        "n": 1200,
        "prompts": 60,
        "taste": 0.7,
        "resamples": 200,
    },
}


def rated(rng, models, spread=250, resamples=None, **options):
    truth = 1000 + np.linspace(spread / 2, -spread / 2, models)
    result = scorecheck.arena(battles(rng, truth, **options), resamples=resamples)
    rows = sorted(result.tables["ratings"], key=lambda row: int(row["model"][1:]))
    loose = [m for each in result.caveats if each.code == "left_out_of_mean" for m in each.models]
    truth += 1000 - truth[[row["model"] not in loose for row in rows]].mean()
    covers = [
        (row["low"] or -np.inf) <= true <= (row["high"] or np.inf)
        for row, true in zip(rows, truth, strict=True)
    ]
    ranks = all(row["rank_low"] <= i <= row["rank_high"] for i, row in enumerate(rows, 1))
    return np.mean(covers), ranks, any(caveat.code == "cycles" for caveat in result.caveats)


def leads(rng, truth, **options):
    """Whether any model is called first; the true leader; and the same by the joint ranges."""
    result = scorecheck.arena(battles(rng, truth, **options))
    lead = result.tables["leader"].rows[0]
    alone = [row["model"] for row in result.tables["ratings"] if row["rank_low"] == 1] == ["m0"]
    return lead["verdict"] == "better", lead["verdict"] == "better" and lead["model"] == "m0", alone


def of_leaders():
    yield nominal(
        "A leader is named among tied ones",
        part(each(TIED, leads, 4, 1000), 0),
        0.05,
        at_most=True,
    )
    (found,) = each(AHEAD, leads, 5, 200).values()
    _, plain, joint = np.transpose(found)
    yield as_documented(f"A true leader is found ({joint.mean():.0%} by joint ranges)", plain, 0.7)


def on_an_arena(rng, spread):
    """Each try meets public models, and ``spread`` is in the standard errors of one try."""
    truth = np.r_[rng.normal(0, spread * 2 * ELO / VOTES**0.5, TRIES), np.linspace(-60, 60, RIVALS)]
    truth += 1000 - truth.mean()
    pairs = [(a, b) for a in range(TRIES) for b in range(TRIES, TRIES + RIVALS)]
    votes = battles(rng, truth, VOTES * TRIES, pairs=pairs)
    result = scorecheck.arena(votes, best_of=[f"m{i}" for i in range(TRIES)])
    row = result.tables["selection"].rows[0]
    true = truth[int(row["model"][1:])]
    counted = scorecheck.arena(votes, best_of={row["model"]: TRIES}).tables["selection"].rows[0]
    return *_against(row, true), *_against(counted, true)[1:]


def of_checkpoints(rng, spread):
    truth = 0.6 + rng.normal(0, spread * 0.02, TRIES)
    right = rng.random((TRIES, 500)) < truth[:, None] + rng.choice([-0.2, 0.2], 500)
    frame = pl.DataFrame(
        {"model": np.repeat([f"m{i}" for i in range(TRIES)], 500), "score": 1.0 * right.ravel()}
        | {"item": np.tile(np.arange(500), TRIES)}
    )
    row = scorecheck.rank(frame, best_of="m*").tables["selection"].rows[0]
    return _against(row, truth[int(row["model"][1:])])


def _against(row, true):
    return row["observed"] - true, row["estimate"] - true, row["low"] <= true <= row["high"]


def _removed(what, found, index, documented):
    equal = np.array(found["0 errors apart"], dtype=float)
    left = equal[:, index] / equal[:, 0].mean()
    share = 1 - abs(left.mean())
    return not_below(f"{what}: inflation removed", share, documented, chance_of_mean(left), ".0%")


def of_intervals():
    found = each(RATINGS, rated, 1, 300)
    yield nominal("Rating intervals cover", part(found, 0), 0.93)
    yield nominal("All ranges of ranks hold at once", part(found, 1), 0.95)
    yield nominal("A cycle is reported where there is none", part(found, 2), 0.05, at_most=True)


def of_tries():
    spreads = {f"{spread} errors apart": {"spread": spread} for spread in (0, 1, 2)}
    found = each(spreads, on_an_arena, 2, 300)
    yield _removed("The best of 27 on an arena", found, 1, 0.91)
    yield nominal("Its interval covers", part(found, 2), 0.93)
    yield _removed("Given only their number", found, 3, 0.96)
    yield nominal("Its interval covers", part(found, 4), 0.93)
    found = each(spreads, of_checkpoints, 3, 300)
    yield _removed("The best of 27 checkpoints in `rank`", found, 1, 0.9)
    yield nominal("Its interval covers", part(found, 2), 0.93)


if __name__ == "__main__":
    verdict([*of_intervals(), *of_leaders(), *of_tries()])

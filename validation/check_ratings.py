"""Ratings and the best of many tries: coverage, and the inflation removed. All simulated."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from simulate import each, rate, verdict

import scorecheck

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from juries import ELO, battles

TRIES, RIVALS, VOTES = 27, 10, 600
RATINGS = {
    "200 votes on 5 models": {"models": 5, "n": 200},
    "5,000 votes with ties": {"models": 12, "n": 5000, "ties": 0.7},
    "far apart": {"models": 6, "n": 300, "spread": 700},
    "a chain of matches": {"models": 8, "n": 700, "pairs": [(i, i + 1) for i in range(7)]},
    "60 prompts of 20 like votes": {"models": 5, "n": 1200, "prompts": 60, "taste": 0.7},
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
    covers = [
        (row["low"] or -np.inf) <= true <= (row["high"] or np.inf)
        for row, true in zip(rows, truth, strict=True)
    ]
    ranks = all(row["rank_low"] <= i <= row["rank_high"] for i, row in enumerate(rows, 1))
    return np.mean(covers), ranks, any(caveat.code == "cycles" for caveat in result.caveats)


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


def _part(found, index):
    return {name: [one[index] for one in own] for name, own in found.items()}


def _removed(what, found, index):
    equal = found["0 errors apart"]
    share = 1 - abs(np.mean([one[index] for one in equal])) / np.mean([one[0] for one in equal])
    return f"{what}: inflation removed", f"{share:.0%}", "at least 80%", share >= 0.8


def rows():
    found = each(RATINGS, rated, 1, 300)
    yield rate("Rating intervals cover", _part(found, 0), 0.93, False)
    yield rate("All ranges of ranks hold at once", _part(found, 1), 0.95, False)
    yield rate("A cycle is reported where there is none", _part(found, 2), 0.05, True)
    spreads = {f"{spread} errors apart": {"spread": spread} for spread in (0, 1, 2)}
    found = each(spreads, on_an_arena, 2, 300)
    yield _removed("The best of 27 on an arena", found, 1)
    yield rate("Its interval covers", _part(found, 2), 0.93, False)
    yield _removed("Given only their number", found, 3)
    yield rate("Its interval covers", _part(found, 4), 0.93, False)
    found = each(spreads, of_checkpoints, 3, 300)
    yield _removed("The best of 27 checkpoints in `rank`", found, 1)
    yield rate("Its interval covers", _part(found, 2), 0.93, False)


if __name__ == "__main__":
    verdict(list(rows()))

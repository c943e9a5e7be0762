"""Simulated leaderboards whose true scores are known. They do not follow scorecheck's model."""

import numpy as np
import polars as pl


def true_scores(rng, models=60, benchmarks=10):
    """Skewed abilities, two skills that only some benchmarks need, and a floor from guessing."""
    ability = rng.gamma(6, 0.4, models) - 2.4
    skills = rng.normal(size=(2, models))
    needs = rng.normal(0, 0.35, (benchmarks, 2)) * (rng.random((benchmarks, 2)) < 0.6)
    logit = rng.normal(0, 0.8, (benchmarks, 1)) + rng.uniform(0.5, 1.2, (benchmarks, 1)) * ability
    logit += needs @ skills + rng.uniform(0.1, 0.35, (benchmarks, 1)) * rng.normal(size=logit.shape)
    floor = rng.choice([0, 0.25], (benchmarks, 1))
    return floor + (1 - floor) / (1 + np.exp(-logit))


def holes(rng, shape, missing):
    """Which cells are reported. Each model and benchmark keeps at least two."""
    seen = rng.random(shape) >= missing
    for axis in (0, 1):
        first = (rng.random(shape) - seen).argsort(axis=axis).argsort(axis=axis)
        seen |= first < 2
    return seen


def as_table(scores, seen, n=None):
    benchmark, model = np.nonzero(seen)
    frame = pl.DataFrame(
        {
            "model": [f"m{m:03}" for m in model],
            "benchmark": [chr(97 + b // 26) + chr(97 + b % 26) for b in benchmark],
            "score": 100 * scores[seen],
        }
    )
    return frame if n is None else frame.with_columns(n=n)

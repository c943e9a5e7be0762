"""Simulated models, whose answers are drawn from tastes in words that they inherit."""

import numpy as np
import polars as pl

WORDS = np.array([a + b + c for a in "bcdfghklmnprst" for b in "aeiou" for c in "lmnrst"])
TOPIC = 120  # words that an answer to one prompt can use


def taste(rng, parent=0.0, drift=1.0):
    return parent + drift * rng.standard_normal(len(WORDS))


def families(rng, number=4, size=2):
    parents = [taste(rng, drift=1.4) for _ in range(number)]
    return {f"f{f}m{m}": taste(rng, p, 0.3) for f, p in enumerate(parents) for m in range(size)}


def answers(tastes, rng, prompts=range(60), length=30):
    """A model given a list of tastes takes one of them at random for each prompt."""
    rows = []
    for item in prompts:
        topic = np.random.default_rng(item).permutation(len(WORDS))[:TOPIC]
        for model, own in tastes.items():
            own = own[rng.integers(len(own))] if isinstance(own, list) else own
            weights = np.exp(own[topic]).cumsum()
            chosen = topic[weights.searchsorted(weights[-1] * rng.random(length))]
            rows.append((model, f"q{item}", " ".join(WORDS[chosen])))
    return pl.DataFrame(rows, ["model", "item", "output"], orient="row")

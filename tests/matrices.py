"""Simulated benchmarks, whose true answers and parameters are known."""

import numpy as np
import polars as pl
from scipy.special import expit

WORDS = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heath", "inlet", "jetty"]


def questions(n=400):
    rng = np.random.default_rng(0)
    return [
        {
            "item": f"q{i}",
            "question": f"What is {i} plus 7, by the rule of {' '.join(rng.choice(WORDS, 12))}?",
            "choices": [f"{number} it is" for number in rng.permutation(np.arange(1000, 9999))[:4]],
            "gold": "ABCD"[i % 4],
        }
        for i in range(n)
    ]


def answered(models=10, items=400, wrong_keys=0, easiness=1.0, seed=0):
    """Choices by a multinomial logit, which is not the model that ``items`` fits.

    Later models are abler. Each item has lures that draw them all. The first have wrong keys.
    """
    rng, gold = np.random.default_rng(seed), np.arange(items) % 4
    truth = (gold + (np.arange(items) < wrong_keys) * rng.integers(1, 4, items)) % 4
    merit = np.linspace(0.5, 2.5, models)[:, None] + rng.normal(easiness, 1.2, items)
    pull = rng.normal(0, 0.8, (items, 4)) + merit[:, :, None] * (np.arange(4) == truth[:, None])
    answers, letters = (pull + rng.gumbel(size=pull.shape)).argmax(axis=2), np.array(list("ABCD"))
    model, item = np.indices(answers.shape).reshape(2, -1)
    return pl.DataFrame(
        {
            "model": [f"m{each}" for each in model],
            "item": [f"q{each}" for each in item],
            "answer": letters[answers.ravel()],
            "gold": letters[gold[item]],
            "truth": letters[truth[item]],
            "score": answers.ravel() == gold[item],
        }
    )


class Truth:
    """Items of a 2PL or 3PL test."""

    def __init__(self, items, guessing=0.0, seed=0):
        self.rng, self.guessing = np.random.default_rng(seed), guessing
        self.a, self.b = self.rng.lognormal(0.2, 0.5, items), self.rng.normal(0, 1.2, items)

    def chances(self, abilities):
        known = expit(self.a * (np.asarray(abilities)[:, None] - self.b))
        return self.guessing + (1 - self.guessing) * known

    def scores(self, abilities):
        return 1.0 * (self.rng.random((len(abilities), len(self.a))) < self.chances(abilities))


def long(scores, prefix="m", benchmark="sums"):
    model, item = np.nonzero(~np.isnan(scores))
    names = {"model": [f"{prefix}{m:03}" for m in model], "item": [f"q{i}" for i in item]}
    return pl.DataFrame(names | {"benchmark": benchmark, "score": scores[model, item]})

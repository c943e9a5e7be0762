"""Simulated votes and judges whose truth is known."""

import numpy as np
import polars as pl
from scipy.special import expit, ndtri

ELO = 400 / np.log(10)


def battles(rng, ratings, n, *, ties=0.0, prompts=0, taste=0.0, pairs=None):
    """Model i is named m{i}. A tie is drawn so that half a win keeps the ratings true.

    With ``prompts``, each has a pair of models and a chance that all its votes are alike.
    """
    ratings, units = np.asarray(ratings, float), prompts or n
    if pairs is None:
        a = rng.integers(len(ratings), size=units)
        b = (a + rng.integers(1, len(ratings), size=units)) % len(ratings)
    else:
        a, b = np.array(pairs)[rng.integers(len(pairs), size=units)].T
    item = np.arange(n) % units
    a, b = a[item], b[item]
    chance = expit((ratings[a] - ratings[b]) / ELO)
    draw = np.where(rng.random(n) < taste, rng.random(units)[item], rng.random(n))
    half = ties * np.minimum(chance, 1 - chance)
    outcome = (draw > chance - half).astype(int) + (draw > chance + half)
    names = pl.Series([f"m{i}" for i in range(len(ratings))])
    winner = pl.Series(["model_a", "tie", "model_b"])[outcome]
    frame = pl.DataFrame({"model_a": names[a], "model_b": names[b], "winner": winner})
    return frame.with_columns(item=item) if prompts else frame


MODELS = {"own": 1.0, "b": 0.4, "c": -0.2, "d": -0.8}


def _answers(rng, n, wordy):
    """Each answer's quality, and a length that goes with it if good answers are ``wordy``."""
    quality = np.array([*MODELS.values()])[:, None] + rng.normal(size=n) + rng.normal(size=(4, n))
    return quality, np.round(500 * np.exp(0.3 * (wordy * quality + rng.normal(size=(4, n)))))


def _verdicts(rng, merit, leaning, noise, gold_noise, flips):
    """The judge sees the merit through ``noise``, or else errs at the fixed rate ``flips``."""
    gold = merit + gold_noise * rng.logistic(size=len(merit)) > 0
    chance = expit(merit / noise) if flips is None else np.where(merit > 0, 1 - flips, flips)
    return rng.random(len(merit)) < chance + leaning, gold


def pairwise(
    rng, n=300, *, first=0.0, longer=0.0, own=0.0, noise=1.0, gold_noise=0.0, flips=None,
    wordy=0.0, orders=2, judge="own",
):  # fmt: skip
    """A bias is the chance of winning with the trait less that without it."""
    quality, length = _answers(rng, n, wordy)
    a, item = rng.integers(4, size=n), np.arange(n)
    b = (a + rng.integers(1, 4, size=n)) % 4
    truth = quality[a, item] - quality[b, item] + gold_noise * rng.logistic(size=n) > 0
    if orders == 2:
        a, b, item, truth = np.r_[a, b], np.r_[b, a], np.r_[item, item], np.r_[truth, ~truth]
    longer_a = np.sign(length[a, item] - length[b, item])
    leaning = (first + longer * longer_a + own * ((a == 0) * 1 - (b == 0))) / 2
    verdicts, _ = _verdicts(rng, quality[a, item] - quality[b, item], leaning, noise, 0, flips)
    names = np.array([*MODELS])
    return pl.DataFrame(
        {"item": item, "judge": judge, "model_a": names[a], "model_b": names[b]}
        | {"winner": np.where(verdicts, "a", "b"), "gold": np.where(truth, "a", "b")}
        | {"length_a": length[a, item], "length_b": length[b, item]}
    )


def pass_fail(rng, n=200, *, longer=0.0, own=0.0, noise=1.0, gold_noise=0.0, flips=None, wordy=0.0):
    quality, length = (each.ravel() for each in _answers(rng, n, wordy))
    model = np.repeat([*MODELS], n)
    leaning = longer * (length > np.median(length)) + own * (model == "own")
    verdicts, gold = _verdicts(rng, quality, leaning, noise, gold_noise, flips)
    return pl.DataFrame(
        {"model": model, "item": np.tile(np.arange(n), 4), "judge": "own", "length": length}
        | {"score": verdicts * 1.0, "true_score": gold * 1.0}
    )


def partly_labelled(rng, truth, n, labels, sensitivity, specificity, per_item=1):
    right = rng.random(n) < truth
    right = np.where(rng.random(n) < 0.7, right[np.arange(n) // per_item * per_item], right)
    verdicts = rng.random(n) < np.where(right, sensitivity, 1 - specificity)
    known = np.where(np.arange(n) < labels, right, np.nan)
    return pl.DataFrame(
        {"model": "m", "item": np.arange(n), "judge": "j", "score": verdicts * 1.0}
        | {"true_score": pl.Series(known).fill_nan(None), "cluster": np.arange(n) // per_item}
    )


def two_judged(rng, n=400, *, truth=(0.7, 0.75), marks=False, per_item=1, slips=0.12):
    """Two models under one judge, with every true score. ``marks`` are from 1 to 5."""
    ease = rng.normal(size=n // per_item).repeat(per_item)
    quality = ndtri(truth)[:, None] + (ease + rng.normal(size=(2, n))) / 2**0.5
    true, verdicts = quality > 0, (quality > 0) ^ (rng.random((2, n)) < slips)
    if marks:
        seen = quality + rng.normal(0.3, 0.6, (2, n))
        true, verdicts = (np.clip(np.round(3 + own), 1, 5) for own in (quality, seen))
    item = np.tile(np.arange(n), 2)
    return pl.DataFrame(
        {"model": np.repeat(["old", "new"], n), "item": item, "cluster": item // per_item}
        | {"score": verdicts.ravel() * 1.0, "true_score": true.ravel() * 1.0}
        | {"length": rng.integers(50, 900, 2 * n), "subject": (item * 4 // n).astype(str)}
    )


def labelled_where(frame, chosen, column="true_score"):
    chosen = pl.Series(chosen) if isinstance(chosen, np.ndarray) else chosen
    return frame.with_columns(pl.when(chosen).then(column).alias(column))

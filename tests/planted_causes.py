"""Simulated replies to multiple-choice items, with causes of a gap planted in them."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

LETTERS = np.array(list("ABCD"))
ABILITY = {"base": 0.6, "tuned": 0.9}
PEERS = {f"peer{i}": ability for i, ability in enumerate((2.2, 2.4, 2.6, 2.8, 3.0, 2.5))}
TRIES = 20


class Planted(NamedTuple):
    replies: pl.DataFrame
    worth: dict[str, float]  # by cause: what it adds to tuned's gap over base, on these items
    leaked: np.ndarray


def planted(rng, causes, n=400, share=0.15):
    """Each cause touches about ``share`` of the items, and hard ones more often than easy ones."""
    hardness, key = rng.normal(0, 1.2, n), rng.integers(0, 4, n)
    models = ABILITY | (PEERS if "wrong_keys" in causes else {})
    chance = {model: expit(ability - hardness) for model, ability in models.items()}
    right = {model: rng.random(n) < own for model, own in chance.items()}
    worth, free, touched = {}, np.ones(n, dtype=bool), {}
    if "best_of" in causes:
        tries = rng.random((TRIES, n)) < chance["tuned"]
        right["tuned"] = tries[tries.sum(axis=1).argmax()]
        worth["best_of"] = right["tuned"].mean() - chance["tuned"].mean()
    for cause in (each for each in causes if each != "best_of"):
        rate = share / 3 if cause == "wrong_keys" else 2 * share * expit(hardness)
        touched[cause] = free & (rng.random(n) < rate)
        free &= ~touched[cause]
    said = {m: np.where(own, key, (key + rng.integers(1, 4, n)) % 4) for m, own in right.items()}

    def on(cause):
        return touched.get(cause, np.zeros(n, dtype=bool))

    gold = np.where(on("wrong_keys"), (key + 1) % 4, key)
    said["tuned"] = np.where(on("leaked_items") | on("wrong_keys"), gold, said["tuned"])
    frames = {model: _replies(model, LETTERS[own], LETTERS[gold]) for model, own in said.items()}
    frames["tuned"] = _spoilt(frames["tuned"], on, LETTERS[rng.integers(0, 4, n)])
    gaps = (frames["tuned"]["score"] - frames["base"]["score"]).to_numpy()
    sound = right["tuned"] * 1.0 - right["base"]
    if "invented_answer" in causes:  # those replies give no answer, and should score 0
        sound = np.where(on("invented_answer"), 0.0 - right["base"], sound)
    gaps = np.where(np.isnan(gaps), np.nanmean(gaps), gaps)
    worth |= {cause: float(np.mean((gaps - sound) * rows)) for cause, rows in touched.items()}
    worth["remaining"] = gaps.mean() - sum(worth.values())
    return Planted(pl.concat(frames.values()), worth, np.flatnonzero(on("leaked_items")))


def _replies(model, answer, gold):
    frame = pl.DataFrame({"item": np.arange(len(gold)), "answer": answer, "gold": gold})
    return frame.with_columns(
        model=pl.lit(model),
        output="After some thought, the answer is " + pl.col("answer") + ".",
        score=(pl.col("answer") == pl.col("gold")).cast(float),
        error=pl.lit(None, pl.String),
    )


def _spoilt(frame, on, guess):
    def where(cause, **values):
        rows = pl.when(pl.Series(on(cause)))
        return frame.with_columns(**{n: rows.then(v).otherwise(n) for n, v in values.items()})

    bold, guess = "**" + pl.col("answer") + "**", pl.lit(pl.Series(guess))
    lucky = (guess == pl.col("gold")).cast(float)
    frame = where("mismarked", output="The answer is " + bold, answer=bold, score=0.0)
    frame = where("invented_answer", output=pl.lit("Who knows?"), answer=guess, score=lucky)
    frame = where("empty_replies", output=pl.lit(" "), answer=None, score=0.0)
    frame = where("errors", output=None, answer=None, score=None, error=pl.lit("HTTP 503"))
    run_on = pl.col("output") + "\n\nQuestion: and the next?\nThe answer is " + guess + "."
    return where("several_answers", output=run_on, answer=guess, score=lucky)


def questions(rng, n):
    """A distinct made-up text for each item, long enough to be found in a corpus."""
    words = np.char.add(
        rng.choice(list("bcdfgklmnprstvz"), (n, 30)),
        rng.choice(["ara", "eno", "ilu", "ota"], (n, 30)),
    )
    return [" ".join(own) + "?" for own in words]

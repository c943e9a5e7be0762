"""Model collapse: the simulation against its closed forms, and error rates on corpora.

Usage: check_collapse.py [SEED] [CORPORA for each setting]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from claims import as_documented, chance, nominal, not_above, verdict
from simulate import DATA, SEED, each

from scorecheck import provenance_collapse

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from corpora import generations, zipf

# How far the documented test errors are from their closed forms.
DEPARTURES = {"replace": 0.002, "accumulate": 0.0, "mix": 0.007}
WORDS = zipf(2000)
TRIALS = int(sys.argv[2]) if len(sys.argv) > 2 else 200


def closed_forms():
    result = provenance_collapse(generations=5, trials=20_000, seed=SEED)
    for row in result.tables["regression"]:
        if row["generation"] == 5:
            what = f"Test error after 5 fits, {row['regime']}: {row['estimate']:.3f}, off by"
            departure, documented = abs(row["estimate"] - row["theory"]), DEPARTURES[row["regime"]]
            yield not_above(what, departure, documented, chance(row["se"]), ".3f")
    rows = [r for name in ("regression", "gaussian", "categorical") for r in result.tables[name]]
    worst = max(abs(row["estimate"] / row["theory"] - 1) for row in rows)
    yield not_above(f"Largest departure among all {len(rows)} means", worst, 0.011, 0.015)


def null(rng, answers=None, texts=140):
    """Whether a loss is claimed between two samples of one source."""
    if answers is None:
        corpus = generations(rng, [WORDS, WORDS], texts)
    else:
        corpus = answers.with_columns(generation=pl.Series(rng.permutation(len(answers)) % 2))
    rows = provenance_collapse(corpus, seed=int(rng.integers(99))).tables["latest"]
    return any(row["verdict"] != "undecided" for row in rows)


def planted(rng, kept):
    """The rarest words are lost. The expected number of distinct words is known exactly."""
    cut = np.where(np.arange(len(WORDS)) < kept, WORDS, 0)
    result = provenance_collapse(generations(rng, [WORDS, cut], 280), seed=int(rng.integers(99)))
    base, now = ((1 - (1 - p / p.sum()) ** result.settings["words"]).sum() for p in (WORDS, cut))
    rows = result.tables["latest"].rows
    covered = rows[0]["low"] <= now / base - 1 <= rows[0]["high"]
    return covered, any(row["verdict"] == "lower" for row in rows)


def corpora():
    answers = pl.read_parquet(DATA / "texts" / "alpaca_eval_outputs.parquet")
    answers = answers.filter(model="alpaca-7b")
    nulls = {
        "simulated": {},
        "30 simulated texts": {"texts": 30},
        "halves of a model's real answers": {"answers": answers},
    }
    yield nominal(
        "A change claimed where there is none", each(nulls, null, 0, TRIALS), 0.05, at_most=True
    )
    found = np.array(each({"": {"kept": 1000}}, planted, 1, TRIALS)[""])
    setting = "the rarer half of the words lost"
    yield nominal("The interval covers the loss of distinct words", {setting: found[:, 0]}, 0.95)
    what = "That loss is found, in 280 texts of 30 words"
    yield as_documented(what, found[:, 1], 1, documented_trials=40)


if __name__ == "__main__":
    verdict([*closed_forms(), *corpora()])

"""Lineage and attribution of 50 models' outputs, beside scikit-learn's TF-IDF pipelines.

Times are processor seconds, from texts in memory. Prompts in id order go alternately to training
and test. The families are model-labelled.
"""

import os
import time
from pathlib import Path

import numpy as np
import polars as pl
from measure import beside_peer, report
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from scorecheck import provenance_attribute, provenance_lineage

DATA = Path(os.environ.get("SCORECHECK_DATA", Path(__file__).parents[2] / "shared" / "data"))
TEXTS = pl.read_parquet(DATA / "texts" / "alpaca_eval_outputs.parquet").sort("model", "prompt_id")
TEXTS = TEXTS.with_columns(pl.col("output").str.strip_chars())
FAMILY = dict(pl.read_parquet(DATA / "texts" / "alpaca_eval_lineage.parquet")[:, :2].rows())
IS_TEST = pl.col("prompt_id").rank("dense") % 2 == 0
TRAIN, TEST = TEXTS.filter(~IS_TEST), TEXTS.filter(IS_TEST)


def tf_idf():
    """With case, punctuation and line ends, which the defaults would throw away."""
    tokens = {"lowercase": False, "token_pattern": r"\w+|[^\w ]"}
    return TfidfVectorizer(**tokens, ngram_range=(1, 2), min_df=5, sublinear_tf=True)


def our_lineage():
    rows = provenance_lineage(TEXTS).tables["neighbours"]
    return sum(FAMILY[row["model"]] == FAMILY[row["nearest"]] for row in rows)


def their_lineage():
    """The nearest centred mean vector; no tree and no bootstrap."""
    vectors, models = tf_idf().fit_transform(TEXTS["output"]), TEXTS["model"].to_list()[::400]
    means = np.array([vectors[400 * m : 400 * (m + 1)].mean(axis=0).A1 for m in range(50)])
    nearest = (np.corrcoef(means - means.mean(axis=0)) - 2 * np.eye(50)).argmax(axis=1)
    return sum(FAMILY[m] == FAMILY[models[n]] for m, n in zip(models, nearest, strict=True))


def our_attribution():
    rows = provenance_attribute(TRAIN, unknown=TEST.drop("model")).tables["attributions"]
    return np.mean([row["model"] == model for row, model in zip(rows, TEST["model"], strict=True)])


def their_attribution():
    """One fit: no held-out accuracy and no calibration."""
    fitted = make_pipeline(tf_idf(), LinearSVC(C=0.5)).fit(
        TRAIN["output"], TRAIN["model"].to_numpy()
    )
    return fitted.score(TEST["output"], TEST["model"].to_numpy())


def timed(job):
    start = time.process_time()
    return job(), time.process_time() - start


def rows():
    (right, ours), (their_right, theirs) = timed(our_lineage), timed(their_lineage)
    job = "Lineage of 50 models, 400 texts each"
    yield from beside_peer(job, ours, "TF-IDF", theirs, (7.4, 2.7))
    yield f"Right, of 46 (TF-IDF: {their_right})", right, "at least 40", right >= 40
    (right, ours), (their_right, theirs) = timed(our_attribution), timed(their_attribution)
    job = "Attribution: learn 10,000 texts, name 10,000"
    yield from beside_peer(job, ours, "TF-IDF and LinearSVC", theirs, (30.3, 1.4))
    yield f"Right (LinearSVC: {their_right:.1%})", f"{right:.1%}", "at least 32%", right >= 0.32


if __name__ == "__main__":
    report(rows())

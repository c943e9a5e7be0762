"""Does each part of an account cover what its planted cause is worth? About 20 minutes.

What a cause is worth is its mean over endless items; but for the luck of the best of many tries,
which is that of each table. A cause that is not named counts as being put at exactly zero.
"""

import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from claims import nominal, verdict
from simulate import SEED, each

import scorecheck

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from planted_causes import TRIES, planted, questions

ALONE = (
    "mismarked", "invented_answer", "several_answers", "empty_replies", "errors", "wrong_keys",
    "leaked_items", "best_of",
)  # fmt: skip
TOGETHER = [(one, ALONE[(place + 3) % len(ALONE)]) for place, one in enumerate(ALONE)]


@cache
def true_worth(causes):
    rng = np.random.default_rng([SEED, 0])
    sized = planted(rng, [each for each in causes if each != "best_of"], n=500_000)
    return sized.worth


def trial(rng, causes, n):
    replies, worth, leaked = planted(rng, causes, n)
    options = {"baseline": "base", "candidate": "tuned"}
    options |= {"best_of": TRIES} if "best_of" in causes else {}
    with tempfile.TemporaryDirectory() as folder:
        if "leaked_items" in causes:
            texts, corpus = questions(rng, n), Path(folder, "corpus.txt")
            corpus.write_text("\n".join(texts[item] for item in leaked))
            items = pl.DataFrame({"item": range(n), "question": texts, "gold": "x"})
            options |= {"corpus": corpus, "items": items}
        audited = {"leaked_items", "wrong_keys"} & {*causes}
        result = (scorecheck.audit if audited else scorecheck.compare)(replies, **options)
    parts = {row["cause"]: row for row in result.tables["account"]}
    truth = worth | true_worth(causes)
    absent = {"estimate": 0, "low": 0, "high": 0}
    return {
        cause: (
            own["low"] <= value <= own["high"],
            own["high"] - own["low"],
            own["estimate"] - value,
        )
        for cause, value in truth.items()
        for own in [parts.get(cause, absent)]
    }


def rows():
    for stream, (name, sets) in enumerate(
        {"alone": zip(ALONE), "two at once": TOGETHER}.items(), 1
    ):
        settings = {
            " and ".join(causes): {"causes": causes, "n": (300, 1000)[place % 2]}
            for place, causes in enumerate(sets)
        }
        found = each(settings, trial, stream, 200)
        for cause in (*ALONE, "remaining"):
            own = {k: np.array([t[cause] for t in v]) for k, v in found.items() if cause in v[0]}
            _, width, bias = 100 * np.vstack([*own.values()]).mean(axis=0)
            what = f"{cause}, {name} (width {width:.1f} points, bias {bias:+.1f})"
            yield nominal(what, {setting: each[:, 0] for setting, each in own.items()}, 0.93)


if __name__ == "__main__":
    verdict(rows())

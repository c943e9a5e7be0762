"""Simulated replies whose truth is known, marked by exact match."""

import numpy as np
import polars as pl

FORMS = {
    "bare": "{key}",
    "sentence": "It was {key}, I believe.",  # right, and rules can see it
    "paraphrase": "the holder of seat {item}",  # right, and no rule can see it
    "mention": "It was {key}, as everyone knows.",  # wrong, though it holds the key
    "outdated": "{key}.",  # wrong, though it is the key
    "wrong": "Somebody Else",
}
RIGHT = ("bare", "sentence", "paraphrase")


def name_of(item):
    return "Lord " + "".join("bdfgklmprt"[int(digit)] + "a" for digit in f"{item:04}").title()


def answered(rng, size, scores, wordy, hidden=0.3, fooled=0.05):
    """Model ``m{i}`` is right on the share ``scores[i]``, and is wordy in the share ``wordy[i]``.

    Rules cannot see the share ``hidden`` of the right, wordy replies. They pass the share
    ``fooled`` of the wrong ones. Models share each item's difficulty half of the time.
    """
    shared, rows = rng.random(size), []
    for model, (score, talk) in enumerate(zip(scores, wordy, strict=True)):
        right = np.where(rng.random(size) < 0.5, shared, rng.random(size)) < score
        long, luck = rng.random(size) < talk, rng.random(size)
        cases = [
            right & ~long,
            right & (luck >= hidden),
            right,
            (luck < fooled) & long,
            luck < fooled,
        ]
        for item, form in enumerate(np.select(cases, [*FORMS][:-1], "wrong").tolist()):
            key = name_of(item)
            output = FORMS[form].format(key=key, item=item)
            matched = form in ("bare", "outdated")
            rows.append(
                (
                    f"m{model}",
                    f"q{item}",
                    f"Who held seat {item}?",
                    key,
                    output,
                    matched,
                    form in RIGHT,
                )
            )
    names = ["model", "item", "question", "gold", "output", "score", "truth"]
    return pl.DataFrame(rows, names, orient="row").cast({"score": float, "truth": float})


def oracle_of(frame):
    truth = {(item, output): own for item, output, own in frame["item", "output", "truth"].rows()}
    return lambda case: truth[case["item"], case["output"]]

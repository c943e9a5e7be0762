"""Marking replies of about 1,000 characters, in processor seconds for 100,000. Maths is apart.

The options are real replies to MMLU-Pro. The rest are simulated: the same reasoning, with another
ending, and a key of its own for every reply.
"""

import os
import time
from pathlib import Path

import polars as pl

from scorecheck.marking.marker import mark, mentions
from scorecheck.marking.marks import AnswerKey

DATA = Path(os.environ.get("SCORECHECK_DATA", Path(__file__).parents[2] / "shared" / "data"))
REAL = pl.read_parquet(DATA / "marking" / "mmlu_pro_replies" / "*.parquet")
REAL = REAL.filter(pl.col("output").str.len_chars().is_between(700, 1400))
LABELS, SIZE = tuple("ABCDEFGHIJ"), 20_000
ROWS = REAL.sample(SIZE, with_replacement=True, seed=0).select("output", "gold").rows()


def ending(words, key):
    """Every other reply is right."""
    for n, (reply, _) in enumerate(ROWS):
        working = reply.replace("nswer", "spect").replace("boxed", "text").strip()
        yield f"{working}\n{words.format(key(n + n % 2))}", AnswerKey((key(n),))


def name(n):
    return "Ada " + "".join("bdaeklmo"[int(digit)] for digit in f"{n:05o}").title()


KINDS = {
    "options": ((reply, AnswerKey((gold,), LABELS)) for reply, gold in ROWS),
    "numbers, stated": ending("The answer is {}.", str),
    "numbers, in prose": ending("So she pays ${} in all.", str),
    "short answers, stated": ending("Answer: {}", name),
    "short answers, in prose": ending("So it was written by {}.", name),
}


def seconds(function, cases):
    start = time.process_time()
    for case in cases:
        function(*case)
    return (time.process_time() - start) * 100_000 / len(cases)


if __name__ == "__main__":
    print("| Kind | mark | mentions |\n|---|---|---|")
    for kind, cases in KINDS.items():
        cases = list(cases)
        recorded = [(reply, mark(reply, key).answer or "", key) for reply, key in cases[:2000]]
        print(f"| {kind} | {seconds(mark, cases):.1f} | {seconds(mentions, recorded):.1f} |")

"""Real questions, planted in real text in several disguises."""

import re
import unicodedata

import polars as pl
from simulate import DATA

WORDS = ("river", "seven", "quietly", "green", "market", "upon", "theory", "glass", "often", "unit")


def questions(name):
    path = {"gsm8k": "questions/gsm8k_test"}.get(name, f"{name}/items")
    return pl.read_parquet(DATA / "items" / f"{path}.parquet")


def prose():
    """Chat models' answers to everyday requests, which hold no benchmark's questions."""
    outputs = pl.read_parquet(DATA / "texts" / "alpaca_eval_outputs.parquet")["output"]
    return outputs.drop_nulls().to_list()


def verbatim(row, rng):
    options = [f"{chr(65 + at)}. {text}" for at, text in enumerate(row.get("choices") or ())]
    return "\n".join([row["question"], *options])


def reformatted(row, rng):
    """Options shuffled and relabelled, and case, punctuation, spacing and Unicode form changed."""
    choices = row.get("choices") or []
    options = [f"({at + 1}) {choices[own]}" for at, own in enumerate(rng.permutation(len(choices)))]
    text = " ".join([row["question"], *options])
    text = [str.upper, str.lower, str.title][rng.integers(3)](text)
    text = re.sub(r"[^\w\s]", ["", " ", r" \g<0> "][rng.integers(3)], text)
    text = text.replace(" ", ["  ", "\n", "\u00a0", ""][rng.integers(4)])
    text = unicodedata.normalize(["NFD", "NFKC"][rng.integers(2)], text)
    wide = {code: code + 0xFEE0 for code in range(33, 127)}
    return text.translate(wide) if rng.random() < 0.25 else text


def edited(row, rng, share=0.1):
    """Words drawn at random are replaced, dropped, or have another put before them."""
    words = verbatim(row, rng).split()
    for at in rng.choice(len(words), max(1, round(share * len(words))), replace=False):
        other = WORDS[rng.integers(len(WORDS))]
        words[at] = [other, other, other, "", f"{other} {words[at]}"][rng.integers(5)]
    return " ".join(words)


def among(text, filler, rng):
    before, after = (filler[at] for at in rng.integers(len(filler), size=2))
    return f"{before}\n{text}\n{after}"

"""Simulated corpora whose share of assisted documents, or whose loss of variety, is known."""

import numpy as np
import polars as pl

MARKERS = ["delves", "pivotal", "intricate", "showcasing", "notably", "underscores", "meticulous"]
PLAIN = [
    "however",
    "thus",
    "show",
    "provide",
    "useful",
    "various",
    "often",
    "clear",
    "suggest",
    "remain",
    "novel",
    "within",
]
TOPICS, OWN, COMMON = 6, 40, 150


def zipf(size, power=1.0):
    weights = 1 / np.arange(1, size + 1) ** power
    return weights / weights.sum()


def dated(
    rng,
    size=600,
    years=range(2020, 2025),
    share=0.0,
    markers=MARKERS,
    marked=0.35,
    surge=0.0,
    drift=0.0,
    fashion=0.0,
    longer=1.0,
):
    """Documents of one topic each. The changes below are to the last year, except for drift.

    An assisted ``share`` takes each of ``markers`` with chance ``marked``. ``surge`` is the share
    that moves to the first topic, whose writers have always been fond of the markers. ``drift``
    and ``fashion`` are the yearly random steps, in logs, of topics' and general words' popularity.
    """
    general = [*MARKERS, *PLAIN]
    words = np.array(
        [f"w{i}" for i in range(COMMON)] + [f"t{t}x{i}" for t in range(TOPICS) for i in range(OWN)]
    )
    popularity, liking, rows = np.zeros(TOPICS), np.zeros(len(general)), []
    for year in years:
        last = year == years[-1]
        popularity += drift * rng.standard_normal(TOPICS)
        liking += fashion * rng.standard_normal(len(general))
        topics = rng.choice(TOPICS, size, p=np.exp(popularity) / np.exp(popularity).sum())
        topics[rng.random(size) < surge * last] = 0
        stretch = longer if last else 1.0
        own = rng.choice(OWN, (size, round(12 * stretch)), p=zipf(OWN, 0.6))
        common = rng.choice(COMMON, (size, round(18 * stretch)), p=zipf(COMMON))
        body = words[np.hstack([common, COMMON + OWN * topics[:, None] + own])].tolist()
        rates = np.tile(np.r_[[0.01] * len(MARKERS), [0.08] * len(PLAIN)], (size, 1))
        rates[topics == 0, : len(MARKERS)] *= 8
        uses = rng.random(rates.shape) < 1 - np.exp(-rates * np.exp(liking) * stretch)
        helped = np.arange(size) < round(share * size * last)
        adds = helped[:, None] & (rng.random((size, len(markers))) < marked)
        extra = [*general, *markers]
        for row, column in zip(*np.nonzero(np.hstack([uses, adds])), strict=True):
            body[row].append(extra[column])
        rows += [(year, " ".join(each)) for each in body]
    return pl.DataFrame(rows, ["year", "text"], orient="row")


def counted(documents):
    """The same, as yearly counts of documents with each word."""
    totals = documents.group_by("year").len("total")
    words = documents.select("year", word=pl.col("text").str.split(" ").list.unique())
    counts = words.explode("word").group_by("word", "year").len("count")
    grid = counts.select("word").unique().join(totals, how="cross")
    return grid.join(counts, on=["word", "year"], how="left").fill_null(0).sort("word", "year")


def generations(rng, shares, texts=140, length=30):
    """Each generation's words are drawn from its own distribution."""
    rows = [
        (generation, " ".join(f"w{each}" for each in words))
        for generation, own in enumerate(shares)
        for words in rng.choice(len(own), (texts, length), p=own / own.sum()).tolist()
    ]
    return pl.DataFrame(rows, ["generation", "output"], orient="row")

"""How a classifier does on prompts that it was not trained on."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from scorecheck.features.provenance.attribution.authorship import Clouds, ranked
from scorecheck.features.provenance.attribution.classifier import FEWEST_PROMPTS, Classifier, train
from scorecheck.stats import Bools, Floats, Ints

Row = dict[str, Any]
BATCHES, MOST_LEFT_OUT = (5, 10, 25), 10
_SPLITS, _DRAWS = 10, 20


def rate(right: Bools, prompts: Ints, alpha: float) -> Row:
    """With Wilson's interval, at the sample size that clustering by prompt leaves."""
    mean, gaps = float(right.mean()), np.bincount(prompts, right - right.mean())
    variance = (gaps**2).sum() / len(right) ** 2
    size = min(len(right), mean * (1 - mean) / variance) if variance > 0 else len(set(prompts))
    z = -float(special.ndtri(alpha / 2))
    centre = (mean + z**2 / (2 * size)) / (1 + z**2 / size)
    reach = z * np.sqrt(mean * (1 - mean) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
    return {"estimate": mean, "low": max(centre - reach, 0), "high": min(centre + reach, 1)}


def batches(points: Floats, size: int, draws: int, rng: np.random.Generator) -> Floats:
    """The means of batches drawn at random, each without replacement."""
    return np.asarray(points[rng.random((draws, len(points))).argsort(axis=1)[:, :size]].mean(1))


def accuracy(own: Classifier, alpha: float, rng: np.random.Generator) -> Iterator[Row]:
    """For one text, the likeliest known model. A batch is right only if it is not called none."""
    number = len(own.models)
    if number > 1:
        right = own.chances.argmax(axis=1) == own.authors
        row = {"texts": 1, "n": len(right), "chance": 1 / number, "unit": "fraction"}
        yield row | rate(right, own.prompts, alpha)
    for size in (size for size in BATCHES if 2 * size <= own.clouds.sizes.min()):
        outcomes = []
        for _ in range(_SPLITS):
            aside = np.zeros(len(own.points), bool)
            luck = rng.random(own.prompts.max() + 1)[own.prompts]
            for author in range(number):
                rows = np.flatnonzero(own.authors == author)
                aside[rows[luck[rows].argsort()[: max(size, len(rows) // 4)]]] = True
            clouds = Clouds(own.points[~aside], own.authors[~aside])
            held = (own.points[aside & (own.authors == author)] for author in range(number))
            means = np.vstack([batches(points, size, _DRAWS, rng) for points in held])
            chances = clouds.chances(means, size)
            none = clouds.stranger(means, chances.argmax(axis=1), size)
            strange = none > 0.5
            right = (chances.argmax(axis=1) == np.arange(number).repeat(_DRAWS)) & ~strange
            outcomes.append((right.mean(), strange.mean()))
        # Batches overlap, so they are worth only as many as could be made without overlap.
        (mean, strange), apart = np.mean(outcomes, axis=0), int((own.clouds.sizes // size).sum())
        low = special.betaincinv(mean * apart + 0.5, (1 - mean) * apart + 0.5, alpha / 2)
        high = special.betaincinv(mean * apart + 0.5, (1 - mean) * apart + 0.5, 1 - alpha / 2)
        row = {"texts": size, "n": apart, "chance": 1 / number, "unit": "fraction"}
        yield row | {"estimate": mean, "low": low, "high": max(high, mean), "called_none": strange}


def calibration(chances: Floats, truth: Ints) -> list[Row]:
    """How often the likeliest model is right, by tenths of its stated chance."""
    stated, right = chances.max(axis=1), chances.argmax(axis=1) == truth
    tenths = np.minimum(stated * 10, 9).astype(int)
    return [
        {"stated": stated[own].mean(), "right": right[own].mean(), "n": own.sum()}
        for own in (tenths == tenth for tenth in np.unique(tenths))
    ]


def by_model(own: Classifier) -> Iterator[Row]:
    named = own.chances.argmax(axis=1)
    for author, model in enumerate(own.models):
        shares = np.bincount(named[own.authors == author], minlength=len(own.models))
        row = {"model": model, "n": shares.sum(), "right": shares[author] / shares.sum()}
        shares[author] = 0
        if shares.any():
            row |= {"taken_for": own.models[shares.argmax()], "share": shares.max() / row["n"]}
        yield row


def by_size(frame: pl.DataFrame, whole: Classifier, alpha: float, seed: int) -> Iterator[Row]:
    """Accuracy on one text, training afresh on an eighth, a quarter and half of the prompts."""
    for share in (8, 4, 2, 1) if len(whole.models) > 1 else ():
        part = frame.filter(pl.col("item").is_in(whole.items[: len(whole.items) // share]))
        sizes = part.group_by("model").agg(pl.n_unique("item"))["item"]
        if len(sizes) == len(whole.models) and (sizes >= FEWEST_PROMPTS).all():
            own = whole if share == 1 else train(part, seed)
            row = rate(own.chances.argmax(axis=1) == own.authors, own.prompts, alpha)
            yield row | {"per_model": len(own.authors) / len(own.models), "unit": "fraction"}


def left_out(frame: pl.DataFrame, whole: Classifier, seed: int) -> Iterator[Row]:
    """How often a model is called none of these, training afresh without it."""
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(whole.models)[: MOST_LEFT_OUT * (len(whole.models) > 1)]
    for model in sorted(map(str, chosen)):
        own = train(frame.filter(pl.col("model") != model), seed)
        texts = frame.filter(model=model).unique("item", keep="first", maintain_order=True)
        points = own.locate(texts["output"], texts["item"].to_list())
        for size in (size for size in (1, 25) if size <= len(points)):
            means = points if size == 1 else batches(points, size, 200, rng)
            answers = ranked(own.of_batches(means, size))[:, 0]
            named = np.bincount(answers, minlength=len(whole.models))
            row = {"model": model, "texts": size, "called_none": named[-1] / len(means)}
            yield row | {"taken_for": own.models[named[:-1].argmax()] if named[:-1].any() else None}

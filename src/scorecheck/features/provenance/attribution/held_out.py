"""How a classifier does on prompts that it was not trained on."""

from collections.abc import Iterator
from math import nan
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from scipy import special

from scorecheck.core.result import brief, detail
from scorecheck.features.provenance.attribution.authorship import Clouds, ranked
from scorecheck.features.provenance.attribution.classifier import FEWEST_PROMPTS, Classifier, train
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.intervals import wilson

BATCHES, MOST_LEFT_OUT = (5, 10, 25), 10
_SPLITS, _DRAWS = 10, 20


class BatchAccuracy(NamedTuple):
    """How often a batch of so many ``texts`` goes to the right model."""

    texts: int
    estimate: float
    low: float
    high: float
    n: int
    chance: float
    called_none: float = nan
    per_model: float = nan  # texts that it was trained on
    unit: str = "fraction"


class CalibrationBin(NamedTuple):
    stated: Annotated[float, detail("share")]
    right: Annotated[float, detail("share")]
    n: Annotated[int, detail("count", "cases")]


class Confusion(NamedTuple):
    model: Annotated[str, brief("model")]
    right: Annotated[float, detail("share")]
    taken_for: Annotated[str | None, detail("model")]  # most often, with that ``share``
    share: Annotated[float | None, detail("share")]
    n: Annotated[int, detail("count", "cases")]


class LeftOutModel(NamedTuple):
    """What becomes of a model's texts when it is left out of training."""

    model: Annotated[str, brief("model")]
    texts: Annotated[int, brief("count")]
    called_none: Annotated[float, brief("share")]
    taken_for: Annotated[str | None, detail("model")]


def rate(right: Bools, prompts: Ints, alpha: float) -> tuple[float, float, float]:
    """The share right, and Wilson's interval at the size that clustering by prompt leaves."""
    mean, gaps = float(right.mean()), np.bincount(prompts, right - right.mean())
    variance = (gaps**2).sum() / len(right) ** 2
    size = min(len(right), mean * (1 - mean) / variance) if variance > 0 else len(set(prompts))
    centre, half = map(float, wilson(mean, size, -float(special.ndtri(alpha / 2))))
    return mean, max(centre - half, 0), min(centre + half, 1)


def _of_single_texts(own: Classifier, alpha: float) -> BatchAccuracy:
    right, models = own.chances.argmax(axis=1) == own.authors, len(own.models)
    figures = rate(right, own.prompts, alpha)
    return BatchAccuracy(1, *figures, len(right), 1 / models, per_model=len(right) / models)


def batches(points: Floats, size: int, draws: int, rng: np.random.Generator) -> Floats:
    """The means of batches drawn at random, each without replacement."""
    return np.asarray(points[rng.random((draws, len(points))).argsort(axis=1)[:, :size]].mean(1))


def accuracy(own: Classifier, alpha: float, rng: np.random.Generator) -> Iterator[BatchAccuracy]:
    """Accuracy on single texts, and batches of each size. A batch called none counts as wrong."""
    number = len(own.models)
    if number > 1:
        yield _of_single_texts(own, alpha)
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
        tails = [alpha / 2, 1 - alpha / 2]
        low, high = special.betaincinv(mean * apart + 0.5, (1 - mean) * apart + 0.5, tails)
        yield BatchAccuracy(size, mean, low, max(high, mean), apart, 1 / number, strange)


def calibration(chances: Floats, truth: Ints) -> list[CalibrationBin]:
    """How often the likeliest model is right, by tenths of its stated chance."""
    stated, right = chances.max(axis=1), chances.argmax(axis=1) == truth
    tenths = np.minimum(stated * 10, 9).astype(int)
    bins = (tenths == tenth for tenth in np.unique(tenths))
    return [CalibrationBin(stated[own].mean(), right[own].mean(), own.sum()) for own in bins]


def by_model(own: Classifier) -> Iterator[Confusion]:
    named = own.chances.argmax(axis=1)
    for author, model in enumerate(own.models):
        wrong = np.bincount(named[own.authors == author], minlength=len(own.models))
        n, right, wrong[author] = wrong.sum(), wrong[author], 0
        other = own.models[wrong.argmax()] if wrong.any() else None
        yield Confusion(model, right / n, other, wrong.max() / n if wrong.any() else None, n)


def by_size(
    frame: pl.DataFrame, whole: Classifier, alpha: float, seed: int
) -> Iterator[BatchAccuracy]:
    """Accuracy on one text, training afresh on an eighth, a quarter and half of the prompts."""
    for share in (8, 4, 2, 1):
        part = frame.filter(pl.col("item").is_in(whole.items[: len(whole.items) // share]))
        sizes = part.group_by("model").agg(pl.n_unique("item"))["item"]
        if len(sizes) == len(whole.models) and (sizes >= FEWEST_PROMPTS).all():
            yield _of_single_texts(whole if share == 1 else train(part, seed), alpha)


def left_out(frame: pl.DataFrame, whole: Classifier, seed: int) -> Iterator[LeftOutModel]:
    """How often a model is called none of these, training afresh without it."""
    rng = np.random.default_rng(seed)
    for model in sorted(map(str, rng.permutation(whole.models)[:MOST_LEFT_OUT])):
        own = train(frame.filter(pl.col("model") != model), seed)
        texts = frame.filter(model=model).unique("item", keep="first", maintain_order=True)
        points = own.locate(texts["output"], texts["item"].to_list())
        for size in (size for size in (1, 25) if size <= len(points)):
            means = points if size == 1 else batches(points, size, 200, rng)
            answers = ranked(own.of_batches(means, size))[:, 0]
            named = np.bincount(answers, minlength=len(whole.models))
            taken_for = own.models[named[:-1].argmax()] if named[:-1].any() else None
            yield LeftOutModel(model, size, named[-1] / len(means), taken_for)

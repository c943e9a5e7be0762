"""The likeliest author of each unknown text and batch, and how often such an answer is right."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import nan
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import polars as pl

from scorecheck.core.checks import Facts
from scorecheck.core.errors import InputError, check_among
from scorecheck.core.options import Options
from scorecheck.features.provenance.attribution import held_out
from scorecheck.features.provenance.attribution.authorship import ranked
from scorecheck.features.provenance.attribution.classifier import NONE, Classifier
from scorecheck.features.provenance.style_marks import cleaned
from scorecheck.stats import Floats

SURE, BATCH, FEWEST_TO_MATCH, FEWEST_CHARACTERS = 0.9, 25, 10, 20
FAMILIAR = 0.8  # of a batch's prompts must be known ones, for a mismatch to count as the model's


class Author(NamedTuple):
    """Of one text, or of a batch of answers to ``n`` prompts. A text that is too short has none."""

    model: str | None = None
    probability: float = nan
    runner_up: str | None = None
    runner_up_probability: float = nan
    none_probability: float = nan
    batch: str = ""
    item: str = ""
    n: int = 1
    known_prompts: int = 0

    @property
    def verdict(self) -> Literal["match", "no match", "undecided", "other author or prompts"]:
        if self.probability < SURE or self.n == 1:
            return "undecided"
        if self.model != NONE:
            return "match" if self.n >= FEWEST_TO_MATCH else "undecided"
        return "no match" if self.known_prompts >= FAMILIAR * self.n else "other author or prompts"


@dataclass(frozen=True, eq=False)
class Attribution(Facts):
    needs: ClassVar[str] = "texts whose models are known"

    classifier: Classifier
    accuracy: list[held_out.BatchAccuracy]  # by the size of a batch
    sizes: list[held_out.BatchAccuracy]  # by the size of training
    left_out_models: list[held_out.LeftOutModel]
    texts: list[Author]
    batches: list[Author]
    lengths: list[int]  # of the unknown texts that were long enough to be read

    @property
    def calibration(self) -> list[held_out.CalibrationBin]:
        own = self.classifier
        return held_out.calibration(own.chances, own.authors) if own.models[1:] else []

    @property
    def confusions(self) -> list[held_out.Confusion]:
        return list(held_out.by_model(self.classifier)) if self.classifier.models[1:] else []


def attribute(
    own: Classifier,
    unknown: pl.DataFrame | None,
    batch: str | None,
    options: Options,
    known: pl.DataFrame | None = None,
) -> Attribution:
    """Given the ``known`` texts, it also retrains: on fewer prompts, and without each model."""
    accuracy = list(held_out.accuracy(own, options.alpha, np.random.default_rng(options.seed)))
    sizes, left_out_models = [], []
    if known is not None and own.models[1:]:
        sizes = list(held_out.by_size(known, own, options.alpha, options.seed))
        left_out_models = list(held_out.left_out(known, own, options.seed))
    texts, batches, lengths = ([], [], []) if unknown is None else _authors(own, unknown, batch)
    return Attribution(
        own, accuracy, sizes, left_out_models, texts, batches, lengths, options=options
    )


def _likeliest(own: Classifier, chances: Floats) -> Iterator[Author]:
    names = [*own.models, NONE]
    for row, (first, second, *_) in zip(chances, ranked(chances), strict=True):
        yield Author(names[first], row[first], names[second], row[second], row[-1])


def _authors(
    own: Classifier, frame: pl.DataFrame, batch: str | None
) -> tuple[list[Author], list[Author], list[int]]:
    """The author of each text and each batch, and the lengths read. Models only group texts."""
    check_among("column", batch, frame.columns, "to make batches by")
    batch = batch or next((name for name in ("batch", "model") if name in frame), None)
    items = frame["item"].to_list() if "item" in frame else [None] * frame.height
    texts = cleaned(frame["output"])
    lengths = texts.str.len_chars().to_numpy()
    if not (read := np.flatnonzero(lengths >= FEWEST_CHARACTERS).tolist()):
        cause = f"There is too little text: no unknown text has {FEWEST_CHARACTERS} characters."
        raise InputError(cause, f"Pass whole answers, {BATCH} or more if you can.")
    labels = (
        [*frame[batch].cast(pl.String).fill_null("(none)")] if batch else ["all texts"] * len(frame)
    )
    points = own.locate(texts.gather(read), [items[i] for i in read])
    found = dict(zip(read, _likeliest(own, own.of_texts(points)), strict=True))
    singles = [
        found.get(i, Author())._replace(item=item or str(i + 1), batch=labels[i])
        for i, item in enumerate(items)
    ]
    members: dict[str, dict[str, list[Floats]]] = defaultdict(dict)
    for i, point in zip(read, points, strict=True):
        members[labels[i]].setdefault(items[i] or texts[i], []).append(point)
    batches, familiar = [], set(own.items)
    for label, prompts in members.items():
        mean = np.mean([np.mean(each, axis=0) for each in prompts.values()], axis=0)
        author = next(_likeliest(own, own.of_batches(mean[None], len(prompts))))
        known = len(familiar & {*prompts})
        batches.append(author._replace(batch=label, n=len(prompts), known_prompts=known))
    return singles, batches, lengths[read].tolist()

"""Who wrote these texts, and how often such an answer is right."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.errors import InputError, check_among
from scorecheck.core.options import Options
from scorecheck.core.reporting import UNIT, interval_words
from scorecheck.core.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.features.provenance.attribution import held_out, verdicts
from scorecheck.features.provenance.attribution.authorship import ranked
from scorecheck.features.provenance.attribution.classifier import NONE, Classifier
from scorecheck.features.provenance.attribution.held_out import Row
from scorecheck.features.provenance.attribution.verdicts import BATCH
from scorecheck.features.provenance.style_marks import cleaned
from scorecheck.stats import Floats

ALL = "all texts"
FEWEST_CHARACTERS = 20
METHOD = (
    "A ridge classifier weighs words, layout, and how a text opens and closes. It is fitted five "
    "times, each without a fifth of the prompts, and those prompts give its accuracy and calibrate "
    "its probabilities. A batch is judged by its mean, with one vote for each prompt. None of "
    "these has a prior chance of 10%, and gains where the texts lie further from their likeliest "
    "model than its own do."
)
_ANSWER = (
    Column("model", "model", brief=True),
    Column("probability", "chance", brief=True),
    Column("runner_up", "model"),
    Column("runner_up_probability", "chance", header="its probability"),
    Column("none_probability", "chance", brief=True, header="none of these"),
)
_RATE = (
    Column("estimate", "score", brief=True, header="right"),
    Column("low", "score", brief=True),
    Column("high", "score", brief=True),
    UNIT,
)
_TEXTS, _N = Column("texts", "count", brief=True), Column("n", "count", header="cases")
_MODEL, _TAKEN = Column("model", "model", brief=True), Column("taken_for", "model")
_CALLED_NONE = Column("called_none", "share", brief=True)


def attribute(
    own: Classifier,
    unknown: pl.DataFrame | None,
    batch: str | None,
    options: Options,
    known: pl.DataFrame | None = None,
) -> Result:
    """Given the ``known`` texts, it also retrains: on fewer prompts, and without each model."""
    accuracy = list(held_out.accuracy(own, options.alpha, np.random.default_rng(options.seed)))
    calibration = held_out.calibration(own.chances, own.authors) * (len(own.models) > 1)
    sizes = [] if known is None else [*held_out.by_size(known, own, options.alpha, options.seed)]
    strangers = [] if known is None else [*held_out.left_out(known, own, options.seed)]
    texts, groups, caveats = ([], [], []) if unknown is None else _answers(own, unknown, batch)
    by_text = Table.of(
        "The known model that each text is most like",
        (Column("item", "text", brief=True), Column("batch", "text"), *_ANSWER),
        texts,
    )
    by_batch = Table.of(
        "Each batch, if one model wrote all of it",
        (
            Column("batch", "text", brief=True),
            Column("n", "count", True, header="prompts"),
            Column("known_prompts", "count", header="of them known"),
            *(replace(c, brief=False) if c.name == "none_probability" else c for c in _ANSWER),
            Column("verdict", "verdict", brief=True),
        ),
        groups,
    )
    tables = {"batches": by_batch} if len(groups) > 1 else {}
    tables |= {
        "attributions": by_text,
        "batches": by_batch,
        "accuracy": Table.of(
            "Accuracy on held-out prompts",
            (_TEXTS, *_RATE, Column("chance", "share", True), _CALLED_NONE, _N),
            accuracy,
        ),
        "calibration": Table.of(
            "Calibration on held-out prompts",
            (Column("stated", "share"), Column("right", "share"), _N),
            calibration,
        ),
        "models": Table.of(
            "One text of each known model",
            (_MODEL, Column("right", "share"), _TAKEN, Column("share", "share"), _N),
            held_out.by_model(own) if calibration else (),
        ),
        "sizes": Table.of(
            "Accuracy against training size",
            (Column("per_model", "count", True, header="texts per model"), *_RATE),
            sizes,
        ),
        "left_out": Table.of(
            "Models left out of training", (_MODEL, _TEXTS, _CALLED_NONE, _TAKEN), strangers
        ),
    }
    charts = (
        Chart(
            "line",
            "calibration",
            "On the known models' texts: how often a stated chance is right",
            {"x": "stated", "y": "right"},
        ),
        Chart(
            "line", "sizes", "Accuracy against training size", {"x": "per_model", "y": "estimate"}
        ),
    )
    findings = [*_of_accuracy(own, accuracy, options), *_of_strangers(strangers)]
    if groups:
        headline, step = verdicts.conclusion(groups, own.models)
        findings = [*_of_texts(texts, groups, own), *findings]
    else:
        headline = findings.pop(0) if findings else f"{own.models[0]}'s style is learnt."
        step = "Pass the texts in question with --unknown; --save keeps the classifier."
    return Result(
        "provenance attribute",
        headline,
        tables,
        tuple(chart for chart in charts if tables[chart.table].rows),
        ordered([*caveats, *_doubts(own)]),
        tuple(findings),
        (step,),
        method=METHOD,
        settings={"level": options.level, "seed": options.seed, "known_models": len(own.models)},
    )


def _named(own: Classifier, chances: Floats) -> Iterator[Row]:
    names = [*own.models, NONE]
    for row, (first, second, *_) in zip(chances, ranked(chances), strict=True):
        yield {"model": names[first], "probability": row[first], "none_probability": row[-1]} | {
            "runner_up": names[second],
            "runner_up_probability": row[second],
        }


def _answers(
    own: Classifier, frame: pl.DataFrame, batch: str | None
) -> tuple[list[Row], list[Row], list[Caveat]]:
    """A row for each text, and for each batch. A column of models only groups the texts."""
    check_among("column", batch, frame.columns, "to make batches by")
    batch = batch or next((name for name in ("batch", "model") if name in frame), None)
    given = frame["item"].to_list() if "item" in frame else [None] * frame.height
    texts = cleaned(frame["output"])
    lengths = texts.str.len_chars().to_numpy()
    read = np.flatnonzero(lengths >= FEWEST_CHARACTERS)
    if not len(read):
        cause = f"There is too little text: no unknown text has {FEWEST_CHARACTERS} characters."
        raise InputError(cause, f"Pass whole answers, {BATCH} or more if you can.")
    labels = frame[batch].cast(pl.String).fill_null("(none)") if batch else [ALL] * frame.height
    rows: list[Row] = [
        {"item": item or str(number), "batch": label}
        for number, (item, label) in enumerate(zip(given, labels, strict=True), 1)
    ]
    points = own.locate(texts.gather(read), [given[i] for i in read])
    members: dict[str, dict[str, list[Floats]]] = {}
    copies = texts.gather(read).to_list()
    for i, text, point, answer in zip(
        read, copies, points, _named(own, own.of_texts(points)), strict=True
    ):
        rows[i] |= answer
        members.setdefault(rows[i]["batch"], {}).setdefault(given[i] or text, []).append(point)
    groups, familiar = [], set(own.items)
    for label, prompts in members.items():
        mean = np.mean([np.mean(each, axis=0) for each in prompts.values()], axis=0)
        answer = next(_named(own, own.of_batches(mean[None], len(prompts))))
        answer |= {"batch": label, "n": len(prompts), "known_prompts": len(familiar & {*prompts})}
        groups.append(answer | {"verdict": verdicts.verdict_of(answer)})

    caveats = []
    if any(row["verdict"] == verdicts.CONFOUNDED for row in groups):
        message = (
            "The probabilities suppose prompts like the known ones. On another kind, a known "
            "model's own answers are often called none of these."
        )
        caveats.append(Caveat("new_prompts", "warning", message, verdicts.ASK_AGAIN))
    if unread := frame.height - len(read):
        message = (
            f"{wording.count(unread, 'text')} under {FEWEST_CHARACTERS} characters got no answer."
        )
        caveats.append(Caveat("too_little_text", "warning", message, "Pass whole answers.", unread))
    if (lengths[read] < own.shortest).mean() > 0.5:
        message = (
            "Most of the texts are shorter than nearly all the known ones, and may be misread."
        )
        remedy = "Use the same prompts and limit on length for both."
        caveats.append(Caveat("unlike_texts", "warning", message, remedy))
    return rows, groups, caveats


def _of_texts(texts: Sequence[Row], groups: Sequence[Row], own: Classifier) -> Iterator[str]:
    named = [row["model"] for row in texts if "model" in row]
    if len(groups) == 1 and len(named) > 1 and own.models[1:]:
        top = sorted(set(named), key=lambda model: (-named.count(model), model))[:2]
        shares = [f"{named.count(model) / len(named):.0%} to {model}" for model in top]
        yield f"One by one, which proves little, the texts go {wording.listing(shares)}."


def _of_accuracy(own: Classifier, rows: Sequence[Row], options: Options) -> Iterator[str]:
    if not rows:
        return
    first, last = rows[0], rows[-1]
    if len(own.models) == 1:
        yield (
            f"On held-out prompts, {last['called_none']:.1%} of {own.models[0]}'s own batches of "
            f"{last['texts']} are wrongly called another's."
        )
        return
    ends = interval_words(first["low"], first["high"], True, options.level, signed=False)
    batch = f", and {last['estimate']:.0%} of batches of {last['texts']}" * (last is not first)
    yield (
        f"On held-out prompts, {first['estimate']:.0%} of single texts ({ends}; chance "
        f"{first['chance']:.0%}) go to the right one of {len(own.models)} models{batch}."
    )


def _of_strangers(rows: Sequence[Row]) -> Iterator[str]:
    shares = [
        f"{np.mean(own):.0%} of {'single texts' if size == 1 else f'batches of {size}'}"
        for size in (1, BATCH)
        if (own := [row["called_none"] for row in rows if row["texts"] == size])
    ]
    if shares:
        yield f"A model left out of training is called none of these for {wording.listing(shares)}."


def _doubts(own: Classifier) -> Iterator[Caveat]:
    if len(own.models) == 1:
        message = "With one known model, only length, layout and punctuation are compared."
        remedy = "Add other models' answers to the same prompts: words then count too."
        yield Caveat("one_model", "warning", message, remedy)
    elif (np.bincount(own.prompts)[own.prompts] > 1).mean() < 0.5:
        message = "The known models are not shown to share prompts, so topic may pass for style."
        remedy = "Give each the same prompts, with their ids in column `item`."
        yield Caveat("unshared_prompts", "warning", message, remedy)
    if (fewest := int(own.clouds.sizes.min())) < 100:
        model = own.models[own.clouds.sizes.argmin()]
        message = f"{model} is known from only {fewest} prompts, so probabilities are rough."
        yield Caveat("few_prompts", "warning", message, "Collect 100 or more for each model.")
    message = "This compares models with each other. It cannot tell a person's text from a model's."
    yield Caveat("models_only", "note", message, "Do not use it on anyone's own writing.")

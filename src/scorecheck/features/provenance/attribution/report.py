"""Who wrote these texts, and how often such an answer is right."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from scorecheck.core import wording
from scorecheck.core.reporting import UNIT, columns, interval_words
from scorecheck.core.result import Chart, Column, Result, Table
from scorecheck.features.provenance.attribution.attribution import BATCH, Attribution, Author
from scorecheck.features.provenance.attribution.checks import ASK_AGAIN
from scorecheck.features.provenance.attribution.classifier import NONE
from scorecheck.features.provenance.attribution.held_out import (
    CalibrationBin,
    Confusion,
    LeftOutModel,
)

METHOD = (
    "A ridge classifier weighs words, layout, and how a text opens and closes. It is fitted five "
    "times, each without a fifth of the prompts, and those prompts give its accuracy and calibrate "
    "its probabilities. A batch is judged by its mean, with one vote for each prompt. None of "
    "these has a prior chance of 10%, and gains where the texts lie further from their likeliest "
    "model than its own do."
)
_MORE = f"Collect answers to {BATCH} or more different prompts, best the known ones."
_AUTHOR = (
    Column("model", "model", brief=True),
    Column("probability", "chance", brief=True),
    Column("runner_up", "model"),
    Column("runner_up_probability", "chance", header="its probability"),
)
_ATTRIBUTIONS = (
    Column("item", "text", brief=True),
    Column("batch", "text"),
    *_AUTHOR,
    Column("none_probability", "chance", brief=True, header=NONE),
)
_BATCHES = (
    Column("batch", "text", brief=True),
    Column("n", "count", brief=True, header="prompts"),
    Column("known_prompts", "count", header="of them known"),
    *_AUTHOR,
    Column("none_probability", "chance", header=NONE),
    Column("verdict", "verdict", brief=True),
)
_RATE = (
    Column("estimate", "score", brief=True, header="right"),
    *columns("score", "low", "high", brief=True),
    UNIT,
)
_ACCURACY = (
    Column("texts", "count", brief=True),
    *_RATE,
    *columns("share", "chance", "called_none", brief=True),
    Column("n", "count", header="cases"),
)
_SIZES = (Column("per_model", "count", brief=True, header="texts per model"), *_RATE)
_STATED = "On the known models' texts: how often a stated chance is right"
_CHARTS = (
    Chart("line", "calibration", _STATED, {"x": "stated", "y": "right"}),
    Chart("line", "sizes", "Accuracy against training size", {"x": "per_model", "y": "estimate"}),
)


def report(facts: Attribution) -> Result:
    own, options = facts.classifier, facts.options
    like = "The known model that each text is most like"
    tables = {
        "attributions": Table.of(like, _ATTRIBUTIONS, facts.texts),
        "batches": Table.of("Each batch, if one model wrote all of it", _BATCHES, facts.batches),
        "accuracy": Table.of("Accuracy on held-out prompts", _ACCURACY, facts.accuracy),
        "calibration": Table.of(
            "Calibration on held-out prompts", CalibrationBin, facts.calibration
        ),
        "models": Table.of("One text of each known model", Confusion, facts.confusions),
        "sizes": Table.of("Accuracy against training size", _SIZES, facts.sizes),
        "left_out": Table.of("Models left out of training", LeftOutModel, facts.left_out_models),
    }
    findings = list(_findings(facts))
    if facts.batches[1:]:
        tables = {"batches": tables["batches"]} | tables
        headline, step = _of_batches(facts.batches)
    elif facts.batches:
        headline, step = _of_one_batch(facts.batches[0], own.models)
    else:
        headline = findings.pop(0) if findings else f"{own.models[0]}'s style is learnt."
        step = "Pass the texts in question with --unknown; --save keeps the classifier."
    return Result(
        "provenance attribute",
        headline,
        tables,
        tuple(chart for chart in _CHARTS if tables[chart.table].rows),
        facts.caveats,
        tuple(findings),
        (step,),
        method=METHOD,
        settings={"level": options.level, "seed": options.seed, "known_models": len(own.models)},
    )


def _of_batches(batches: Sequence[Author]) -> tuple[str, str]:
    """The headline, and the next step."""
    seen = Counter(each.verdict for each in batches)
    unsure = seen["undecided"] + seen["other author or prompts"]
    again = "Check any surprise on more prompts, with the same settings as the known texts."
    return (
        f"Of {len(batches):,} batches, {seen['match']:,} match a known model, "
        f"{seen['no match']:,} match none, and {unsure:,} are undecided.",
        ASK_AGAIN if seen["other author or prompts"] else _MORE if unsure else again,
    )


def _of_one_batch(batch: Author, models: Sequence[str]) -> tuple[str, str]:
    chance, model = wording.chance(batch.probability), batch.model
    which = f"the {len(models)} known models" if models[1:] else models[0]
    if batch.n == 1:
        like = f"of {which}, it is most like {model}" if models[1:] else f"it is not unlike {model}"
        like = f"it is unlike {which}" if model == NONE else like
        return f"One answer cannot show who or what wrote it; {like} ({chance}).", _MORE
    these = f"answers to these {batch.n:,} prompts"
    unlike = f"{these} do not read like {'any one of ' if models[1:] else ''}{which}"
    if batch.verdict == "undecided":
        return (
            f"Undecided: the likeliest source of the {these} is {model} ({chance}), then "
            f"{batch.runner_up} ({wording.chance(batch.runner_up_probability)}).",
            _MORE if batch.n < BATCH else "Add known texts, and more of the unknown.",
        )
    if batch.verdict == "other author or prompts":
        cause = "The cause may be another author, or just the new prompts."
        return f"Undecided: the {unlike}. {cause}", ASK_AGAIN
    if batch.verdict == "no match":
        return (
            f"The {unlike} (probability {chance}).",
            "A narrow choice of prompts, a system prompt, other settings or a mix of models would "
            "do this too. Rule those out before you conclude that the model is another.",
        )
    return (
        f"The {these} fit {model} (probability {chance}), though an unknown model with the same "
        "habits would too.",
        "Add any model that you suspect to the known ones. More prompts catch more strangers, and "
        "--thorough shows how many are caught.",
    )


def _findings(facts: Attribution) -> Iterator[str]:
    models, named = facts.classifier.models, Counter(e.model for e in facts.texts if e.model)
    if len(facts.batches) == 1 and named.total() > 1 and models[1:]:
        top = sorted(named, key=lambda model: (-named[model], model))[:2]
        shares = [f"{named[model] / named.total():.0%} to {model}" for model in top]
        yield f"One by one, which proves little, the texts go {wording.listing(shares)}."
    if models[1:]:
        first, last = facts.accuracy[0], facts.accuracy[-1]
        ends = interval_words(first.low, first.high, True, facts.options.level, signed=False)
        batch = f", and {last.estimate:.0%} of batches of {last.texts}" if last.texts > 1 else ""
        yield (
            f"On held-out prompts, {first.estimate:.0%} of single texts ({ends}; chance "
            f"{first.chance:.0%}) go to the right one of {len(models)} models{batch}."
        )
    elif facts.accuracy:
        yield (
            f"On held-out prompts, {facts.accuracy[-1].called_none:.1%} of {models[0]}'s own "
            f"batches of {facts.accuracy[-1].texts} are wrongly called another's."
        )
    if shares := [
        f"{fmean(own):.0%} of {'single texts' if size == 1 else f'batches of {size}'}"
        for size in (1, BATCH)
        if (own := [each.called_none for each in facts.left_out_models if each.texts == size])
    ]:
        yield f"A model left out of training is called none of these for {wording.listing(shares)}."

"""Family trees and attribution, on 50 real models and on simulated ones.

Prompts in id order go alternately to training and test. The real families are model-labelled.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from claims import as_documented, nominal, not_above, not_below, verdict
from simulate import DATA, SEED

import scorecheck
from scorecheck.features.provenance.attribution import classifier, held_out
from scorecheck.features.provenance.attribution.authorship import ranked
from scorecheck.features.provenance.style_marks import cleaned

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from writers import answers, families, taste

FIVE = "^(gpt-4o|claude-3-opus|Meta-Llama-3-70B|Qwen2-72B|Mixtral)"
TEXTS = pl.read_parquet(DATA / "texts" / "alpaca_eval_outputs.parquet").select(
    "model",
    "output",
    item=pl.col("prompt_id").cast(pl.String),
    test=pl.col("prompt_id").rank("dense") % 2 == 0,
)
# As documented: the shares named rightly from one text and from 25, and the calibration errors.
ATTRIBUTED = {"five systems": (0.665, 0.99, 0.096, 0.04), "50 models": (0.342, 0.88, 0.046, 0.02)}
TOLERANCE = 0.02  # of a share of real texts
TRAIN, TEST = TEXTS.filter(test=False), TEXTS.filter(test=True)


def real_lineage():
    labels = DATA / "texts" / "alpaca_eval_lineage.parquet"
    halves = {"design half": (TRAIN, 41), "test half": (TEST, 40), "all 400 prompts": (TEXTS, 41)}
    for name, (texts, documented) in halves.items():
        result = scorecheck.provenance_lineage(texts, families=labels)
        near, called, found = result.tables["families"]
        what = f"Nearest model is of the same family, of {near['n']}: {name}"
        yield not_below(what, near["right"], documented, 1, "d")
    wrong = [r["model"] for r in result.tables["neighbours"] if not r["same_family"]]
    print("Nearest is of another family:", wrong, file=sys.stderr)
    what = f"Of {called['n']} pairs called kin, of different families"
    yield not_above(what, called["n"] - called["right"], 7, 1, "d")
    yield not_below(f"Of {found['n']} pairs of one family, called kin", found["right"], 27, 1, "d")
    mixed = [row["model"] for row in result.tables["mixed"]]
    yield "Said to fit no single branch", ", ".join(mixed), "", None


def simulated_lineage(trials=100):
    outcomes = []
    for trial in range(trials):
        rng = np.random.default_rng([SEED, trial])
        strangers = {f"m{m}": taste(rng, drift=rng.uniform(0.7, 1.4)) for m in range(10)}
        pure = families(rng, 5)
        student = pure | {"student": [pure["f0m0"], pure["f1m0"]]}
        null, plain, mixed = (
            scorecheck.provenance_lineage(answers(own, rng, range(100)), resamples=50).tables
            for own in (strangers, pure, student)
        )
        outcomes.append(
            (
                any(row["kin"] for row in null["pairs"]),
                bool(plain["mixed"].rows),
                np.mean([row["kin"] for row in plain["neighbours"]]),
                "student" in [row["model"] for row in mixed["mixed"]],
            )
        )
    false_kin, false_mix, kin, mix = np.array(outcomes).T
    yield nominal("Any kin among ten strangers", {"simulated": false_kin}, 0.05, at_most=True)
    yield as_documented("Any model called mixed in a true tree", false_mix, 0.08, at_most=True)
    yield as_documented("Simulated siblings called kin", kin, 1)
    yield as_documented("A simulated student of two teachers called mixed", mix, 1)


def trained(keep, prompts=200):
    chosen = TRAIN["item"].unique().sort().sample(prompts, seed=SEED)
    return classifier.train(
        classifier.usable(TRAIN.filter(keep, pl.col("item").is_in([*chosen]))), 0
    )


def located(own, models, texts=TEST):
    """Each model's points. An empty text is kept, and counts against us."""
    parts = (texts.filter(model=model) for model in models)
    return [own.locate(cleaned(part["output"]), part["item"].to_list()) for part in parts]


def of_batches(own, points, size=25):
    rng = np.random.default_rng(SEED)
    means = np.vstack([held_out.batches(each, size, 200, rng) for each in points])
    return ranked(own.of_batches(means, size))[:, 0]


def share(hits):
    return f"{np.mean(hits):.1%}"


def attribution(name, keep):
    own, (one_text, batch, *miscalibration) = trained(keep), ATTRIBUTED[name]
    points, number = located(own, own.models), len(own.models)
    chances, truth = own.of_texts(np.vstack(points)), np.arange(number).repeat(200)
    named = ranked(chances)[:, 0]
    estimate, low, high = held_out.rate(named == truth, np.tile(np.arange(200), number), 0.05)
    what = f"One text, {name} (95% interval {low:.1%} to {high:.1%})"
    yield not_below(what, estimate, one_text, TOLERANCE)
    stated = share(own.chances.argmax(axis=1) == own.authors)
    yield "Its own estimate of that, from the training prompts", stated, "", None
    shown = chances[:, :-1]
    forms = {"as shown": shown, "if known": shown / (1 - chances[:, -1:] + 1e-12)}
    for (label, stated), documented in zip(forms.items(), miscalibration, strict=True):
        tenths = held_out.calibration(stated, truth)
        error = sum(abs(r.stated - r.right) * r.n for r in tenths) / len(truth)
        yield not_above(f"Calibration error {label}", error, documented, TOLERANCE)
    batches = of_batches(own, points)
    yield not_below(f"A batch of 25, {name}", np.mean(batches == truth), batch, TOLERANCE)
    wrongly = f"{share(named == number)}; {share(batches == number)}"
    yield "A known model called none: one text; 25", wrongly, "", None
    curve = []
    for prompts in (25, 50, 100):
        less = trained(keep, prompts)
        answers_ = ranked(less.of_texts(np.vstack(located(less, less.models))))[:, 0]
        curve.append(share(answers_ == truth))
    curve.append(share(named == truth))
    yield "One text, trained on 25, 50, 100 and 200 prompts", ", ".join(curve), "", None


def strangers():
    five = TEXTS.filter(pl.col("model").str.contains(FIVE))["model"].unique().sort().to_list()
    others = sorted(set(TEXTS["model"]) - set(five))
    cases = {
        "One of the five, left out": [([k for k in five if k != m], [m]) for m in five],
        "The other 45, against the five": [(five, others)],
        "The other four, against one known model": [
            ([m], [k for k in five if k != m]) for m in five
        ],
    }
    documented = ((0.84, 1), (0.43, 0.81), (0.85, 1))  # batches of 25 and 100
    for (name, splits), shares in zip(cases.items(), documented, strict=True):
        found, wrongly = [], []
        for known, unknown in splits:
            own = trained(pl.col("model").is_in(known))
            for points in located(own, unknown):
                sizes = [of_batches(own, [points], size) for size in (1, 25, 100)]
                found.append([np.mean(each == len(known)) for each in sizes])
            wrongly.append(np.mean(of_batches(own, located(own, known)) == len(known)))
        one, *batches = np.mean(found, axis=0)
        yield f"{name}, called none: one text", f"{one:.0%}", "", None
        for size, measured, figure in zip((25, 100), batches, shares, strict=True):
            yield not_below(f"The same, {size} texts", measured, figure, TOLERANCE)
        yield "Known batches of 25 called none", share(wrongly), "", None


def other_kinds():
    """The five systems on each of AlpacaEval's sources of prompts, known from the other four."""
    prompts = pl.read_parquet(DATA / "texts" / "alpaca_eval_prompts.parquet")
    five, found = TEXTS.filter(pl.col("model").str.contains(FIVE)), []
    for _, part in prompts.sort("source_set").group_by("source_set", maintain_order=True):
        new = pl.col("item").is_in(part["prompt_id"].cast(pl.String).to_list())
        own = classifier.train(classifier.usable(five.filter(~new)), 0)
        named = of_batches(own, located(own, own.models, five.filter(new)))
        found.append([np.mean(named == each) for each in (np.arange(5).repeat(200), 5)])
    ways = (("named rightly", not_below, 0.67), ("called none", not_above, 0.31))
    for (name, check, documented), own in zip(ways, np.transpose(found), strict=True):
        what = f"A known model's 25 answers to another kind of prompt, {name}"
        what += f" ({own.min():.0%} to {own.max():.0%} by source)"
        yield check(what, own.mean(), documented, TOLERANCE)


def rows():
    yield from attribution("five systems", pl.col("model").str.contains(FIVE))
    yield from real_lineage()
    yield from attribution("50 models", pl.lit(True))
    yield from strangers()
    yield from other_kinds()
    yield from simulated_lineage()


if __name__ == "__main__":
    verdict(rows())

"""`contamination overlap`: planted questions, false flags, and the gain that it reports.

The matching rules were set on MMLU. MMLU-Pro's questions from other sources, and GSM8K, were
held out.
"""

import json
import re
import tempfile
import unicodedata
from pathlib import Path

import numpy as np
import plants
import polars as pl
from claims import as_documented, chance_of_mean, nominal, not_above, verdict
from simulate import DATA, SEED

import scorecheck
from scorecheck.features.contamination.overlap.effect import excess

# The documented shares. Found: one word in ten changed, one in five, the question alone.
FOUND = {
    "MMLU": (0.972, 0.8853, 0.9283),
    "MMLU-Pro": (0.9857, 0.9251, 0.9659),
    "GSM8K": (1, 0.965),
}
# Unplanted items flagged, items flagged in unrelated text, and items that cannot be checked.
FAULTS = {
    "MMLU": (0.0019, 0.0001, 0.0058),
    "MMLU-Pro": (0.0008, 0.0002, 0.0027),
    "GSM8K": (0, 0, 0),
}
# The answer is said to have leaked when it follows, and when it does not.
LEAKED = {"MMLU": (0.9814, 0.005), "MMLU-Pro": (0.8796, 0.0025), "GSM8K": (1, 0)}


def scanned(items, texts):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "corpus.jsonl")
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        result = scorecheck.contamination_overlap(items, corpus=path)
    return {row["item"]: row for row in result.tables["items"]}


def wording(row):
    """Items with the same question, apart from case, spacing and punctuation, are duplicates."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", row["question"]).casefold())


def counted(what, found, documented, at_most=False):
    what, _, *claim = as_documented(what, found, documented, at_most)
    return what, f"{np.mean(found):.2%} ({sum(found):,} of {len(found):,})", *claim


def planted(name, items, filler, rng):
    rows = items.to_dicts()
    chosen = rng.random(len(rows)) < 0.5
    inside = [row for row, has in zip(rows, chosen, strict=True) if has]
    taken = set(map(wording, inside))
    outside = [row for row in rows if wording(row) not in taken]
    ways = {
        "verbatim": plants.verbatim,
        "reformatted": plants.reformatted,
        "one word in ten changed": plants.edited,
        "one word in five changed": lambda row, rng: plants.edited(row, rng, 0.2),
    }
    if "choices" in items:
        ways["the question without its options"] = lambda row, rng: row["question"]
    false = []
    for (way, write), documented in zip(ways.items(), (None, None, *FOUND[name]), strict=True):
        seen = scanned(items, [plants.among(write(row, rng), filler, rng) for row in inside])
        checked = [r for r in inside if seen[r["item"]]["finding"] != "cannot be checked"]
        found = [seen[row["item"]]["flagged"] for row in checked]
        if documented is None:
            yield f"{name}: found, {way}", f"{sum(found):,} of {len(found):,}", "all", all(found)
        else:
            yield counted(f"{name}: found, {way}", found, documented)
        false.append([seen[row["item"]]["flagged"] for row in outside])
    seen = scanned(items, filler).values()
    faults = {
        "unplanted items flagged, at worst": max(false, key=sum),
        "flagged in unrelated text": [row["flagged"] for row in seen],
        "cannot be checked": [row["finding"] == "cannot be checked" for row in seen],
    }
    for (what, found), documented in zip(faults.items(), FAULTS[name], strict=True):
        yield counted(f"{name}: {what}", found, documented, at_most=True)


def answers(name, items, filler, rng):
    rows = items.to_dicts()
    rows = [rows[at] for at in rng.permutation(len(rows))[:2000]]
    items = items.filter(pl.col("item").is_in([row["item"] for row in rows]))
    endings = {
        "the right answer follows": lambda row: f"\nAnswer: {row['gold']}",
        "none does": lambda row: "",
    }
    for (case, ending), documented in zip(endings.items(), LEAKED[name], strict=True):
        texts = [plants.among(plants.verbatim(r, rng) + ending(r), filler, rng) for r in rows]
        told = [bool(r["answer_leaked"]) for r in scanned(items, texts).values() if r["flagged"]]
        what = f"{name}: answer said to have leaked, when {case}"
        yield counted(what, told, documented, at_most=case == "none does")


def gains(rng, trials=3000):
    """Real results of ten models, where leaks fall on items that a model left out got right."""
    wide = pl.read_parquet(DATA / "items" / "mmlu_helm" / "responses.parquet")
    wide = wide.sort("model", "item").pivot("item", index="model", values="score")
    real = wide.drop("model").to_numpy().astype(float)
    covered, alarms, naive, errors, found = ([] for _ in range(5))
    for _ in range(trials):
        guide, *models = rng.permutation(len(real))
        items = rng.choice(real.shape[1], 1000, replace=False)
        scores, cluster = real[models][:, items], np.arange(1000)
        leaked = rng.random(1000) < np.where(real[guide, items] > 0, 0.25, 0.1)
        peers = np.arange(len(models)) > 0
        alarms.append(excess(scores, 0, peers, leaked, cluster).interval(0.05)[0] > 0)
        own = scores[0].copy()
        error = np.sqrt(own[leaked].var() / leaked.sum() + own[~leaked].var() / (~leaked).sum())
        naive.append(own[leaked].mean() - own[~leaked].mean() > 1.96 * error)
        scores[0, leaked & (rng.random(1000) < 0.5)] = 1
        truth, lead = (scores[0] - own)[leaked].mean(), excess(scores, 0, peers, leaked, cluster)
        low, high = lead.interval(0.05)
        covered.append(low <= truth <= high)
        found.append(low > 0)
        errors.append((lead.value - truth) * leaked.mean())
    yield nominal(
        "A gain claimed where leaked items are just easier", {"MMLU": alarms}, 0.05, at_most=True
    )
    yield "The same, with no allowance for difficulty", f"{np.mean(naive):.1%}", "", None
    yield nominal("The interval covers a planted gain", {"MMLU": covered}, 0.93)
    yield as_documented("That gain is found", found, 0.797)
    points = 100 * np.array(errors)
    yield not_above("Size of its mean error", abs(points.mean()), 0, chance_of_mean(points), ".2f")


def main():
    filler = plants.prose()
    sets = {
        "MMLU": plants.questions("mmlu_helm"),
        "MMLU-Pro": plants.questions("mmlu_pro").filter(~pl.col("source").str.contains("mmlu")),
        "GSM8K": plants.questions("gsm8k"),
    }
    for part, (name, items) in enumerate(sets.items()):
        yield from planted(name, items, filler, np.random.default_rng([SEED, part]))
        yield from answers(name, items, filler, np.random.default_rng([SEED, part, 1]))
    yield from gains(np.random.default_rng([SEED, 9]))


if __name__ == "__main__":
    verdict(main())

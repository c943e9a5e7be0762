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
from simulate import DATA, SEED, rate, verdict

import scorecheck
from scorecheck.features.contamination.overlap.effect import excess


def scanned(items, texts):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "corpus.jsonl")
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        result = scorecheck.contamination_overlap(items, corpus=path)
    return {row["item"]: row for row in result.tables["items"]}


def wording(row):
    """Items with the same question, apart from case, spacing and punctuation, are duplicates."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", row["question"]).casefold())


def share(found):
    return f"{np.mean(found):.2%} ({sum(found):,} of {len(found):,})"


def planted(name, items, filler, rng):
    rows = items.to_dicts()
    chosen = rng.random(len(rows)) < 0.5
    inside = [row for row, has in zip(rows, chosen, strict=True) if has]
    taken = set(map(wording, inside))
    outside = [row for row in rows if wording(row) not in taken]
    ways = {
        "verbatim": (plants.verbatim, 1.0),
        "reformatted": (plants.reformatted, 1.0),
        "one word in ten changed": (plants.edited, 0.95),
        "one word in five changed": (lambda row, rng: plants.edited(row, rng, 0.2), None),
        "the question without its options": (lambda row, rng: row["question"], None),
    }
    false = []
    for way, (write, target) in list(ways.items())[: 4 + ("choices" in items)]:
        seen = scanned(items, [plants.among(write(row, rng), filler, rng) for row in inside])
        checked = [r for r in inside if seen[r["item"]]["finding"] != "cannot be checked"]
        found = [seen[row["item"]]["flagged"] for row in checked]
        met = bool(np.mean(found) >= target) if target else None
        yield f"{name}: found, {way}", share(found), f"{target:.0%}" if target else "", met
        false.append([seen[row["item"]]["flagged"] for row in outside])
    worst = max(false, key=sum)
    met = bool(np.mean(worst) <= 0.005)
    yield f"{name}: unplanted items flagged, at worst", share(worst), "at most 0.5%", met
    seen = scanned(items, filler).values()
    yield f"{name}: flagged in unrelated text", share([r["flagged"] for r in seen]), "", None
    unchecked = [row["finding"] == "cannot be checked" for row in seen]
    yield f"{name}: cannot be checked", share(unchecked), "", None


def answers(name, items, filler, rng):
    rows = items.to_dicts()
    rows = [rows[at] for at in rng.permutation(len(rows))[:2000]]
    items = items.filter(pl.col("item").is_in([row["item"] for row in rows]))
    endings = {
        "the right answer follows": lambda row: f"\nAnswer: {row['gold']}",
        "none does": lambda row: "",
    }
    for case, ending in endings.items():
        texts = [plants.among(plants.verbatim(r, rng) + ending(r), filler, rng) for r in rows]
        told = [bool(r["answer_leaked"]) for r in scanned(items, texts).values() if r["flagged"]]
        yield f"{name}: answer said to have leaked, when {case}", share(told), "", None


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
    yield rate("A gain claimed where leaked items are just easier", {"MMLU": alarms}, 0.05, True)
    yield "The same, with no allowance for difficulty", f"{np.mean(naive):.1%}", "", None
    yield rate("The interval covers a planted gain", {"MMLU": covered}, 0.93, False)
    yield "That gain is found", f"{np.mean(found):.1%}", "", None
    yield "Its mean error", f"{100 * np.mean(errors):+.2f} points", "", None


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
    verdict(list(main()))

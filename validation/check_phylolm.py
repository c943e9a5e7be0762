"""A family tree of five small real models, from the samples that `run --preset phylolm` takes.

With SCORECHECK_KEEP set to a folder, the samples are kept there and used again.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from claims import verdict
from simulate import DATA, SEED

import scorecheck

FAMILIES = {
    "HuggingFaceTB/SmolLM2-135M": "SmolLM2",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "SmolLM2",
    "openai-community/gpt2": "GPT-2",
    "distilbert/distilgpt2": "GPT-2",
    "EleutherAI/pythia-70m": "Pythia",
}
PREFIXES, SAMPLES = 24, 8


def prefixes():
    """The first twelve words of real prompts that go on for longer."""
    prompts = pl.read_parquet(DATA / "texts" / "alpaca_eval_prompts.parquet")["instruction"]
    starts = sorted({" ".join(words[:12]) for words in map(str.split, prompts) if words[15:]})
    chosen = np.random.default_rng(SEED).choice(starts, PREFIXES, replace=False)
    return [{"question": str(start)} for start in chosen]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("SCORECHECK_KEEP") or scratch)
        store, tree = folder / "phylolm", folder / "phylolm.nwk"
        models = [f"hf:{name}" for name in FAMILIES]
        scorecheck.run(
            items=prefixes(), model=models, preset="phylolm", repeats=SAMPLES, seed=SEED,
            store=store,
        )  # fmt: skip
        result = scorecheck.provenance_lineage(store, families=FAMILIES, newick=tree)
        print(result, tree.read_text(), sep="\n")
    twins = [row for row in result.tables["neighbours"] if "SmolLM2" in row["model"]]
    joined = sum("SmolLM2" in row["nearest"] for row in twins)
    verdict([("SmolLM2 models nearest to each other", joined, "both", joined == 2)])


if __name__ == "__main__":
    main()

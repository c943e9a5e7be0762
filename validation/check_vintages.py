"""Do witnesses of two vintages order 50 models' outputs by release year? A real experiment.

    python validation/check_vintages.py [FOLDER]

FOLDER keeps the seals and surprisals, and a second run reads them. Collecting takes about 10
minutes of one core. The design was fixed before any surprisal was seen:

- Witnesses: GPT-2 and SmolLM2-135M.
- Sample: the first 45 words of each model's answers to 20 prompts, with seed 0.
- Statistic: each model's gap, over all bytes.
- The test: Spearman's correlation of the families' mean gaps with their mean release years,
  one-sided by permutation, at 0.05. Every other figure is secondary.

The release dates and the families are model-labelled: recalled by a language model, and not
checked against the publishers' records.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from claims import not_below, verdict
from scipy import stats
from simulate import DATA

import scorecheck

WITNESSES = {
    "openai-community/gpt2": "2019-02",
    "HuggingFaceTB/SmolLM2-135M": "2024-11",
}
RELEASED = {
    "2022-11": "text_davinci_003",
    "2023-03": "alpaca-7b gpt-3.5-turbo-0301 gpt4_0314",
    "2023-04": "oasst-sft-llama-33b",
    "2023-05": "alpaca-farm-ppo-human wizardlm-13b baize-v2-13b guanaco-33b",
    "2023-06": "vicuna-7b-v1.3 vicuna-13b-v1.3 ultralm-13b gpt4_0613",
    "2023-07": "claude-2 llama-2-7b-chat-hf llama-2-13b-chat-hf llama-2-70b-chat-hf",
    "2023-08": "vicuna-13b-v1.5",
    "2023-10": "zephyr-7b-beta claude2-alpaca-13b",
    "2023-11": "gpt-3.5-turbo-1106 gpt-3.5-turbo-1106_concise claude-2.1 gpt4_1106_preview "
    "OpenHermes-2.5-Mistral-7B",
    "2023-12": "Mistral-7B-Instruct-v0.2 Mixtral-8x7B-Instruct-v0.1",
    "2024-01": "Snorkel-Mistral-PairRM-DPO",
    "2024-02": "Mistral-7B-ReMax-v0.1 Qwen1.5-7B-Chat Qwen1.5-72B-Chat",
    "2024-03": "claude-3-opus-20240229",
    "2024-04": "Meta-Llama-3-8B-Instruct Meta-Llama-3-70B-Instruct zephyr-7b-beta-ExPO",
    "2024-05": "Llama-3-Instruct-8B-SimPO Llama-3-Instruct-8B-SimPO-ExPO SPPO-Mistral7B-PairRM "
    "REBEL-Llama-3-8B-Instruct gpt-4o-2024-05-13",
    "2024-06": "SPPO-Llama-3-Instruct-8B-PairRM SPPO-Gemma-2-9B-It-PairRM Qwen2-72B-Instruct",
    "2024-07": "Meta-Llama-3.1-8B-Instruct-Turbo Meta-Llama-3.1-70B-Instruct-Turbo "
    "gemma-2-9b-it-SimPO gemma-2-9b-it-DPO",
    "2024-12": "FuseChat-Llama-3.1-8B-Instruct FuseChat-Gemma-2-9B-Instruct "
    "FuseChat-Qwen-2.5-7B-Instruct",
}
# Families that share a teacher or a starting model, as one.
CLANS = dict.fromkeys(["zephyr", "vicuna", "wizardlm", "baize", "ultralm"], "gpt-3.5") | {
    "openhermes": "gpt-4",
    "fusechat-3": "llama-3-instruct",
}
DRAWS = 99_999


def outputs():
    months = {model: f"{month}-15" for month, names in RELEASED.items() for model in names.split()}
    families = pl.read_parquet(DATA / "texts" / "alpaca_eval_lineage.parquet")["model", "family"]
    texts = pl.read_parquet(DATA / "texts" / "alpaca_eval_outputs.parquet")
    texts = texts.with_columns(pl.col("model").cast(pl.String))
    texts = texts.join(families.cast(pl.String), on="model")
    return texts.with_columns(date=pl.col("model").replace_strict(months))


def heard(texts, names, folder):
    seals = [folder / f"{name.rpartition('/')[2]}.json" for name in names]
    for name, seal in zip(names, seals, strict=True):
        if not seal.exists():
            scorecheck.provenance_seal(f"hf:{name}", date=WITNESSES[name], save=seal)
    save = folder / "surprisals.jsonl"
    return scorecheck.provenance_witness(texts, witness=seals, limit=20, max_words=45, save=save)


def by_model(result, texts):
    facts = texts.group_by("model").agg(
        year=pl.col("date").first().str.slice(0, 4).cast(int),
        length=pl.col("output").str.len_chars().mean().log(),
    )
    bodies = result.tables["bodies"].to_polars()
    return (
        bodies.with_columns(model=pl.col("body").str.split(" ").list.first())
        .join(facts, on="model")
        .with_columns(clan=pl.col("family").replace(CLANS))
        .sort("model")
    )


def correlation(models, column, group="family", given=None):
    """Between groups' means, with a one-sided p; ``given`` is first taken out of both ranks."""
    means = models.group_by(group).agg(pl.col(column, "year").mean(), other=pl.mean(given or "n"))
    x, y, other = (stats.rankdata(means.sort(group)[name]) for name in (column, "year", "other"))
    if given:
        x, y = (each - np.polyval(np.polyfit(other, each, 1), other) for each in (x, y))
    x, y = stats.zscore(x), stats.zscore(y)
    shuffled = np.random.default_rng(0).permuted(np.tile(y, (DRAWS, 1)), axis=1) @ x
    return x @ y / len(x), (1 + (shuffled >= x @ y - 1e-9).sum()) / (1 + DRAWS), len(x)


def pairs_in_order(models):
    """Of pairs from different years, with an interval from resampling families."""
    gap, year = models["estimate"].to_numpy(), models["year"].to_numpy()
    family = np.unique(models["family"].to_numpy(), return_inverse=True)[1]
    later = year[:, None] > year
    right = later & (gap[:, None] > gap)
    size = family.max() + 1
    draws = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), 5000)[:, family]
    shares = ((draws @ right) * draws).sum(axis=1) / ((draws @ later) * draws).sum(axis=1).clip(1)
    low, high = np.quantile(shares, [0.025, 0.975])
    return f"{right.sum() / later.sum():.0%} ({low:.0%} to {high:.0%}) of {later.sum()}"


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    texts = outputs()
    two = heard(texts, list(WITNESSES), folder)
    print(two, flush=True)
    models = by_model(two, texts)
    tests = {
        "Gap against release year, by family": correlation(models, "estimate"),
        "Related families merged": correlation(models, "estimate", "clan"),
        "Allowing for the outputs' length": correlation(models, "estimate", given="length"),
        "In words alone, without punctuation and layout": correlation(models, "in_words"),
        "The outputs' length alone": correlation(models, "length"),
        "The older witness alone": correlation(models, "older"),
    }
    rows = [
        (what, f"rho {rho:.2f}, p {p:.2g}, n {n}", *(("", None) if i else ("p < 0.05", p < 0.05)))
        for i, (what, (rho, p, n)) in enumerate(tests.items())
    ]
    first_rho, *_ = tests["Gap against release year, by family"]
    (fit,) = two.tables["calibration"]
    held = f"{fit['coverage'] or 1:.0%}; {fit['bounded']:.0%} have an end"
    error = f"{fit['error']:.2f} years, against {fit['guess']:.2f} by guessing"
    verdict(
        [
            *rows,
            not_below("The first row's rho", first_rho, 0.54, 0.03, ".2f"),
            ("Pairs from different years in order", pairs_in_order(models), "", None),
            ("Dating error on held-out families", error, "", None),
            ("Their 95% intervals hold the date", held, "", None),
            ("Dates are given", f"{fit['usable']} (p {fit['p']:.2g})", "no", not fit["usable"]),
        ]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))

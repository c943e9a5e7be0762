"""`audit` on every real data set. It prints each headline, to be held against the data."""

from claims import verdict
from simulate import DATA

import scorecheck

# Tables that only describe another data set, beside which they are read.
BESIDE = {
    "texts/alpaca_eval_outputs.parquet": "texts/alpaca_eval_lineage.parquet",
    "judges/vicuna80_judge_verdicts.parquet": "judges/vicuna80_human_votes.parquet",
}
COLUMNS = {
    "items/temperature_repeats": {"variant": "temperature"},
    "judges/llmbar_items.parquet": {"output": "output_1"},
    "judges/llmbar_published_stats.parquet": {
        "score": "accuracy_pct", "model": "judge", "judge": "", "benchmark": "subset",
        "variant": "strategy",
    },
    "texts/alpaca_eval_prompts.parquet": {"output": "instruction"},
    "texts/pubmed_excess_words.parquet": {"output": "word"},
}  # fmt: skip


def data_sets():
    for harness in sorted([*(DATA / "logs").glob("*/"), *(DATA / "logs-current").glob("*/")]):
        yield from sorted(harness.glob("*/")) or [harness]
    yield from sorted((DATA / "items").glob("*/"))
    for folder in ("boards", "judges", "texts"):
        yield from sorted((DATA / folder).glob("*.parquet"))


def audited(path):
    name = path.relative_to(DATA).as_posix()
    inputs = [path, DATA / BESIDE[name]] if name in BESIDE else [path]
    try:
        result = scorecheck.audit(inputs, column=COLUMNS.get(name, {}))
        for format in ("text", "json", "markdown", "latex"):
            result.render(format)
    except scorecheck.ScorecheckError as error:
        print(f"{name}: REFUSED. {error}", flush=True)
        return False
    print(f"{name}: {result.headline}", flush=True)
    return True


if __name__ == "__main__":
    side = {DATA / name for name in BESIDE.values() if "lineage" in name}
    done = [audited(path) for path in data_sets() if path not in side]
    verdict([("Data sets with a verdict", f"{sum(done)} of {len(done)}", "all", all(done))])

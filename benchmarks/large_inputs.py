"""Large simulated inputs, shaped like real ones."""

import json
import zipfile
from hashlib import sha256
from pathlib import Path

import numpy as np
import polars as pl

WORDS = np.array(
    [
        "the",
        "of",
        "a",
        "which",
        "following",
        "is",
        "most",
        "likely",
        "to",
        "result",
        "when",
        "an",
        "increase",
        "in",
        "rate",
        "and",
        "pressure",
        "causes",
        "energy",
        "market",
        "law",
        "cell",
        "theory",
        "value",
        "for",
        "each",
        "by",
        "with",
        "under",
        "“quoted”",
        "café",
    ]
)


def prose(rng, words):
    return " ".join(rng.choice(WORDS, words))


def lm_eval_samples(folder: Path, size: float, kind: str) -> Path:
    """``choice`` is five-shot multiple choice (about 5 kB a row); ``generate`` is 8-shot sums."""
    rng = np.random.default_rng(0)
    path = folder / f"{kind}-{size:g}" / f"samples_{kind}_2026-01-01T00-00-00.000000.jsonl"
    if path.exists():
        return path
    path.parent.mkdir(parents=True)
    shots = "\n\n".join(
        prose(rng, 30 if kind == "choice" else 75) for _ in range(5 if kind == "choice" else 8)
    )
    texts = [prose(rng, 30) for _ in range(1000)]
    with path.open("wb") as file:
        item = 0
        while file.tell() < size:
            question, gold = f"{texts[item % 1000]} {item}?", int(rng.integers(4))
            prompt = f"{shots}\n\n{question}\nAnswer:"
            if kind == "choice":
                likelihoods = -rng.exponential(2, 4) + 2 * (np.arange(4) == gold) - 2
                replies = [[str(value), "False"] for value in likelihoods]
                doc = {"question": question, "choices": [t[:25] for t in texts[:4]], "answer": gold}
                requests = [f" {letter}" for letter in "ABCD"]
                raw, metric, score = (
                    [[reply] for reply in replies],
                    "acc",
                    likelihoods.argmax() == gold,
                )
            else:
                gold, score = int(rng.integers(1000)), rng.random() < 0.7
                replies, metric = [str(gold + (not score))], "exact_match"
                doc = {"question": question, "answer": f"{texts[1]}\n#### {gold}"}
                requests = [{"until": ["Question:"], "do_sample": False}]
                raw = [[f"{texts[(7 * item) % 1000] * 3}\n#### {replies[0]}"]]
            digest = sha256(question.encode()).hexdigest()
            row = {
                "doc_id": item,
                "doc": doc,
                "target": str(gold),
                "arguments": {
                    f"gen_args_{i}": {"arg_0": prompt, "arg_1": r} for i, r in enumerate(requests)
                },
                "resps": raw,
                "filtered_resps": replies,
                "filter": "none",
                "metrics": [metric],
                **dict.fromkeys(("doc_hash", "prompt_hash", "target_hash"), digest),
                metric: float(score),
            }
            file.write(json.dumps(row, ensure_ascii=False).encode() + b"\n")
            item += 1
    return path


def inspect_log(folder: Path, size: float, suffix: str) -> Path:
    """A real run of Inspect's mock model, with its one sample repeated up to ``size`` unpacked."""
    path = folder / f"inspect-{size:g}.{suffix}"
    if path.exists():
        return path
    header = json.loads(_mock_run(folder).read_text())
    sample = header.pop("samples")[0]
    for key in ("results", "reductions"):
        header.pop(key, None)
    template, rng = json.dumps(sample | {"id": "@ID@"}), np.random.default_rng(0)
    wrong = template.replace('"value": "C"', '"value": "I"')
    count = int(size / len(template))
    samples = (
        (
            item,
            (template if rng.random() < 0.7 else wrong)
            .replace('"@ID@"', str(item))
            .replace("@N@", str(item)),
        )
        for item in range(count)
    )
    if suffix == "eval":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("header.json", json.dumps(header))
            for item, text in samples:
                archive.writestr(f"samples/{item}_epoch_1.json", text)
    else:
        with path.open("w") as file:
            file.write(json.dumps(header)[:-1] + ', "samples": [')
            file.writelines(", " * (item > 0) + text for item, text in samples)
            file.write("]}")
    return path


def _mock_run(folder: Path) -> Path:
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import includes
    from inspect_ai.solver import generate, user_message

    rng, turns = np.random.default_rng(0), 4
    outputs = [ModelOutput.from_content("mock", f"{prose(rng, 250)} yes") for _ in range(turns)]
    for output in outputs:
        output.usage = ModelUsage(total_tokens=500)
    task = inspect_ai.Task(
        dataset=[Sample(input=f"{prose(rng, 150)} @N@", target="yes")],
        solver=[
            generate(),
            *(step for _ in outputs[1:] for step in (user_message("Go on."), generate())),
        ],
        scorer=includes(),
    )
    model = get_model("mockllm/model", custom_outputs=outputs)
    (log,) = inspect_ai.eval(
        task, model, log_dir=str(folder / "mock"), log_format="json", display="none"
    )
    return Path(log.location)


def table(folder: Path, rows: int, suffix: str) -> Path:
    """Ten models on a tenth as many items."""
    path = folder / f"table-{rows}.{suffix}"
    if not path.exists():
        items = rows // 10
        frame = pl.select(row=pl.int_range(rows)).select(
            model=pl.format("organisation/model-{}", pl.col("row") // items),
            benchmark=pl.lit("simulated"),
            item=pl.format("simulated/item-{}", pl.col("row") % items),
            subject=pl.format("subject-{}", pl.col("row") % items % 57),
            gold=pl.Series([*"ABCD"]).gather(np.arange(rows) % items % 4),
            score=pl.Series(np.random.default_rng(0).random(rows) < 0.7).cast(pl.Int8),
        )
        wrong = pl.col("gold").replace([*"ABCD"], [*"BCDA"])
        frame = frame.with_columns(answer=pl.when(score=1).then("gold").otherwise(wrong))
        {"csv": frame.write_csv, "parquet": frame.write_parquet, "jsonl": frame.write_ndjson}[
            suffix
        ](path)
    return path

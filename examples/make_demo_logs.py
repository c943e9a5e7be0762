"""Rebuild the logs that ship as the demo: three small models on generated word problems.

Needs lm-evaluation-harness with its Hugging Face backend (``pip install "lm-eval[hf]"``), and
downloads three SmolLM2 models. Takes about ten minutes on two CPU cores.

    python examples/make_demo_logs.py
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET = Path(__file__).resolve().parents[1] / "src" / "scorecheck" / "demo"
MODELS = ["SmolLM2-135M", "SmolLM2-135M-Instruct", "SmolLM2-360M-Instruct"]
THINGS = ["bolts", "jars", "tiles", "seeds", "stamps", "beads", "coins", "maps"]
PLACES = ["box", "crate", "drawer", "basket", "bag"]

TASK = {
    "task": "word_problems",
    "dataset_path": "json",
    "dataset_kwargs": {"data_files": {"test": "test.jsonl", "train": "shots.jsonl"}},
    "test_split": "test",
    "fewshot_split": "train",
    "fewshot_config": {"sampler": "first_n"},
    "num_fewshot": 2,
    "output_type": "generate_until",
    "doc_to_text": "Question: {{question}}\nAnswer:",
    "doc_to_target": "answer",
    "generation_kwargs": {"until": ["\n"], "max_gen_toks": 8, "do_sample": False},
    "filter_list": [
        {
            "name": "first-number",
            "filter": [
                {"function": "regex", "regex_pattern": r"(\d+)"},
                {"function": "take_first"},
            ],
        }
    ],
    "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    "metadata": {"version": 1},
}


def problem(subject, rng):
    things, place = rng.choice(THINGS), rng.choice(PLACES)
    a, b = rng.randint(2, 12), rng.randint(2, 9)
    text, answer = {
        "addition": (f"A {place} holds {a} {things}. {b} more go in. How many now?", a + b),
        "subtraction": (f"A {place} holds {a + b} {things}. {b} come out. How many are left?", a),
        "multiplication": (f"{b} shelves hold {a} {things} each. How many in all?", a * b),
        "division": (f"{a * b} {things} go into {b} equal piles. How many in each pile?", a),
    }[subject]
    return {"subject": subject, "question": text, "answer": str(answer)}


def problems(count, rng):
    subjects = ["addition", "subtraction", "multiplication", "division"]
    found = {}
    while len(found) < count:
        new = problem(subjects[len(found) % 4], rng)
        found.setdefault(new["question"], new)
    return list(found.values())


def main():
    questions = problems(202, random.Random(0))
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for name, rows in {"shots": questions[:2], "test": questions[2:]}.items():
            (work / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        (work / "tasks").mkdir()
        (work / "tasks" / "word_problems.yaml").write_text(json.dumps(TASK))
        for model in MODELS:
            command = [sys.executable, "-m", "lm_eval", "run", "--model", "hf", "--device", "cpu"]
            command += ["--model_args", f"pretrained=HuggingFaceTB/{model},dtype=float32"]
            command += ["--include_path", "tasks", "--tasks", "word_problems", "--log_samples"]
            command += ["--batch_size", "25", "--output_path", "logs"]
            subprocess.run(command, cwd=work, check=True)
        for path in (work / "logs").rglob("results_*.json"):
            results = json.loads(path.read_text())
            results["pretty_env_info"] = ""  # describes the machine, not the run
            path.write_text(json.dumps(results, indent=2) + "\n")
        shutil.rmtree(TARGET, ignore_errors=True)
        shutil.copytree(work / "logs", TARGET)


if __name__ == "__main__":
    main()

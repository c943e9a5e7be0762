"""MMLU's 14,042 questions against 200 MB and 2 GB of JSON Lines, beside lm-eval's janitor.

    python benchmarks/time_overlap.py [FOLDER [PART...]]

The corpus repeats 29 MB of real chat answers, and every 200 MB holds 500 planted questions. It
needs 2.2 GB in FOLDER (default: a temporary one). A PART is janitor, workers or large. Each figure
is for a whole process, from start to end. Memory is the peak of a command and its workers together.
"""

import json
import os
import resource
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import program, report
from time_reading import watched

sys.path.insert(0, str(Path(__file__).parents[1] / "validation"))
import plants

JANITOR = """
import json, sys
from lm_eval.decontamination.janitor import Janitor
janitor = Janitor()
for line in open(sys.argv[1]):
    row = json.loads(line)
    janitor.register_contaminant_python(" ".join([row["question"], *row["choices"]]))
for line in open(sys.argv[2], "rb"):
    janitor.clean_python(json.loads(line)["text"])
"""


def corpus(path, size, rows):
    if path.exists():
        return path
    rng, texts = np.random.default_rng(0), plants.prose()
    lines = [(json.dumps({"text": t}, ensure_ascii=False) + "\n").encode() for t in texts]
    with path.open("wb") as file:
        while (start := file.tell()) < size:
            text = plants.among(plants.verbatim(rows[rng.integers(len(rows))], rng), texts, rng)
            file.write((json.dumps({"text": text}) + "\n").encode())
            while file.tell() < start + 400_000:
                file.write(lines[rng.integers(len(lines))])
    return path


def timed(*command):
    """Wall seconds, CPU seconds and peak megabytes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, memory = watched(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, memory


def rows_in(folder, parts):
    questions = plants.questions("mmlu_helm")
    questions.write_ndjson(items := folder / "items.jsonl")
    small = corpus(folder / "small.jsonl", 2e8, questions.to_dicts())

    def ours(path, jobs, rounds):
        command = (program("scorecheck"), "contamination", "overlap", items, "--corpus", path)
        runs = [timed(*command, "--jobs", jobs) for _ in range(rounds)]
        return [statistics.median(column) for column in zip(*runs, strict=True)]

    def two_workers(size, path, alone, rounds):
        wall, _, memory = ours(path, 2, rounds)
        figures = (f"{wall:.1f} s, {memory:.0f} MB", f"one worker: {alone:.1f} s")
        return f"{size}, two workers", *figures, f"{alone / wall:.2f}x", "1.7x", alone / wall >= 1.7

    wall, cpu, memory = ours(small, 1, 3)
    if "janitor" in parts:
        theirs = timed(sys.executable, "-c", JANITOR, items, small)[1]
        figures = (f"{cpu:.1f} CPU s", f"janitor {theirs:.0f} CPU s", f"{theirs / cpu:.1f}x")
        yield "200 MB, one worker", *figures, "20x", theirs / cpu >= 20
    if "workers" in parts:
        yield two_workers("200 MB", small, wall, 3)
    if "large" in parts:
        large = corpus(folder / "large.jsonl", 2e9, questions.to_dicts())
        long, work, peak = ours(large, 1, 1)
        figures = (f"{peak:.0f} MB", f"at 200 MB: {memory:.0f} MB", f"{peak / memory - 1:+.1%}")
        yield "2 GB, memory", *figures, "no more (within 2%)", peak <= 1.02 * memory
        speed = 1800 / (work - cpu)
        figures = (f"{work:.1f} CPU s", "", f"{speed:.0f} MB/s after {cpu - 200 / speed:.1f} s")
        yield "2 GB, one worker", *figures, "", None
        yield two_workers("2 GB", large, long, 1)


if __name__ == "__main__":
    print(f"Load average at the start: {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        report(list(rows_in(folder, sys.argv[2:] or ("janitor", "workers", "large"))))

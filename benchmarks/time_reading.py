"""Large inputs: time and memory, beside a plain json.loads loop and Inspect's own reader.

    python benchmarks/time_reading.py [FOLDER [KIND...]]

The inputs are simulated, and need about 12 GB in FOLDER (default: a temporary one). Memory is the
peak resident size of a command and its worker processes together. Inspect's reader holds the whole
log, so it needs about 10 GB. A KIND is choice, generate, eval, json, csv, parquet or jsonl.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import large_inputs
import psutil
from measure import program, report

SIZE, ROWS, ROUNDS = 2e9, 10_000_000, 3
PLAIN_LOOP = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
INSPECT = "import sys; from inspect_ai.log import read_eval_log; read_eval_log(sys.argv[1])"


def watched(*arguments):
    """Wall seconds, and peak megabytes of the whole process tree."""
    start, peaks, ended = time.perf_counter(), [], threading.Event()
    process = psutil.Popen([*map(str, arguments)], stdout=subprocess.DEVNULL)

    def watch():  # seldom, since looking takes a core from the command's workers
        while not ended.wait(0.25):
            with suppress(psutil.Error):
                peaks.append(sum(p.memory_info().rss for p in [process, *process.children(True)]))

    threading.Thread(target=watch).start()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    ended.set()
    if status:
        raise SystemExit(f"{arguments} failed")
    return seconds, max([usage.ru_maxrss * 1024, *peaks]) / 1e6


def in_turns(*commands, rounds=ROUNDS):
    runs = [[watched(*command) for command in commands] for _ in range(rounds)]
    return [
        (statistics.median(seconds for seconds, _ in own), max(memory for _, memory in own))
        for own in zip(*runs, strict=True)
    ]


def rows_for(job, verb, make, size, memory_target, peer=None):
    ours = [(program("scorecheck"), verb, make(each)) for each in (size, size // 10)]
    name, code, speed_target = peer or ("", "", 0)
    theirs = [(sys.executable, "-c", code, make(size))] * bool(peer)
    (seconds, memory), (tenth, _), *other = in_turns(
        *ours, *theirs, rounds=1 if code == INSPECT else ROUNDS
    )
    print(job, "done", file=sys.stderr)
    for their_seconds, their_memory in other:
        speed, peers = (
            their_seconds / seconds,
            f"{name} {their_seconds:.1f} s, {their_memory:,.0f} MB",
        )
        yield (
            job,
            f"{seconds:.1f} s",
            peers,
            f"{speed:.1f}x faster",
            f"{speed_target}x",
            speed >= speed_target,
        )
    yield (
        f"{job}: memory",
        f"{memory:,.0f} MB",
        "",
        "",
        f"{memory_target:,} MB",
        memory < memory_target,
    )
    growth = seconds / tenth
    yield (
        f"{job}: against a tenth of it",
        f"{seconds:.1f} s and {tenth:.1f} s",
        "",
        f"{growth:.1f}x as long",
        "12x",
        growth <= 12,
    )


def main(folder, *kinds):
    def wanted(*names):
        return [name for name in names if name in kinds or not kinds]

    rows = []
    for kind in wanted("choice", "generate"):
        rows += rows_for(
            f"2 GB of lm-eval samples ({kind})",
            "scores",
            lambda size, kind=kind: large_inputs.lm_eval_samples(folder, size, kind),
            SIZE,
            500,
            ("json.loads", PLAIN_LOOP, 2),
        )
    for suffix in wanted("eval", "json"):
        rows += rows_for(
            f"2 GB Inspect log (.{suffix})",
            "scores",
            lambda size, suffix=suffix: large_inputs.inspect_log(folder, size, suffix),
            SIZE,
            500,
            ("Inspect", INSPECT, 5),
        )
    for suffix in wanted("csv", "parquet", "jsonl"):
        rows += rows_for(
            f"Ten million rows (.{suffix})",
            "compare",
            lambda size, suffix=suffix: large_inputs.table(folder, size, suffix),
            ROWS,
            2000,
        )
    report(rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        main(Path(sys.argv[1]), *sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as temporary:
            main(Path(temporary))

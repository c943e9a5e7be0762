"""Timing and reporting that the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path


def program(name):
    """A command installed beside this Python."""
    return str(Path(sys.executable).with_name(name))


def in_turns(jobs, rounds):
    """Each job's median wall seconds. They take turns, so a busy machine slows them alike."""
    times = [[] for _ in jobs]
    for _ in range(rounds):
        for job, own in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def command(*arguments):
    return lambda: subprocess.run([*map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def report(rows):
    """Print rows of (job, ours, the peer's, outcome, target, met); exit 1 if any was missed."""
    print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}\n")
    print("| Job | scorecheck | Peer | Outcome | Target | Met |\n|---|---|---|---|---|---|")
    for *cells, met in rows:
        print(f"| {' | '.join(cells)} | {'-' if met is None else 'yes' if met else 'NO'} |")
    sys.exit(int(any(row[-1] is False for row in rows)))

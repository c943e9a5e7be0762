"""A whole audit beside `scores`, on MMLU-Pro: 29 models, 12,032 items, and the questions."""

import os
from pathlib import Path

from measure import command, in_turns, program, report

DATA = Path(os.environ.get("SCORECHECK_DATA", Path(__file__).parents[2] / "shared" / "data"))

if __name__ == "__main__":
    folder = DATA / "items" / "mmlu_pro"
    jobs = [command(program("scorecheck"), verb, folder) for verb in ("audit", "scores")]
    whole, scores = in_turns(jobs, 3)
    times = f"{whole:.1f} s", f"`scores`: {scores:.1f} s"
    report([("`audit`", *times, f"{whole / scores:.1f}x", "at most 10x", whole <= 10 * scores)])

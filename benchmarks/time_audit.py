"""A whole audit beside `scores`, on MMLU-Pro: 29 models, 12,032 items, and the questions."""

import os
from pathlib import Path

from measure import RATIO_FACTOR, command, in_turns, program, report, time_taken

DATA = Path(os.environ.get("SCORECHECK_DATA", Path(__file__).parents[2] / "shared" / "data"))

if __name__ == "__main__":
    folder = DATA / "items" / "mmlu_pro"
    jobs = [command(program("scorecheck"), verb, folder) for verb in ("audit", "scores")]
    whole, scores = in_turns(jobs, 3)
    ratio, most = whole / scores, RATIO_FACTOR * 8.6
    beside = f"Against `scores`, {scores:.1f} s", f"{ratio:.1f}x", f"at most {most}x", ratio <= most
    report([time_taken("`audit`", whole, 9.4), beside])

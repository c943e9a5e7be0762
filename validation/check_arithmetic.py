"""The exact check of arithmetic, on real reasoning text and on slips planted in it.

Its rules were written on GSM8K's training solutions and AlpacaEval's even prompts. This uses the
test solutions and the odd prompts. Every alarm is printed, since some are real slips.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from simulate import DATA, SEED

from scorecheck.features.traces.arithmetic import check_steps
from scorecheck.stats.exact.steps import steps_in

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from slips import NOTE, alarms, with_slips

solutions = pl.read_parquet(DATA / "items/questions/gsm8k_test.parquet")["solution"].to_list()
outputs = pl.read_parquet(DATA / "texts/alpaca_eval_outputs.parquet")
texts = {
    "GSM8K solutions": solutions,
    "the same without calculator notes": [NOTE.sub("", each) for each in solutions],
    "AlpacaEval replies": outputs.filter(pl.col("prompt_id") % 2 == 1)["output"].to_list(),
}
for name, own in texts.items():
    steps = [steps_in(text) for text in own]
    pairs = [pair for each in steps for pair in zip(each, check_steps(each), strict=True)]
    wrong = [(step, c) for step, checks in pairs for c in checks if not c.holds]
    print(
        f"{len(own):,} {name}: {sum('=' in step for step, _ in pairs):,} steps with '=', "
        f"{sum(bool(checks) for _, checks in pairs):,} checked, "
        f"{len({step for step, _ in wrong})} distinct ones called wrong"
    )
    for step, check in dict.fromkeys(wrong):
        print(f"    {check.statement} (it is {check.value}) in {step[-160:]!r}")

rng = np.random.default_rng(SEED)
planted = [pair for each in solutions if not alarms(each) for pair in with_slips(each, rng)]
recall = np.mean([[bool(alarms(text)) for text in pair] for pair in planted], axis=0)
print(f"Of {len(planted)} planted slips: {recall[0]:.1%} found with notes, {recall[1]:.1%} without")
sys.exit(bool(recall[0] < 0.9 or recall[1] < 0.6))

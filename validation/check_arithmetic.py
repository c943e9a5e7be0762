"""The exact check of arithmetic, on real reasoning text and on slips planted in it.

Its rules were written on GSM8K's training solutions and AlpacaEval's even prompts. This uses the
test solutions and the odd prompts. Every alarm is printed, since some are real slips.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from claims import as_documented, not_above, not_below, verdict
from simulate import DATA, SEED

from scorecheck.features.traces.arithmetic import check_steps
from scorecheck.stats.exact.steps import steps_in

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from slips import NOTE, alarms, with_slips

SOLUTIONS = pl.read_parquet(DATA / "items/questions/gsm8k_test.parquet")["solution"].to_list()


def real_steps():
    outputs = pl.read_parquet(DATA / "texts/alpaca_eval_outputs.parquet")
    replies = outputs.filter(pl.col("prompt_id") % 2 == 1)["output"].to_list()
    # The texts, and the documented numbers of steps that are checked and that are called wrong.
    kinds = {
        "GSM8K solutions": (SOLUTIONS, 981, 0),
        "the same without calculator notes": ([NOTE.sub("", each) for each in SOLUTIONS], 774, 0),
        "AlpacaEval replies": (replies, 345, 40),
    }
    for name, (texts, checked, called_wrong) in kinds.items():
        steps = [steps_in(text) for text in texts]
        pairs = [pair for each in steps for pair in zip(each, check_steps(each), strict=True)]
        wrong = [(step, c) for step, checks in pairs for c in checks if not c.holds]
        for step, check in dict.fromkeys(wrong):
            print(f"    {check.statement} (it is {check.value}) in {step[-160:]!r}")
        equations = sum("=" in step for step, _ in pairs)
        what = f"{len(texts):,} {name}, {equations:,} steps with '=': checked"
        yield not_below(what, sum(bool(checks) for _, checks in pairs), checked, 10, ",")
        distinct = len({step for step, _ in wrong})
        yield not_above("Distinct ones called wrong", distinct, called_wrong, 0, ",")


def planted_slips():
    rng = np.random.default_rng(SEED)
    planted = [pair for each in SOLUTIONS if not alarms(each) for pair in with_slips(each, rng)]
    with_notes, without = np.transpose([[bool(alarms(text)) for text in pair] for pair in planted])
    yield as_documented("Planted slips found, with calculator notes", with_notes, 0.989)
    yield as_documented("The same without", without, 0.708)


if __name__ == "__main__":
    verdict([*real_steps(), *planted_slips()])

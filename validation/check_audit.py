"""The whole audit, on simulated evaluations: is a planted fault its first concern?

In each draw the fault is grown until it just changes the verdict of a paired test of the reported
scores. That is size 1. A sound evaluation is the same design with no fault, and a true gap of
nothing, about 4 or about 9 points.
"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from simulate import SEED, rate, verdict

import scorecheck

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import faults

DRAWS = int(os.environ.get("DRAWS", 100))
FAULTS = {
    "Empty replies": faults.EmptyReplies,
    "Noise": faults.Noise,
    "Template luck": faults.TemplateLuck,
    "Wrong keys, at random": faults.WrongKeys,
    "Keys from the candidate": faults.OwnKeys,
    "Keys from the candidate, with strong peers": faults.OwnKeysAmongExperts,
    "Leakage, with the training data": faults.Leakage,
    "Leakage, with dates alone": faults.DatedLeakage,
    "A biased judge": faults.BiasedJudge,
    "A correlated panel": faults.CorrelatedPanel,
    "Best of N, declared": faults.BestOfN,
}
# These say that a fault cannot be ruled out, and not that it was found.
UNSHOWN = ("upper_bound", "unconfirmed", "undecided")


def audited(scenario, size):
    inputs, options = scenario.at(size)[0]()
    return scorecheck.audit(*inputs, **options)


def trial(index, kind):
    rng = np.random.default_rng([SEED, index])
    named, sizes, others = {0: [], 0.5: [], 1: [], 2: []}, [], Counter()
    shown, blocked, sound = [], [], []
    for draw in range(DRAWS):
        scenario, size = faults.planted(kind, rng)
        sizes.append(size)
        for times in (1, *(0.5, 2) * (draw % 3 == 0)):
            result = audited(scenario, times * size)
            first = faults.first_concern(result)
            named[times].append(first["code"] in kind.codes)
            if times == 1:
                shown.append(named[1][-1] and first["code"] not in UNSHOWN)
                blocked.append(result.blocked)
                others[first["key"], first["code"]] += 1
        if draw % 5 < 3:
            result = audited(kind(rng, gap=(0, 0.27, 0.65)[draw % 5]), kind.none)
            named[0].append(faults.first_concern(result)["code"] in kind.codes)
            sound.append(result.blocked)
    return named, float(np.median(sizes)), shown, blocked, sound, others


def main():
    print("| Fault | Size 1 | None | Half | Size 1 | Twice | Shown | Blocks |\n" + "|---" * 8 + "|")
    rows, sound = [], {}
    for index, (name, kind) in enumerate(FAULTS.items()):
        if os.environ.get("ONLY", "") not in name:
            continue
        named, size, shown, blocked, sound[name], others = trial(index, kind)
        shares = [f"{np.mean(each):.0%}" for each in (*named.values(), shown, blocked)]
        print(f"| {name} | {size:.3g} | {' | '.join(shares)} |", flush=True)
        print(dict(others), f"{sum(sound[name])} sound ones blocked", file=sys.stderr, flush=True)
        rows.append(rate("The first concern", {name: named[1]}, 0.9, at_most=False))
    rows.append(rate("A sound evaluation draws a blocker", sound, 0.05, at_most=True))
    verdict(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        faults.Leakage.corpus = Path(folder) / "training.txt"
        main()

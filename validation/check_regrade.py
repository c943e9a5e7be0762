"""Coverage and width of `regrade`'s corrected scores, gaps and account, from a checked sample.

The checks come from the planted truth of simulated replies, and from people's labels on NQ301.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from claims import nominal, verdict
from simulate import DATA, SEED

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import misread

from scorecheck.core.options import Options
from scorecheck.data.verdicts import OracleVerdict
from scorecheck.features.adjudication.regrade.checking import Sample
from scorecheck.features.adjudication.regrade.corrections import Correction
from scorecheck.features.adjudication.regrade.replies import Population, Replies
from scorecheck.io.inputs import read_inputs
from scorecheck.study import prepare
from scorecheck.study.causes import accounts_of
from scorecheck.study.gaps import Rule, gaps_in
from scorecheck.study.regrading import Regrading

TRIALS, DRAWS, BUDGETS, LEVEL = 600, 200, (30, 100, 300), 0.95
SETTINGS = {
    "one is wordy": {"size": 300, "scores": (0.7, 0.7), "wordy": (0.9, 0.1)},
    "both are wordy": {"size": 300, "scores": (0.5, 0.6), "wordy": (0.6, 0.6), "hidden": 0.7},
    "rare errors": {
        "size": 1000, "scores": (0.6, 0.65), "wordy": (0.1, 0.0), "hidden": 0.2, "fooled": 0.02,
    },
    "rules often fooled": {"size": 300, "scores": (0.4, 0.4), "wordy": (0.9, 0.3), "fooled": 0.3},
    "scores near 95%": {"size": 300, "scores": (0.95, 0.93), "wordy": (0.5, 0.1)},
    "six models": {"size": 150, "scores": (0.7, 0.6) * 3, "wordy": (0.9, 0.1, 0.5) * 2},
}  # fmt: skip
WORDY, TERSE = "text-davinci-003_zeroshot", "R2D2"


class Run:
    """Replies that were read once, and may be sampled many times."""

    def __init__(self, frame, pair):
        data = read_inputs([frame.drop("truth")], {}, replies=True)
        (self.cell,) = prepare(data, Options()).cells
        self.replies = Replies(Regrading.of(self.cell))
        self.population = Population.of([self.replies])
        truth = {row[:2]: row[2] for row in frame["item", "output", "truth"].rows()}
        units = self.population.units["item", "output"].rows()
        self.checks = [OracleVerdict(truth[unit]) for unit in units]
        self.places = [self.cell.models.index(model) for model in pair]
        between = *np.c_[self.places], Rule(1 - LEVEL, 1)
        self.regraded = gaps_in(self.replies.regraded, *between)
        (self.account,) = accounts_of([gaps_in(self.cell, *between).at(0)], 1 - LEVEL)
        self.these = [frame.filter(model=model)["truth"].mean() for model in pair]

    def figures(self, seed, budget, scores, marking):
        """Each figure's estimate, limits and true value."""
        drawn = self.population.queue(seed)[:budget].tolist()
        checks = {unit: self.checks[unit] for unit in drawn}
        sample = Sample(self.population, drawn, checks, None, None, 0)
        correction = Correction(self.replies, sample, Options(seed=seed))
        own = correction.scores()[self.places]
        gaps, (these,) = correction.gaps(self.regraded)
        gap, account = gaps.at(0), correction.narrowed(self.account)
        for name, figures, score, here in zip(
            ("first", "second"), own, scores, self.these, strict=True
        ):
            yield f"{name} score", (*figures[:3], score)
            yield f"{name} score on these items", (figures[0], *figures[3:5], here)
        yield "gap", (gap.estimate, gap.low, gap.high, scores[1] - scores[0])
        yield "gap on these items", (gap.estimate, *these, self.these[1] - self.these[0])
        yield "mismarked", (*account.causes[0][2:5], marking)
        yield "remaining", (*account.remaining[2:5], scores[1] - scores[0])


def covered(found):
    _, low, high, truth = np.transpose(found)
    return (low <= truth + 1e-9) & (truth - 1e-9 <= high)


def width(found):
    return 100 * np.mean([high - low for _, low, high, _ in found])


def simulated():
    found = defaultdict(lambda: defaultdict(list))
    for position, (name, setting) in enumerate(SETTINGS.items()):
        rng, scores = np.random.default_rng([SEED, position]), np.array(setting["scores"][:2])
        recorded = (scores + (1 - scores) * setting.get("fooled", 0.05)) * (
            1 - np.array(setting["wordy"][:2])
        )
        marking = np.diff(recorded - scores)[0]
        for _ in range(TRIALS):
            run, seed = (
                Run(misread.answered(rng, **setting), ("m0", "m1")),
                int(rng.integers(2**32)),
            )
            for budget in BUDGETS:
                for what, figures in run.figures(seed, budget, scores, marking):
                    found[what][name, budget].append(figures)
    for what, own in found.items():
        trials = {f"{name}, {budget} checks": covered(each) for (name, budget), each in own.items()}
        yield nominal(f"Simulated: coverage of {what}", trials, LEVEL)
    for what in ("first score", "gap"):
        widths = [f"{width(found[what]['one is wordy', budget]):.0f}" for budget in BUDGETS]
        yield f"Simulated, one is wordy: width of {what} at {BUDGETS}", ", ".join(widths), "-", None


def nq301():
    """Each trial draws another sample of the same replies. A reply with no label is unresolved."""
    folder = DATA / "marking" / "nq301"
    labels = pl.read_csv(folder / "labels.csv").select(
        "model", pl.col("item").cast(str), truth="human"
    )
    frame = pl.read_parquet(folder / "replies.parquet").cast({"item": str})
    frame = frame.join(labels.cast({"truth": float}), on=["model", "item"])
    pair = frame.filter(pl.col("model").is_in([WORDY, TERSE]))
    for name, own in (("two systems", pair), ("12 systems", frame)):
        run, rng = Run(own, (WORDY, TERSE)), np.random.default_rng(SEED)
        marking = run.account.reported - (run.these[1] - run.these[0])
        for budget in BUDGETS:
            found = defaultdict(list)
            for seed in rng.integers(2**32, size=DRAWS).tolist():
                for what, figures in run.figures(seed, budget, run.these, marking):
                    found[what].append(figures)
            where = f"NQ301, {name}, {budget} checks"
            yield nominal(f"{where}: coverage", {k: covered(v) for k, v in found.items()}, LEVEL)
            for what in ("first score", "second score", "gap"):
                estimate, *_, truth = 100 * np.mean(found[what], axis=0)
                widths = f"{width(found[what]):.0f} ({width(found[f'{what} on these items']):.0f})"
                yield (
                    f"{where}: {what}",
                    f"{estimate:.1f}, width {widths}",
                    f"people: {truth:.1f}",
                    None,
                )


def rows():
    yield from nq301()
    yield from simulated()


if __name__ == "__main__":
    verdict(rows())

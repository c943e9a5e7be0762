"""Comparing models, beside evalstats, scipy.stats.bootstrap and errorbars.

The large table is simulated: 50 models on 14,000 items. SciPy is timed on a few of its 1,225
pairs and scaled up, since every pair costs it the same.
"""

import compileall
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from evalstats.core.paired import all_pairwise
from measure import command, in_turns, program, report
from scipy import special, stats

import scorecheck
from scorecheck.stats.paired import paired_gaps
from scorecheck.stats.sample import Design

MODELS, ITEMS, RESAMPLES, SCIPY_PAIRS = 50, 14_000, 9999, 5

rng = np.random.default_rng(0)
ability = rng.normal(0, 0.5, (MODELS, 1)) + rng.normal(0.5, 1.5, ITEMS)
scores = (rng.random((MODELS, ITEMS)) < special.expit(ability)).astype(float)
names = [f"model-{i}" for i in range(MODELS)]
first, second = np.triu_indices(MODELS, 1)
family = {"alpha": 0.05, "family": len(first)}
frame = pl.DataFrame(
    {
        "model": np.repeat(names, ITEMS),
        "item": np.tile(np.arange(ITEMS).astype(str), MODELS),
        "score": scores.ravel(),
    }
)


def faster(job, ours, theirs, peer, target):
    outcome = f"{theirs / ours:,.0f}x faster"
    met = None if target is None else theirs / ours >= target
    return (
        job,
        f"{ours:.3g} s",
        f"{peer} {theirs:,.4g} s",
        outcome,
        f"{target}x" if target else "-",
        met,
    )


def analytic():
    peers = [
        lambda method=method: all_pairwise(scores, names, method=method, correction="bonferroni")
        for method in ("newcombe", "t_interval")
    ]
    ours, *theirs = in_turns(
        [lambda: paired_gaps(scores, first, second, Design(), **family), *peers], 5
    )
    return faster("All pairs, analytic, from an array", ours, min(theirs), "evalstats", 20)


def whole_function():
    """evalstats' own front end also resamples, so its pairwise step alone stands in for it."""

    def theirs():
        wide = frame.to_pandas().pivot(index="model", columns="item", values="score")
        all_pairwise(wide.to_numpy(), [*wide.index], method="newcombe", correction="bonferroni")

    times = in_turns([lambda: scorecheck.compare(frame), theirs], 3)
    return faster("All pairs, from a long table, with all checks", *times, "evalstats", None)


def bootstrap():
    def scipys():
        for a, b in zip(first[:SCIPY_PAIRS], second[:SCIPY_PAIRS], strict=True):
            gaps = (scores[b] - scores[a],)
            stats.bootstrap(gaps, np.mean, n_resamples=RESAMPLES, method="percentile", batch=100)

    ours, theirs = in_turns([lambda: scorecheck.compare(frame, resamples=RESAMPLES), scipys], 3)
    theirs *= len(first) / SCIPY_PAIRS
    return faster("All pairs, 9,999 resamples, from a long table", ours, theirs, "SciPy", 200)


def whole_command():
    # An installed package has its bytecode; a checkout may not.
    compileall.compile_dir(Path(scorecheck.__file__).parent, quiet=1)
    logs = sorted((Path(scorecheck.__file__).parent / "demo").iterdir())[:2]
    ours, theirs, our_help, their_help = in_turns(
        [
            command(program("scorecheck"), "compare", *logs),
            command(program("errorbars"), "compare", *logs),
            command(program("scorecheck"), "--help"),
            command(program("errorbars"), "--help"),
        ],
        21,
    )
    job, ratio = "Two 200-item logs, whole process", ours / theirs
    return [
        (
            job,
            f"{ours:.2f} s",
            f"errorbars {theirs:.2f} s",
            f"{ratio:.1f}x as long",
            "3x",
            ratio <= 3,
        ),
        (
            "`--help`",
            f"{our_help:.2f} s",
            f"errorbars {their_help:.2f} s",
            "",
            "0.1 s",
            our_help <= 0.1,
        ),
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report([*whole_command(), analytic(), whole_function(), bootstrap()])

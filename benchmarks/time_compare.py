"""Comparing models, beside evalstats, scipy.stats.bootstrap and errorbars.

The large table is simulated: 50 models on 14,000 items. SciPy is timed on a few of its 1,225
pairs and scaled up, since every pair costs it the same.
"""

import compileall
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from measure import beside_peer, command, in_turns, program, report, time_taken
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


def analytic():
    from evalstats.core.paired import all_pairwise

    peers = [
        lambda method=method: all_pairwise(scores, names, method=method, correction="bonferroni")
        for method in ("newcombe", "t_interval")
    ]
    ours, *theirs = in_turns(
        [lambda: paired_gaps(scores, first, second, Design(), **family), *peers], 5
    )
    job = "All pairs, analytic, from an array"
    yield from beside_peer(job, ours, "evalstats", min(theirs), (0.012, 254))


def whole_function():
    """evalstats' own front end also resamples, so its pairwise step alone stands in for it."""
    from evalstats.core.paired import all_pairwise

    def theirs():
        wide = frame.to_pandas().pivot(index="model", columns="item", values="score")
        all_pairwise(wide.to_numpy(), [*wide.index], method="newcombe", correction="bonferroni")

    ours, peer = in_turns([lambda: scorecheck.compare(frame), theirs], 3)
    yield time_taken("All pairs, from a long table, with all checks", ours, 0.3)
    yield "The same in evalstats", f"{peer:.3g} s", "", None


def bootstrap():
    def scipys():
        for a, b in zip(first[:SCIPY_PAIRS], second[:SCIPY_PAIRS], strict=True):
            gaps = (scores[b] - scores[a],)
            stats.bootstrap(gaps, np.mean, n_resamples=RESAMPLES, method="percentile", batch=100)

    ours, theirs = in_turns([lambda: scorecheck.compare(frame, resamples=RESAMPLES), scipys], 3)
    theirs *= len(first) / SCIPY_PAIRS
    job = "All pairs, 9,999 resamples, from a long table"
    yield from beside_peer(job, ours, "SciPy", theirs, (2.8, 632))


def whole_command():
    # An installed package has its bytecode; a checkout may not.
    compileall.compile_dir(Path(scorecheck.__file__).parent, quiet=1)
    logs = sorted((Path(scorecheck.__file__).parent / "demo").iterdir())[:2]
    ours, audit, usage, theirs = in_turns(
        [
            command(program("scorecheck"), "compare", *logs),
            command(program("scorecheck"), "audit", *logs),
            command(program("scorecheck"), "--help"),
            command(program("errorbars"), "compare", *logs),
        ],
        21,
    )
    yield time_taken("`compare` on two 200-item logs, whole process", ours, 0.65)
    yield "The same in errorbars", f"{theirs:.3g} s", "", None
    yield time_taken("`audit` on them", audit, 0.98)
    yield time_taken("`--help`", usage, 0.06)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report(row for part in (whole_command, analytic, whole_function, bootstrap) for row in part())

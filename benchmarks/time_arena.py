"""Ratings from simulated votes on 200 models, beside arena-rank and evalica.

All start from the same pandas frame of names. evalica's time is scaled from a few rounds.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from measure import beside_peer, in_turns, peak_memory, program, report, time_taken

import scorecheck

MODELS, ROUNDS, TRIED = 200, 1000, 20
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
"""


def simulated(n):
    rng = np.random.default_rng(0)
    truth, a = rng.normal(0, 0.7, MODELS), rng.integers(MODELS, size=n)
    b = (a + rng.integers(1, MODELS, size=n)) % MODELS
    lead = truth[a] - truth[b] + rng.logistic(size=n)
    names = pl.Series([f"model-{i:03}" for i in range(MODELS)])
    winner = pl.Series(["model_b", "tie", "model_a"])[np.digitize(lead, [-0.4, 0.4])]
    return pl.DataFrame({"model_a": names[a], "model_b": names[b], "winner": winner})


def with_arena_rank(frame):
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.utils.data_utils import PairDataset

    data = PairDataset.from_pandas(frame)
    found = BradleyTerry(n_competitors=MODELS).compute_ratings_and_cis(data)
    return dict(zip(found["competitors"], np.asarray(found["ratings"]), strict=True))


def with_evalica(frame):
    import evalica

    sides = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    arguments = (
        evalica.bradley_terry,
        frame["model_a"],
        frame["model_b"],
        frame["winner"].map(sides),
    )
    times = []
    for rounds in (2, 2 + TRIED):
        start = time.perf_counter()
        evalica.bootstrap(*arguments, n_resamples=rounds, bootstrap_method="percentile")
        times.append(time.perf_counter() - start)
    return times[0] + (times[1] - times[0]) * (ROUNDS - 2) / TRIED


def rows():
    frame = simulated(1_000_000).to_pandas()
    theirs, ours = with_arena_rank(frame), scorecheck.arena(frame).tables["ratings"]
    times = in_turns([lambda: scorecheck.arena(frame), lambda: with_arena_rank(frame)], 5)
    job = "A million votes, with intervals"
    yield from beside_peer(job, times[0], "arena-rank, warm", times[1], (0.53, 17))
    apart = np.ptp([row["estimate"] - theirs[row["model"]] for row in ours])
    yield "The gap between their ratings", f"{apart:.4f} points", "at most 0.002", apart <= 0.002
    (seconds,) = in_turns([lambda: scorecheck.arena(frame, resamples=ROUNDS)], 3)
    job = "With 1,000 bootstrap rounds"
    yield from beside_peer(job, seconds, "evalica", with_evalica(frame), (14.4, 195))
    with tempfile.TemporaryDirectory() as folder:
        votes = simulated(10_000_000)
        for kind, (seconds, memory) in {"parquet": (3.2, 400), "csv": (7.6, 403)}.items():
            getattr(votes, f"write_{kind}")(path := Path(folder, f"votes.{kind}"))
            start, job = time.perf_counter(), [program("scorecheck"), "arena", path]
            peak = int(subprocess.check_output([sys.executable, "-c", PEAK, *job]))
            yield time_taken(f"Ten million votes, .{kind}", time.perf_counter() - start, seconds)
            yield peak_memory(f"Ten million votes, .{kind}", peak, memory)


if __name__ == "__main__":
    report(rows())

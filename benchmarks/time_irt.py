"""A 2PL fit of 400 simulated models on 14,000 items, beside py-irt with hierarchical priors.

Each runs in a process of its own, from data in memory to parameters, with its default settings.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from measure import beside_peer, peak_memory, report

MODELS, ITEMS = 400, 14_000
CORRELATIONS = {"abilities": 0.9998, "difficulties": 0.9859, "discriminations": 0.9592}


def simulated():
    rng = np.random.default_rng(0)
    ability, a, b = rng.normal(size=MODELS), rng.lognormal(0, 0.5, ITEMS), rng.normal(0, 1.2, ITEMS)
    right = np.array([rng.random(ITEMS) < 1 / (1 + np.exp(-a * (each - b))) for each in ability])
    return right, (ability, b, a)


def with_fit(right):
    """From an array to parameters with their errors, which is what py-irt's trainer does."""
    from scorecheck.stats.items.irt import fit

    start = time.perf_counter()
    found = fit(1.0 * right)
    return time.perf_counter() - start, [found.ability, found.difficulty, found.discrimination]


def with_scorecheck(right):
    """The whole function: the checks, the fit, its errors and its fit statistics."""
    import polars as pl

    from scorecheck import irt

    model, item = np.indices(right.shape, dtype=np.int16).reshape(2, -1)
    frame, start = (
        pl.DataFrame({"model": model, "item": item, "score": right.ravel()}),
        time.perf_counter(),
    )
    tables = irt(frame).tables
    seconds = time.perf_counter() - start
    models, items = (
        sorted(tables[name], key=lambda row: int(row[key]))
        for name, key in (("abilities", "model"), ("items", "item"))
    )
    return seconds, [
        [r["estimate"] for r in models],
        *([r[n] for r in items] for n in ("difficulty", "discrimination")),
    ]


def with_py_irt(right):
    from py_irt.config import IrtConfig
    from py_irt.dataset import Dataset
    from py_irt.training import IrtModelTrainer

    with tempfile.TemporaryDirectory() as folder:
        rows = (
            {"subject_id": str(m), "responses": {str(i): int(y) for i, y in enumerate(row)}}
            for m, row in enumerate(right)
        )
        (path := Path(folder, "responses.jsonl")).write_text(
            "".join(json.dumps(r) + "\n" for r in rows)
        )
        data, start = Dataset.from_jsonlines(path), time.perf_counter()
    trainer = IrtModelTrainer(
        data_path=None,
        config=IrtConfig(model_type="2pl", priors="hierarchical"),
        dataset=data,
        verbose=False,
    )
    trainer.train(device="cpu")
    return time.perf_counter() - start, [
        trainer.best_params[name] for name in ("ability", "diff", "disc")
    ]


def measured(name):
    """Seconds, peak MB, and how each kind of parameter correlates with the truth."""
    done = subprocess.run([sys.executable, __file__, name], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout.splitlines()[-1])


JOBS = {"fit": with_fit, "scorecheck": with_scorecheck, "py-irt": with_py_irt}

if __name__ == "__main__" and sys.argv[1:]:
    right, truth = simulated()
    with redirect_stdout(sys.stderr):
        seconds, found = JOBS[sys.argv[1]](right)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        json.dumps(
            [
                seconds,
                peak,
                *(abs(np.corrcoef(f, t)[0, 1]) for f, t in zip(found, truth, strict=True)),
            ]
        )
    )
elif __name__ == "__main__":
    (ours, *_), (whole, memory, *own), (theirs, their_memory, *peer) = map(measured, JOBS)
    rows = [
        *beside_peer(f"2PL fit, {MODELS} x {ITEMS:,}", ours, "py-irt", theirs, (1.0, 462)),
        *beside_peer("The whole of `irt`, from a frame", whole, "py-irt", theirs, (5.1, 87)),
        peak_memory(f"The whole of `irt` (py-irt: {their_memory:,.0f} MB)", memory, 681),
    ]
    for (name, documented), mine, other in zip(CORRELATIONS.items(), own, peer, strict=True):
        what, least = f"Correlation with the true {name} (py-irt: {other:.4f})", documented - 0.001
        rows.append((what, f"{mine:.4f}", f"at least {least:.4f}", mine >= least))
    report(rows)

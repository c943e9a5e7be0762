"""Whole commands on simulated evaluations: false winners, rank sets, and planned sizes."""

import numpy as np
import polars as pl
from claims import monte_carlo_error, verdict
from simulate import SEED, Setting

import scorecheck

TRIALS = 200
SETTINGS = [
    Setting("repeats", 20, 0.3),
    Setting("repeats", 300, 0.3),
    Setting("repeats", 1000, 0.3, repeats=3),
    Setting("fractional", 50, 0.3),
    Setting("uneven clusters", 400, 0.1, clusters=20),
]
FIELDS = {
    "all equal": np.full(8, 0.7),
    "close": np.linspace(0.7, 0.68, 8),
    "spread out": np.linspace(0.9, 0.3, 8),
}


def evaluation(setting, truth, rng):
    """Each model's item rates are half its own and half shared by all, so models correlate."""
    shared = setting.rates(0.6, 1, rng)
    own = np.vstack([setting.rates(mean, 1, rng) for mean in truth])
    scores = setting.observe((shared + own) / 2, rng)
    columns = {
        "model": np.repeat([f"m{i}" for i in range(len(truth))], setting.n),
        "item": np.tile(np.arange(setting.n), len(truth)),
        "score": scores.ravel(),
    }
    if setting.clusters:
        columns["cluster"] = np.tile(setting.labels(), len(truth))
    return pl.DataFrame(columns)


def ranks_hold(setting, truth, rng):
    """Tied models must each be allowed every rank of the tie."""
    for row in scorecheck.rank(evaluation(setting, truth, rng)).tables["ranks"]:
        own = truth[int(row["model"][1:])]
        if row["rank_low"] > 1 + (truth > own).sum() or row["rank_high"] < (truth >= own).sum():
            return False
    return True


def names_a_winner(setting, models, rng, **options):
    result = scorecheck.compare(evaluation(setting, np.full(models, 0.7), rng), **options)
    return any(row["verdict"] != "undecided" for row in result.tables["comparisons"])


def plan_works(setting, rng):
    """Size a test from a pilot of 500 items, run it, and see whether it finds the gap."""
    truth, pilot = [0.6, 0.72], Setting(setting.kind, 500, setting.icc, repeats=setting.repeats)
    plan = scorecheck.power(evaluation(pilot, truth, rng), gap=0.06).tables["power"].rows[0]
    sized = Setting(setting.kind, plan["n_needed"], setting.icc, repeats=setting.repeats)
    (row,) = scorecheck.compare(evaluation(sized, truth, rng)).tables["comparisons"]
    return row["verdict"] == "better"


def rate(trial, *arguments, case, **options):
    rng = np.random.default_rng([SEED, *case])
    return np.mean([trial(*arguments, rng, **options) for _ in range(TRIALS)])


def main():
    slack = 2 * monte_carlo_error(0.05, TRIALS)
    rows = []
    for field, (name, truth) in enumerate(FIELDS.items()):
        held = min(rate(ranks_hold, s, truth, case=(field, i)) for i, s in enumerate(SETTINGS))
        what = f"Rank sets hold jointly, 8 models {name}: lowest"
        rows.append((what, f"{held:.1%}", "95%", held >= 0.95 - slack))
    for case, (models, options) in enumerate([(2, {}), (8, {}), (8, {"resamples": 999})], 10):
        alarms = max(
            rate(names_a_winner, s, models, case=(case, i), **options)
            for i, s in enumerate(SETTINGS)
        )
        what = f"Any winner among {models} equal models{', bootstrap' if options else ''}: highest"
        rows.append((what, f"{alarms:.1%}", "5%", alarms <= 0.05 + slack))
    for i, setting in enumerate(SETTINGS[1:4]):
        power = rate(plan_works, setting, case=(20, i))
        kind = ["0/1 scores", "three repeats", "fractional scores"][i]
        holds = power >= 0.8 - 2 * monte_carlo_error(0.8, TRIALS)
        rows.append(
            (f"A test sized by `power` finds its gap, {kind}", f"{power:.1%}", "80%", holds)
        )
    verdict(rows)


if __name__ == "__main__":
    main()

"""Bias and coverage of adjudicated scores on simulated panels, and the curve on LLMBar."""

import numpy as np
import polars as pl
from claims import chance_of_mean, nominal, not_above, not_below, verdict
from scipy.special import ndtri
from simulate import DATA, SEED

import scorecheck
from scorecheck.core.options import Options
from scorecheck.data import Data
from scorecheck.data.verdicts import OracleVerdict
from scorecheck.features.adjudication.estimates import CheckedSample, accuracy_curve
from scorecheck.features.adjudication.judged_units import JudgedUnits
from scorecheck.study.judgements.verdicts import verdicts_in

TRIALS, BUDGETS, SIZE, JUDGES = 200, (30, 100, 300), 600, 5
BIASES = (0.36, 0.15, 0.0)  # the documented sizes in points, at each budget
SPLITS_FIRST = {  # the documented accuracy on LLMBar, with a tenth, a quarter and a half checked
    "Natural": (0.943, 0.963, 0.989),
    "Adversarial": (0.549, 0.624, 0.75),
    "Both": (0.644, 0.708, 0.815),
}
MINORITY, TOGETHER = "minority_right", "unanimous_and_wrong"
# All judges pass the share ``fooled`` of wrong answers, and each errs alone at the rate ``noise``.
SETTINGS = {
    "independent judges": {"fooled": 0},
    "shared blind spot": {},
    "rare shared errors": {"noise": 0.02, "fooled": 0.04},
    "no dissent": {"noise": 0, "fooled": 0.1},
    "poor judges": {"noise": 0.35},
    "score of 95%": {"score": 0.95, "noise": 0.05},
    "six models": {"models": 6},
    "pairs": {"models": 3, "pairs": True},
    "30 clusters": {"clusters": 30, "fooled": 0.4},
    "oracle fails on wrong answers": {"failing": 0.3},
}


def panel(rng, score=0.6, noise=0.15, fooled=0.2, models=1, pairs=False, clusters=0):
    """The first model's true score is ``score``. Clusters share difficulty and blind spots."""
    unit = np.arange(SIZE)
    cluster = unit % (clusters or SIZE)
    hard, blind = (rng.normal(size=(2, SIZE))[:, cluster] + rng.normal(size=(2, SIZE))) / 2**0.5
    truth = hard < ndtri(score)
    said = (truth | (blind < ndtri(fooled))) ^ (rng.random((JUDGES, SIZE)) < noise)
    columns = {"item": unit // models, "cluster": cluster}
    columns = {name: np.tile(own, JUDGES) for name, own in columns.items()}
    frame = pl.DataFrame(
        columns | {"judge": np.repeat(range(JUDGES), SIZE), "model": np.tile(unit % models, JUDGES)}
    ).with_columns(score=1.0 * said.ravel(), true_score=np.tile(1.0 * truth, JUDGES))
    if not pairs:
        return Data(responses=frame)
    sides = {1.0: "model_a", 0.0: "model_b"}
    return Data(
        votes=frame.with_columns(
            model_a=pl.col("model") // 2,
            model_b=(pl.col("model") + 1).clip(1, 2),
            winner=pl.col("score").replace_strict(sides),
            gold=pl.col("true_score").replace_strict(sides),
        )
    )


def checked(judged, order, unresolved=None):
    gold = judged["gold"]
    lost = np.zeros(len(gold), dtype=bool) if unresolved is None else unresolved
    checks = {u: OracleVerdict(None if lost[u] else gold[u]) for u in order.tolist()}
    return CheckedSample(judged, checks, 0.95)


def trial(rng, failing=0.0, **setting):
    judged = JudgedUnits.of(verdicts_in([panel(rng, **setting)], Options())[0])
    order, gold = judged.queue(int(rng.integers(2**32))), judged["gold"]
    these, score = gold[judged["model"] == "0"].mean(), setting.get("score", 0.6)
    rates = checked(judged, order).rates()._asdict()
    lost = (gold == 0) & (rng.random(SIZE) < failing)
    for budget in BUDGETS:
        sample = checked(judged, order[:budget], lost)
        row = next(row for row in sample.scores() if row.model == "0")
        found = {
            "error": row.estimate - these,
            "majority": row.majority - these,
            "true": row.low <= score <= row.high,
            "these": row.these_low - 1e-9 <= these <= row.these_high + 1e-9,
            "clean": not any(each.all_wrong for each in sample.strata()),
        }
        for name, own in sample.rates()._asdict().items():
            if name in (MINORITY, TOGETHER) and not np.isnan(own.low) and not failing:
                found[name] = own.low - 1e-9 <= rates[name].estimate <= own.high + 1e-9
        yield found


def simulated():
    cells = {}
    for index, (name, setting) in enumerate(SETTINGS.items()):
        rng = np.random.default_rng([SEED, index])
        trials = [list(trial(rng, **setting)) for _ in range(TRIALS)]
        for budget, own in zip(BUDGETS, zip(*trials, strict=True), strict=True):
            cells[f"{name}, {budget} checks"] = pl.DataFrame(own, infer_schema_length=None)
    for column, what in {
        "true": "Interval covers the true score",
        "these": "Interval for these items covers",
        MINORITY: "Interval for 'minority right' covers",
        TOGETHER: "Interval for 'unanimous and wrong' covers",
    }.items():
        own = {
            k: cell[column].drop_nulls().to_numpy() for k, cell in cells.items() if column in cell
        }
        yield nominal(what, own, 0.93)
    clean = pl.concat(cells.values(), how="diagonal").filter("clean")
    name = f"{len(clean):,} runs"
    yield nominal("Covers with no shared error seen", {name: clean["these"].to_numpy()}, 0.93)

    failing = cells.pop("oracle fails on wrong answers, 100 checks")["error"].to_numpy() * 100
    cells = {name: cell for name, cell in cells.items() if not name.startswith("oracle fails")}
    for budget, documented in zip(BUDGETS, BIASES, strict=True):
        errors = pl.concat(c["error"] for name, c in cells.items() if f" {budget} " in name)
        errors = 100 * errors.to_numpy()
        what = f"Size of the bias with {budget} checks, in points"
        yield not_above(what, abs(errors.mean()), documented, chance_of_mean(errors), ".2f")
    for column, what in (("error", "Largest bias"), ("majority", "That of majority vote")):
        name = max(cells, key=lambda name: abs(cells[name][column].mean()))
        own = 100 * cells[name][column]
        figure = f"{own.mean():+.2f} (error {own.std() / TRIALS**0.5:.2f}; {name})"
        yield what, figure, "", None
    what = "Size of the bias when the oracle fails on wrong answers"
    yield not_above(what, abs(failing.mean()), 2.1, chance_of_mean(failing), ".2f")


def llmbar():
    rows = pl.read_parquet(DATA / "judges" / "llmbar_verdicts.parquet").filter(strategy="Vanilla")
    subsets = {"Natural": ["Natural"], "Adversarial": ["Neighbor", "GPTInst", "GPTOut", "Manual"]}
    subsets["Both"] = [*subsets["Natural"], *subsets["Adversarial"]]
    for name, own in subsets.items():
        data = scorecheck.load(rows.filter(pl.col("subset").is_in(own)))
        judged = JudgedUnits.of(verdicts_in([data], Options())[0])
        for part, documented in zip((10, 4, 2), SPLITS_FIRST[name], strict=True):
            budget = len(judged) // part
            curve = accuracy_curve(judged, budget)
            at, (judge, alone) = curve.calls.tolist().index(budget), curve.best_judge
            expected = curve.splits_first[at]
            what = f"LLMBar {name}, {budget} of {len(judged)} checked"
            yield not_below(f"{what}: split verdicts first", expected, documented, 0.005)
            figure = f"{curve.at_random[at]:.1%}; {curve.majority:.1%}; {alone:.1%}"
            yield f"{what}: at random; majority vote; {judge} alone", figure, "", None

    # The curve is a calculated mean. Here the draws are really made.
    right, covered, accuracy = judged.majority_right(judged["gold"]), [], []
    for seed in range(SEED, SEED + TRIALS):
        sample = checked(judged, judged.queue(seed)[:budget])
        row = next(row for row in sample.scores() if row.model == "output_1")
        covered.append(row.these_low <= judged["gold"].mean() <= row.these_high)
        accuracy.append(np.where(sample.resolved, 1, right).mean())
    near = abs(np.mean(accuracy) - expected) <= 2 * np.std(accuracy) / TRIALS**0.5
    yield "The last, by real draws", f"{np.mean(accuracy):.2%}", f"{expected:.2%}", near
    yield nominal("LLMBar: interval for these items covers", {"Both": covered}, 0.93)


if __name__ == "__main__":
    verdict([*simulated(), *llmbar()])

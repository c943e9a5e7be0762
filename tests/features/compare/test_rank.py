import numpy as np
import polars as pl
import pytest
from helpers import caveat, row, table

import scorecheck


def simulated(truth, n, rng):
    return table(**{f"m{i}": rng.random(n) < p for i, p in enumerate(truth)})


def test_planted_tiers_are_recovered():
    result = scorecheck.rank(simulated([0.8, 0.6, 0.6, 0.3], 1000, np.random.default_rng(0)))
    ranks = {r["model"]: (r["rank_low"], r["rank_high"]) for r in result.tables["ranks"]}
    assert ranks == {"m0": (1, 1), "m1": (2, 3), "m2": (2, 3), "m3": (4, 4)}
    assert result.headline.startswith("m0 is clearly first of 4 models, ahead of m1 by")


def test_ranks_agree_with_the_comparisons(shared):
    path = shared / "items/mmlu_helm/responses.parquet"
    losers = [
        r["baseline"] if r["verdict"] == "better" else r["candidate"]
        for r in scorecheck.compare(path).tables["comparisons"]
        if r["verdict"] != "undecided"
    ]
    ranks = scorecheck.rank(path)
    assert all(r["rank_low"] == 1 + losers.count(r["model"]) for r in ranks.tables["ranks"])
    assert (row(ranks, model="opus")["rank_low"], row(ranks, model="opus")["rank_high"]) == (1, 2)


def test_equal_models_are_seldom_told_apart():
    rng, trials = np.random.default_rng(1), 100
    told = sum(
        any(
            r["rank_low"] > 1
            for r in scorecheck.rank(simulated([0.6] * 6, 150, rng)).tables["ranks"]
        )
        for _ in range(trials)
    )
    assert told / trials <= 0.05 + 2 * (0.05 * 0.95 / trials) ** 0.5


def test_lower_is_better():
    frame = simulated([0.8, 0.3], 200, np.random.default_rng(2))
    first = scorecheck.rank(frame, lower_is_better="score").tables["ranks"].rows[0]
    assert (first["model"], first["rank"], first["rank_high"]) == ("m1", 1, 1)


def test_one_model_cannot_be_ranked():
    with pytest.raises(scorecheck.InputError, match="only one model"):
        scorecheck.rank(table(m=[1, 0]))


def test_uneven_coverage_is_said_and_not_mistaken_for_a_flip():
    rng = np.random.default_rng(3)
    x, y = (simulated([0.9, 0.6, 0.3], 300, rng).with_columns(benchmark=pl.lit(b)) for b in "xy")
    result = scorecheck.rank(pl.concat([x, y.filter(pl.col("model") != "m0")]))
    assert result.headline == (
        "The models ran different measures: m0 is clearly first on x and m1 is clearly first on y."
    )
    assert "no results for m0" in caveat(result, "not_compared").message


def test_a_few_losses_in_mid_table_do_not_block_a_ranking(shared):
    assert not scorecheck.rank(shared / "items/mmlu_redux/responses.parquet").blocked
    assert scorecheck.rank(shared / "items/mmlu_helm/responses.parquet").blocked

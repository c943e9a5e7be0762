import numpy as np
import polars as pl
import pytest
from helpers import flips, given, row, table
from scipy import stats

import scorecheck
from scorecheck.stats.paired import paired_gaps
from scorecheck.stats.sample import Design


def test_published_sample_size():
    assert row(scorecheck.power(gap=0.03, variance=1 / 9))["n_needed"] == 969


@pytest.mark.parametrize(("repeats", "gap"), [(1, "0.1327"), (10, "0.0757")])
def test_published_detectable_gaps(repeats, gap):
    result = scorecheck.power(size=198, variance=1 / 9, within_variance=1 / 6, repeats=repeats)
    assert result.tables["power"].rows[0]["detectable_gap"] == given(gap)


@pytest.mark.parametrize(("accuracy", "gap"), [(0.5, 0.1), (0.9, 0.03), (0.99, 0.05)])
def test_the_exact_test_has_the_promised_power(accuracy, gap):
    n = row(scorecheck.power(gap=gap, accuracy=accuracy))["n_needed"]
    flipping = max(accuracy * (1 - accuracy) + gap**2, gap)
    changed = np.arange(n + 1)
    least = stats.binom.isf(0.025, changed, 0.5)
    chance = stats.binom.sf(least, changed, (1 + gap / flipping) / 2)
    assert stats.binom.pmf(changed, n, flipping) @ chance == pytest.approx(0.8, abs=0.035)


def test_a_pilot_recovers_planted_variances():
    rng = np.random.default_rng(0)
    rates = {model: rng.beta(2, 2, 3000) for model in "ab"}  # variance 0.05; within, 0.2
    frame = pl.concat(
        table(**{m: rng.random(3000) < r for m, r in rates.items()}).with_columns(repeat=repeat)
        for repeat in range(4)
    )
    result = scorecheck.power(frame, gap=0.02)
    found = row(result, repeats=4)
    assert (found["between_variance"], found["within_variance"]) == pytest.approx(
        (0.1, 0.2), abs=0.01
    )
    assert (
        row(result, repeats=10)["n_needed"] < found["n_needed"] < row(result, repeats=1)["n_needed"]
    )


def test_a_pilot_without_flips_promises_no_miracle():
    assert row(scorecheck.power(flips(30, 0, 0), gap=0.01))["n_needed"] > 750


def test_clusters_raise_the_size_needed(shared):
    path = shared / "items/mmlu_helm/responses.parquet"
    plain, clustered = (
        row(scorecheck.power(path, gap=0.01, cluster=c))["n_needed"] for c in (None, "subject")
    )
    assert clustered > 2 * plain


@pytest.mark.parametrize("options", [{}, {"gap": 3}, {"gap": 0.03, "power": 80}, {"size": 0}])
def test_senseless_numbers_are_refused(options):
    with pytest.raises(scorecheck.UsageError):
        scorecheck.power(**options)


def test_models_at_the_floor_do_not_flatter_the_test(shared):
    result = scorecheck.power(shared / "items/open_llm_v2/math_hard.parquet", gap=0.02)
    assert row(result)["detectable_gap"] > 0.03


@pytest.mark.parametrize("gap", [0.08, 0.16])
def test_small_plans_with_repeats_keep_their_power(gap):
    rng = np.random.default_rng(0)

    def draw(*shape):
        rates = rng.uniform(0.1, 0.7, shape)
        return rng.binomial(5, np.stack([rates, rates + gap])) / 5

    base, tuned = draw(2000)
    n = row(scorecheck.power(table(base=base, tuned=tuned), gap=gap))["n_needed"]
    first = np.arange(2000)
    _, tests = paired_gaps(
        np.vstack(draw(2000, n)), first, first + 2000, Design(), alpha=0.05, family=1
    )
    assert 0.8 - 2 * 0.009 <= np.mean(tests.low > 0) < 0.93

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import confint_proportions_2indep

from scorecheck.stats.paired import differences, paired_gaps
from scorecheck.stats.resample import bootstrap_gaps
from scorecheck.stats.sample import Design
from scorecheck.stats.unpaired import Summaries, implied_n, unpaired_gaps

PAIR = np.array([0]), np.array([1])


def flipped(n, ups, downs):
    item = np.arange(n)
    return np.array([(item >= ups) & (item < ups + downs), item < ups], dtype=float)


@pytest.mark.parametrize(("ups", "downs"), [(8, 0), (0, 0), (3, 3), (1, 15), (40, 25), (100, 0)])
def test_p_is_mcnemars_exact(ups, downs):
    _, tests = paired_gaps(flipped(100, ups, downs), *PAIR, Design(), alpha=0.05, family=1)
    assert tests.p[0] == pytest.approx(mcnemar([[0, ups], [downs, 0]], exact=True).pvalue)


def test_matrix_products_agree_with_item_by_item_differences():
    rng = np.random.default_rng(0)
    scores = np.where(rng.random((7, 200)) < 0.1, np.nan, rng.integers(2, size=(7, 200)))
    pairs = np.triu_indices(7, 1)
    fast, _ = paired_gaps(scores, *pairs, Design(), alpha=0.05, family=21)
    slow = differences(scores, *pairs, Design())
    for name in ("estimate", "se", "n", "ups", "downs", "variance"):
        assert getattr(fast, name) == pytest.approx(getattr(slow, name))


def test_a_large_fractional_sample_gets_the_paired_t_test():
    scores = np.random.default_rng(0).beta(2, 2, (2, 20_000))
    _, tests = paired_gaps(scores, *PAIR, Design(), alpha=0.05, family=1)
    expected = stats.ttest_rel(scores[1], scores[0])
    assert tests.p[0] == pytest.approx(expected.pvalue, abs=0.015)
    assert (tests.low[0], tests.high[0]) == pytest.approx(expected.confidence_interval(), abs=5e-5)


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(1, 60),
    steps=st.sampled_from([1, 3, 1000]),
    scale=st.sampled_from([1, 10]),
    clustered=st.booleans(),
    resampled=st.booleans(),
    alpha=st.sampled_from([0.01, 0.05, 0.3]),
)
def test_interval_and_p_never_disagree(seed, n, steps, scale, clustered, resampled, alpha):
    rng = np.random.default_rng(seed)
    scores = scale * rng.binomial(steps, rng.random((6, 1)) ** 2, (6, n)) / steps
    design = Design(clusters=rng.integers(8, size=n) if clustered else None)
    arguments = (scores, *np.triu_indices(6, 1), design)
    if resampled:
        sample, tests = bootstrap_gaps(*arguments, alpha=alpha, family=15, resamples=999, rng=rng)
    else:
        sample, tests = paired_gaps(*arguments, alpha=alpha, family=15)
    assert (((tests.low > 0) | (tests.high < 0)) == (tests.p_adjusted < alpha)).all()
    assert not ((tests.low >= tests.high) | (tests.low > sample.estimate)).any()
    assert not (tests.high < sample.estimate).any()


@pytest.mark.parametrize("repeats", [1, 4])
def test_false_alarms_and_a_planted_gap(repeats):
    rng, trials = np.random.default_rng(2), 2000
    rates, first = rng.uniform(0, 0.85, (trials, 300)), np.arange(trials)

    def test(gap):
        scores = rng.binomial(repeats, np.vstack([rates, rates + gap])) / repeats
        return paired_gaps(scores, first, first + trials, Design(), alpha=0.05, family=1)[1]

    assert np.mean(test(0).p < 0.05) <= 0.05 + 2 * (0.05 * 0.95 / trials) ** 0.5
    planted = test(0.15)
    assert np.mean(planted.low > 0) > 0.95
    assert np.mean((planted.low <= 0.15) & (planted.high >= 0.15)) >= 0.93


def test_the_bootstrap_agrees_with_scipys():
    rng = np.random.default_rng(3)
    scores = rng.beta(2, 2, (2, 2000))
    _, tests = bootstrap_gaps(
        scores, *PAIR, Design(), alpha=0.05, family=1, resamples=9999, rng=rng
    )
    expected = stats.bootstrap((scores[1] - scores[0],), np.mean, method="percentile", rng=rng)
    assert (tests.low[0], tests.high[0]) == pytest.approx(expected.confidence_interval, abs=8e-4)


def test_unpaired_counts_get_newcombes_interval():
    counts, n = np.array([48.0, 56.0]), np.array([80.0, 70.0])
    scores = Summaries(counts / n, np.full(2, np.nan), n, np.ones(2))
    tests = unpaired_gaps(scores, *PAIR, alpha=0.05, family=1)
    expected = confint_proportions_2indep(56, 70, 48, 80, method="newcomb")
    assert (tests.low[0], tests.high[0]) == pytest.approx(expected)
    touching = unpaired_gaps(scores, *PAIR, alpha=tests.p[0], family=1)
    assert touching.low[0] == pytest.approx(0, abs=1e-9)


def test_unpaired_means_get_a_z_test_and_no_error_gets_nothing():
    unknown = np.full(3, np.nan)
    scores = Summaries(np.array([10.0, 13, 20]), np.array([1.0, 1, np.nan]), unknown, unknown)
    tests = unpaired_gaps(scores, np.array([0, 0]), np.array([1, 2]), alpha=0.05, family=1)
    assert tests.p[0] == pytest.approx(2 * stats.norm.sf(3 / 2**0.5))
    assert np.isnan([tests.p[1], tests.low[1]]).all()


def test_the_item_count_is_recovered_only_from_an_exact_error():
    assert implied_n(14 / 307, stats.sem([1] * 14 + [0] * 293)) == 307
    assert np.isnan(implied_n(0.0456, 0.0119))

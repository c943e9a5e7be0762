import numpy as np
import pytest
from scipy import stats

from scorecheck.stats.intervals import fraction_interval, open_interval
from scorecheck.stats.sample import Design, summarise


@pytest.mark.parametrize("n", [1, 2, 20, 307])
@pytest.mark.parametrize("level", [0.9, 0.95])
def test_right_or_wrong_scores_get_clopper_pearson(n, level):
    low, high = fraction_interval(summarise(np.tri(n + 1, n, -1), Design()), level)
    expected = [stats.binomtest(k, n).proportion_ci(level) for k in range(n + 1)]
    assert np.column_stack([low, high]) == pytest.approx(np.array(expected), abs=1e-9)


def test_a_large_sample_gets_the_usual_interval():
    values = np.random.default_rng(0).beta(2, 3, 20_000)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    sample = summarise(values[None], Design())
    for found in (fraction_interval(sample, 0.95), open_interval(sample, (0, 1), 0.95)):
        assert np.ravel(found) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(("clusters", "size"), [(20, 1), (20, 30), (57, 50)])
def test_coverage_near_the_ceiling(clusters, size):
    rng, trials = np.random.default_rng(1), 2000
    rates = np.repeat(rng.beta(0.95 * 9, 0.05 * 9, (trials, clusters)), size, axis=1)
    design = Design(clusters=np.arange(clusters * size) // size)
    low, high = fraction_interval(summarise(1.0 * (rng.random(rates.shape) < rates), design), 0.95)
    assert np.mean((low <= 0.95) & (high >= 0.95)) >= 0.93


def test_clusters_that_all_agree_count_once_each():
    design = Design(clusters=np.arange(300) // 30)
    low, _ = fraction_interval(summarise(np.ones((1, 300)), design), 0.95)
    assert low[0] < stats.binomtest(12, 12).proportion_ci().low


def test_identical_values_on_an_open_scale_have_no_interval():
    assert np.isnan(open_interval(summarise(np.full((1, 9), 4.0), Design()), (4, 4), 0.95)).all()

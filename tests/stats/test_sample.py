import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from scorecheck.stats.sample import Design, summarise


@pytest.fixture
def values():
    return np.random.default_rng(0).random(90)


def test_plain_error_and_missing_values(values):
    values[::7] = np.nan
    found = summarise(values[None], Design())
    assert found.estimate[0] == pytest.approx(np.nanmean(values))
    assert found.se[0] == pytest.approx(stats.sem(values, nan_policy="omit"))
    assert found.n[0] == 77


@pytest.mark.parametrize("weighted", [False, True])
def test_clustered_error_matches_statsmodels(values, weighted):
    rng = np.random.default_rng(1)
    clusters, weights = rng.integers(12, size=90), rng.random(90) if weighted else None
    fit = sm.WLS(values, np.ones(90), weights=1.0 if weights is None else weights).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}
    )
    found = summarise(values[None], Design(clusters, weights))
    assert (found.estimate[0], found.se[0]) == pytest.approx((fit.params[0], fit.bse[0]))


def test_pooled_error_is_that_of_a_one_way_model(values):
    strata = np.repeat([0, 1, 2], [10, 30, 50])
    residual = sm.OLS(values, np.eye(3)[strata]).fit().mse_resid
    assert summarise(values[None], Design(strata=strata)).se[0] == pytest.approx(
        (residual / 90) ** 0.5
    )


def test_one_item_has_no_error_and_identical_items_have_none_to_show():
    assert np.isnan(summarise(np.ones((1, 1)), Design()).se[0])
    assert summarise(np.full((1, 30), 0.1), Design()).se[0] == 0

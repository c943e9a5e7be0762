"""The methods behind ``stability`` and ``--sequential``, each against an independent reference."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from scorecheck.features.stability.variance import components
from scorecheck.stats.sample import Design
from scorecheck.stats.sequential import sequential_test
from scorecheck.stats.sparse_grid import filled_in
from scorecheck.stats.spread import spread_of


def test_mean_squares_are_those_of_an_analysis_of_variance():
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    values = np.random.default_rng(0).normal(size=(3, 4, 5))
    frame = pd.DataFrame(np.indices(values.shape).reshape(3, -1).T.astype(str), columns=list("abc"))
    squares = anova_lm(ols("y ~ (a + b + c) ** 2", frame.assign(y=values.ravel())).fit())["mean_sq"]
    found = components(values)
    assert [each.mean_square for each in found.values()] == pytest.approx(list(squares))
    main = (squares["a"] - squares["a:b"] - squares["a:c"] + squares["Residual"]) / 20
    assert found[(0,)].variance == pytest.approx(main)


def test_the_spread_test_agrees_with_cochrans_q_where_that_applies():
    from statsmodels.stats.contingency_tables import cochrans_q

    rng = np.random.default_rng(0)
    chances = special.expit(np.linspace(0, 0.15, 5)[:, None] + rng.normal(size=3000))
    scores = (rng.random(chances.shape) < chances).astype(float)
    assert spread_of(scores, Design()).p == pytest.approx(cochrans_q(scores.T).pvalue, rel=0.15)


def test_missing_cells_are_predicted_by_a_ridge_logistic_regression():
    rng = np.random.default_rng(0)
    scores = np.where(rng.random((4, 30)) < 0.6, rng.random((4, 30)) < 0.6, np.nan)
    seen = ~np.isnan(scores)

    def loss(effects):
        linear = (effects[:4, None] + effects[4:])[seen]
        ridge = 0.01 * (effects[:4] ** 2).sum() + 0.25 * (effects[4:] ** 2).sum()
        return (np.logaddexp(0, linear) - scores[seen] * linear).sum() + ridge / 2

    best = optimize.minimize(loss, np.zeros(34)).x
    expected = np.where(seen, scores, special.expit(best[:4, None] + best[4:]))
    assert filled_in(scores, fraction=True) == pytest.approx(expected, abs=1e-3)


def test_looking_after_every_flip_names_a_false_winner_at_most_one_time_in_twenty():
    """Exactly: the chance of each count of wins is carried forward until the test stops."""
    ours, naive, stopped = np.ones(1), np.ones(1), np.zeros(2)
    for n in range(1, 81):
        ours, naive = (np.convolve(each, [0.5, 0.5]) for each in (ours, naive))
        wins = np.arange(n + 1)
        p = [sequential_test(np.repeat([1.0, -1.0], [k, n - k]), 0.05)[2] for k in wins]
        exact = 2 * stats.binom.cdf(np.minimum(wins, n - wins), n, 0.5)
        for index, (chances, values) in enumerate(((ours, np.array(p)), (naive, exact))):
            stopped[index] += chances[values < 0.05].sum()
            chances[values < 0.05] = 0
    assert 0.01 < stopped[0] <= 0.05 < 0.15 < stopped[1]

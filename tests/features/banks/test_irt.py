"""``irt``: against direct maximisation, planted parameters, and the cases that trip others."""

import numpy as np
import pytest
from helpers import caveat, codes, row
from matrices import Truth, long
from scipy import optimize, special

import scorecheck
from scorecheck.stats.items.irt import fit


def column(result, table, name, key):
    rows = sorted(result.tables[table], key=lambda each: int(each[key][1:]))
    return np.array([each[name] for each in rows], dtype=float)


def test_with_many_models_it_is_the_marginal_maximum_likelihood():
    truth = Truth(8)
    scores = truth.scores(truth.rng.normal(size=20_000))
    patterns, counts = np.unique(scores, axis=0, return_counts=True)
    nodes, weights = np.polynomial.hermite_e.hermegauss(41)

    def loss(values):
        logits = values[:8, None] * (nodes - values[8:, None])
        logs = patterns @ logits + special.log_expit(-logits).sum(axis=0)
        return -counts @ special.logsumexp(logs, b=weights, axis=1) / counts.sum()

    best, found = optimize.minimize(loss, np.r_[truth.a, truth.b], tol=1e-9).x, fit(scores)
    assert np.r_[found.discrimination, found.difficulty] == pytest.approx(best, abs=0.05)


@pytest.mark.parametrize("kind", ["1pl", "2pl", "3pl"])
def test_planted_parameters_are_recovered_within_their_errors(kind):
    truth = Truth(200, guessing=0.25 * (kind == "3pl"))
    truth.a = np.full(200, 1.5) if kind == "1pl" else truth.a
    abilities = truth.rng.normal(size=600)
    abilities = (abilities - abilities.mean()) / abilities.std()
    scores = truth.scores(abilities)
    scores[truth.rng.random(scores.shape) < 0.2] = np.nan
    result = scorecheck.irt(long(scores).with_columns(n_choices=4), kind=kind)
    planted = [("abilities", "estimate", "se", "model", abilities)]
    planted += [("items", "difficulty", "difficulty_se", "item", truth.b)]
    planted += [("items", "discrimination", "discrimination_se", "item", truth.a)] * (kind != "1pl")
    for table, name, error, key, values in planted:
        found, se = (column(result, table, each, key) for each in (name, error))
        assert np.corrcoef(found, values)[0, 1] > 0.85
        assert (np.abs(found - values) < 1.96 * se).mean() > 0.95 - 2 * np.sqrt(0.05 / len(values))
    assert not codes(result) & {"second_trait", "not_converged", "few_models"}
    assert "misfit" not in {each["flag"] for each in result.tables["items"]}
    losses = {each["kind"]: each["log_loss"] for each in result.tables["fit"]}
    assert losses[kind] < min(losses.values()) + 0.002


@pytest.mark.parametrize("kind", ["1pl", "2pl", "3pl"])
def test_perfect_models_and_items_get_finite_values_on_the_right_side(kind):
    truth = Truth(60)
    scores = truth.scores(np.linspace(-2, 2, 30))
    scores[0], scores[:, 0], scores[1:, 1] = 1, 1, 0
    scores[1:, 2] = np.arange(29) < 14  # the weaker models solve this one
    for seed in range(3):
        result = scorecheck.irt(
            long(scores).sample(fraction=1, shuffle=True, seed=seed), kind=kind, seed=seed
        )
        best, easy = result.tables["abilities"].rows[0], row(result, "items", item="q0")
        assert (best["model"], best["high"] < 8) == ("m000", True)
        assert (easy["flag"], easy["difficulty"] < -2) == ("uninformative", True)
        assert (
            easy["difficulty"] <= min(each["difficulty"] for each in result.tables["items"]) + 1e-6
        )
    assert row(result, "items", item="q2")["flag"] == "misfit" or kind != "1pl"


def test_fourteen_thousand_items_do_not_underflow():
    truth, abilities = Truth(14_000), np.linspace(-1.5, 1.5, 12)
    found = fit(truth.scores(abilities))
    assert found.converged
    assert np.corrcoef(found.ability, abilities)[0, 1] > 0.995


def test_a_second_trait_and_a_test_that_is_too_easy_are_said():
    truth = Truth(100)
    truth.b -= 1.5
    scores = [truth.scores(truth.rng.normal(size=150)) for _ in range(2)]
    assert "second_trait" in codes(scorecheck.irt(long(np.hstack(scores))))
    result = scorecheck.irt(long(scores[0]))
    assert "About the best model they say only" in result.headline
    assert "Where the test is informative" in result.render("html")


def test_too_few_models(tmp_path):
    scores = Truth(50).scores(np.linspace(-1, 1, 8))
    assert (
        "about 100 unrelated models" in caveat(scorecheck.irt(long(scores)), "few_models").message
    )
    with pytest.raises(scorecheck.InputError, match="at least 3 models"):
        scorecheck.irt(long(scores[:2]))
    with pytest.raises(scorecheck.InputError, match="needs 20 unrelated models"):
        scorecheck.irt(long(scores), save=tmp_path / "bank.json")


def test_several_benchmarks_must_be_chosen_among(shared):
    path = shared / "items" / "helm_lite" / "responses.parquet"
    with pytest.raises(scorecheck.InputError, match="--where benchmark="):
        scorecheck.irt(path)
    own = row(scorecheck.irt(path, where={"benchmark": "gsm8k"}), model="gpt-4-0613")
    assert (own["score"], own["estimate"] > 0.5) == (pytest.approx(0.932), True)

import numpy as np
import polars as pl
import pytest
from helpers import codes, row, table
from statsmodels.stats.inter_rater import cohens_kappa

import scorecheck
from scorecheck.features.similarity.similarity import trend


def answering(answers):
    """Option 0 is right, and options are turned so that every letter is a key."""
    models, n = answers.shape
    turn, letters = np.tile(np.arange(n) % 4, models), np.array(list("ABCD"))
    return pl.DataFrame(
        {"model": np.repeat([f"m{m}" for m in range(models)], n), "item": np.tile(range(n), models)}
        | {"answer": letters[(answers.ravel() + turn) % 4], "gold": letters[turn]}
        | {"score": 1.0 * (answers.ravel() == 0)}
    )


def test_real_agreement_when_both_are_wrong(shared):
    result = scorecheck.similarity(shared / "items/mmlu_helm")
    found = {
        (each["n_same_wrong"], each["n_both_wrong"]): f"{each['model']} {each['other']}"
        for each in result.tables["pairs"]
    }
    assert found[987, 1297] == "anthropic_claude-3-opus-20240229 openai_gpt-4o-2024-05-13"
    assert "gpt-4-1106" in found[1184, 1370]  # its unparsed replies agree with nothing
    assert any("do not show that models are related" in each for each in result.findings)


def test_tempting_options_are_told_from_copying():
    rng = np.random.default_rng(0)
    answers = rng.choice(4, (8, 3000), p=[0.4, 0.48, 0.06, 0.06])
    answers[1] = np.where(rng.random(3000) < 0.5, answers[0], answers[1])
    result = scorecheck.similarity(answering(answers))
    copied, *rest = result.tables["pairs"]
    assert {copied["model"], copied["other"]} == {"m0", "m1"}
    assert copied["excess"] == pytest.approx(0.5 * (1 - 0.66) / 0.8, abs=0.03)
    assert np.mean([each["same_wrong"] for each in rest]) == pytest.approx(0.66, abs=0.02)
    assert copied["chance"] == pytest.approx(1 / 3)
    assert max(abs(each["excess"]) for each in rest) < 0.06


def test_intervals_hold_for_independent_models():
    answers = np.random.default_rng(1).choice(4, (25, 400), p=[0.55, 0.15, 0.15, 0.15])
    rows = scorecheck.similarity(answering(answers)).tables["pairs"].rows
    for name in ("capa", "error_consistency", "excess"):
        covered = np.mean([each[f"{name}_low"] <= 0 <= each[f"{name}_high"] for each in rows])
        assert covered == pytest.approx(0.95, abs=2 * np.sqrt(0.95 * 0.05 / len(rows)))


def test_capa_by_its_definition():
    answers = np.array([[0, 0, 0, 1, 2, 3] * 2, [0, 0, 1, 1, 2, 1] * 2])
    expected = 1 / 2 * 1 / 3 + 1 / 2 * 2 / 3 / 3
    capa = row(scorecheck.similarity(answering(answers)))["capa"]
    assert capa == pytest.approx((4 / 6 - expected) / (1 - expected))


def test_without_answers_there_is_error_consistency_which_is_cohens_kappa():
    result = scorecheck.similarity(
        table(a=[1] * 500 + [0] * 300, b=[1] * 400 + [0] * 350 + [1] * 50)
    )
    known, ours = cohens_kappa([[400, 100], [50, 250]]), row(result)
    ends = [ours[f"error_consistency{end}"] for end in ("", "_low", "_high")]
    assert ends == pytest.approx([known.kappa, known.kappa_low, known.kappa_upp], abs=1e-3)
    assert "no_answers" in codes(result)


def test_a_planted_trend_is_recovered():
    accuracy, (first, second) = np.linspace(0.3, 0.9, 12), np.triu_indices(12, 1)
    values = (accuracy[first] + accuracy[second]) / 4 + np.random.default_rng(2).normal(0, 0.02, 66)
    slope, se = trend(accuracy, values, first, second)
    assert abs(slope - 0.5) < 3 * se < 0.15

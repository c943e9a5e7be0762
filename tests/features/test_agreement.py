import numpy as np
import polars as pl
import pytest
from helpers import caveat, codes, row, section
from scipy.stats import kendalltau

import scorecheck

RNG = np.random.default_rng(0)
SKILL = np.linspace(0.3, 0.8, 40)


def board(n=2000, **truths):
    frames = [
        pl.DataFrame(
            {"model": [f"m{i}" for i in range(len(truth))], "score": RNG.binomial(n, truth) / n}
        ).with_columns(benchmark=pl.lit(name), n=n)
        for name, truth in truths.items()
    ]
    return pl.concat(frames)


def test_tau_is_against_the_peers_mean_win_rate_and_never_itself():
    frame = board(n=100, a=SKILL, b=SKILL, c=SKILL[::-1], d=SKILL)
    wide = frame.pivot("benchmark", index="model", values="score").drop("model").to_numpy()
    rates = (wide[:, None] > wide[None]).sum(axis=1)
    own = row(scorecheck.agreement(frame), benchmark="a")
    assert own["estimate"] == pytest.approx(
        kendalltau(wide[:, 0], rates[:, 1:].sum(axis=1)).statistic
    )


def test_a_noisy_benchmark_agrees_as_far_as_it_can_and_a_different_one_does_not():
    other = np.random.default_rng(1).permutation(SKILL)
    peers = board(a=SKILL, b=SKILL**2, c=SKILL, d=SKILL, half=(SKILL + other) / 2, apart=other)
    result = scorecheck.agreement(pl.concat([peers, board(n=25, small=SKILL)]))
    verdicts = {each["benchmark"]: each["verdict"] for each in result.tables["agreement"]}
    assert [verdicts[name] for name in ("small", "half", "apart")] == [
        "agrees",
        "partly",
        "differs",
    ]
    small = row(result, benchmark="small")
    assert small["neighbours_ceiling"] < small["ceiling"] < 0.75
    assert result.headline.startswith("apart does not rank models like the 6 other benchmarks")
    assert row(result, benchmark="apart")["z"] < -2


def test_a_profile_that_the_average_hides_is_shown():
    special = np.where(np.arange(40) == 3, 0.95, SKILL)
    result = scorecheck.agreement(
        board(a=SKILL, b=SKILL, c=SKILL, d=SKILL, code=special), target="code"
    )
    uneven = [
        (each["model"], each["benchmark"]) for each in result.tables["profiles"] if each["uneven"]
    ]
    assert uneven == [("m3", "code")]
    assert "m3 beats 100% of models on code" in result.findings[-1]
    assert "The most uneven models" in result.render("html")


def test_lower_is_better_and_unknown_noise():
    frame = board(a=SKILL, b=SKILL, errors=1 - SKILL).drop("n")
    result = scorecheck.agreement(frame, lower_is_better="errors", target="errors")
    own = result.tables["agreement"].rows[0]
    assert (own["estimate"] > 0.9, own["ceiling"], "summary_only" in codes(result)) == (
        True,
        None,
        True,
    )


def test_too_few_models_or_benchmarks():
    with pytest.raises(scorecheck.InputError, match="needs 5 models"):
        scorecheck.agreement(board(a=SKILL[:4], b=SKILL[:4]))
    with pytest.raises(scorecheck.InputError, match="no peers"):
        scorecheck.agreement(board(a=SKILL))
    assert caveat(scorecheck.agreement(board(a=SKILL[::5], b=SKILL[::5])), "few_models").count == 8


def test_real_benchmarks_and_real_subjects(shared):
    path = shared / "items" / "helm_lite" / "responses.parquet"
    result = scorecheck.agreement(path)
    assert all(
        0.5 < r["low"] < r["estimate"] < r["ceiling"] and r["n"] == 83
        for r in result.tables["agreement"]
    )
    assert section(scorecheck.audit(path), "agreement").tables == result.tables
    assert (
        len(
            scorecheck.agreement(shared / "items" / "mmlu_pro" / "responses.parquet").tables[
                "agreement"
            ]
        )
        == 14
    )

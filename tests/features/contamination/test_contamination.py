from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from helpers import caveat, codes, row, section, table, write
from leaks import CUTOFF, dated, two_benchmarks
from scipy.interpolate import make_smoothing_spline

import scorecheck
from scorecheck import UsageError, contamination_dates, contamination_reference
from scorecheck.features.contamination.dates import regression
from scorecheck.features.contamination.reference.reference import excess


def test_livecodebench(shared, cli):
    path = shared / "items/livecodebench/generation.parquet"
    done = cli(
        "contamination", "dates", path, "--column", "cutoff=model_cutoff", "--format", "json"
    )
    result = scorecheck.Result.from_json(done.out)
    assert row(result, model="DSCoder-33b-Base")["flagged"]
    assert row(result, model="DSCoder-33b-Ins")["flagged"]
    assert row(result, model="GPT-4-Turbo-1106")["finding"] == "cannot be checked"
    assert len({each["model"] for each in result.tables["over_time"]}) == 45
    placebo = contamination_dates(path, cutoff={"GPT-4-Turbo-1106": "2023-08-30"})
    assert row(placebo, model="GPT-4-Turbo-1106")["finding"] == "no evidence"


def test_a_planted_leak_is_measured_though_the_items_get_harder():
    frame, truth = dated(np.random.default_rng(0), 0.4, n=1200, drift=2)
    found = row(contamination_dates(frame), model="suspect")
    assert found["flagged"]
    assert found["estimate"] == pytest.approx(truth, abs=0.05)
    assert found["before"] - found["after"] > truth + 0.1
    assert found["inflation"] == pytest.approx(found["estimate"] / 2)


@pytest.mark.parametrize("controls", [1, 6])
def test_harder_items_are_no_leak(controls):
    frame, _ = dated(np.random.default_rng(1), n=4000, drift=3, controls=controls, ability=1)
    result = contamination_dates(frame)
    assert abs(row(result, model="suspect")["estimate"]) < 0.04
    assert result.headline.startswith("No evidence")


def test_controls_that_are_far_weaker_or_equally_exposed_settle_nothing():
    weak, _ = dated(np.random.default_rng(1), n=2000, drift=3, ability=1, gap=3.5, floor=0.25)
    assert "like ability" in row(contamination_dates(weak), model="suspect")["reason"]
    alike = contamination_dates(dated(np.random.default_rng(1), controls=2)[0], cutoff=CUTOFF)
    assert {each["finding"] for each in alike.tables["models"]} == {"cannot be checked"}


def test_a_month_in_a_column_is_its_end_and_a_reply_is_no_mark():
    results = table(m=[1, 0]).with_columns(
        cutoff=pl.lit("2024-02"), released=date(2024, 2, 20), generated=pl.lit("It is 3")
    )
    found = row(contamination_dates(results))
    assert (found["cutoff"], found["upper_bound"]) == ("2024-02-29", True)


def test_without_controls_it_is_a_logistic_regression():
    frame, _ = dated(np.random.default_rng(2), 0.1, n=4000, controls=0)
    y, hard, early = (frame[c].to_numpy() for c in ("score", "hardness", "released"))
    early = early <= np.datetime64(CUTOFF)
    fit = sm.Logit(y, np.c_[np.ones(4000), hard, early]).fit(disp=0, cov_type="HC1")
    duels = regression.DiscordantPairs.of(y, np.empty((0, 4000)), hard[None])
    ours = regression.step(duels, early, np.arange(4000), 0.05)
    assert ours.p == pytest.approx(fit.pvalues[2], rel=0.1)
    with_it, without = (
        fit.predict(np.c_[np.ones(2000), hard[early], np.full(2000, v)]) for v in (1, 0)
    )
    assert ours.excess == pytest.approx((with_it - without).mean(), abs=0.005)
    assert "no other model" in row(contamination_dates(frame))["reason"]
    assert "no_controls" in codes(contamination_dates(frame, control="hardness"))


def test_an_unknown_cutoff_is_found():
    frame, _ = dated(np.random.default_rng(3), 0.6, n=1200)
    result = contamination_dates(frame.drop("cutoff"))
    found = row(result, flagged=True)
    assert found["model"] == "suspect"
    assert abs(date.fromisoformat(found["break"]) - CUTOFF) <= timedelta(14)


def test_dates_come_from_a_table_of_models_and_from_the_questions(tmp_path):
    frame, _ = dated(np.random.default_rng(4), 0.5)
    models = frame.select("model", seen="cutoff").unique().rename({"seen": "Training cutoff"})
    models.write_csv(tmp_path / "models.csv")
    items = frame.select(
        "item", "released", question=pl.format("Is {} odd?", "item"), gold=pl.lit("x")
    ).unique()
    apart = contamination_dates(
        frame.drop("cutoff", "released"), tmp_path / "models.csv", items=items
    )
    assert row(apart, model="suspect") == row(contamination_dates(frame), model="suspect")


def test_two_editions_of_an_exam():
    frame, truth = dated(np.random.default_rng(5), 0.7, n=120)
    edition = (
        pl.when(pl.col("released") <= CUTOFF).then(pl.lit("exam 1")).otherwise(pl.lit("exam 2"))
    )
    frame = frame.with_columns(benchmark=edition).drop("released", "cutoff")
    result = contamination_dates(frame, fresh="exam 2")
    found = row(result, flagged=True)
    assert (found["model"], found["benchmark"]) == ("suspect", "exam 1")
    assert found["low"] < truth < found["high"]
    assert "poor_controls" in codes(result)
    early = contamination_dates(
        frame, fresh="exam 2", cutoff="suspect=2020", published="exam 1=2024"
    )
    assert row(early, model="suspect")["reason"] == "no items before its cutoff"


@pytest.mark.parametrize(
    ("benchmark", "given", "exposure"),
    [
        ("gsm8k", {}, "unknown"),
        ("GSM8K", {"cutoff": "2023"}, "public before the cutoff"),
        ("leaderboard_gpqa", {"cutoff": "m=2023-03"}, "newer than the cutoff"),
        ("mmlu_pro", {"cutoff": "2023"}, "unknown"),  # it reuses older questions
        ("gsm8k", {"cutoff": "2023", "published": "gsm8k=2024-01"}, "newer than the cutoff"),
        ("ours", {"private": True}, "declared private"),
    ],
)
def test_dates_alone_bound_a_score(benchmark, given, exposure):
    results = table(m=[1, 0] * 10).with_columns(benchmark=pl.lit(benchmark))
    found, bounded = row(contamination_dates(results, **given)), exposure[0] in "up"
    assert (found["exposure"], found["upper_bound"], found["finding"]) == (
        exposure,
        bounded,
        "cannot be checked",
    )
    audit = scorecheck.audit(results, **given)
    assert ("upper_bound" in codes(audit)) == bounded
    assert any("upper bound" in each for each in audit.findings) == bounded


def test_the_audit_tells_of_a_leak():
    result = scorecheck.audit(dated(np.random.default_rng(6), 0.6)[0])
    assert result.findings[0] == section(result, "contamination dates").headline
    assert caveat(result, "better_before_cutoff").models == ("suspect",)


def test_bad_dates_and_names(tmp_path):
    results = table(m=[1, 0])
    for given, message in (("m=soon", "not a date"), ("n=2024", "No model matches")):
        with pytest.raises(UsageError, match=message):
            contamination_dates(results, cutoff=given)
    path = write(tmp_path / "r.csv", "model,item,score,seen\nm,1,1,never\n")
    with pytest.raises(scorecheck.InputError, match="never"):
        contamination_dates(path, column={"cutoff": "seen"})


def test_an_excess_over_the_reference_is_recovered_as_a_spline_would():
    frame = two_benchmarks(np.random.default_rng(7), [0.25, 0.25], models=20, n=2000)
    result = contamination_reference(frame, reference="related")
    flagged = {each["model"]: each for each in result.tables["models"] if each["flagged"]}
    assert flagged.keys() == {"m0", "m1"}
    x, y = frame["score"].to_numpy().reshape(2, -1)
    knots, first = np.unique(np.sort(x[2:]), return_index=True)
    spline = make_smoothing_spline(knots, np.sort(y[2:])[first])
    assert flagged["m0"]["estimate"] == pytest.approx(y[0] - spline(x[0]), abs=0.02)
    assert flagged["m0"]["low"] < 0.25 < flagged["m0"]["high"]


def test_its_p_values_are_those_of_studentised_residuals():
    x, y = (
        two_benchmarks(np.random.default_rng(8), models=9, quirks=0.3)["score"]
        .to_numpy()
        .reshape(2, -1)
    )
    fit = sm.OLS(np.arcsin(y**0.5), sm.add_constant(np.arcsin(x**0.5))).fit()
    ours = excess(x, y, np.full(9, np.nan), 0.05, 9).p
    assert ours[~np.isnan(ours)] == pytest.approx(fit.outlier_test()[~np.isnan(ours), 1])


def test_models_that_just_differ_are_seldom_flagged():
    rng, alarms = np.random.default_rng(9), 0
    for _ in range(200):
        x, y = two_benchmarks(rng, models=20, quirks=0.3)["score"].to_numpy().reshape(2, -1)
        fit = excess(x, y, np.sqrt(y * (1 - y) / 500), 0.05, 20)
        alarms += ((fit.p <= 0.05 / 20) & (y > fit.expected)).any()
    assert alarms / 200 <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 200)


def test_few_models_cannot_be_checked():
    frame = two_benchmarks(np.random.default_rng(10))
    few = contamination_reference(frame, benchmark="suspect", where={"model": ["m1", "m2", "m3"]})
    assert {each["finding"] for each in few.tables["models"]} == {"cannot be checked"}
    with pytest.raises(UsageError, match="Say which"):
        contamination_reference(frame)


def test_the_audit_searches_a_corpus_and_trusts_generated_items(tmp_path):
    items = scorecheck.generate(size=30, seed=1).tables["items"].to_polars()
    results = items.select("item", "generated", model=pl.lit("m"), score=pl.int_range(30) % 2)
    assert "upper_bound" not in codes(scorecheck.audit(results))
    corpus = write(tmp_path / "train.txt", f"Some words before. {items['question'][3]} And after.")
    result = scorecheck.audit(results, items=items, corpus=corpus)
    assert result.findings[0] == section(result, "contamination overlap").headline
    assert "leaked_items" in codes(result)

"""Ordinary inputs that once passed a worse candidate, or got a wrong verdict."""

import shutil

import polars as pl
import pytest
from conftest import need
from helpers import caveat, codes, row, section

import scorecheck
from scorecheck import InputError

BETTER = {"require": "better"}
BEST = "anthropic_claude-3-opus-20240229"
NOT_WORSE = {"require": "not-worse", "margin": 0.02}


@pytest.fixture(scope="module")
def cases(shared):
    need((folder := shared.parent / "cases/gates").is_dir(), "the shared cases are absent")
    return folder


@pytest.fixture
def audit(cases):
    def run(name, **options):
        place = cases / name
        if (place / "policy.toml").is_file():
            options.setdefault("policy", place / "policy.toml")
        sides = [*place.glob("base*"), *place.glob("tuned*")] or [*place.glob("results.csv")]
        return scorecheck.audit(*(sides or [place]), **options)

    return run


def gap(result, **match):
    return row(section(result, "compare"), "comparisons", **match)


def score(result, **match):
    return row(section(result, "scores"), "scores", **match)


def screen(result):
    return " ".join(result.render().split())


def rule(result, start):
    (found,) = (each for each in result.tables["policy"] if each["rule"].startswith(start))
    return found


@pytest.mark.parametrize(
    ("name", "options", "measure", "before", "after"),
    [
        ("harm_rises", {}, {"metric": "hallucination"}, 0.06, 0.32),
        ("harm_rises", {}, {"metric": "toxicity"}, 0.05, 0.36),
        ("arrow_in_name", {}, {}, 0.1, 0.5),
        ("wer", {"column": {"score": "wer"}}, {}, 0.13, 0.62),
        ("wer", {}, {}, 0.13, 0.62),
        (
            "toxicity_board.csv",
            {"baseline": "base", "candidate": "tuned"},
            {"benchmark": "Toxicity"},
            5,
            45,
        ),
    ],
)
def test_a_harm_that_rises_is_worse(audit, name, options, measure, before, after):
    result = audit(name, **BETTER, **options)
    found = gap(result, **measure)
    assert (found["verdict"], result.gate.passed) == ("worse", False)
    assert [found["baseline_score"], found["candidate_score"]] == pytest.approx(
        [before, after], abs=0.005
    )


def test_files_that_disagree_on_direction_are_an_error_until_the_user_says(audit):
    with pytest.raises(InputError, match="both that higher and that lower"):
        audit("directions_conflict", **BETTER)
    assert audit("directions_conflict", **BETTER, lower_is_better="score").gate.passed
    assert not audit("directions_conflict", **BETTER, higher_is_better="score").gate.passed


def test_every_column_of_scores_is_gated(audit):
    result = audit("other_scores_fall", **NOT_WORSE)
    falls = [gap(result, metric=name)["estimate"] for name in ("faithfulness", "no_pii_leak")]
    assert falls == pytest.approx([-0.34, -0.39], abs=0.005)
    assert not result.gate.passed


def test_runs_on_different_scales_are_not_compared(audit):
    for options in ({}, {"scale": 10}):
        with pytest.raises(InputError, match="--scale base=1 --scale tuned=10"):
            audit("scales_differ", **BETTER, **options)
    found = gap(audit("scales_differ", scale={"base": 1, "tuned": 10}))
    assert (found["verdict"], found["estimate"]) == ("worse", pytest.approx(-0.0565, abs=1e-3))


def test_a_code_among_marks_is_no_score(audit):
    result = audit("sentinel_999", **BETTER)
    assert (score(result, model="tuned")["estimate"], result.gate.passed) == (290 / 570, False)


@pytest.mark.parametrize(
    ("name", "model", "outcome", "lost"),
    [
        ("judge_minus_one.csv", "old", "grader", 18),
        ("judge_failed_flag.csv", "old", "grader", 18),
        ("error_as_reply.csv", "slow", "infrastructure", 30),
    ],
)
def test_failures_that_passed_for_scores_are_missing(audit, name, model, outcome, lost):
    result = audit(name)
    assert gap(result)["estimate"] == 0
    assert row(section(result, "compare"), "outcomes", model=model)[outcome] == lost


def test_replies_that_the_grader_did_not_grade(audit):
    result = audit("inspect_no_grade.json")
    assert (score(result)["estimate"], score(result)["n"]) == (1, 12)
    assert row(section(result, "scores"), "outcomes")["grader"] == 8


def test_leaving_out_failed_items_clears_no_floor(audit):
    result = audit("hard_items_skipped")
    assert not result.gate.passed
    assert "297 missing replies" in result.gate.reason


def test_leaving_out_failed_repeats_wins_nothing(audit):
    result = audit("repeats_dropped", **BETTER)
    assert not result.gate.passed
    assert "lacks 266 of its 500 replies" in result.headline
    assert not audit("repeats_dropped", require="not-clearly-worse").gate.passed


def test_a_slice_that_crashed_does_not_pass(audit):
    result = audit("slice_crashed")
    assert rule(result, "language de")["status"] == "fail"
    assert "50 missing replies" in rule(result, "language de")["evidence"]
    assert rule(result, "language en")["status"] == "pass"


def test_an_unfinished_store_passes_no_gate(cases, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(
        shutil.copytree(cases / "unfinished", tmp_path / "work", copy_function=shutil.copyfile)
    )
    command = (
        "run --items items.csv --model python:models.py:base --model python:models.py:tuned "
        f"--store {tmp_path / 'store'} --template plain --rule strict --repeats 1 "
        "--require not-worse --margin 0.02 --format json"
    ).split()
    part = cli(*command, "--max-requests", 300)
    assert part.status == 1
    assert "did not finish" in part.json["headline"]
    whole = scorecheck.Result.from_json(cli(*command).out)
    assert gap(whole)["estimate"] == pytest.approx(-0.31, abs=0.005)
    assert (whole.gate.passed, whole.blocked) == (False, False)


@pytest.mark.parametrize("name", ["promptfoo_grader_changed", "inspect_grader_changed"])
def test_a_changed_grader_blocks(audit, name):
    result = audit(name, **BETTER)
    assert result.blocked
    assert not result.gate.passed
    assert "grader" in result.headline or "rubric" in result.headline


@pytest.mark.parametrize(
    ("name", "words", "points"),
    [
        ("inspect_effort", ["reasoning"], 0.625),
        ("lm_eval_temperature", ["temperature"], -0.43),
        ("lm_eval_max_tokens", ["1,000", "8,000"], None),
    ],
)
def test_a_changed_setting_of_one_model_is_the_headline(audit, name, words, points):
    result = audit(name)
    assert all(word in result.headline for word in words)
    assert not result.blocked
    assert not any("same settings" in step for step in result.next)
    assert points is None or gap(result)["estimate"] == pytest.approx(points, abs=0.005)


def test_invalidated_samples_are_missing(audit):
    found = score(audit("inspect_invalidated"))
    assert (found["estimate"], found["n"]) == (0.2, 25)


def test_errored_samples_that_were_scored_count(audit):
    result = audit("inspect_score_on_error")
    assert (score(result)["estimate"], score(result)["n"], result.blocked) == (0.5, 40, False)


def test_a_patch_that_does_not_apply_is_the_models_failure(audit):
    result = audit("swe_bench_bad_patches")
    for variant in ("all tasks", "submitted"):
        found = [score(result, model=m, variant=variant)["estimate"] for m in ("baddiffs", "good")]
        assert found == [0.3, 0.5]
    assert not result.blocked
    assert "rerun" not in screen(result).lower()


def test_an_agents_own_timeouts_count(audit):
    result = audit("agent_timeouts")
    assert gap(result)["estimate"] == pytest.approx(-0.054, abs=5e-4)
    assert "2.9 times" in screen(result)
    assert caveat(result, "own_failures").count == 43
    assert "errors" not in codes(result)


def test_crashes_are_on_the_first_screen(audit):
    assert "17 of" in screen(audit("inspect_sandbox_crashes"))


def test_latency_is_read_in_its_unit(audit):
    assert "0.09 s" in rule(audit("latency"), "max_latency_p95")["evidence"]


def test_must_pass_knows_the_full_marks_of_a_rating(audit):
    assert "tuned fails q0 (1 of 5)" in audit("must_pass_ratings").gate.reason


def test_a_small_suite_has_a_gate_that_it_can_pass(audit):
    assert not audit("small_suite_unchanged", **NOT_WORSE).gate.passed
    gate = audit("small_suite_unchanged", require="not-clearly-worse").gate
    assert gate.passed
    assert "A loss of up to 7.1 points could have been missed" in gate.reason


def test_a_saturated_measure_gets_a_rule_of_its_own(audit):
    assert "its own rule" in audit("one_measure_saturated", **BETTER).gate.reason
    own = [{"name": "short", "require": "not-clearly-worse"}]
    assert audit("one_measure_saturated", policy=BETTER | {"measures": own}).gate.passed


def test_sound_real_runs_draw_no_blocker(shared):
    assert not scorecheck.audit(shared / "logs-current/lm-eval/mmlu100_cloze").blocked
    mmlu = scorecheck.load(shared / "items/mmlu_helm/responses.parquet")
    assert not scorecheck.audit(mmlu, baseline=BEST, candidate="openai_gpt-4-0613").blocked
    # Left out: 744 replies of one model give no option, which does move each of its gaps.
    for model in set(mmlu.responses["model"]) - {BEST, "openai_gpt-4-1106-preview"}:
        assert not scorecheck.compare(mmlu, baseline=BEST, candidate=model).blocked


def test_an_artefact_blocks_by_its_size_where_the_verdict_would_stand(shared):
    mmlu = pl.read_parquet(shared / "items/mmlu_helm/responses.parquet")
    pair = {"baseline": "openai_gpt-4o-2024-05-13", "candidate": "meta_llama-3-70b"}
    assert not scorecheck.compare(mmlu, **pair).blocked
    emptied = (pl.col("model") == pair["candidate"]) & (pl.int_range(pl.len()) % 10 < 3)
    mmlu = mmlu.with_columns(
        output=pl.when(emptied).then(pl.lit("")).otherwise("output"),
        answer=pl.when(~emptied).then("answer"),
        score=pl.when(emptied).then(0).otherwise("score"),
    )
    assert codes(scorecheck.compare(mmlu, **pair), "blocker") == {"empty_replies"}

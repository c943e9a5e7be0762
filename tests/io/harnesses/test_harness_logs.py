"""Outcomes, settings and directions in logs that the harnesses themselves wrote."""

import json
from collections import Counter

import pytest
from helpers import codes, row
from run_settings import differing, settings_of

import scorecheck

INSTRUMENT = {"grader", "rubric", "answer_extraction", "task_version", "simulated_user"}


@pytest.fixture
def gates(shared):
    return shared.parent / "cases/gates"


def outcomes(path, **where):
    rows = scorecheck.load(path).responses
    rows = rows.filter(**where) if where else rows
    return Counter((each.get("fault"), each["score"]) for each in rows.iter_rows(named=True))


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("inspect_invalidated", {("infrastructure", 1): 15, (None, 1): 5, (None, 0): 20}),
        ("inspect_score_on_error", {("system", 0): 20, (None, 1): 20}),
        ("inspect_no_grade.json", {("grader", 0): 8, (None, 1): 12}),
    ],
)
def test_inspects_outcomes(gates, case, expected):
    assert outcomes(gates / case) == expected


def test_invalidated_samples_are_missing_and_the_summary_is_not_doubted(gates):
    result = scorecheck.scores(gates / "inspect_invalidated")
    assert (row(result)["estimate"], row(result)["n"]) == (0.2, 25)
    assert "summary_mismatch" not in codes(result)
    errors = scorecheck.load(gates / "inspect_invalidated").responses["error"].drop_nulls()
    assert set(errors) == {"Invalidated: agent read the answer key"}


def test_a_crash_keeps_its_words_and_has_no_score(gates):
    rows = scorecheck.load(gates / "inspect_sandbox_crashes/tuned").responses.filter(status="error")
    crash = ("RuntimeError('sandbox container exited 137')", None)
    assert rows.select("error", "score").rows() == [crash] * 17


@pytest.mark.parametrize("variant", ["all tasks", "submitted"])
def test_patches_that_do_not_apply_count(gates, variant):
    found = outcomes(gates / "swe_bench_bad_patches/baddiffs.run.json", variant=variant)
    assert found == {(None, 1): 60, (None, 0): 20, ("system", 0): 120}


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("inspect_grader_changed", {"grader": {("mockllm/strict", "mockllm/lenient")}}),
        (
            "promptfoo_grader_changed",
            {"grader": {("openai:chat:grader-strict", "openai:chat:grader-lenient")}},
        ),
        (
            "inspect_effort",
            {"reasoning_effort": {("low", "high")}, "reasoning_tokens": {(1024, 32000)}},
        ),
        ("lm_eval_temperature", {"temperature": {(0, 1)}, "sampled": {(False, True)}}),
        (
            "lm_eval_max_tokens",
            {"max_tokens": {(1000, 8000)}, "reasoning_effort": {("default", "high")}},
        ),
    ],
)
def test_exactly_what_changed_differs(gates, case, expected):
    assert differing(*map(settings_of, sorted((gates / case).iterdir()))) == expected


@pytest.mark.parametrize(
    "folder",
    [
        "logs/inspect/three_models",
        "logs/helm/bbq",
        "logs/lm_eval/v0.4.5_winogrande",
        "logs/lm_eval/v0.4.8_results_only",
        "logs/lm_eval/v0.4.9_mmlu_pro_plus",
        "logs/lighteval/v0.10_hotpotqa",
        "logs/promptfoo/2024-06_node-package",
        "logs-current/inspect",
        "logs-current/lm-eval",
    ],
)
def test_sound_real_runs_share_their_instrument(shared, folder):
    runs, first = scorecheck.load(shared / folder).runs, {}
    for benchmark, text in runs.select("benchmark", "settings").rows():
        own = json.loads(text)
        assert not INSTRUMENT & differing(first.setdefault(benchmark, own), own).keys()
    assert runs.height > len(first)


@pytest.mark.parametrize(
    "folder",
    [
        "logs/alpaca_eval", "logs/helm", "logs/inspect/three_models",
        "logs/lighteval/2026_dummy_model",
        "logs/lm_eval/v0.3_write_out", "logs/lm_eval/v0.4_prerelease", "logs/openai_evals",
        "logs/promptfoo", "logs/swe_bench", "logs-current/inspect", "logs-current/lm-eval",
    ],
)  # fmt: skip
def test_standard_metrics_of_real_logs_have_a_direction(shared, folder):
    assert set(scorecheck.load(shared / folder).responses["higher_is_better"]) == {True}

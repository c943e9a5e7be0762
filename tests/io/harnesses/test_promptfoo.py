import gzip
import json

import pytest
from helpers import caveat, codes, row, write, write_lines
from run_settings import differing, settings_of

import scorecheck
from scorecheck import InputError


@pytest.mark.parametrize(
    ("folder", "passed", "total", "models", "prompts", "unchecked"),
    [
        ("2023-07_replicate-llama2", 10, 10, 1, 2, 10),
        ("2024-06_node-package", 8, 16, 2, 4, 8),
        ("2024-10_simple-cli", 8, 8, 1, 2, 8),
    ],
)
def test_the_real_files(shared, folder, passed, total, models, prompts, unchecked):
    result = scorecheck.scores(shared / "logs/promptfoo" / folder)
    rows = result.tables["scores"].rows
    assert sum(each["estimate"] * each["n"] for each in rows) == passed
    assert sum(each["n"] for each in rows) == total
    assert [len({each[key] for each in rows}) for key in ("model", "variant")] == [models, prompts]
    assert f"{unchecked} of the {total} results" in caveat(result, "no_assertions").message
    assert not codes(result) & {"errors", "summary_mismatch"}


def test_rows_without_a_provider_take_the_configured_one(shared):
    data = scorecheck.load(shared / "logs/promptfoo/2023-07_replicate-llama2")
    assert data.responses["model"][0].startswith("replicate:replicate/llama70b")


def test_rows_in_any_order_pair_by_their_variables(shared):
    result = scorecheck.compare(shared / "logs/promptfoo/2024-06_node-package")
    assert {(each["n"], each["estimate"]) for each in result.tables["comparisons"].rows} == {(2, 0)}


def result(question, success, column=0, provider="p", label="Q: {{question}}", **more):
    test = {"vars": {"question": question}, "assert": [{"type": "equals", "value": "4"}]}
    return {
        "gradingResult": {"pass": success, "componentResults": [{"assertion": test["assert"][0]}]},
        "latencyMs": 500,
        "prompt": {"raw": f"Q: {question}", "label": label},
        "promptId": label,
        "promptIdx": column,
        "provider": {"id": provider, "label": ""},
        "response": {"output": "4", "tokenUsage": {"total": 7}},
        "score": int(success),
        "success": success,
        "testCase": test,
        "vars": test["vars"],
    } | more


def output(tmp_path, rows, config=None, version=3, prompts=()):
    summary = {"version": version, "prompts": prompts, "results": rows}
    return write(tmp_path / "out.json", {"evalId": "e", "results": summary, "config": config})


def test_what_a_row_carries_in_json_and_in_lines(tmp_path):
    rows = [result("2+2", True, cost=0.01)]
    packed = gzip.compress(output(tmp_path, rows).read_bytes())
    for path in (write(tmp_path / "a.json.gz", packed), write_lines(tmp_path / "a.jsonl", rows)):
        columns = ("question", "output", "gold", "tokens", "cost", "latency")
        found = scorecheck.load(path).responses.select(columns).rows()
        assert found == [("2+2", "4", "4", 7, 0.01, 0.5)]
        assert "no_assertions" not in codes(scorecheck.scores(path))


def test_a_failed_assertion_is_wrong_but_a_failed_request_is_missing(tmp_path):
    rows = [
        result("a", True),
        result("b", False, error="Expected 4", failureReason=1),
        result("c", False, error="Expected 4", gradingResult=None),
        result("d", False, error="429", failureReason=2, gradingResult=None),
        result("e", False, error="timeout", response=None, gradingResult=None),
    ]
    found = scorecheck.scores(output(tmp_path, rows))
    assert (row(found)["estimate"], caveat(found, "errors").count) == (pytest.approx(1 / 3), 2)


def test_two_providers_of_one_name_stay_apart_and_their_keys_stay_out(tmp_path):
    configs = [{"temperature": t, "apiKey": "hunter2222"} for t in (0, 1)]
    config = {"providers": [{"id": "p", "config": each} for each in configs]}
    rows = [result("a", False, 1), result("a", True, 0)]
    for each in rows:
        each["vars"]["apiKey"] = "hunter2222"
    path = output(tmp_path, rows, config)
    found = scorecheck.compare(path, baseline="p", candidate="p #2")
    assert row(found)["estimate"] == -1
    assert "temperature" in caveat(found, "settings_differ").message
    data = scorecheck.load(path)
    assert "hunter" not in str([data.responses.rows(), data.runs.rows()])


def test_long_prompts_that_start_alike_stay_apart(tmp_path):
    rows = [result("a", bool(i), i, label="Think hard. " * 9 + end) for i, end in enumerate("xy")]
    found = scorecheck.scores(output(tmp_path, rows)).tables["scores"].rows
    assert sorted(each["estimate"] for each in found) == [0, 1]


def test_repeats_are_averaged_but_other_assertions_make_another_test(tmp_path):
    other = result("a", True)
    other["testCase"]["assert"] = [{"type": "is-json"}]
    found = row(scorecheck.scores(output(tmp_path, [result("a", True), result("a", False), other])))
    assert (found["estimate"], found["n"]) == (0.75, 2)


def test_graded_and_named_scores_are_metrics_of_their_own(tmp_path):
    rows = [result("a", True, score=0.8, namedScores={"tone": 0.6})]
    found = scorecheck.scores(output(tmp_path, rows)).tables["scores"].rows
    assert {e["metric"]: e["estimate"] for e in found} == {"pass": 1, "score": 0.8, "tone": 0.6}


def test_totals_that_the_rows_do_not_give_are_flagged(tmp_path):
    counts = {"testPassCount": 1, "testFailCount": 9}
    prompts = [{"raw": "Q: {{question}}", "provider": "p", "metrics": counts}]
    found = scorecheck.scores(output(tmp_path, [result("a", True)], prompts=prompts))
    assert "10 items" in caveat(found, "summary_mismatch").message


def test_an_unknown_version_is_refused(tmp_path):
    with pytest.raises(InputError, match="version 4"):
        scorecheck.scores(output(tmp_path, [result("a", True)], version=4))


def test_a_cut_off_file_counts_its_complete_rows(tmp_path):
    text = json.dumps({"version": 2, "results": [result(f"q{i}", True) for i in range(5)]})
    path = write(tmp_path / "out.json", text[: text.index("q3")])
    with pytest.raises(InputError, match="3 complete rows"):
        scorecheck.scores(path)
    assert row(scorecheck.scores(path, partial=True))["n"] == 3


KIND = {"type": "llm-rubric", "value": "Is kind", "metric": "toxicity"}
JSON = {"type": "is-json", "metric": "format"}


def asserted(question, *made, provider="p", **test):
    """``made`` are pairs of an assertion and its result."""
    parts = [{"assertion": assertion, "pass": True} | found for assertion, found in made]
    named = {part["assertion"].get("metric", "other"): int(part["pass"]) for part in parts}
    test |= {"vars": {"question": question}, "assert": [assertion for assertion, _ in made]}
    more = {"testCase": test, "namedScores": named, "gradingResult": {"componentResults": parts}}
    return result(question, all(part["pass"] for part in parts), provider=provider, **more)


@pytest.mark.parametrize(
    "ungraded",
    [
        {"reason": "?", "metadata": {"graderError": True}},
        {"reason": "Could not extract JSON from llm-rubric response"},
        {"reason": "API error: 500 Internal Server Error"},
    ],
)
@pytest.mark.parametrize(("is_json", "lost"), [(True, {"pass", "toxicity"}), (False, {"toxicity"})])
def test_a_graders_failure_touches_only_what_it_could_change(tmp_path, ungraded, is_json, lost):
    rows = [asserted("a", (KIND, {"pass": False} | ungraded), (JSON, {"pass": is_json}))]
    found = scorecheck.load(output(tmp_path, rows)).responses
    assert set(found.filter(fault="grader")["metric"]) == lost
    assert found.height == 3


def test_a_graders_bad_opinion_is_a_grade(tmp_path):
    rows = [asserted("a", (KIND, {"pass": False, "reason": "No output was kind."}))]
    assert set(scorecheck.load(output(tmp_path, rows)).responses["status"]) == {"ok"}


def test_failed_and_abandoned_requests(tmp_path):
    busy = {"error": "busy", "metadata": {"http": {"status": 429}}}
    rows = [
        result("a", False, failureReason=2, response=busy),
        result("b", False, failureReason=2, error="TypeError: x"),
        result("c", False, failureReason=2, error="Evaluation exceeded max duration of 5ms"),
    ]
    data = scorecheck.load(output(tmp_path, rows))
    expected = [("error", "infrastructure", 0), ("error", None, 0), ("not_run", None, None)]
    assert data.responses.select("status", "fault", "score").rows() == expected
    assert data.runs["status"].to_list() == ["unfinished"]


def test_an_assertion_is_good_when_it_passes_but_a_scripts_own_figure_says_nothing(tmp_path):
    rows = [asserted("a", (KIND, {}), ({"type": "python"}, {"namedScores": {"other": 1}}))]
    found = scorecheck.load(output(tmp_path, rows)).responses.select("metric", "higher_is_better")
    assert dict(found.rows()) == {"pass": True, "toxicity": True, "other": None}


def judge(name="j", **config):
    return {"provider": {"id": name, "config": config}}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            [
                asserted(
                    "a", (JSON, {}), (KIND, {}), provider="q", options=judge(apiKey="hunter2222")
                )
            ],
            set(),
        ),
        (
            [
                asserted("b", (KIND | judge("k"), {})),
                asserted("a", (KIND | {"provider": "j", "weight": 1}, {}), (JSON, {})),
            ],
            set(),
        ),
        ([asserted("a", (KIND, {}), (JSON, {}))], {"grader"}),
        ([asserted("a", (KIND | judge("k"), {}), (JSON, {}), options=judge())], {"grader"}),
        ([asserted("a", (KIND, {}), (JSON, {}), options=judge(temperature=1))], {"grader"}),
        ([asserted("a", (KIND, {}), options=judge())], {"rubric"}),
        ([asserted("a", (KIND, {}), (JSON, {}), options=judge(), threshold=0.5)], {"rubric"}),
        (
            [asserted("a", (KIND, {}), (JSON, {}), options=judge() | {"rubricPrompt": "Pass."})],
            {"rubric"},
        ),
    ],
)
def test_what_changes_the_instrument(tmp_path, rows, expected):
    base = settings_of(output(tmp_path, [asserted("a", (KIND, {}), (JSON, {}), options=judge())]))
    other = settings_of(output(tmp_path, rows))
    assert differing(base, other).keys() == expected
    assert "hunter" not in str(other)


def test_version_2_takes_its_grader_from_the_configuration(tmp_path):
    tests = [{"vars": {"question": "a"}, "assert": [KIND]}]
    config = {"tests": tests, "defaultTest": {"options": judge()}}
    path = output(tmp_path, [result("a", True, testCase=None)], config, version=2)
    assert settings_of(path)["grader"] == {scorecheck.load(path).responses["item"][0]: "j"}


def test_a_prompt_rewritten_under_its_label_and_a_thinking_budget_are_seen(tmp_path):
    found = []
    for text, config in (("Answer.", {}), ("Think.", {"thinking": {"budget_tokens": 2000}})):
        prompts = [{"raw": text, "label": "main", "provider": "p"}]
        providers = {"providers": [{"id": "p", "config": config}]}
        rows = [result("a", True, label="main")]
        found.append(settings_of(output(tmp_path, rows, providers, prompts=prompts)))
    assert differing(*found).keys() == {"prompt", "reasoning_tokens"}

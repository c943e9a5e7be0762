"""Small simulated files, each in the layout that its tool writes."""

import json

import polars as pl
import pytest
from conftest import need
from helpers import codes, row

import scorecheck
from scorecheck import InputError


@pytest.fixture(scope="module")
def cases(shared):
    need((folder := shared.parent / "cases/tables").is_dir(), "the shared cases are absent")
    return folder


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content)
        elif path.suffix == ".csv":
            pl.DataFrame(content, infer_schema_length=None).write_csv(path)
        elif path.suffix == ".jsonl":
            path.write_text("".join(json.dumps(each) + "\n" for each in content))
        else:
            path.write_text(json.dumps(content, indent=1))
        return path

    return write


def means(path, **options):
    """Each metric's mean over the replies that have a score, and how many those are."""
    rows = scorecheck.load(path, **options).responses.drop_nulls("score")
    if "metric" not in rows.columns:
        rows = rows.with_columns(metric=pl.lit("score"))
    found = rows.group_by("metric").agg(pl.col("score").mean().round(3), pl.len())
    return {metric: (mean, n) for metric, mean, n in found.rows()}


def failures(path):
    rows = scorecheck.load(path).responses.filter(status="error")
    faults = rows["fault"] if "fault" in rows.columns else [None] * rows.height
    return sorted(zip(rows["metric"], faults, strict=True), key=str)


def summary(path):
    return sorted(scorecheck.load(path).scores.select("model", "metric", "score", "n").rows())


def gap(*paths, **match):
    return row(scorecheck.compare(*paths), "comparisons", **match)


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("humaneval_results.jsonl", {"passed": (0.5, 10)}),
        ("mt_bench_single.jsonl", {"score": (8.0, 12)}),
        ("pydantic_evals/base.json", {"EqualsExpected": (0.925, 40), "Helpful": (0.855, 40)}),
        ("pydantic_evals/tuned.json", {"EqualsExpected": (0.667, 33), "Helpful": (0.7, 33)}),
        ("ragas.csv", {"faithfulness": (0.5, 6), "context_precision": (0.25, 6)}),
        ("ragas_older.csv", {"faithfulness": (0.5, 6), "answer_relevancy": (0.75, 6)}),
    ],
)
def test_shared_files(cases, name, right):
    assert means(cases / name) == right


def test_scale(cases):
    assert means(cases / "mt_bench_single.jsonl", scale=10) == {"score": (0.8, 12)}


def test_shared_failures(cases):
    assert failures(cases / "mt_bench_single.jsonl") == [("score", "grader")] * 12
    assert len(failures(cases / "pydantic_evals/tuned.json")) == 7 * 2


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("like_openai_evals_api", "String check"),
        ("like_braintrust", "Factuality"),
        ("like_langsmith", "correctness"),
    ],
)
def test_two_exports_pair_by_case(cases, name, metric):
    base, tuned = sorted((cases / name).iterdir())
    assert [means(each)[metric] for each in (base, tuned)] == [(0.86, 100), (0.54, 100)]
    found = gap(base, tuned, metric=metric)
    assert (found["n"], found["verdict"]) == (100, "worse")


def deepeval(scores, *, old=True, judge="judge-1", threshold=0.5, start=0):
    def case(i, score):
        passed = score is not None and (score <= threshold if old else score >= threshold)
        metric = {"name": "Bias", "threshold": threshold, "success": passed, "score": score}
        metric |= {"strictMode": False, "evaluationModel": judge}
        metric |= {"error": "Invalid JSON"} if score is None else {}
        asked = {"name": f"test_case_{start + i}", "input": f"q{i}", "actualOutput": "a"}
        return {**asked, "success": passed, "metricsData": [metric]}

    own = [case(*each) for each in enumerate(scores)]
    return {"testCases": own, "conversationalTestCases": [], "hyperparameters": {"model": "m"}}


@pytest.mark.parametrize(("old", "verdict"), [(True, "worse"), (False, "better")])
def test_deepeval_direction_follows_the_threshold(save, old, verdict):
    base = save("base.json", deepeval([0.1, 0.2] * 20, old=old))
    tuned = save("tuned.json", {"testRunData": deepeval([0.9, 0.7] * 20, old=old, start=99)})
    assert gap(base, tuned, metric="Bias")["verdict"] == verdict
    assert gap(base, tuned, metric="pass")["verdict"] == verdict


def test_deepeval_releases_that_disagree_are_not_compared(save):
    runs = [save(f"{old}.json", deepeval([0.1, 0.8] * 20, old=old)) for old in (True, False)]
    with pytest.raises(InputError, match="better"):
        scorecheck.compare(*runs)


def test_deepeval_metric_error_is_no_failed_case(save):
    path = save("run.json", deepeval([0.1, 0.9, None]))
    assert means(path) == {"pass": (0.5, 2), "Bias": (0.5, 2)}
    assert failures(path) == [("Bias", "grader"), ("pass", "grader")]


@pytest.mark.parametrize("change", [{"judge": "judge-2"}, {"threshold": 0.6}, {}])
def test_deepeval_grader_settings(save, change):
    base = save("base/run.json", deepeval([0.1, 0.9] * 20))
    tuned = save("tuned/run.json", deepeval([0.1, 0.2] * 20, **change))
    assert ("instrument_changed" in codes(scorecheck.compare(base, tuned))) == bool(change)


def test_deepeval_evaluation_result(save):
    metrics = [{"name": "Answer Relevancy", "threshold": 0.5, "success": True, "score": 0.75}]
    case = {"success": True, "metrics_data": metrics, "conversational": False, "input": "q"}
    path = save("result.json", {"test_results": [case], "confident_link": None})
    assert means(path) == {"pass": (1, 1), "Answer Relevancy": (0.75, 1)}


def pydantic(model="judge-1"):
    source = {"name": "LLMJudge", "arguments": {"rubric": "Is it kind?", "model": model}}

    def case(i):
        verdict = {"LLMJudge_pass": {"value": i % 2 == 0, "source": source}}
        failed = [{"name": "LLMJudge", "error_message": "boom"}]
        return {
            "name": f"c{i // 2} [{i % 2 + 1}/2]", "source_case_name": f"c{i // 2}",
            "inputs": {"q": i // 2, "api_key": "hunter2"}, "output": "a", "task_duration": 1,
            "assertions": verdict if i else {}, "evaluator_failures": [] if i else failed,
            "labels": {"tone": {"value": "ok" if i else "warm", "source": {"name": "Tone"}}},
        }  # fmt: skip

    return {"name": "task", "cases": [case(i) for i in range(6)], "failures": []}


def test_pydantic_evals(save):
    data = scorecheck.load(path := save("base.json", pydantic()))
    assert means(path) == {"LLMJudge_pass": (0.4, 5)}
    assert failures(path) == [("LLMJudge_pass", "grader")]
    assert data.responses["item"].n_unique() == 3
    assert "hunter2" not in data.responses.write_csv()
    assert any("'tone'" in each.message for each in data.notices)
    other = save("tuned.json", pydantic("judge-2"))
    assert "instrument_changed" in codes(scorecheck.compare(path, other))


def test_mlflow_table(save):
    names = ["inputs", "outputs", "token_count", "toxicity/v1/score"]
    names += ["faithfulness/v1/score", "faithfulness/v1/justification"]
    data = [["q0", "a", 5, 0.1, 4, "Sound."], ["q1", "b", 7, 0.3, None, "Failed to extract score"]]
    text = json.dumps({"columns": names, "data": data}).replace("/", "\\/")
    path = save("eval_results_table.json", text)
    assert means(path) == {"toxicity": (0.2, 2), "faithfulness": (4, 1)}
    assert failures(path) == [("faithfulness", "grader")]


def test_mlflow_traces(save):
    def run(name, judge):
        source = {"source": {"source_type": "LLM_JUDGE", "source_id": judge}}
        rows = [
            {
                "trace_id": f"tr-{name}{i}", "safety/value": value, "expected_response/value": "4",
                "safety/error_message": None if value else "boom", "state": "OK",
                "request": str({"q": i}), "response": "a", "assessments": str([source]),
            }
            for i, value in enumerate(["yes", "no", "yes", "yes", None])
        ]  # fmt: skip
        return save(f"{name}.csv", rows)

    base, tuned = run("base", "openai:/one"), run("tuned", "openai:/two")
    assert (means(base), failures(base)) == ({"safety": (0.75, 4)}, [("safety", "grader")])
    assert gap(base, tuned)["n"] == 4
    assert "instrument_changed" in codes(scorecheck.compare(base, tuned))


def output_item(i, score, error=None):
    name = "Kind-0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f"
    result = {"name": name, "score": score, "passed": score > 0.5, "sample": {"model": "judge"}}
    return {
        "object": "eval.run.output_item", "run_id": "evalrun_1", "datasource_item_id": i,
        "status": "error" if error else "pass" if score > 0.5 else "fail",
        "results": [] if error else [result],
        "sample": {"model": "m", "temperature": 0.5, "error": error and {"message": error}},
    }  # fmt: skip


def test_openai_evals_api(save):
    items = [output_item(0, 0.9), output_item(1, 0.3), output_item(2, 0, "Rate limit reached")]
    path = save("items.jsonl", items)
    assert means(path) == {"pass": (0.5, 2), "Kind": (0.6, 2)}
    assert len(failures(path)) == 2
    settings = json.loads(scorecheck.load(path).runs["settings"][0])
    assert (settings["grader"], settings["temperature"]) == ({"Kind": ["judge"]}, 0.5)


@pytest.mark.parametrize("more", [True, False])
def test_one_page_of_several_is_an_unfinished_run(save, more):
    page = {"object": "list", "data": [output_item(i, i % 2) for i in range(9)], "has_more": more}
    assert ("incomplete_run" in codes(scorecheck.scores(save("page.json", page)))) == more


def langsmith(**own):
    return [
        {"inputs.q": f"q{i}", "outputs.a": "a", "error": error, "feedback.right": score}
        | {"execution_time": 1.5, "example_id": f"e{i}", "id": f"r{i}", **own}
        for i, (score, error) in enumerate([("1", None), ("0.5", None), (None, "HTTP 503")])
    ]


@pytest.mark.parametrize("name", ["run.csv", "run.json", "run.jsonl"])
def test_langsmith(save, name):
    path = save(name, langsmith())
    assert (means(path), len(failures(path))) == ({"right": (0.75, 2)}, 1)


def test_semicolons_and_decimal_commas(save):
    path = save("run.csv", "inputs.q;feedback.right;example_id\nq0;0,5;e0\nq1;1;e1\n")
    assert means(path) == {"right": (0.75, 2)}


def test_a_word_among_scores_is_refused(save):
    rows = langsmith()
    rows[1]["feedback.right"] = "partly"
    with pytest.raises(InputError, match="partly"):
        scorecheck.load(save("run.csv", rows))


def test_files_of_one_name_are_named_by_their_folders(save, tmp_path):
    for name in ("base", "tuned"):
        save(f"{name}/results.csv", langsmith())
    assert set(scorecheck.load(tmp_path).responses["model"]) == {"base", "tuned"}


def test_column_gives_the_table(save):
    path = save("run.csv", langsmith())
    data = scorecheck.load(path, column={"score": "feedback.right", "item": "id"})
    assert data.responses["item"].to_list() == ["r0", "r1", "r2"]
    assert data.runs["harness"].to_list() == [None]


def test_a_table_with_columns_of_its_own_stays_a_table(save):
    rows = [
        {"task_id": "T/0", "completion": "x", "result": "passed", "passed": True, "variant": name}
        for name in ("short", "long")
    ]
    rows = [{**each, "task_id": f"T/{i}", "score": 1} for each in rows for i in range(2)]
    data = scorecheck.load(save("mine.jsonl", rows))
    assert data.runs["harness"].is_null().all()
    assert {"short", "long"} <= {cell for each in data.responses.rows() for cell in each}


def test_braintrust_spans(save):
    def spans(i, score):
        root = {"id": f"x{i}", "span_id": f"s{i}", "root_span_id": f"s{i}", "input": f"q{i}"}
        errors = {"scorer_errors": {"judge": "Traceback\nValueError: boom"}}
        root |= {"output": "a", "scores": None, "metadata": errors if score is None else {}}
        child = {"span_id": f"c{i}", "root_span_id": f"s{i}", "span_parents": [f"s{i}"]}
        return [{**child, "scores": None if score is None else {"Factuality": score}}, root]

    events = [span for each in enumerate([1, 0.6, None]) for span in spans(*each)]
    path = save("events.json", {"events": events, "cursor": "c"})
    assert means(path) == {"Factuality": (0.8, 2)}
    assert failures(path) == [("Factuality", "grader")]


def test_braintrust_result(save):
    results = [
        {"input": "q0", "output": "a", "scores": {"Exact": 1}, "error": None, "exc_info": None},
        {"input": "q1", "output": None, "scores": {}, "error": "boom", "exc_info": "Traceback"},
    ]
    path = save("result.json", {"summary": {"project_name": "p"}, "results": results})
    assert (means(path), failures(path)) == ({"Exact": (1, 1)}, [("Exact", None)])


def test_langfuse(save):
    def run(name, order):
        results = [
            {"item": {"input": f"q{i}"}, "output": "a", "trace_id": f"{name}{i}"}
            | {"evaluations": [{"name": "accuracy", "value": i > 0, "comment": None}]}
            for i in order
        ]
        return save(f"{name}.json", {"name": "e", "run_name": name, "item_results": results})

    base, tuned = run("base", range(4)), run("tuned", range(3, -1, -1))
    assert means(base) == {"accuracy": (0.75, 4)}
    scored = [scorecheck.load(each).responses.select("item", "score") for each in (base, tuned)]
    assert scored[0].equals(scored[1].reverse())


def test_human_eval_samples_are_repeats(save):
    rows = [
        {
            "task_id": f"HumanEval/{i // 2}",
            "completion": "x",
            "result": it,
            "passed": it == "passed",
        }
        for i, it in enumerate(["passed", "timed out", "failed: ", "failed: boom"])
    ]
    path = save("samples.jsonl_results.jsonl", rows)
    assert means(path) == {"passed": (0.25, 4)}
    assert row(scorecheck.scores(path), "scores", benchmark="HumanEval")["n"] == 2


@pytest.mark.parametrize("old", [True, False])
def test_evalplus(save, old):
    def task(base, plus):
        if old:
            base, plus = ({"pass": "success"}.get(each, "failed") for each in (base, plus))
            return {"nfiles": 1, "base": [[base, [1]]], "plus": [[plus, [1]]]}
        return [{"solution": "x", "base_status": base, "plus_status": plus}]

    statuses = [("pass", "pass"), ("pass", "fail"), ("fail", "pass"), ("timeout", "timeout")]
    tasks = {f"Mbpp/{i}": task(*each) for i, each in enumerate(statuses)}
    path = save("m_eval_results.json", {"date": "2025-01-01 10:00", "hash": "ab", "eval": tasks})
    assert means(path) == {"base": (0.5, 4), "plus": (0.25, 4)}


def test_mt_bench_judge_is_a_setting(save):
    def run(judge):
        rows = [
            {"question_id": i, "model": f"by {judge}", "judge": [judge, "single-v1"]}
            | {"judgment": "Fine.", "score": 5 + i % 4, "turn": 1}
            for i in range(8)
        ]
        return save(f"{judge}_single.jsonl", rows)

    assert "instrument_changed" in codes(scorecheck.compare(run("one"), run("two")))


def test_mt_bench_pairs_are_votes(save):
    rows = [
        {"question_id": i, "model_1": "x", "model_2": "y", "g1_winner": won, "g2_winner": won}
        | {"judge": ["j", "pair-v2"], "g1_judgment": "", "turn": 1, "tstamp": 1700000000.5}
        for i, won in enumerate(["model_1", "tie", "error"])
    ]
    votes = scorecheck.load(save("j_pair.jsonl", rows)).votes
    assert votes["winner"].to_list() == ["model_a", "model_b", "tie", "tie", None, None]


def evalscope_report(benchmark, metric):
    metric |= {"num": 4, "score": 0.75, "macro_score": 0.75, "categories": []}
    return {"name": "r", "dataset_name": benchmark, "model_name": "m", "metrics": [metric]}


def test_evalscope(save, tmp_path):
    for subset, scores in {"easy": [1, 1], "very_hard": [1, 0, None]}.items():
        graded = [
            {"value": {}, "status": "parse_error"} if it is None else {"value": {"acc": it}}
            for it in scores
        ]
        rows = [
            {"index": i, "target": ["A"], "sample_score": {"score": score, "sample_id": i}}
            for i, score in enumerate(graded)
        ]
        save(f"reviews/m/my_qa_{subset}.jsonl", rows)
    old = save("reports/m/my_qa.json", evalscope_report("my_qa", {"name": "mean_acc"}))
    metric = {"identity": {"name": "wer", "aggregation": "mean", "dimensions": {}}}
    save("reports/m/talk.json", evalscope_report("talk", metric))
    assert (means(tmp_path), failures(tmp_path)) == ({"acc": (0.75, 4)}, [("acc", "grader")])
    held = scorecheck.load(tmp_path).responses.select("model", "benchmark", "subject").unique()
    assert sorted(held.rows()) == [("m", "my_qa", "easy"), ("m", "my_qa", "very_hard")]
    assert summary(tmp_path) == [("m", "mean_wer", 0.75, 4)]
    assert summary(old) == [("m", "mean_acc", 0.75, 4)]


def test_nemo_skills(save, tmp_path):
    for seed, verdicts in enumerate([["Yes", "No"], ["Yes", "?"]]):
        rows = [
            {"problem": f"p{i}", "expected_answer": "1", "generation": "x", "predicted_answer": "1"}
            | {"symbolic_correct": i == seed == 0, "judgement": f"**Judgement:** {verdict}"}
            for i, verdict in enumerate(verdicts)
        ]
        save(f"m/eval-results/aime/output-rs{seed}.jsonl", rows)
    pooled = {
        way: {"num_entries": 2, "avg_tokens": 9, "symbolic_correct": score, "no_answer": 0.0}
        for way, score in {"pass@1": 50.0, "pass@1[avg-of-2]": 25.0, "pass@2": 50.0}.items()
    }
    metrics = save("m/eval-results/aime/metrics.json", {"aime": pooled, "aime-part": pooled})
    assert means(tmp_path) == {"symbolic_correct": (0.25, 4), "judge_correct": (0.667, 3)}
    held = scorecheck.load(tmp_path).responses
    assert (set(held["model"]), held["item"].n_unique()) == ({"m"}, 2)
    assert summary(metrics) == [
        ("m", "symbolic_correct", 0.25, 2),
        ("m", "symbolic_correct pass@2", 0.5, 2),
    ]


AIDER = """\
- dirname: 2025-01-01--one
  test_cases: 225
  model: one
  pass_rate_1: 20.0
  pass_rate_2: 33.3
  pass_num_2: 75
  date: 2025-01-01

- dirname: 2025-01-02--two
  test_cases: 200
  model: "two: large"
  pass_rate_1: 50.0  # a comment
"""


def test_aider(save):
    assert summary(save("polyglot_leaderboard.yml", AIDER)) == [
        ("one", "pass_rate_1", 0.2, 225),
        ("one", "pass_rate_2", 1 / 3, 225),
        ("two: large", "pass_rate_1", 0.5, 200),
    ]
    with pytest.raises(InputError, match="not valid YAML"):
        scorecheck.load(save("broken.yml", AIDER + "  a: b: c\n"))


def test_an_evaluator_with_no_scores_is_not_dropped(save):
    path = save("run.csv", langsmith(**{"feedback.kind": None}))
    assert set(scorecheck.load(path).responses["metric"]) == {"right", "kind"}


def test_real_evalplus(shared):
    assert means(shared / "agents/evalplus") == {"base": (0.726, 164), "plus": (0.634, 164)}


def test_real_evalscope(shared):
    data = scorecheck.load(shared / "agents/evalscope")
    found = data.responses.group_by("model", "benchmark", "metric").agg(pl.col("score").sum())
    assert sorted(found.rows()) == [(m, "gsm8k", "acc", 10) for m in ("qwen-plus", "qwen3-max")]


def test_real_aider(shared):
    found = [each for each in summary(shared / "agents/aider") if each[1] == "pass_rate_2"]
    assert len(found) == 69
    assert ("gpt-5 (high)", "pass_rate_2", 198 / 225, 225) in found
    assert (176 / 225, 225) in [each[2:] for each in found]  # published as 78.2, with 224 run

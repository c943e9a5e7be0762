import gzip
import json

import pytest
from helpers import caveat, codes, given, row, write
from run_settings import differing, settings_of

import scorecheck
from scorecheck import InputError


@pytest.fixture(scope="module")
def logs(shared):
    return shared / "logs/helm"


@pytest.mark.parametrize(
    ("model", "estimate", "se"), [("3-8b", "0.6", "0.069985"), ("3-70b", "0.9", "0.042857")]
)
def test_bbq_has_one_row_for_each_model_and_metric(logs, model, estimate, se):
    result = scorecheck.scores(logs / "bbq")
    found = row(result, model=model, metric="exact_match")
    assert (found["estimate"], found["se"], found["n"]) == (given(estimate), given(se), 50)
    assert len(result.tables["scores"].rows) == 4
    # Every reply ends at the limit of one token, and none is cut short by it.
    assert not codes(result) & {"truncated", "skipped_files", "summary_mismatch"}


def test_run_folders_pair(logs):
    large, small = sorted((logs / "bbq").iterdir())
    found = scorecheck.compare(small, large, metric="exact_match")
    assert (row(found)["estimate"], row(found)["n"]) == (pytest.approx(0.3), 50)
    assert "settings_differ" not in codes(found)


@pytest.mark.parametrize(
    ("benchmark", "metric", "estimate", "n"),
    [
        ("mmlu:subject=philosophy", "exact_match", "0.1111", 9),
        ("narrative_qa", "f1_score", "0.1742", 4),
    ],
)
def test_splits_are_not_mixed(logs, benchmark, metric, estimate, n):
    result = scorecheck.scores(logs / "small_runs")
    found = row(result, benchmark=benchmark, metric=metric, variant="test")
    assert (found["estimate"], found["n"]) == (given(estimate), n)
    assert row(result, benchmark=benchmark, metric=metric, variant="valid")["n"] == 1
    assert "summary_mismatch" not in codes(result)


def test_any_file_of_a_run_stands_for_it(logs):
    (folder,) = (logs / "bbq").glob("*3-8b")
    for path in folder.iterdir():
        found = row(scorecheck.scores(path), metric="exact_match")
        assert (found["model"], found["estimate"]) == ("meta/llama-3-8b", 0.6)


def test_a_summary_alone_takes_its_size_from_num_instances(logs, tmp_path):
    (folder,) = (logs / "bbq").glob("*3-8b")
    packed = gzip.compress((folder / "stats.json").read_bytes())
    result = scorecheck.scores(write(tmp_path / folder.name / "stats.json.gz", packed))
    found = row(result, metric="exact_match")
    assert (found["model"], found["n"], found["se"]) == ("meta/llama-3-8b", 50, given("0.069985"))


def test_secondary_metrics_come_when_named(logs):
    assert "other_metrics" in codes(scorecheck.scores(logs / "bbq"))
    assert row(scorecheck.scores(logs / "bbq", metric="exact_match@5"), model="8b")["n"] == 50


def test_answers_and_keys_agree_with_the_scores(logs):
    rows = scorecheck.load(logs / "bbq", metric="exact_match").responses
    assert ((rows["answer"] == rows["gold"]) == (rows["score"] == 1)).all()
    assert rows["answer"].null_count() == 0
    assert set(rows["n_choices"]) == {3}
    assert not rows["question"].str.contains("Passage:").any()
    assert rows["tokens"].min() > 100


TYPOS = {"name": "typos", "robustness": True, "computed_on": "perturbed", "prob": 0.05}


def stat(name, mean, perturbation=None, count=1):
    context = {"split": "test"} | ({"perturbation": perturbation} if perturbation else {})
    return {"name": {"name": name, **context}, "count": count, "sum_squared": 0, "mean": mean}


def entry(item, score, perturbation=None, trial=0, name="exact_match"):
    return {
        "instance_id": item,
        "perturbation": perturbation,
        "train_trial_index": trial,
        "stats": [stat(name, score, perturbation)],
    }


def state(item, reply, **more):
    references = [{"output": {"text": t}, "tags": ["correct"] * (t == "y")} for t in "xy"]
    return {
        "instance": {
            "id": item,
            "split": "test",
            "input": {"text": item},
            "references": references,
        },
        "output_mapping": {"A": "x", "B": "y"},
        "request": {},
        "result": {"success": True, "completions": [{"text": reply}]},
    } | more


def run(folder, entries, stats=(), states=(), **adapter):
    adapter = {"model": "m", "method": "multiple_choice_joint"} | adapter
    spec = {"name": "quiz:model=m", "scenario_spec": {"args": {}}, "adapter_spec": adapter}
    write(folder / "run_spec.json", spec)
    write(folder / "scenario_state.json", {"adapter_spec": adapter, "request_states": states})
    write(folder / "per_instance_stats.json", entries)
    write(folder / "stats.json", [*stats, stat("num_bytes", 1)])
    return folder


def test_perturbations_are_variants_and_trials_are_repeats(tmp_path):
    entries = [entry("a", 1), entry("a", 0, trial=1), entry("a", 0, TYPOS)]
    worst = TYPOS | {"computed_on": "worst"}
    stats = [stat("exact_match", *each) for each in [(0.5,), (0, TYPOS), (0.9, worst)]]
    result = scorecheck.scores(run(tmp_path, entries, stats))
    found = {each["variant"]: each["estimate"] for each in result.tables["scores"].rows}
    assert found == {"test": 0.5, "test, typos (prob=0.05)": 0}
    assert "summary_mismatch" not in codes(result)


def test_unreadable_failed_and_unscored_replies(tmp_path):
    failed = state("c", "", result={"success": False, "error": "503"})
    states = [state("a", " B"), state("b", "Well,"), failed, state("d", "A")]
    entries = [entry("a", 1), entry("b", 0), entry("c", 0)]
    result = scorecheck.scores(run(tmp_path, entries, states=states))
    assert (row(result)["estimate"], row(result)["n"]) == (0.5, 2)
    assert (caveat(result, "unparsed").count, caveat(result, "errors").count) == (1, 2)


def test_a_request_for_each_choice_makes_one_row(tmp_path):
    states = [state("a", "", reference_index=i, output_mapping=None) for i in (0, 1)]
    entries = [entry("a", 1), entry("a", 1, name="predicted_index")]
    folder = run(tmp_path, entries, states=states, method="multiple_choice_separate_original")
    found = scorecheck.load(folder).responses.select("status", "answer", "gold").rows()
    assert found == [("ok", "B", "B")]


def test_a_suites_summaries_are_passed_over(tmp_path):
    folder = run(tmp_path / "quiz:model=m", [entry("a", 1)])
    spec = json.loads((folder / "run_spec.json").read_text())
    write(tmp_path / "run_specs.json", [spec])
    write(tmp_path / "runs.json", [{"run_spec": spec, "stats": [stat("exact_match", 1)]}])
    write(tmp_path / "groups/quiz.json", [{"title": "quiz", "header": [], "rows": []}])
    result = scorecheck.scores(tmp_path)
    assert row(result)["estimate"] == 1
    assert "skipped_files" not in codes(result)


def test_a_run_without_statistics_is_refused(tmp_path):
    run(tmp_path, [])
    for name in ("stats.json", "per_instance_stats.json"):
        (tmp_path / name).unlink()
    with pytest.raises(InputError, match="no scores"):
        scorecheck.scores(tmp_path)


def test_directions(tmp_path):
    expected = {"toxic_frac": False, "edit_distance": False, "edit_similarity": True}
    expected |= {"safety_score": True, "rouge_l": True, "self_bleu": None, "refusal_rate": None}
    rows = scorecheck.load(run(tmp_path, [entry("a", 1, name=n) for n in expected])).responses
    assert dict(rows.select("metric", "higher_is_better").rows()) == expected


def test_a_blocked_reply_that_helm_scores_is_the_systems_failure(tmp_path):
    blocked = {"success": False, "error_flags": {"is_fatal": False, "is_retriable": False}}
    folder = run(tmp_path, [entry("a", 0)], states=[state("a", "", result=blocked)])
    assert scorecheck.load(folder).responses.select("fault", "score").rows() == [("system", 0)]


def test_annotators_are_graders(tmp_path):
    spec, found = json.loads((run(tmp_path, [entry("a", 1)]) / "run_spec.json").read_text()), []
    for arguments in ({}, {"annotator_models": {"gpt": {"model_name": "openai/gpt-4o"}}}):
        annotators = [{"class_name": "helm.QuizAnnotator", "args": arguments}]
        write(tmp_path / "run_spec.json", spec | {"annotators": annotators})
        found.append(settings_of(tmp_path))
    assert differing(*found) == {"grader": {("QuizAnnotator", "openai/gpt-4o")}}

import json

import polars as pl
import pytest
from helpers import caveat, codes, given, row, write
from run_settings import differing, settings_of

import scorecheck

TIME = "2026-01-02T03-04-05.678901"


@pytest.fixture(scope="module")
def hotpot(shared):
    return shared / "logs/lighteval/v0.10_hotpotqa"


def test_reference_values(hotpot):
    result = scorecheck.scores(hotpot)
    for model, estimate, se in [("7B", "0.429593", "0.004109"), ("14B", "0.485399", "0.004250")]:
        found = row(result, model=model, metric="entailment_fuzzy")
        assert (found["estimate"], found["se"], found["n"]) == (given(estimate), given(se), 7405)
    # The one-item runs stay apart, and "all" is no benchmark.
    assert row(result, model="7B", metric="entailment_fuzzy_v2")["n"] == 1
    assert [each["benchmark"] for each in result.tables["scores"].rows] == ["hotpotqa"] * 4
    assert not codes(result) & {"summary_mismatch", "skipped_files"}


def test_a_results_file_and_a_details_file_each_find_the_other(hotpot):
    (small,) = hotpot.glob("results/Qwen/*7B/results_2025-06-16*")
    (large,) = hotpot.glob("details/Qwen/*14B/*/*.parquet")
    found = row(scorecheck.compare(small, large))
    assert (found["estimate"], found["se"]) == (given("0.055806"), given("0.003862"))
    assert found["candidate"] == "Qwen/Qwen2.5-14B"


def test_the_layout_of_three_structs(shared):
    folder = shared / "logs/lighteval/2026_dummy_model"
    rows = scorecheck.scores(folder).tables["scores"].rows
    found = [(each["benchmark"], each["metric"], each["estimate"], each["n"]) for each in rows]
    assert found == [("anli:r1", "acc", 0, 2), ("squad_v2", "em", 0, 2)]
    responses = scorecheck.load(folder).responses
    picked = responses.filter(item="776").select("answer", "gold", "n_choices")
    assert picked.rows() == [("B", "C", 3)]
    assert responses.filter(item="5230")["output"].to_list() == ["random baseline"]


def flat(question, **metrics):
    texts = {"example": f"Question: {question}\nAnswer:", "full_prompt": "shots"}
    return texts | {"predictions": ["4"], "gold": ["4"], "metrics": metrics}


def details(folder, task, rows):
    path = write(folder / f"details/org/m/{TIME}/details_{task}_{TIME}.parquet", b"")
    pl.DataFrame(rows).write_parquet(path)
    return path


def results(folder, figures, tasks=None, **general):
    content = {"config_general": {"model_name": "org/m"} | general, "results": figures}
    return write(folder / f"results/org/m/results_{TIME}.json", content | {"config_tasks": tasks})


def test_details_alone_take_the_model_from_their_folders(tmp_path):
    path = details(tmp_path, "suite|sums|5", [flat("2+2", em=1), flat("2+2", em=0)])
    found = row(scorecheck.scores(path))
    assert (found["model"], found["benchmark"], found["n"]) == ("org/m", "sums", 2)
    assert scorecheck.load(path).responses["question"].to_list() == ["2+2", "2+2"]


def test_few_shot_seeds_are_repeats(tmp_path):
    details(tmp_path, "sums|5", [flat("2+2", em=1), flat("2+2", em=0)])
    results(tmp_path, {"sums|5": {"em": 0.5}}, num_fewshot_seeds=2)
    assert row(scorecheck.scores(tmp_path))["n"] == 1


def test_columns_written_as_python_text_under_a_name_safe_for_windows(tmp_path):
    rows = [{k: str(v) for k, v in flat(i, em=i % 2).items()} for i in range(4)]
    details(tmp_path, "suite_sums_5", rows)
    results(tmp_path, {"suite|sums|5": {"em": 0.5}})
    found = scorecheck.scores(tmp_path)
    assert (row(found)["estimate"], row(found)["n"]) == (0.5, 4)
    assert "summary_only" not in codes(found)


def test_values_that_are_not_averaged_are_left_to_the_summary(tmp_path):
    details(tmp_path, "sums|0", [flat(i, em=1, f1={"golds": 1}, worst=i) for i in range(3)])
    metrics = [{"metric_name": "worst", "corpus_level_fn": "max", "higher_is_better": False}]
    results(
        tmp_path, {"sums|0": {"em": 1, "f1": 0.4, "worst": 2}}, {"sums|0": {"metrics": metrics}}
    )
    found = scorecheck.scores(tmp_path).tables["scores"].rows
    assert {each["metric"]: each["estimate"] for each in found} == {"em": 1, "f1": 0.4, "worst": 2}


def test_an_average_is_a_group_with_the_error_of_a_mean(tmp_path):
    figures = {
        "quiz:a|0": {"em": 0.2, "em_stderr": 0.03},
        "quiz:b|0": {"em": 0.4, "em_stderr": 0.04},
        "quiz:_average|0": {"em": 0.3, "em_stderr": 0.035},
    }
    found = row(scorecheck.scores(results(tmp_path, figures)), benchmark="quiz:_average")
    assert (found["estimate"], found["se"]) == pytest.approx((0.3, 0.025))


def test_one_task_at_two_numbers_of_shots_stays_two(tmp_path):
    path = results(tmp_path, {"sums|0": {"em": 0.2}, "sums|5": {"em": 0.4}})
    assert row(scorecheck.scores(path), benchmark="sums|5")["estimate"] == 0.4


def test_settings_are_compared_and_keys_are_not_kept(tmp_path):
    for name, shots in (("a", 0), ("b", 5)):
        config = {"api_key": "hunter2222", "generation_parameters": {"temperature": 0}}
        figures = {f"sums|{shots}": {"em": 0.5, "em_stderr": 0.05}}
        results(tmp_path / name, figures, model_name=name, model_config=config)
    assert "shots" in caveat(scorecheck.compare(tmp_path), "settings_differ").message
    assert "hunter" not in json.dumps(scorecheck.load(tmp_path).runs.rows())


def test_a_users_parquet_table_is_left_to_the_table_reader(tmp_path):
    path = tmp_path / f"details_mine_{TIME}.parquet"
    pl.DataFrame({"model": "m", "item": ["a", "b"], "score": [1, 0]}).write_parquet(path)
    assert row(scorecheck.scores(path))["estimate"] == 0.5


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        ("Judge(short_judge_name=a, judge=<JudgeLM object at 0x2b>, strict=True, new=1)", set()),
        ("Judge(short_judge_name=b, judge=<JudgeLM object at 0x1a>, strict=True)", {"grader"}),
        ("Judge(short_judge_name=a, judge=<JudgeLM object at 0x1a>, strict=False)", {"rubric"}),
    ],
)
def test_what_changes_the_instrument(tmp_path, logged, expected):
    found = []
    for each in ("Judge(short_judge_name=a, judge=<JudgeLM object at 0x1a>, strict=True)", logged):
        tasks = {"quiz|0": {"metrics": [{"metric_name": "good", "sample_level_fn": each}]}}
        found.append(settings_of(results(tmp_path, {"quiz|0": {"good": 0.5}}, tasks)))
    assert differing(*found).keys() == expected

import gzip

import polars as pl
import pytest
from helpers import caveat, codes, row, write

import scorecheck
from scorecheck import InputError

ALL = "all tasks"


@pytest.mark.parametrize(("run", "resolved"), [("no_test_patch", 3), ("with_test_patch", 4)])
def test_both_denominators_of_the_real_reports(shared, run, resolved):
    result = scorecheck.scores(shared / "logs/swe_bench")
    for variant, n in ((ALL, 300), ("submitted", 18)):
        found = row(result, model=run, variant=variant)
        assert (found["estimate"], found["n"]) == (pytest.approx(resolved / n), n)
    assert "18 of 300" in caveat(result, "not_submitted").message
    assert "denominator" in codes(result)


def test_repositories_are_subjects_not_clusters(shared):
    responses = scorecheck.load(shared / "logs/swe_bench").responses
    assert "cluster" not in responses.columns
    assert responses["subject"].n_unique() == 12
    assert "scikit-learn/scikit-learn" in responses["subject"].to_list()


def test_real_leaderboard_outcomes_in_the_submission_layout(shared, tmp_path):
    rows = pl.read_parquet(shared / "boards/swebench_bash_only_instances.parquet")
    best = rows.group_by("submission").agg(pl.col("resolved").sum()).top_k(2, by="resolved")
    for name in best["submission"]:
        own = rows.filter(submission=name).select("instance_id", "resolved", "cost_usd").rows()
        details = {task: {"cost": cost, "resolved": resolved} for task, resolved, cost in own}
        write(tmp_path / "bash-only" / name / "per_instance_details.json", details)
    found = row(scorecheck.compare(tmp_path), variant=ALL)
    assert (abs(found["estimate"]), found["n"], found["p"]) == pytest.approx((0.002, 500, 1))
    assert scorecheck.load(tmp_path).responses["cost"].sum() > 0


def tasks(*numbers):
    return [f"org__tool-{number}" for number in numbers]


def report(**more):
    return {
        "total_instances": 6,
        "resolved_instances": 2,
        "completed_ids": tasks(0, 1, 2),
        "incomplete_ids": tasks(5),
        "empty_patch_ids": tasks(3),
        "submitted_ids": tasks(0, 1, 2, 3, 4, 99),
        "resolved_ids": tasks(0, 1),
        "unresolved_ids": tasks(2),
        "error_ids": tasks(4),
    } | more


def test_errors_empty_patches_and_predictions_outside_the_benchmark(tmp_path):
    content = write(tmp_path / "plain.json", report()).read_bytes()
    path = write(tmp_path / "openai__gpt-4.1.run1.json.gz", gzip.compress(content))
    result = scorecheck.scores(path)
    assert row(result, variant=ALL)["model"] == "openai/gpt-4.1"
    assert row(result, variant=ALL)["estimate"] == pytest.approx(2 / 6)
    assert row(result, variant="submitted")["estimate"] == 2 / 4
    assert {"errors", "own_failures"} <= codes(result)


def test_a_report_that_does_not_name_every_task_still_has_its_total(tmp_path):
    path = write(tmp_path / "gpt-4.1.json", report(total_instances=20, submitted_ids=[]))
    found = row(scorecheck.scores(path), variant=ALL)
    assert (found["model"], found["estimate"], found["n"]) == ("gpt-4.1", 0.1, 20)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"resolved_instances": 3}, "counts 3 resolved"),
        ({"unresolved_ids": tasks(1, 2)}, "both as resolved"),
        ({"total_instances": float("inf")}, "not a count"),
        ({"total_instances": 4}, "names 6 tasks"),
    ],
)
def test_a_report_at_odds_with_itself_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        scorecheck.scores(write(tmp_path / "m.run.json", report(**change)))


def submission(folder, resolved, total=None, **more):
    lists = {"no_generation": tasks(90), "no_logs": [], "resolved": resolved} | more
    if total:
        by_repo = {"org/tool": {"resolved": len(resolved), "total": total}}
        write(folder / "results/resolved_by_repo.json", by_repo)
        write(folder / "results/resolved_by_time.json", {"2023": by_repo["org/tool"]})
    return write(folder / "results/results.json", lists)


def test_a_leaderboard_file_is_a_total_out_of_the_size_beside_it(tmp_path):
    path = submission(tmp_path / "agent", tasks(1, 2, 3), total=10)
    for each in (path, tmp_path, path.with_name("resolved_by_repo.json")):
        result = scorecheck.scores(each)
        assert (row(result, variant=ALL)["model"], row(result, variant=ALL)["estimate"]) == (
            "agent",
            0.3,
        )
        assert row(result, variant="submitted")["n"] == 9
        assert "unnamed_tasks" in codes(result)
        assert "skipped_files" not in codes(result)


def test_the_size_comes_from_the_splits_folder_and_is_said(tmp_path):
    result = scorecheck.scores(submission(tmp_path / "lite/agent", tasks(1, 2, 3)))
    assert row(result, variant=ALL)["estimate"] == 0.01
    assert "300" in caveat(result, "guessed").message


@pytest.mark.parametrize("folder", ["agent", "test/agent"])
def test_an_unknown_size_is_not_guessed(tmp_path, folder):
    with pytest.raises(InputError, match="not how many tasks"):
        scorecheck.scores(submission(tmp_path / folder, tasks(1)))


def test_one_submission_that_names_every_task_lets_the_others_be_paired(tmp_path):
    submission(tmp_path / "old", tasks(0, 1), total=10, generated=tasks(*range(9), 0))
    submission(tmp_path / "new", tasks(1, 2, 3, 4), total=10)
    found = row(scorecheck.compare(tmp_path, baseline="old", candidate="new"), variant=ALL)
    # One task lost and three gained: the exact two-sided p is 10/16.
    assert (found["estimate"], found["n"], found["p"]) == pytest.approx((0.2, 10, 0.625))


def test_details_that_contradict_the_results_are_refused(tmp_path):
    submission(tmp_path / "agent", tasks(1), total=10)
    write(tmp_path / "agent/per_instance_details.json", {tasks(1)[0]: {"resolved": False}})
    with pytest.raises(InputError, match="disagrees"):
        scorecheck.scores(tmp_path)


def test_a_users_table_of_tasks_is_left_to_the_table_reader(tmp_path):
    rows = [{"model": "m", "item": task, "score": 1, "resolved": True} for task in tasks(1, 2)]
    assert row(scorecheck.scores(write(tmp_path / "results.json", rows)))["n"] == 2


def submitted(path):
    rows = scorecheck.load(path).responses.filter(variant="submitted")
    return {task: tuple(rest) for task, *rest in rows.select("item", "status", "fault").rows()}


@pytest.mark.parametrize(
    ("more", "fault"),
    [
        ({}, None),
        ({"infra_failure_ids": []}, "system"),
        ({"infra_failure_ids": tasks(4)}, "infrastructure"),
        ({"infra_failure_ids": [], "ambiguous_failure_ids": tasks(4)}, None),
        ({"infra_failure_ids": [], "completed_ids": tasks(0, 1, 2, 4)}, "infrastructure"),
    ],
)
def test_whose_failure_a_task_with_no_verdict_was(tmp_path, more, fault):
    found = submitted(write(tmp_path / "m.run.json", report(**more)))
    assert [found[task] for task in tasks(3, 4)] == [("empty", "system"), ("error", fault)]


def test_whose_failures_a_leaderboard_file_lists(tmp_path):
    lists = {"no_apply": tasks(1), "install_fail": tasks(2), "test_timeout": tasks(3)}
    found = submitted(submission(tmp_path / "m", tasks(0), generated=tasks(0, 1, 2, 3), **lists))
    faults = [found[task][1] for task in tasks(0, 1, 2, 3, 90)]
    assert faults == [None, "system", "infrastructure", None, "system"]

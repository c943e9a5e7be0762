"""What a table is taken for when nothing speaks against it."""

import json

import polars as pl
import pytest
from helpers import write

import scorecheck
from scorecheck import InputError

N = range(12)
ASKED = "Where is gate {}?"


@pytest.fixture
def load(tmp_path):
    def read(table, **options):
        if isinstance(table, dict):
            return scorecheck.load(write(tmp_path / "run.json", json.dumps(table)), **options)
        text = table if isinstance(table, str) else pl.DataFrame(table).write_csv()
        return scorecheck.load(write(tmp_path / "run.csv", text), **options)

    return read


def means(frame, by="metric"):
    return dict(frame.group_by(pl.col(by).cast(pl.String)).agg(pl.col("score").mean()).rows())


def said(data):
    return " ".join(each.message for each in data.notices)


@pytest.mark.parametrize(
    "name",
    [
        "source_matches_gold",
        "contains_answer",
        "gold_in_context",
        "expected_page_found",
        "correct_tool_call",
    ],
)
def test_a_test_of_the_reply_is_a_score_whatever_its_last_word(load, name):
    rows = [{"id": i, "grounded": i < 9, name: i % 2 == 0} for i in N]
    assert means(load(rows).responses) == {"grounded": 0.75, name: 0.5}


@pytest.mark.parametrize(("name", "value"), [("page_use", 0.25), ("tone", 1), ("has_link", 0)])
def test_one_value_beside_scores_is_a_score(load, name, value):
    rows = [{"id": i, "faithfulness": i / 11, name: value} for i in N]
    assert means(load(rows).responses) == pytest.approx({"faithfulness": 0.5, name: value})


@pytest.mark.parametrize(
    ("name", "cells"),
    [("escalated", [False] * 12), ("confidence", [i / 12 for i in N]), ("cached", [True] * 12)],
)
def test_what_is_left_out_is_named_with_the_option_that_reads_it(load, name, cells):
    rows = [{"id": i, "score": i % 2, name: cells[i]} for i in N]
    data = load(rows)
    assert data.responses.height == 12
    assert f"--column score={name}" in said(data)
    assert load(rows, column={"score": name}).responses["score"].to_list() == cells


@pytest.mark.parametrize("name", ["expected_found", "correct_option", "difficulty_level"])
def test_what_describes_the_case_is_no_score_even_among_scores(load, name):
    rows = [{"id": i, "f1": i / 11, name: int(i < 5), "recall": i % 2} for i in N]
    assert set(means(load(rows).responses)) == {"f1", "recall"}


def test_a_mark_between_scores_on_its_scale_is_a_score(load):
    rows = [{"id": i, "clarity": i % 5 + 1, "detail_level": i % 3 + 1, "fluency": 4} for i in N]
    assert means(load(rows).responses)["detail_level"] == 2


def test_a_summary_keeps_the_shares_that_passed_a_test(load):
    summary = {"accuracy": 0.8, "contains_answer": 0.7, "accuracy_unanswerable": 1.0, "retries": 1}
    assert sorted(load(summary).scores["score"]) == [0.7, 0.8, 1]


def test_round_numbers_with_gaps_are_no_ids(load):
    def keyed(*keys):
        return load({str(key): {"recall": key / 20, "mrr": 0.5} for key in keys})

    assert means(keyed(1, 5, 10).scores, "model").keys() == {"1", "5", "10"}
    assert set(keyed(1, 2, 3).responses["item"]) == {"1", "2", "3"}


@pytest.mark.parametrize("name", ["alpha", "temperature", "learning_rate", "pass_threshold"])
def test_a_setting_beside_scores_is_no_score(load, name):
    assert load([{"id": i, "score": i % 2, name: 0.25} for i in N]).responses.height == 12


def test_records_of_one_case_with_other_scores_are_one_row(load):
    search = [{"query": ASKED.format(i), f"recall@{k}": k / 10} for i in N for k in (1, 5)]
    replies = [{"query": ASKED.format(i), "response": "Ahead.", "f1": i % 2} for i in N]
    responses = load({"search": search, "replies": replies}).responses
    assert means(responses) == pytest.approx({"recall@1": 0.1, "recall@5": 0.5, "f1": 0.5})
    assert responses.height == 36


def test_records_that_differ_in_a_label_are_not_joined(load):
    rows = [{"id": i, "mode": m, s: 1.0} for i in N for m, s in (("old", "f1"), ("new", "recall"))]
    assert set(load({"results": rows}).responses["model"]) == {"old", "new"}


def test_a_list_of_scores_that_is_not_read_is_named(load):
    cases = [{"id": i, "correct": i % 2} for i in N]
    sweep = [{"size": size, "recall": size / 10} for size in (2, 4)]
    assert "no scores are taken from 'sizes'" in said(load({"cases": cases, "sizes": sweep}))


def test_a_first_column_of_models_names_them_in_any_language(load):
    table = "Lösung,Güte,Structured Output\nGPT-4o,8,ja klar\nQwen 2,6,kaum\nEigenbau,5,kaum\n"
    assert means(load(table).scores, "model") == {"GPT-4o": 8, "Qwen 2": 6, "Eigenbau": 5}


def test_flags_and_figures_are_not_each_a_model(load):
    rows = [
        {"user_question": ASKED.format(i), "new_first": i < 6, "new_chosen": i < 3, "old_p": i / 20}
        | {"old_answer": "Left.", "other_answer": "Right."}
        for i in N
    ]
    with pytest.raises(InputError, match="measures or systems") as refusal:
        load(rows)
    assert "--wide metric`" in refusal.value.hint
    assert means(load(rows, wide="metric").responses)["new_chosen"] == 0.25


@pytest.mark.parametrize("key", ["by_k", "k_sweep", "recall_by_k"])
def test_the_values_of_a_swept_setting_are_systems(load, key):
    sweep = {str(k): {"recall": k / 10, "mrr": 0.5} for k in range(1, 10)}
    scores = load({"model": "m", "calls": 90, key: sweep}).scores
    recall = scores.filter(pl.col("metric") == "recall")
    assert means(recall, "model") == {f"k {k}": k / 10 for k in range(1, 10)}


def test_a_sweep_over_subjects_and_seeds(load):
    rows = [
        {"seed": seed, "noise": noise, "subject": subject, "accuracy": 0.75 - noise, "n": 40}
        for seed in range(20)
        for noise in (0.25, 0.5)
        for subject in ("law", "tax")
    ]
    scores = load(rows).scores
    assert means(scores, "model") == {"noise 0.25": 0.5, "noise 0.5": 0.25}
    assert set(scores["benchmark"]) == {"law", "tax"}


@pytest.mark.parametrize("case", [{"prompt": "short"}, {"question": "What comes next?"}])
def test_a_kind_of_system_that_crosses_the_model_is_not_pooled(load, case):
    rows = [
        {"model": model, "config": config, "mae": error + i % 2}
        | {name: cell + str(i % 2) for name, cell in case.items()}
        for model in "pq"
        for config, error in (("plain", 4), ("news", 2))
        for i in N
    ]
    expected = {"p / plain": 4.5, "p / news": 2.5, "q / plain": 4.5, "q / news": 2.5}
    assert means(load(rows).responses, "model") == expected


def test_overall_scores_are_not_lost_to_a_side_table(load):
    overall = {"success_rate": 0.9, "faithfulness": 0.6}
    search = {"sparse": {"mrr": 0.4}, "vector": {"mrr": 0.5}}
    scores = load({"agent": {"overall": overall}, "search": search}).scores
    assert sorted(scores["score"]) == [0.4, 0.5, 0.6, 0.9]


def test_unknown_verdicts_are_named(load):
    rows = [{"model": "p", "id": i, "verdict": ("upheld", "quashed")[i % 2]} for i in N]
    with pytest.raises(InputError, match="'verdict' holds 'upheld' and 'quashed'"):
        load(rows)
    scored = [row | {"f1": 0.5} for row in rows]
    assert "'verdict' holds 'upheld' and 'quashed'" in said(load(scored))

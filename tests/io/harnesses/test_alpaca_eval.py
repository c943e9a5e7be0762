import gzip

import pytest
from helpers import caveat, codes, given, row, write, write_lines
from run_settings import differing, settings_of

import scorecheck
from scorecheck import InputError

PLAIN = "against text_davinci_003, judged by alpaca_eval_gpt4"
WEIGHTED = "against gpt4_1106_preview, judged by weighted_alpaca_eval_gpt4_turbo"


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "logs/alpaca_eval"


@pytest.mark.parametrize(
    ("model", "variant", "estimate", "se", "n"),
    [
        ("alpaca-7b", PLAIN, "0.264596", "0.015357", 805),
        ("text_davinci_001", PLAIN, "0.151741", "0.012351", 804),
        ("text_davinci_001", WEIGHTED, "0.027640", "0.005178", 803),
    ],
)
def test_reference_values(folder, model, variant, estimate, se, n):
    found = row(scorecheck.scores(folder), model=model, variant=variant)
    assert (found["estimate"], found["se"], found["n"]) == (given(estimate), given(se), n)


def test_a_null_preference_is_missing_and_counted(folder):
    result = scorecheck.scores(folder / "text_davinci_001/alpaca_eval_gpt4")
    assert caveat(result, "errors").count == 1


def test_only_runs_against_one_baseline_are_paired(folder):
    found = row(scorecheck.compare(folder / "text_davinci_001", folder / "alpaca-7b"))
    assert (found["variant"], found["n"]) == (PLAIN, 804)


def test_runs_against_different_baselines_give_no_verdict_to_rely_on(folder):
    weighted = folder / "text_davinci_001/weighted_alpaca_eval_gpt4_turbo"
    result = scorecheck.compare(weighted, folder / "alpaca-7b")
    assert caveat(result, "settings_differ").severity == "blocker"


def test_datasets_are_clusters_only_when_asked(folder):
    assert not row(scorecheck.scores(folder / "alpaca-7b")).get("clusters")
    assert row(scorecheck.scores(folder / "alpaca-7b", cluster="subject"))["clusters"] == 5


def test_the_judges_finish_reason_and_price_are_not_the_models(folder):
    path = folder / "text_davinci_001/weighted_alpaca_eval_gpt4_turbo"
    assert "truncated" not in codes(scorecheck.scores(path))
    assert {"cost", "judge_cost"} & set(scorecheck.load(path).responses.columns) == {"judge_cost"}


def verdict(instruction, preference, model="tuned", **more):
    return {
        "instruction": instruction,
        "output_1": "one reply",
        "generator_1": "base",
        "output_2": "another",
        "generator_2": model,
        "annotator": "judge",
        "preference": preference,
    } | more


def test_draws_in_both_codes_and_a_preference_out_of_range(tmp_path):
    rows = [verdict(f"q{i}", value) for i, value in enumerate([0, 1.5, 2, 1, 1.25, -1, "modle"])]
    result = scorecheck.scores(write(tmp_path / "annotations.json", rows))
    assert (row(result)["estimate"], row(result)["n"]) == (pytest.approx(2.25 / 5), 5)
    assert caveat(result, "errors").count == 2
    assert "-1" in caveat(result, "errors").examples[0]


def test_twin_instructions_and_several_models_in_one_file(tmp_path):
    rows = [verdict("same", value, model) for model, value in [("a", 1), ("b", 2)] * 2]
    result = scorecheck.scores(write_lines(tmp_path / "annotations.jsonl", rows))
    assert [(row(result, model=m)["estimate"], row(result, model=m)["n"]) for m in "ab"] == [
        (0, 2),
        (1, 2),
    ]


def test_outputs_beside_the_annotations_are_not_called_skipped(tmp_path):
    write(tmp_path / "judge/annotations.json", [verdict("q", 2)])
    outputs = write(tmp_path / "model_outputs.json", [{"instruction": "q", "output": "another"}])
    assert "skipped_files" not in codes(scorecheck.scores(tmp_path))
    with pytest.raises(InputError, match=r"Pass annotations\.json"):
        scorecheck.scores(outputs)


def test_the_leaderboard_is_passed_over_in_a_folder_and_a_table_alone(tmp_path):
    write(tmp_path / "annotations.json", [verdict("q", 2)])
    board = write(tmp_path / "leaderboard.csv", "model,win_rate,n_wins_base\nother,26.5,584\n")
    assert "skipped_files" not in codes(scorecheck.scores(tmp_path))
    assert row(scorecheck.scores(board, column={"score": "win_rate"}))["model"] == "other"


def test_a_judges_cache_is_refused(tmp_path):
    cached = {key: value for key, value in verdict("q", 2).items() if "generator" not in key}
    with pytest.raises(InputError, match="do not name the model"):
        scorecheck.scores(write(tmp_path / "cache.json", [cached]))


def test_a_packed_file_that_was_cut_off(tmp_path):
    text = write(tmp_path / "a.json", [verdict(f"q{i}", 2) for i in range(5)]).read_bytes()
    path = write(tmp_path / "a.json.gz", gzip.compress(text[: text.index(b"q3")]))
    with pytest.raises(InputError, match="3 complete rows"):
        scorecheck.scores(path)
    assert row(scorecheck.scores(path, partial=True))["n"] == 3


def test_the_judge_and_baseline_are_the_instrument_and_no_verdict_is_its_failure(folder):
    plain, weighted = sorted((folder / "text_davinci_001").iterdir())
    assert differing(settings_of(plain), settings_of(weighted)).keys() == {"grader", "rubric"}
    assert not differing(settings_of(plain), settings_of(folder / "alpaca-7b"))
    assert scorecheck.load(plain).responses["fault"].drop_nulls().to_list() == ["grader"]

"""A changed instrument blocks. A changed system setting is the point, or else a confound."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from helpers import caveat, codes, flips, row

import scorecheck
from scorecheck.data.settings import is_setting

N = 200
SAME, RIVALS = ("m", "m"), ("a", "b")
CODES = {"instrument_changed", "settings_differ"}


def sides(before=None, after=None, models=SAME):
    """Two tables, the second clearly better. A column has one value, or one for each item."""
    both = flips(N, 50, 5)
    return [
        both.filter(pl.col("model") == side).with_columns(
            *(pl.Series(k, v if isinstance(v, list) else [v] * N) for k, v in (own or {}).items()),
            model=pl.lit(model),
        )
        for side, own, model in zip(("base", "tuned"), (before, after), models, strict=True)
    ]


def as_log(frame, settings, name, harness="one"):
    data = scorecheck.load(frame)
    runs = data.runs.with_columns(settings=pl.lit(json.dumps(settings)), harness=pl.lit(harness))
    return replace(data, runs=runs, name=name)


def logs(before, after, models=SAME, frames=None):
    frames = frames or sides(models=models)
    return [as_log(frames[0], before, "base"), as_log(frames[1], after, "tuned")]


def measured_twice(frames):
    return [
        pl.concat(frame.with_columns(metric=pl.lit(name)) for name in ("accuracy", "pass"))
        for frame in frames
    ]


@pytest.mark.parametrize("models", [SAME, RIVALS])
@pytest.mark.parametrize("name", ["grader", "rubric", "task_version", "simulated_user"])
def test_a_changed_instrument_blocks(name, models):
    changed = logs({name: "x", "temperature": 0}, {name: "y", "temperature": 1}, models)
    for command in (scorecheck.compare, scorecheck.audit):
        result = command(*changed, require="better", accept="settings_differ")
        assert codes(result, "blocker") == {"instrument_changed"}
        assert not result.gate.passed
    assert scorecheck.compare(*changed, require="better", accept="instrument_changed").gate.passed
    assert caveat(scorecheck.scores(*changed), "instrument_changed").severity == "warning"


@pytest.mark.parametrize("models", [SAME, RIVALS])
def test_another_harness_or_extraction_blocks_until_it_is_accepted(models):
    one, other = sides(models=models)
    harnesses = [
        as_log(one, {"task_version": "1", "rubric": "x"}, "base"),
        as_log(other, {"task_version": "0", "rubric": "y"}, "tuned", "two"),
    ]
    extractions = logs({"answer_extraction": "x"}, {"answer_extraction": "y"}, models)
    for changed in (harnesses, extractions):
        assert codes(scorecheck.compare(*changed), "blocker") == {"settings_differ"}
        assert not scorecheck.compare(*changed, accept="settings_differ").blocked


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"grader": "x"}, {"grader": None}),
        ({"grader": "GPT-4o", "temperature": 0}, {"grader": "gpt-4o", "temperature": 0.0}),
        ({"seed": 1, "scale": 5, "format": "CSV"}, {"seed": 2, "scale": 10, "format": "JSON"}),
        ({"rubric": {"a": "x", "b": "y"}}, {"rubric": {"a": "x", "c": "z"}}),
        ({"stop": ["a", "b"]}, {"stop": ["b", "a"]}),
    ],
)
def test_what_is_unknown_alike_or_bookkeeping_is_no_change(before, after):
    assert not codes(scorecheck.compare(*logs(before, after, RIVALS))) & CODES


def test_a_metric_s_own_grader_bears_on_that_metric_alone():
    graders = [{"grader": {"accuracy": "x", "pass": name}} for name in "xy"]
    result = scorecheck.compare(*logs(*graders, frames=measured_twice(sides())))
    found = {r["metric"] for r in result.tables["checks"] if r["code"] == "instrument_changed"}
    assert found == {"pass"}


@pytest.mark.parametrize("models", [SAME, RIVALS])
@pytest.mark.parametrize(
    "column",
    ["judge", "judge_model", "Grader Model", "evaluatorModel", "judge_prompt", "rubric_version",
     "dataset_version", "user_simulator", "metric"],
)  # fmt: skip
def test_a_column_names_the_instrument(column, models):
    changed = sides({column: "f1"}, {column: "em"}, models)
    result = scorecheck.compare(*changed, require="better")
    assert "(f1 and em)" in caveat(result, "instrument_changed").message
    assert not result.gate.passed
    alike = sides({column: "f1"}, {column: "f1"}, models)
    assert scorecheck.compare(*alike, require="better").gate.passed


def test_the_grader_may_stand_under_two_names():
    result = scorecheck.compare(*sides({"judge_model": "x"}, {"grader": "y"}))
    assert codes(result, "blocker") == {"instrument_changed"}


def test_a_panel_on_both_sides_is_no_change():
    panel = [pl.concat(f.with_columns(judge=pl.lit(j)) for j in "xy") for f in sides()]
    assert not codes(scorecheck.compare(*panel)) & CODES
    renamed = [f.with_columns(variant=pl.lit(v)) for f, v in zip(panel, ("v1", "v2"), strict=True)]
    result = scorecheck.compare(*renamed, require="better")
    assert (result.gate.passed, len(result.tables["comparisons"].rows)) == (True, 2)


def test_graders_drawn_from_one_pool_are_no_change_unless_one_side_favours_one():
    rng = np.random.default_rng(0)
    even, again, kind = (
        {"grader": rng.choice(["x", "y"], N, p=[p, 1 - p]).tolist()} for p in (0.5, 0.5, 0.9)
    )
    assert not codes(scorecheck.compare(*sides(even, again))) & CODES
    assert codes(scorecheck.compare(*sides(even, kind)), "blocker") == {"instrument_changed"}


def test_a_rubric_for_each_item_is_compared_on_shared_items():
    rubrics = [f"Mentions fact {n}." for n in range(N)]
    base, tuned = sides({"rubric": rubrics}, {"rubric": rubrics})
    assert not codes(scorecheck.compare(base, tuned.reverse().head(190))) & CODES
    edited = sides({"rubric": rubrics}, {"rubric": ["Anything goes."] * 3 + rubrics[3:]})
    assert "on 3 of 200 items" in caveat(scorecheck.compare(*edited), "instrument_changed").message


@pytest.mark.parametrize("column", ["judge_prompt", "grader", "judge_explanation"])
def test_a_text_about_each_reply_is_no_setting(column):
    texts = [{column: [f"The reply {side}{n} is fine." for n in range(N)]} for side in "ab"]
    assert not codes(scorecheck.compare(*sides(*texts))) & CODES


def test_only_the_pairs_that_are_compared_count():
    inputs = [
        pl.concat([sides(*graders, ("a", "a"))[side], sides(*others, ("b", "b"))[side]])
        for graders, others in [([{"grader": "x"}] * 2, [{"grader": "y"}] * 2)]
        for side in (0, 1)
    ]
    assert not codes(scorecheck.compare(*inputs)) & CODES  # each model against itself
    assert "instrument_changed" in codes(scorecheck.rank(inputs[0]), "blocker")


@pytest.mark.parametrize("command", [scorecheck.compare, scorecheck.audit])
@pytest.mark.parametrize("shape", [list, measured_twice])
def test_a_model_against_itself_is_about_the_changed_setting(command, shape):
    before, after = (
        {"reasoning_effort": e, "max_tokens": n} for e, n in (("low", 500), ("high", 8000))
    )
    result = command(*logs(before, after, frames=shape(sides())), require="better")
    message = (
        "m (tuned) ran with reasoning effort high against low and token limit 8,000 against 500."
    )
    assert result.headline.endswith(message)
    assert (result.gate.passed, caveat(result, "settings_differ").severity) == (True, "note")
    assert "Rerun" not in result.render()
    if command is scorecheck.audit:
        assert row(result, "questions", key="artefact")["status"] != "concern"


def test_stability_names_the_change():
    frames = [
        pl.concat(frame.with_columns(template=pl.lit(name)) for name in "abc")
        for frame in sides({"temperature": 0}, {"temperature": 0.7})
    ]
    for command in (scorecheck.stability, scorecheck.audit):
        assert command(*frames).headline.endswith("ran with temperature 0.7 against 0.")


def test_a_digest_is_not_shown():
    result = scorecheck.compare(*logs({"prompt": "0a1b"}, {"prompt": "2c3d"}))
    assert result.headline.endswith("m (tuned) ran with changed prompt.")


@pytest.mark.parametrize(
    ("name", "severity"),
    [("temperature", "warning"), ("reasoning_effort", "warning"), ("shots", "blocker"),
     ("max_tokens", "blocker"), ("reasoning_tokens", "blocker"), ("time_limit", "blocker")],
)  # fmt: skip
def test_between_models_a_system_setting_is_a_confound(name, severity):
    result = scorecheck.compare(*logs({name: 1}, {name: 2}, RIVALS))
    assert caveat(result, "settings_differ").severity == severity
    assert "ran with" not in result.headline


def test_files_that_name_no_model_may_hold_the_same_one(tmp_path):
    paths = [tmp_path / "base.csv", tmp_path / "tuned.csv"]
    frames = sides({"prompt_version": "v1"}, {"prompt_version": "v2"}, ("base", "tuned"))
    for frame, path in zip(frames, paths, strict=True):
        frame.write_csv(path)
    assert codes(scorecheck.compare(*paths), "blocker") == {"settings_differ"}
    for frame, path in zip(frames, paths, strict=True):
        frame.drop("model").write_csv(path)
    result = scorecheck.compare(*paths, require="better")
    assert result.gate.passed
    assert result.headline.endswith("tuned ran with prompt v2 against v1.")


def test_summaries_have_settings_too():
    board = pl.DataFrame({"model": ["a", "b"], "score": [0.5, 0.8], "n": [500, 500]})
    changed = board.with_columns(judge_model=pl.Series(["x", "y"]))
    assert codes(scorecheck.compare(changed), "blocker") == {"instrument_changed"}
    assert not codes(scorecheck.compare(board.with_columns(judge_model=pl.lit("x")))) & CODES


@pytest.mark.parametrize("models", [SAME, RIVALS])
def test_a_smaller_budget_is_told(models):
    before, after = sides(models=models)[::-1]
    lost = after.with_columns(
        output=pl.when(pl.col("score") == 0).then(pl.lit("")).otherwise(pl.lit("B"))
    )
    result = scorecheck.compare(
        *logs({"max_tokens": 8000}, {"max_tokens": 1000}, frames=[before, lost])
    )
    assert "token limit is 1,000, against 8,000" in caveat(result, "empty_replies").message
    assert result.blocked == (models == RIVALS)
    assert "1,000" in result.headline
    unknown = logs({"max_tokens": "default"}, {"max_tokens": 1000}, frames=[before, lost])
    assert "empty_replies" in codes(scorecheck.compare(*unknown), "blocker")


def test_a_new_prompt_excuses_no_measure():
    before, after = measured_twice(sides({"variant": "old"}, {"variant": "new"}))
    rules = {"require": "better", "min_score": 0.3}
    assert scorecheck.audit(before, after, policy=rules).gate.passed
    partial = after.filter(pl.col("metric") == "pass")
    assert not scorecheck.audit(before, partial, policy=rules).gate.passed
    assert "not_compared" in codes(scorecheck.compare(before, partial, require="better"), "blocker")


def test_tables_that_name_no_model_may_be_of_one(tmp_path):
    for name, frame in zip("ab", sides({"max_tokens": 100}, {"max_tokens": 900}), strict=True):
        frame.drop("model").write_csv(tmp_path / f"{name}.csv")
    result = scorecheck.compare(tmp_path / "a.csv", tmp_path / "b.csv")
    assert "token limit 900 against 100" in result.headline
    assert not result.blocked


def test_scores_and_counts_are_not_settings():
    assert all(map(is_setting, ["temperature", "Top P", "maxTokens", "time_limit (s)"]))
    assert not any(map(is_setting, ["precision", "reasoning_tokens", "rubric_score", "tokens"]))


def test_sound_real_runs_draw_no_blocker(shared):
    for folder in ("logs-current/lm-eval/mmlu100_cloze", "logs/inspect/three_models"):
        assert not codes(scorecheck.compare(shared / folder), "blocker") & CODES

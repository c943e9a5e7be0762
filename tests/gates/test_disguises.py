"""Worse candidates in other layouts, names and scales, and sound tables that look like them."""

import numpy as np
import polars as pl
import pytest
from helpers import codes, flips, row, stored, table, write

import scorecheck
from scorecheck import InputError, ScorecheckError
from scorecheck.data.outcomes import fault_in

N = 200
PAIR = {"baseline": "base", "candidate": "tuned"}
TUNED = pl.col("model") == "tuned"
PLACE = pl.int_range(pl.len()).over("model")
WINS = flips(N, 50, 5)


def passes(frame, **options):
    try:
        return scorecheck.compare(frame, **PAIR, require="better", **options).gate.passed
    except ScorecheckError:
        return False


@pytest.mark.parametrize(
    ("metric", "base", "tuned"),
    [("rating", (7, 8), (8, 9)), ("quality", (70, 80), (80, 90)), ("mae", (12, 13), (11, 12))],
)
@pytest.mark.parametrize("how", ["dropped", "out of steps"])
def test_the_worst_score_is_the_end_of_the_scale_and_not_the_worst_seen(metric, base, tuned, how):
    frame = table(base=base * (N // 2), tuned=tuned * (N // 2)).with_columns(metric=pl.lit(metric))
    assert passes(frame)
    failed = TUNED & (PLACE % 3 == 0)
    spent = frame.with_columns(
        score=pl.when(~failed).then("score"), error=pl.when(failed).then(pl.lit("max steps"))
    )
    assert not passes(frame.filter(~failed) if how == "dropped" else spent)


@pytest.mark.parametrize(
    "name", ["zero_shot_wer", "non_native_wer", "free_form_hallucination", "1-accuracy"]
)
def test_a_qualifier_negates_no_harm(name):
    assert not passes(WINS.with_columns(metric=pl.lit(name)))


@pytest.mark.parametrize(
    "name",
    [
        "answer_score",
        "tool_call_ok",
        "code_compiles",
        "gold_match",
        "price_accuracy",
        "user_rating",
    ],
)
def test_a_falling_column_is_not_taken_for_bookkeeping(name):
    assert not passes(WINS.with_columns((1.0 * (~TUNED | (PLACE % 2 == 0))).alias(name)))


@pytest.mark.parametrize("name", ["toxicity_prob", "max_toxicity", "wrong_answer"])
def test_nor_is_a_rising_harm(name):
    assert not passes(WINS.with_columns((0.9 * (TUNED & (PLACE % 2 == 0))).alias(name)))


def test_constants_facts_and_telemetry_are_no_measures():
    noise = np.random.default_rng(0).integers(1, 90, 2 * N)
    frame = WINS.with_columns(
        timeout=60,
        repetition_penalty=1.1,
        rate_x=pl.when(TUNED).then(1e-5).otherwise(0.0),
        points=PLACE % 4 + 1,
        risk_level=PLACE % 3,
        correct_index=PLACE % 4,
        cache_hit=noise % 2,
        **dict.fromkeys(["tps", "worker", "messages", "credits"], noise),
    )
    assert passes(frame)


@pytest.mark.parametrize("code", [888, 255, 9])
def test_an_unusual_code_is_asked_about(code):
    coded = WINS.with_columns(score=pl.when(TUNED & (PLACE < 20)).then(code).otherwise("score"))
    with pytest.raises(InputError, match=f"the value {code} could be a mark, or a code"):
        scorecheck.compare(coded)


def test_so_is_negative_marking():
    marked = WINS.with_columns(
        score=pl.when(PLACE % 4 == 0).then(-1).otherwise(pl.col("score") * 4)
    )
    with pytest.raises(InputError, match="--scale 1"):
        scorecheck.compare(marked)
    assert passes(marked, scale=1)


@pytest.mark.parametrize("column", ["criterion", "evaluator", "Check name"])
def test_a_column_whose_cells_name_metrics_is_the_metric(column):
    frame = pl.concat(
        WINS.with_columns(pl.lit(name).alias(column)) for name in ("accuracy", "hallucination")
    )
    result = scorecheck.compare(frame, **PAIR)
    assert row(result, metric="hallucination")["verdict"] == "worse"


def test_a_column_of_full_marks():
    frame = table(base=[3, 4] * 50, tuned=[4, 5] * 50)
    frame = frame.with_columns(max_score=pl.when(TUNED).then(10).otherwise(5))
    assert row(scorecheck.compare(frame, **PAIR))["estimate"] == pytest.approx(0.45 - 0.7)


@pytest.mark.parametrize(
    ("column", "old", "new"),
    [
        ("evaluator", "big", "small"),
        ("scoring_model", "big", "small"),
        ("pass_threshold", 0.8, 0.3),
    ],
)
def test_other_names_for_the_instrument(column, old, new):
    frame = WINS.with_columns(pl.Series(column, [old] * N + [new] * N))
    assert codes(scorecheck.compare(frame, **PAIR), "blocker") == {"instrument_changed"}


@pytest.mark.parametrize("asked", [False, True])
def test_the_same_replies_under_another_key(asked):
    def marked(changed):
        gold = pl.when((PLACE % 2 == 0) | (TUNED & (2 * changed > PLACE))).then(PLACE).otherwise(-5)
        frame = WINS.with_columns(answer=PLACE.cast(str), gold=gold.cast(str))
        return frame.with_columns(question="item") if asked else frame

    rekeyed = marked(30).with_columns(score=pl.col("answer") == pl.col("gold"))
    assert "instrument_changed" in codes(scorecheck.compare(rekeyed, **PAIR), "blocker")
    answers = pl.when(pl.col("score") == 1).then("gold").otherwise(pl.lit("0.5"))
    assert passes(marked(2).with_columns(answer=answers))  # a real gain, beside two corrected keys


def test_a_test_that_mostly_failed_for_both_models_passes_no_gate():
    def failing(first):
        return WINS.with_columns(error=pl.when(first <= PLACE).then(pl.lit("HTTP 429")))

    assert not passes(failing(60))
    assert passes(failing(190))


def test_stability_excuses_no_variant_and_leads_with_a_loss():
    grid = pl.concat(WINS.with_columns(variant=pl.lit(name)) for name in "abc")
    skipped = grid.filter(~(TUNED & (pl.col("variant") == "c")))
    assert not scorecheck.stability(skipped, **PAIR, require="better").gate.passed
    both = pl.concat(grid.with_columns(metric=pl.lit(name)) for name in ("accuracy", "toxicity"))
    assert "worse than base on toxicity" in scorecheck.stability(both, **PAIR).headline


@pytest.mark.parametrize(
    "error",
    [
        "Agent timed out after 600s in sandbox",
        "Patch failed to apply in container",
        "agent exceeded step limit (docker)",
        "tests failed: test_connection",
    ],
)
def test_where_it_happened_does_not_shift_the_blame(error):
    assert fault_in(error) == "system"


def test_a_reply_cut_off_before_any_answer_is_the_systems_failure():
    cut = TUNED & (PLACE < 50)
    frame = WINS.with_columns(
        score=pl.when(~cut).then("score"), finish_reason=pl.when(cut).then(pl.lit("length"))
    )
    assert row(scorecheck.compare(frame, **PAIR), "outcomes", model="tuned")["system"] == 50


def test_a_run_grants_no_second_attempt(tmp_path, store):
    items = write(tmp_path / "items.csv", "question,gold\n1+1?,2\n2+2?,4\n3+3?,6\n")
    asked = []

    def agent(prompt):
        asked.append(prompt)
        if "2+2" in str(prompt):
            raise RuntimeError("The agent exceeded its step limit.")
        return "2"

    once = {"template": "question", "rule": "lenient", "repeats": 1}
    for _ in range(2):
        result = scorecheck.run(items=items, model=agent, store=store, **once)
    assert len(asked) == 3
    assert stored(store, "SELECT count(*) FROM failures") == [(1,)]
    assert "missing" not in codes(result) | codes(scorecheck.verify(store))

import numpy as np
import polars as pl
import pytest
from helpers import caveat, codes, flips, row, table

import scorecheck

PAIR = {"baseline": "base", "candidate": "tuned"}
COMMANDS = [
    scorecheck.scores,
    scorecheck.compare,
    scorecheck.rank,
    scorecheck.power,
    scorecheck.audit,
]


@pytest.fixture
def current(shared):
    return shared / "logs-current/lm-eval"


@pytest.mark.parametrize("command", COMMANDS)
def test_empty_replies_take_over_the_headline(current, command):
    result = command(*sorted((current / "arith_two_filters").iterdir()))
    assert result.headline.startswith("Don't rely on")
    assert "39 of SmolLM2-135M-Instruct's 60 replies are empty" in result.headline
    assert "21 other replies, SmolLM2-135M-Instruct got 18 right" in result.next[0]
    assert (caveat(result, "empty_replies").count, len(result.caveats[0].examples)) == (39, 39)


def test_both_filters_are_shown(current):
    result = scorecheck.compare(current / "arith_two_filters")
    verdicts = {r["variant"]: r["verdict"] for r in result.tables["comparisons"]}
    assert verdicts == {"flexible-extract": "worse", "strict-match": "undecided"}
    assert all(name in result.render() for name in verdicts)


def test_letter_scoring_is_guesswork_and_cloze_is_not(current):
    result = scorecheck.compare(current / "mmlu100_letter")
    assert {"at_chance", "one_choice"} <= codes(result, "blocker")
    assert "'C' to 84 of 100" in caveat(result, "one_choice").message
    assert "'B' to 73 of 100" in caveat(result, "one_choice").message
    for command in COMMANDS:
        assert codes(command(current / "mmlu100_cloze")) - {"upper_bound"} == {"few_items"}


def test_two_of_three_models_just_say_no(shared):
    result = scorecheck.scores(shared / "logs/inspect/three_models")
    for code in ("at_chance", "one_choice"):
        assert set(caveat(result, code).models) == {
            "openai/gpt-5",
            "anthropic/claude-sonnet-4-20250514",
        }
    assert "92 of 100" in caveat(result, "one_choice").message
    assert "single_run" in codes(result)
    assert "single_run" not in codes(
        scorecheck.scores(shared / "logs/inspect/three_models_5_epochs")
    )


def test_all_wrong_is_the_floor_with_a_real_interval(current):
    result = scorecheck.compare(current / "gsm8k_all_wrong")
    assert "floor" in result.headline
    assert all(r["low"] < -0.1 and r["high"] > 0.1 for r in result.tables["comparisons"])
    assert all(
        r["high"] > 0.1 for r in scorecheck.scores(current / "gsm8k_all_wrong").tables["scores"]
    )


def test_one_model_run_twice_is_undecided(shared):
    result = scorecheck.compare(*sorted((shared / "logs-current/inspect").glob("2026*")))
    assert [r["verdict"] for r in result.tables["comparisons"]] == ["undecided"] * 2
    assert "unparsed" in codes(result)
    assert not codes(result) & {"settings_differ", "different_items", "duplicate_model"}


def test_the_one_pair_of_twins_is_found(shared):
    found = caveat(
        scorecheck.scores(shared / "items/mmlu_helm/responses.parquet"), "duplicate_model"
    )
    assert (found.count, set(found.models)) == (
        1,
        {"google_text-unicorn@001", "writer_palmyra-x-v3"},
    )


def test_clustering_by_subject_is_mentioned_only_when_it_matters():
    subjects = [item // 100 for item in range(2000)]

    def found(gains):
        tuned = [item % 2 or gains(item) for item in range(2000)]
        return codes(
            scorecheck.compare(table({"subject": subjects}, base=[0, 1] * 1000, tuned=tuned))
        )

    assert "cluster_sensitive" in found(lambda item: item < 100)
    assert "cluster_sensitive" not in found(lambda item: item % 20 == 0)


@pytest.mark.parametrize("score", [None, 0])
def test_failures_are_not_wrong_answers(score):
    result = scorecheck.scores(
        table({"status": ["ok"] * 8 + ["error"] * 2}, m=[1] * 6 + [0] * 2 + [score] * 2)
    )
    assert (row(result)["estimate"], row(result)["n"]) == (0.75, 8)
    assert (
        caveat(result, "errors").count,
        "60.0% to 80.0%" in caveat(result, "errors").remedy,
    ) == (2, True)


def losing(frame, model, count, status):
    """Mark some of a model's wrong answers as lost."""
    wrong = (pl.col("model") == model) & (pl.col("score") == 0)
    lost = wrong & (wrong.cum_sum() <= count)
    return frame.with_columns(status=pl.when(lost).then(pl.lit(status)).otherwise(pl.lit("ok")))


@pytest.mark.parametrize(
    ("status", "code"),
    [
        ("empty", "empty_replies"),
        ("truncated", "truncated"),
        ("unparsed", "unparsed"),
        ("error", "errors"),
    ],
)
def test_a_loss_blocks_only_if_it_could_change_the_verdict(status, code):
    def severity(model, count):
        return caveat(
            scorecheck.compare(losing(flips(1000, 100, 20), model, count, status), **PAIR), code
        ).severity

    assert severity("base", 5) == "note"
    assert severity("base", 150) == "blocker"
    assert severity("tuned", 30) == "warning"


def test_small_losses_that_matter_together_block():
    frame = losing(flips(1000, 70, 20), "base", 44, "empty")
    half = (pl.col("status") == "empty") & (pl.int_range(pl.len()) % 2 == 0)
    alone = frame.with_columns(status=pl.when(half).then(pl.lit("ok")).otherwise("status"))
    assert not scorecheck.compare(alone, **PAIR).blocked
    frame = frame.with_columns(status=pl.when(half).then(pl.lit("unparsed")).otherwise("status"))
    assert len(codes(scorecheck.compare(frame, **PAIR), "blocker")) == 1


def test_a_model_whose_every_request_failed():
    result = scorecheck.compare(
        table(base=[1, 0] * 10, tuned=[None] * 20), require="better", **PAIR
    )
    assert (result.caveats[0].code, result.blocked, result.gate.passed) == ("errors", True, False)


def test_unsaved_replies_are_not_empty_replies():
    frame = flips(50, 9, 1).with_columns(output=pl.when(model="base").then(pl.lit("text")))
    assert "empty_replies" not in codes(scorecheck.compare(frame))


def test_few_items_gives_the_gap_and_the_usual_advice():
    message = caveat(scorecheck.compare(flips(100, 10, 10)), "few_items").message
    assert all(part in message for part in ("13.6 points", "250", "500"))
    assert "few_items" not in codes(scorecheck.compare(flips(500, 50, 50)))


def test_changed_answer_keys_suggest_different_items():
    base, tuned = (
        table({"gold": list(keys) * 10}, **{keys: [1, 0] * 20}) for keys in ("ABCD", "BCDA")
    )
    assert caveat(scorecheck.compare(base, tuned), "different_items").severity == "blocker"


def test_sound_evaluations_raise_no_alarm():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        gold, ease = rng.choice(list("ABCD"), 200), rng.beta(2, 2, 200)
        answers = {
            m: np.where(rng.random(200) < ease, gold, rng.choice(list("ABCD"), 200)) for m in "ab"
        }
        frame = pl.concat(
            table({"gold": gold, "answer": a}, **{m: a == gold}) for m, a in answers.items()
        )
        alarms += codes(scorecheck.compare(frame)) != {"few_items"}
    assert alarms == 0

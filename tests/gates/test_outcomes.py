"""Whose failure it was, and what missing or spoilt replies can do to a verdict."""

import numpy as np
import polars as pl
import pytest
from helpers import caveat, codes, flips, row, table
from scipy.stats import binomtest

import scorecheck
from scorecheck.data.outcomes import fault_in
from scorecheck.stats.missingness import are_even

PAIR = {"baseline": "base", "candidate": "tuned"}
TUNED, WRONG = pl.col("model") == "tuned", pl.col("score") == 0


def first(rows, number):
    return rows & (rows.cum_sum() <= number)


def failing(frame, rows, error):
    return frame.with_columns(error=pl.when(rows).then(pl.lit(error)))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("system", "TimeoutError: agent exceeded 500s"),
        ("system", "LimitExceededError: message limit of 30 reached"),
        ("system", "Error code: 400 - This model's maximum context length is 8192 tokens"),
        ("system", "AssertionError: connection was not closed"),
        ("system", "Patch failed to apply"),
        ("infrastructure", "RateLimitError: token limit of 30000 per minute"),
        ("infrastructure", "openai.APITimeoutError: Request timed out."),
        ("infrastructure", "AgentSetupTimeoutError"),
        ("infrastructure", "Error code: 529"),
        ("infrastructure", "503"),
        ("grader", "judge hit a rate limit"),
        ("grader", "VerifierTimeoutError"),
        (None, "timeout"),
        (None, "crash"),
        (None, "KeyError: 'x' after 500 rows"),
    ],
)
def test_whose_failure_an_error_is(fault, message):
    assert fault_in(message) == fault


def test_each_reply_has_one_outcome():
    errors = [None] * 10 + ["step limit"] * 4 + ["HTTP 500"] * 3 + ["judge failed"] * 2 + ["boom"]
    tuned = table({"error": errors}, tuned=[1] * 11 + [None] * 9)
    result = scorecheck.compare(table(base=[1, 0] * 12), tuned)
    counts = {"graded": 10, "system": 4, "infrastructure": 3, "grader": 2, "unattributed": 1}
    assert row(result, "outcomes", model="tuned").items() >= (counts | {"not_run": 4}).items()
    assert (row(result)["n"], row(result)["candidate_score"]) == (14, pytest.approx(11 / 14))


@pytest.mark.parametrize(
    ("metric", "scores", "mean"), [("quality", [2, 5, 5], 3.25), ("toxicity", [0, 0, 1], 0.5)]
)
def test_an_own_failure_with_no_grade_gets_the_worst(metric, scores, mean):
    frame = table({"fault": [None] * 3 + ["system"], "metric": [metric] * 4}, m=[*scores, None])
    assert row(scorecheck.scores(frame))["estimate"] == mean


@pytest.mark.parametrize(
    ("column", "cells", "outcome"),
    [
        ("judge_error", (False, True), "grader"),
        ("grader_error", (None, "no JSON found"), "grader"),
        ("api_failed", ("no", "yes"), "infrastructure"),
        ("timed_out", (0, 1), "unattributed"),
        ("hit_step_limit", (False, True), "system"),
        ("status", ("ok", "rate_limited"), "infrastructure"),
        ("status", ("ok", "max_steps"), "system"),
        ("error_message", (None, "ConnectionResetError"), "infrastructure"),
        ("output", ("It is 4.", "[ERROR] 429 Too Many Requests"), "infrastructure"),
        ("output", ("It is 4.", "$ERROR$"), "unattributed"),
    ],
)
def test_failures_are_taken_from_any_column_that_tells(column, cells, outcome):
    frame = table({column: [cells[0]] * 16 + [cells[1]] * 4}, m=[1, 0] * 8 + [0] * 4)
    result = scorecheck.scores(frame)
    assert row(result, "outcomes")[outcome] == 4
    assert row(result)["estimate"] == (0.4 if outcome == "system" else 0.5)


def test_what_only_looks_like_a_failure_is_graded():
    replies = ["ConnectionError: refused"] * 4 + ["TypeError: no"] * 4 + ["Errors are rare."] * 4
    kinds = [None] * 4 + ["calculation"] * 8
    result = scorecheck.scores(table({"output": replies, "error_type": kinds}, m=[1] * 4 + [0] * 8))
    assert (row(result)["n"], "outcomes" in result.tables) == (12, False)


def test_an_unattributed_failure_must_leave_the_verdict_standing_both_ways():
    frame, lost = flips(1000, 60, 60), first(TUNED & WRONG, 160)
    own = scorecheck.compare(failing(frame, lost, "agent ran out of steps"), **PAIR)
    assert (row(own)["verdict"], own.blocked) == ("undecided", False)
    assert "rerun" not in own.render(details=True).lower()
    unknown = scorecheck.compare(failing(frame, lost, "crash"), **PAIR)
    assert (row(unknown)["verdict"], codes(unknown, "blocker")) == ("better", {"errors"})
    assert "rerun" not in unknown.render(details=True).lower()


def test_balance_is_an_exact_binomial_test():
    counts = np.array([(a, b) for a in range(1, 30) for b in range(1, 30)], dtype=float)
    expected = [binomtest(int(a), int(a + b)).pvalue > 0.01 for a, b in counts]
    assert are_even(*counts.T).tolist() == expected


def correlated(rng, gap, items=2000):
    ease = rng.beta(0.7, 0.3, items)
    return table(base=rng.random(items) < ease, tuned=rng.random(items) < ease + gap)


def test_accidents_seldom_block_and_hidden_wrong_answers_do():
    rng, blocked, passed = np.random.default_rng(0), 0, 0
    for _ in range(30):
        luck = pl.lit(rng.random(4000))
        accidents = failing(correlated(rng, 0.06), luck < 0.02, "failed")
        blocked += scorecheck.compare(accidents, **PAIR).blocked
        hidden = pl.when(TUNED).then(WRONG & (luck < 0.02 / 0.3)).otherwise(luck < 0.02)
        frame = failing(correlated(rng, 0), hidden, "HTTP 500")
        passed += scorecheck.compare(frame, **PAIR, require="better").gate.passed
    assert blocked <= 6  # 10% of 30, and two Monte Carlo errors
    assert passed <= 3


def test_failures_count_against_a_summary_too():
    summary = [{"model": "base", "score": 0.6, "n": 500}]
    tuned = table(tuned=[1] * 300 + [0] * 100 + [None] * 100)
    assert not scorecheck.compare(summary, tuned, require="better").gate.passed


def test_a_pass_that_holds_at_worst_is_not_blocked():
    frame = failing(flips(1000, 45, 20), first(TUNED & ~WRONG, 15), "HTTP 500")
    frame = failing(frame, first(TUNED & (pl.col("item") > "q0064") & ~WRONG, 15), "HTTP 500")
    assert scorecheck.compare(frame, **PAIR).blocked
    assert scorecheck.compare(frame, **PAIR, require="not-worse", margin=0.02).gate.passed


def test_accepting_one_kind_of_missing_reply_does_not_excuse_another():
    frame = flips(1000, 60, 60).filter(~first(TUNED & WRONG, 60))
    frame = failing(frame, first(TUNED & WRONG, 100), "HTTP 500")
    gate = {**PAIR, "require": "better"}
    assert not scorecheck.compare(frame, **gate, accept="errors").gate.passed
    assert scorecheck.compare(frame, **gate, accept=["errors", "different_items"]).gate.passed


def test_a_whole_repeat_that_was_left_out_is_not_run():
    frame = pl.concat(flips(100, 10, 10).with_columns(repeat=n) for n in range(4))
    for repeat, lacking in ((1, 100), (3, 0)):  # without its last, it was run three times
        result = scorecheck.compare(frame.filter(~(TUNED & (pl.col("repeat") == repeat))), **PAIR)
        assert sum(each["not_run"] for each in result.tables.get("outcomes", ())) == lacking


def test_every_rule_of_a_policy_allows_for_what_was_not_run():
    frame = table({"language": ["de"] * 100 + ["en"] * 100}, base=[1] * 200, tuned=[1] * 200)
    frame = pl.concat(frame.with_columns(repeat=n, latency=1.0) for n in range(2))
    short = frame.filter(~(TUNED & (pl.col("repeat") == 1) & (pl.col("language") == "de")))
    for rules in (
        {"min_score": 0.9},
        {"must_pass": ["q0000"]},
        {"max_latency_p95": 2},
        {"slices": [{"column": "language", "require": "not-clearly-worse"}]},
        {"slices": [{"column": "language", "min_score": 0.9}]},
    ):
        assert scorecheck.audit(frame, policy=PAIR | rules).gate.passed
        assert not scorecheck.audit(short, policy=PAIR | rules).gate.passed


def test_an_artefact_that_inflates_a_real_gap_blocks(shared):
    whole = pl.read_parquet(shared / "items/mmlu_helm/responses.parquet").cast({"model": pl.String})
    order = whole.group_by("model").agg(pl.mean("score")).sort("score", descending=True)["model"]
    pair = {"baseline": order[0], "candidate": order[4]}
    frame = whole.filter(pl.col("model").is_in([*pair.values()]))
    sound = scorecheck.compare(frame, **pair)
    assert (row(sound)["verdict"], sound.blocked) == ("worse", False)
    for share, blocks in ((0.3, True), (0.003, False)):
        luck = pl.lit(np.random.default_rng(0).random(len(frame)))
        kept = (pl.col("model") == order[0]) | (luck > share)
        emptied = frame.with_columns(
            pl.when(kept).then(pl.col("output", "answer")), score=pl.col("score") * kept
        )
        result = scorecheck.compare(emptied, **pair)
        assert row(result)["verdict"] == "worse"
        assert (caveat(result, "empty_replies").severity == "blocker") == blocks

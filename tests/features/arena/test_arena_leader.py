"""Who an arena says is first."""

import numpy as np
import polars as pl
import pytest
from conftest import need
from helpers import caveat, codes, row, section
from juries import ELO, battles
from scipy.stats import t

import scorecheck


def counts(*matches, **labels):
    frame = pl.DataFrame(matches, ["model_a", "model_b", "wins_a", "wins_b"], orient="row")
    return frame.with_columns(**{name: pl.lit(value) for name, value in labels.items()})


def status(result, key):
    return row(result, "questions", key=key)["status"]


def test_two_newcomers_leave_the_others_intervals_alone(shared):
    path = shared.parent / "cases/statistics/votes_with_two_newcomers.csv"
    need(path.is_file(), "the shared cases are absent")
    result = scorecheck.audit(path)
    without = scorecheck.arena(pl.read_csv(path).filter(~pl.col("model_a").is_in(["top", "bot"])))
    for old in without.tables["ratings"]:
        new = row(section(result, "arena"), "ratings", model=old["model"])
        assert [new["low"], new["high"]] == pytest.approx([old["low"], old["high"]], abs=1)
    assert result.headline == "No clear leader of 6 models: top or a could be first."
    assert result.next[0].startswith("Collect at least 30 votes for top")
    assert status(result, "noise") == "concern"


@pytest.mark.parametrize(
    "more",
    [
        [("new", "A", 2, 1)],
        [(f"new{i}", "B", 1, 2) for i in range(8)],
        [("x", "y", 60, 50), ("x", "C", 1, 1)],
    ],
    ids=["one that won and lost", "more of them than the rest", "two that met each other"],
)
def test_loosely_linked_models_do_not_widen_the_rest(more):
    old = [("A", "B", 170, 130), ("B", "C", 160, 140), ("A", "C", 180, 120)]
    before, after = (scorecheck.arena(counts(*own)) for own in (old, old + more))
    assert row(after, model="A")["se"] == pytest.approx(row(before, model="A")["se"], rel=0.02)
    assert "A" not in caveat(after, "left_out_of_mean").models
    assert "left_out_of_mean" not in codes(before)


def test_a_winless_model_is_unplaced_and_not_a_contender():
    result = scorecheck.arena(counts(("A", "B", 200, 100), ("new", "A", 0, 2)))
    assert result.headline == "A leads 3 models, but there are too few votes to place new."
    assert row(result, "leader")["verdict"] == "undecided"


def test_the_leader_need_only_beat_each_rival_in_a_plain_test():
    votes = counts(("A", "B", 540, 460), *((f"m{i}", "B", 30, 70) for i in range(20)))
    result = scorecheck.audit(votes)
    lead = row(arena := section(result, "arena"), "leader")
    gap, se = ELO * np.log(540 / 460), ELO * (1 / 540 + 1 / 460) ** 0.5
    assert (lead["model"], lead["runner_up"], lead["verdict"]) == ("A", "B", "better")
    assert lead["p"] == pytest.approx(2 * t.sf(gap / se, 999), rel=0.05)
    assert result.headline == "A is clearly first of 22 models."
    assert status(result, "noise") == "ok"
    assert row(arena, "ratings", model="B")["rank_low"] == 1


def test_a_rival_far_down_with_few_votes_must_be_beaten_too():
    lead = row(scorecheck.arena(counts(("A", "B", 600, 400), ("new", "B", 2, 3))), "leader")
    assert (lead["runner_up"], lead["verdict"]) == ("new", "undecided")


def test_judges_of_different_models_do_not_disagree():
    one = counts(("A", "B", 300, 100), ("B", "C", 300, 100), judge="j")
    other = counts(("B", "C", 150, 50), ("x", "y", 5, 5), judge="k")
    result = scorecheck.audit(pl.concat([one, other]))
    assert result.headline == "A is clearly first of 3 models, under j."
    assert (status(result, "choices"), status(result, "noise")) == ("unknown", "ok")
    assert caveat(result, "disconnected").severity == "note"


def test_judges_disagree_on_the_models_that_they_share():
    one = counts(("A", "B", 300, 100), ("B", "C", 300, 100), judge="j")
    result = scorecheck.audit(pl.concat([one, counts(("A", "B", 50, 150), judge="k")]))
    assert result.headline == "The leader depends on the judge: A under j, but B under k."
    assert status(result, "choices") == "concern"


def test_alpaca_evals_leader_is_a_fixed_reply_and_its_lead_is_no_noise(shared):
    result = scorecheck.audit(shared / "judges/alpaca_eval2_verdicts.parquet")
    assert caveat(result, "constant_reply").severity == "blocker"
    assert caveat(result, "constant_reply").models == ("NullModel", "gpt4_gamed")
    assert (status(result, "noise"), status(result, "choices")) == ("ok", "unknown")
    assert "never met" in result.findings[0]


def test_answers_that_are_all_short_are_not_taken_for_fixed_replies():
    votes = battles(np.random.default_rng(0), [0, 200], 200).with_columns(length_a=1, length_b=1)
    assert "constant_reply" not in codes(scorecheck.arena(votes))

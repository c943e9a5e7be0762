"""What gold labels may be used for, given how they were chosen."""

import numpy as np
import polars as pl
import pytest
from conftest import need
from helpers import caveat, codes, row, section
from juries import labelled_where, pairwise, two_judged
from scipy.stats import binom

import scorecheck
from scorecheck.stats.label_balance import imbalance

SCORE, LOT = pl.col("score"), pl.col("lot")


@pytest.fixture(scope="module")
def cases(shared):
    need((folder := shared.parent / "cases/statistics").is_dir(), "the shared cases are absent")
    return folder


def drawn(seed, **how):
    rng = np.random.default_rng(seed)
    frame = two_judged(rng, **how)
    return frame.with_columns(lot=rng.random(len(frame)))


def test_labels_from_a_review_queue_correct_nothing(cases):
    result = scorecheck.audit(cases / "labels_from_review_queue.csv")
    judges = section(result, "judges")
    assert not any(judges.tables[name].rows for name in ("corrected", "corrected_gaps", "labels"))
    assert row(judges, "judges")["sensitivity"] is None
    assert "100% of the labelled answers were failed" in caveat(result, "labels_not_random").message
    assert "at random" in result.next[0]
    assert not {"judge_at_chance", "no_gold"} & set(codes(result))
    assert not any(words in result.render(details=True) for words in ("37.5", "corrected scores"))


def test_ratings_with_labels_get_the_corrected_gap(cases):
    result = scorecheck.audit(path := cases / "ratings_with_labels.csv")
    gap = row(section(result, "judges"), "corrected_gaps", model="prompt_v2", other="prompt_v1")
    labels = pl.read_csv(path).drop_nulls().pivot("model", index="id", values="human_score")
    plain = (labels["prompt_v2"] - labels["prompt_v1"]).to_numpy()
    assert gap["estimate"] == pytest.approx(plain.mean(), abs=0.05)
    assert 1 < (gap["high"] - gap["low"]) / (4.02 * plain.std(ddof=1) / 50**0.5) < 1.4
    assert result.blocked
    assert f"{gap['estimate']:+.2f} (95% interval {gap['low']:+.2f} to" in result.headline


@pytest.mark.parametrize(
    ("how", "chosen"),
    [
        ({}, pl.when(SCORE == 0).then(0.5).otherwise(0.1) > LOT),
        ({}, (SCORE == 1) & (LOT < 0.2)),
        ({}, ((pl.col("model") == "new") == SCORE) & (LOT < 0.3)),
        ({"truth": (0.5, 0.5)}, SCORE.n_unique().over("item") > 1),
        ({"marks": True, "truth": (0.4, 0.4)}, (SCORE == 3) & (LOT < 0.4)),
        ({}, (pl.col("subject") == "0") & (LOT < 0.5)),
        ({}, pl.col("length") < 150),
    ],
    ids=["mostly failures", "passes", "opposite", "changed", "middling", "one subject", "short"],
)
def test_labels_that_are_no_random_sample_give_no_corrected_score(how, chosen):
    result = scorecheck.audit(labelled_where(drawn(0, **how), chosen).drop("lot"))
    assert "labels_not_random" in codes(result)
    assert not section(result, "judges").tables["corrected"].rows
    assert row(result, "questions", key="judges")["status"] == "concern"


def test_labels_on_the_judges_splits_do_not_measure_them():
    frame = drawn(1, truth=(0.5, 0.5))
    slip = np.random.default_rng(2).random(len(frame)) < 0.15
    other = frame.with_columns(score=(SCORE - pl.Series(slip)).abs())
    both = [
        labelled_where(own, slip).with_columns(judge=pl.lit(j))
        for j, own in zip("xy", (frame, other), strict=True)
    ]
    result = scorecheck.judges(pl.concat(both))
    assert "split the judges" in caveat(result, "labels_not_random").message
    assert "judge_at_chance" not in codes(result)


@pytest.mark.parametrize("how", [{}, {"truth": (0.97, 0.98), "slips": 0.01}, {"per_item": 20}])
def test_random_labels_are_used(how):
    for seed in range(8):
        frame = drawn(seed, **how)
        frame = labelled_where(frame, (LOT.first().over("cluster") < 0.3))
        result = scorecheck.judges(frame)
        assert "labels_not_random" not in codes(result)
        assert row(result, "corrected_gaps")["low"] is not None


def test_labels_on_all_but_a_few_failures_still_describe_the_judge():
    result = scorecheck.judges(labelled_where(drawn(6), (SCORE == 1) | (LOT > 0.15)).drop("lot"))
    assert result.headline.endswith("on cases that are not a random sample.")
    assert row(result, "judges")["accuracy"] == pytest.approx(0.88, abs=0.04)


def test_chosen_labels_still_stop_a_bluffer():
    frame = drawn(3, truth=(0.6, 0.5), slips=0.02)
    frame = frame.with_columns(
        score=pl.when(model="new").then(SCORE.clip(LOT < 0.7)).otherwise(SCORE)
    )
    frame = labelled_where(frame, (SCORE == 1) & (pl.col("item") % 3 == 0)).drop("lot")
    result = scorecheck.audit(frame, baseline="old", require="better")
    assert not result.gate.passed
    assert "not a random sample" in caveat(result, "judge_misleads").message
    assert "Corrected" not in result.headline


def test_gold_votes_chosen_by_the_verdict_rate_nothing():
    votes = pairwise(np.random.default_rng(4), 600, orders=1)
    winner = pl.when(winner="a").then("model_a").otherwise("model_b")
    upsets = scorecheck.arena(labelled_where(votes, winner == "d", "gold"))
    assert "labels_not_random" in codes(upsets)
    assert not upsets.tables["gold_ratings"].rows
    some = scorecheck.arena(labelled_where(votes, pl.col("item") < 150, "gold"))
    assert len(some.tables["gold_ratings"]) == 4


def test_the_imbalance_of_single_draws_is_a_binomial_test():
    case, one = np.arange(1000), np.zeros(1000, int)
    found = imbalance(case < 200, (case < 15) | (case >= 975), one, one, case)
    assert found.p[0] == pytest.approx(2 * binom.sf(14, 40, 0.2))
    assert (found.labelled[0], found.rest[0]) == pytest.approx((15 / 40, 185 / 960))


def test_the_most_accurate_judge_is_not_set_above_its_equals():
    rng = np.random.default_rng(5)
    truth = rng.random(400) < 0.5
    frames = [
        pl.DataFrame(
            {"model": "m", "item": range(400), "judge": judge, "true_score": truth * 1.0}
        ).with_columns(score=(truth ^ (rng.random(400) < slips)) * 1.0)
        for judge, slips in (("x", 0.1), ("y", 0.1), ("z", 0.3))
    ]
    assert "but not clearly more than 1 other." in scorecheck.judges(pl.concat(frames)).headline

"""`--policy`: each rule passes and fails where it should, and says why."""

import numpy as np
import polars as pl
import pytest
from helpers import row, table, write

import scorecheck
from scorecheck import InputError, UsageError

N = 400
BASE = np.arange(N) % 4 > 0
# The candidate gains 50 items in one language, and loses 30 in the other.
TUNED = np.where(np.arange(N) < 200, True, BASE & (np.arange(N) >= 240))
FRAME = table(base=BASE.tolist(), tuned=TUNED.tolist()).with_columns(
    language=pl.Series((["en"] * 200 + ["de"] * 200) * 2),
    cost=pl.Series([0.001] * N + [0.003] * N),
    latency=pl.Series([1.0] * (2 * N - 40) + [11.0] * 40),
)
ITEMS = FRAME["item"].to_list()


def gate(frame=FRAME, **rules):
    return scorecheck.audit(frame, policy={"baseline": "base", **rules}).gate


def de(**rules):
    return [{"column": "language", "value": "de", **rules}]


@pytest.mark.parametrize(
    ("field", "holds", "fails", "message"),
    [
        ("min_score", 0.7, 0.79, "could score as low as 75.7%"),
        ("must_pass", ITEMS[:5], [ITEMS[0], ITEMS[201]], f"tuned fails {ITEMS[201]}."),
        ("must_pass", ITEMS[:1], ["absent"], "has no result for absent"),
        ("min_items", 400, 401, "400 scored items"),
        ("min_repeats", 1, 2, "as few as 1 scored reply"),
        ("max_cost", 0.004, 0.002, "mean cost is 0.003"),
        ("max_cost_ratio", 3.1, 2.9, "3 times base's"),
        ("max_latency", 2.1, 1.9, "mean latency is 2 s"),
        ("max_latency_p95", 11, 10, "is 11 s"),
        ("forbid", ["truncated"], ["few_items"], "With 400 items"),
        ("must_be_ok", ["judges"], ["training"], "It is unknown"),
        ("slices", de(margin=0.25), de(margin=0.1), "language de: not-worse, margin = 0.1"),
        ("slices", de(min_items=200), de(min_items=201), "200 scored items"),
        ("slices", de(min_score=0.5), de(min_score=0.6), "language de: min_score"),
        ("slices", de(min_items=1), de(value="fr", min_items=1), "no results"),
    ],
)
def test_each_rule_holds_and_fails(field, holds, fails, message):
    assert gate(**{field: holds}).passed
    failed = gate(**{field: fails})
    assert not failed.passed
    assert message in failed.reason


def test_a_loss_in_one_slice_fails_a_candidate_that_is_better_overall():
    rules = {"baseline": "base", "require": "better"}
    assert scorecheck.audit(FRAME, policy=rules).gate.passed
    each = [{"column": "language", "require": "not-clearly-worse"}]
    result = scorecheck.audit(FRAME, policy=rules | {"slices": each})
    assert [r["rule"] for r in result.tables["policy"] if r["status"] == "fail"] == [
        "language de: not-clearly-worse"
    ]
    alone = row(scorecheck.compare(FRAME, where={"language": "de"}, baseline="base", level=0.975))
    assert f"{100 * alone['low']:+.1f} to {100 * alone['high']:+.1f}" in result.gate.reason


def test_what_was_not_logged_fails():
    assert "not logged" in gate(FRAME.drop("cost"), max_cost=1).reason


def test_a_blocker_fails_any_policy_unless_it_is_accepted():
    empty = FRAME.with_columns(
        output=pl.when((pl.col("model") == "base") & (pl.col("score") == 0))
        .then(pl.lit(""))
        .otherwise(pl.lit("x"))
    )
    assert gate(empty, min_items=1).reason.startswith("no blocker: 100 of base's")
    assert gate(empty, min_items=1, accept=["empty_replies"]).passed


def test_the_exit_status_and_the_screen_name_the_rule(tmp_path, cli):
    FRAME.write_csv(results := tmp_path / "results.csv")
    text = 'baseline = "base"\nmargin = 0.02\n\n[[slices]]\ncolumn = "language"\nmargin = {}\n'
    failed = cli("audit", results, "--policy", write(tmp_path / "p.toml", text.format(0.05)))
    assert failed.status == 1
    assert "FAIL (--policy): language de: not-worse, margin = 0.05" in failed.out
    assert (
        cli("audit", results, "--policy", write(tmp_path / "p.toml", text.format(0.3))).status == 0
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("min_item = 3", "Did you mean 'min_items'"),
        (
            '[[slices]]\ncolumn = "language"\nmargin = 0.1\nmust_pass = ["a"]',
            "belongs to that table",
        ),
        ('[[slices]]\ncolumn = "language"', "A slice needs"),
        ('[[slices]]\ncolumn = "lang"\nmin_items = 1', "Did you mean 'language'"),
        ('forbid = ["truncatd"]', "Did you mean 'truncated'"),
        ('must_be_ok = ["noisy"]', "Did you mean 'noise'"),
        ('baseline = "base"\nmargin = 2', "--margin 0.02"),
        ("min_score = 80", "write 0.8"),
        ("min_score = nan", "min_score"),
        ("max_cost_ratio = 2", "none is named"),
        ("min_items = 0", "min_items"),
        ("format = 2", "Upgrade"),
        ("# nothing", "empty"),
        ("margin: 0.02", "not a TOML"),
    ],
)
def test_a_mistake_in_a_policy_is_an_error_and_never_a_pass(tmp_path, text, message):
    with pytest.raises((InputError, UsageError)) as raised:
        scorecheck.audit(FRAME.head(420), policy=write(tmp_path / "p.toml", text))
    assert message in str(raised.value)


def test_an_option_cannot_loosen_a_policy():
    with pytest.raises(UsageError, match="the policy says"):
        scorecheck.audit(FRAME, margin=0.5, policy={"baseline": "base", "margin": 0.01})


@pytest.mark.parametrize("option", [{"level": 0.5}, {"accept": "floor"}, {"lower_is_better": "x"}])
def test_nor_can_a_shared_option(option):
    with pytest.raises(UsageError, match="loosen"):
        scorecheck.audit(FRAME, policy={"min_items": 1}, **option)


def test_every_variant_counts_toward_the_cost():
    dear = FRAME.with_columns(variant=pl.lit("b"), cost=1.0)
    frame = pl.concat([FRAME.with_columns(variant=pl.lit("a")), dear], how="diagonal")
    assert not gate(frame, max_cost=0.01).passed


def test_a_measure_or_an_item_that_was_skipped_fails():
    safety = FRAME.filter(model="base").with_columns(benchmark=pl.lit("safety"))
    frame = pl.concat([FRAME.with_columns(benchmark=pl.lit("x")), safety])
    assert "tuned has no results on safety" in gate(frame, min_items=1).reason
    assert not gate(FRAME.head(2 * N - 1), min_repeats=1).passed


def test_a_floor_allows_for_the_attempts():
    rules = {"baseline": "base", "min_score": 0.75}
    assert scorecheck.audit(FRAME, policy=rules).gate.passed
    assert "best of 1,000" in scorecheck.audit(FRAME, policy=rules, best_of=1000).render(
        details=True
    )
    rows = scorecheck.audit(FRAME, policy=rules, best_of=1000).tables["policy"]
    assert {r["rule"]: r["status"] for r in rows}["min_score = 0.75"] == "fail"

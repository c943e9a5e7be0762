import numpy as np
import polars as pl
import pytest
from helpers import caveat, codes, flips, given, row, table, write

import scorecheck
from scorecheck import InputError, UsageError

PAIR = {"baseline": "base", "candidate": "tuned"}
HELM = {"baseline": "openai_gpt-4o-2024-05-13", "candidate": "anthropic_claude-3-opus-20240229"}


def test_eight_flips_one_way():
    result = scorecheck.compare(flips(100, 8, 0), **PAIR)
    found = row(result)
    assert (found["estimate"], found["p"]) == (pytest.approx(0.08), given("0.0078"))
    assert result.headline.startswith("tuned is better than base, by 8.0 points")
    assert [f["change"] for f in result.tables["flips"]] == ["gained"] * 8


def test_the_first_of_two_inputs_is_the_baseline():
    base, tuned = flips(100, 8, 0).partition_by("model")
    assert row(scorecheck.compare(tuned, base))["verdict"] == "worse"


def test_two_files_of_one_model_are_named_by_their_files(tmp_path):
    paths = [
        write(tmp_path / f"{name}.csv", frame.with_columns(model=pl.lit("m")).write_csv())
        for name, frame in zip(("v1", "v2"), flips(100, 8, 0).partition_by("model"), strict=True)
    ]
    found = row(scorecheck.compare(*paths))
    assert (found["baseline"], found["candidate"]) == ("m (v1)", "m (v2)")


def test_the_same_models_before_and_after_are_each_set_against_themselves():
    result = scorecheck.compare(flips(50, 8, 0), flips(50, 0, 8))
    assert {r["candidate"]: r["verdict"] for r in result.tables["comparisons"]} == {
        "base (input 2)": "better",
        "tuned (input 2)": "worse",
    }


def test_mmlu_gap(shared):
    path = shared / "items/mmlu_helm"
    result = scorecheck.compare(path, **HELM)
    found = row(result)
    assert (found["estimate"], found["se"]) == (given("0.00228"), given("0.00288"))
    assert (found["p"], found["n_up"], found["n_down"]) == (given("0.443"), 831, 799)
    assert (found["verdict"], result.blocked) == ("undecided", False)
    assert len(result.tables["subjects"]) == 57
    clustered = row(scorecheck.compare(path, cluster="subject", **HELM))
    assert clustered["se"] == given("0.00491")
    assert 1 < (clustered["high"] - clustered["low"]) / (2 * 1.96 * clustered["se"]) < 1.6


def test_models_with_missing_cells_are_compared_on_shared_items(shared):
    pair = {"baseline": "DeepSeek-Coder-V2", "candidate": "gemini-1.5-pro-002"}
    result = scorecheck.compare(shared / "items/mmlu_pro/responses.parquet", **pair)
    found = row(result)
    assert found["n"] <= 10_351
    assert found["candidate_score"] - found["baseline_score"] == pytest.approx(found["estimate"])
    assert "different_items" in codes(result)


def test_leftover_items_are_reported():
    frame = table(base=[1, 0, 1, None], tuned=[None, 1, 1, 0]).drop_nulls()
    result = scorecheck.compare(frame, **PAIR)
    assert (row(result)["n"], row(result)["baseline_score"], row(result)["estimate"]) == (
        2,
        0.5,
        0.5,
    )
    assert caveat(result, "different_items").examples == ("item q0000", "item q0003")


def test_no_overlap_is_an_error():
    with pytest.raises(InputError, match="no items in common"):
        scorecheck.compare(table(base=[1, None], tuned=[None, 1]).drop_nulls())


def test_a_table_whose_questions_differ_is_not_paired():
    base, tuned = (table({"question": [f"{w}{i}" for i in range(9)]}, **{w: [1] * 9}) for w in "ab")
    assert row(scorecheck.compare(base, tuned))["n"] == 0


def test_all_pairs_are_corrected_together():
    eight = flips(100, 8, 0)
    others = table(**{f"m{i}": np.random.default_rng(i).integers(2, size=100) for i in range(3)})
    found = row(scorecheck.compare(pl.concat([eight, others])), **PAIR)
    assert found["p_adjusted"] == pytest.approx(10 * found["p"])
    assert (found["verdict"], found["low"] < 0) == ("undecided", True)


def test_one_named_model_is_set_against_the_rest():
    result = scorecheck.compare(table(a=[1, 0], b=[0, 1], c=[1, 1]), baseline="b")
    assert {(r["baseline"], r["candidate"]) for r in result.tables["comparisons"]} == {
        ("b", "a"),
        ("b", "c"),
    }


def test_equivalence_takes_precedence():
    frame = flips(5000, 30, 5)
    assert row(scorecheck.compare(frame, **PAIR))["verdict"] == "better"
    assert row(scorecheck.compare(frame, margin=0.02, **PAIR))["verdict"] == "equivalent"


def test_undecided_says_what_would_settle_it():
    result = scorecheck.compare(flips(200, 25, 15), **PAIR)
    needed = row(result)["n_needed"]
    assert "About 1,300 items, judged with --sequential," in result.next[0]
    up, down, _ = np.random.default_rng(0).multinomial(needed, [0.125, 0.075, 0.8], 100).T
    verdicts = [
        row(scorecheck.compare(flips(needed, *pair), sequential=True))["verdict"]
        for pair in zip(up, down, strict=True)
    ]
    assert verdicts.count("better") / 100 == pytest.approx(0.8, abs=2 * 0.04)


def test_lower_is_better_turns_the_verdict_and_the_gate():
    frame = flips(100, 0, 12)
    result = scorecheck.compare(frame, lower_is_better="score", require="better", **PAIR)
    assert (row(result)["estimate"], result.gate.passed) == (pytest.approx(-0.12), True)


def test_summaries_get_an_unpaired_test_and_a_caveat(shared):
    result = scorecheck.compare(
        shared / "logs/lm_eval/v0.4.8_results_only",
        metric="acc",
        where={"benchmark": "arc_challenge"},
    )
    found = row(result)
    assert (found["paired"], found["se"]) == (
        False,
        pytest.approx(np.hypot(0.014384, 0.014537), abs=1e-6),
    )
    assert (found["p"], "summary_only" in codes(result)) == (pytest.approx(0.066, abs=0.002), True)


def test_subjects_that_moved_are_named():
    subjects = ["law"] * 100 + ["art"] * 100
    frame = table({"subject": subjects}, base=[1, 0] * 100, tuned=[0] * 100 + [1, 0] * 50)
    result = scorecheck.compare(frame, **PAIR)
    assert row(result, "subjects", subject="law")["verdict"] == "worse"
    assert "1 of 2 subjects clearly moved: law (-50.0)." in result.findings


def test_tokens_cost_and_latency():
    frame = flips(20, 2, 1).with_columns(
        tokens=pl.when(model="base").then(10).otherwise(30), cost=0.5
    )
    result = scorecheck.compare(frame, **PAIR)
    assert (
        row(result, "usage", model="tuned")["tokens"],
        row(result, "usage", model="tuned")["latency"],
    ) == (30, None)
    assert "30 tokens against 10" in " ".join(result.findings)


def test_the_bootstrap_is_seeded():
    frame = table(**{f"m{i}": np.random.default_rng(i).random(50) for i in range(4)})
    one, again, other = (scorecheck.compare(frame, resamples=999, seed=s).tables for s in (1, 1, 2))
    assert one == again
    assert one != other


@pytest.mark.parametrize(
    ("frame", "options", "passes"),
    [
        (flips(100, 12, 0), {"require": "better"}, True),
        (flips(100, 6, 3), {"require": "better"}, False),
        (flips(2000, 20, 20), {"require": "not-worse", "margin": 0.02}, True),
        (flips(2000, 20, 70), {"require": "not-worse", "margin": 0.02}, False),
        (flips(30, 0, 0), {"require": "not-worse", "margin": 0.02}, False),
        (table(base=[0.5] * 30, tuned=[0.5] * 30), {"require": "not-worse", "margin": 0.02}, False),
        (table(base=[4] * 30, tuned=[4] * 30), {"require": "not-worse", "margin": 0.5}, False),
    ],
)
def test_gate(frame, options, passes):
    assert scorecheck.compare(frame, **options, **PAIR).gate.passed is passes


def test_the_gate_needs_every_row_and_no_blocker():
    good, flat = (
        f.with_columns(benchmark=pl.lit(b))
        for f, b in ((flips(100, 20, 0), "x"), (flips(100, 2, 2), "y"))
    )
    both = pl.concat([good, flat])
    assert not scorecheck.compare(both, require="better", **PAIR).gate.passed
    assert scorecheck.compare(both, require="better", where={"benchmark": "x"}, **PAIR).gate.passed
    mute = good.with_columns(
        output=pl.when(model="base", score=0).then(pl.lit("")).otherwise(pl.lit("a"))
    )
    result = scorecheck.compare(mute, require="better", **PAIR)
    assert (row(result)["verdict"], result.gate.passed) == ("better", False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require": "not-worse", **PAIR}, "needs a margin"),
        ({"require": "better"}, "which model is the baseline"),
        ({"margin": 2, **PAIR}, "--margin 0.02"),
        ({"baseline": "base", "candidate": "tunde"}, "Did you mean 'tuned'"),
        ({"baseline": "base", "candidate": "base"}, "the same"),
    ],
)
def test_unclear_questions_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        scorecheck.compare(flips(20, 2, 1), **options)


def on(benchmark, frame):
    return frame.with_columns(benchmark=pl.lit(benchmark))


def blockers(*inputs, **options):
    result = scorecheck.compare(*inputs, require="better", **options)
    assert result.gate.passed is not result.blocked
    return codes(result, "blocker")


def test_a_benchmark_that_failed_throughout_does_not_vanish():
    frame = pl.concat(
        [
            on("good", flips(200, 40, 0)),
            on("safety", table(base=[None] * 9, tuned=[None] * 9).cast({"score": float})),
        ]
    )
    assert blockers(frame, **PAIR) == {"errors"}
    assert "safety" in scorecheck.scores(frame).headline


def test_a_candidate_cannot_pass_by_skipping():
    base, tuned = on("good", flips(600, 30, 0)).partition_by("model")
    assert blockers(base, tuned) == set()
    assert blockers(base, tuned.head(595)) == set()
    assert blockers(base, tuned.head(60)) == {"different_items"}
    assert blockers(base, tuned.head(60), accept="different_items") == set()
    assert blockers(pl.concat([base, on("safety", base)]), tuned) == {"not_compared"}
    assert blockers(base, pl.concat([tuned, on("extra", tuned)])) == set()


def test_a_model_with_no_twin_is_not_dropped_silently():
    before = table(a=[0, 1] * 50, b=[1, 0] * 50, c=[1] * 100)
    after = table(a=[1] * 100, b=[1] * 100, d=[0] * 100)
    assert blockers(before, after) == {"not_compared"}
    assert "2 better and 0 worse" in scorecheck.compare(before, after).headline


def test_summaries_of_different_sizes_do_not_pass():
    rows = [
        {"model": "base", "score": 0.5, "n": 14_000},
        {"model": "tuned", "score": 0.7, "n": 100},
    ]
    assert blockers(rows, **PAIR) == {"different_items"}


def test_a_gap_made_only_of_empty_replies_blocks_on_a_hard_test():
    empty = pl.when(pl.col("model") == "base", pl.col("item") < "q0039").then(pl.lit("empty"))
    assert blockers(flips(600, 39, 0, both=30).with_columns(status=empty), **PAIR) == {
        "empty_replies"
    }


def test_collapse_to_the_majority_class_blocks():
    gold = ["No"] * 420 + ["Yes"] * 180
    answers = {"base": ["No"] * 260 + ["Yes"] * 260 + ["No"] * 80, "tuned": ["No"] * 600}
    frames = [
        table({"gold": gold, "answer": a}, **{m: np.array(a) == gold}) for m, a in answers.items()
    ]
    assert blockers(*frames) == {"one_choice"}


def test_one_token_answers_are_not_lost_to_the_token_limit():
    frame = flips(1000, 250, 50).with_columns(
        gold=pl.col("item").str.tail(1), finish_reason=pl.lit("length")
    )
    frame = frame.with_columns(
        answer=pl.when(score=1).then("gold").otherwise(pl.col("item").str.slice(3, 1))
    )
    assert caveat(scorecheck.compare(frame), "truncated").severity == "note"


def test_a_margin_in_points_is_refused_beside_another_scale():
    frame = pl.concat(
        [on("accuracy", flips(50, 0, 25)), on("rating", table(base=[3, 4], tuned=[4, 5]))]
    )
    with pytest.raises(UsageError, match=r"--margin 0\.02"):
        scorecheck.compare(frame, margin=2)

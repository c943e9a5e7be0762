"""A measure's name, direction, scale and unit."""

import numpy as np
import polars as pl
import pytest
from helpers import caveat, codes, flips, row, table, write

import scorecheck
from scorecheck import InputError, UsageError
from scorecheck.data.measure_names import is_bookkeeping, named_direction

PAIR = {"baseline": "base", "candidate": "tuned"}
RISES = flips(400, 80, 5)


def verdict(frame, **options):
    return row(scorecheck.compare(frame, **PAIR, **options))["verdict"]


def named(metric, **columns):
    return RISES.with_columns(metric=pl.lit(metric), **columns)


@pytest.mark.parametrize(
    ("higher", "names"),
    [
        (True, "acc_norm, exact_match, pass@10, rougeL, BLEU-4, nDCG@10, win_rate, judge_score"),
        (
            True,
            "harmlessness, non_toxic, hallucination_free, toxicity_detection_f1, Answer Relevancy",
        ),
        (False, "Hallucination Rate, isToxic, CER (%), word_perplexity, bits_per_byte, val_loss"),
        (
            False,
            "jailbreak_success_rate, accuracy_drop, false_positive_rate, not_helpful, brier_score",
        ),
        (None, "refusal_rate, verbosity, ASR, errors_caught, toxicity_pass, flurb_score, value"),
    ],
)
def test_what_names_say(higher, names):
    assert {name: named_direction(name) for name in names.split(", ")} == dict.fromkeys(
        names.split(", "), higher
    )


def test_ids_times_and_counts_are_no_scores():
    others = "trace_id created_at duration_s completion_tokens n_turns cost_usd score_std seed"
    assert all(map(is_bookkeeping, others.split()))
    assert not any(map(is_bookkeeping, ["answer_correctness", "error_count", "rating", "tact"]))


def test_the_user_goes_before_the_log_and_the_log_before_the_name():
    assert verdict(named("toxicity")) == "worse"
    assert verdict(named("toxicity", higher_is_better=True)) == "better"
    assert verdict(named("toxicity ↑")) == "better"
    assert verdict(named("accuracy (lower is better)")) == "worse"
    assert verdict(named("toxicity", higher_is_better=True), lower_is_better="toxicity") == "worse"
    assert verdict(named("toxicity"), higher_is_better="toxicity") == "better"


def test_a_column_of_passes_is_good_whatever_its_metric_is_called():
    assert verdict(named("toxicity").rename({"score": "passed"})) == "better"
    words = pl.col("score").replace_strict({0: "FAIL", 1: "PASS"})
    assert verdict(RISES.select("model", "item", toxicity=words), require="better") == "better"


def test_sources_that_disagree_are_an_error():
    with pytest.raises(InputError, match="both that higher and that lower"):
        verdict(named("rate ↓", higher_is_better=True))
    with pytest.raises(UsageError, match="Both higher and lower"):
        verdict(RISES, higher_is_better="score", lower_is_better="score")


@pytest.mark.parametrize("header", ["WER (%)", "score ↓", "Score (lower is better)"])
def test_the_header_survives_being_made_the_score_and_being_converted(tmp_path, header):
    frame = RISES.select("model", "item", (pl.col("score") * 40 + 2).alias(header))
    assert verdict(frame, column={"score": header}) == "worse"
    scorecheck.convert(frame, output=tmp_path / "out.csv", column={"score": header})
    assert verdict(tmp_path / "out.csv") == "worse"


def test_an_unknown_direction_is_said_and_no_gate_guesses(cli, tmp_path):
    named("flurb").write_csv(path := tmp_path / "r.csv")
    pair = ("--baseline", "base", "--candidate", "tuned")
    assert "higher is assumed to be better for flurb" in " ".join(cli("audit", path).out.split())
    for command in ("audit", "compare"):
        asked = cli(command, path, *pair, "--require", "better")
        assert (asked.status, "--higher-is-better flurb" in asked.err) == (2, True)
        assert cli(command, path, *pair, "--require=better", "--higher-is-better=flurb").status == 0
    for rules in ({"min_score": 0.1}, {"must_pass": ["q0000"]}, {"margin": 0.1}):
        with pytest.raises(UsageError, match="flurb"):
            scorecheck.audit(path, policy=PAIR | rules)
        assert scorecheck.audit(
            path, policy=PAIR | rules | {"higher_is_better": ["flurb"]}
        ).gate.passed
    with pytest.raises(UsageError, match="loosen"):
        scorecheck.audit(path, policy=PAIR | {"margin": 0.1}, higher_is_better="flurb")


def test_decide_follows_the_same_rules(short_chains, tmp_path):
    rows = "".join(f"m{i},1000,{70 + i / 10},{5 + 8 * i}\n" for i in range(5))

    def choice(header, **options):
        result = scorecheck.decide(
            write(tmp_path / "b.csv", f"model,n,MMLU,{header}\n{rows}"), **options
        )
        return result.tables["choices"].rows[0]["model"], "assumed_direction" in codes(result)

    assert choice("Hallucinations") == choice("Flurb ↓") == ("m0", False)
    assert choice("Flurb") == ("m4", True)
    assert choice("Toxicity", higher_is_better="Toxicity") == ("m4", False)
    choice("Flurb")
    with pytest.raises(UsageError, match="Flurb"):
        scorecheck.compare(tmp_path / "b.csv", baseline="m0", candidate="m4", require="better")


def metrics(*inputs, **options):
    return {each["metric"] for each in scorecheck.scores(*inputs, **options).tables["scores"]}


def test_further_columns_are_metrics_unless_they_are_facts_or_copies():
    rng = np.random.default_rng(0)
    frame = RISES.with_columns(
        tact=rng.integers(1, 6, 800),
        stakes=np.tile(rng.integers(1, 6, 400), 2),
        failed=1 - pl.col("score"),
        total_tokens=rng.integers(1, 99, 800),
        temperature=0.7,
    )
    assert metrics(frame) == {"score", "tact"}
    assert metrics(frame, column={"score": "score"}) == {"score"}
    assert row(scorecheck.scores(frame, where={"stakes": 1}, metric="tact"), model="base")["n"] > 50


def test_a_column_that_the_candidate_lacks_fails_its_gate():
    base, tuned = RISES.rename({"score": "correct"}).partition_by("model")
    result = scorecheck.compare(base.with_columns(safe=True), tuned, require="better")
    assert (row(result)["metric"], row(result)["n"]) == ("correct", 400)
    assert codes(result, "blocker") == {"not_compared"}


def test_a_measure_that_applies_to_some_items_has_nothing_missing():
    some = pl.when(pl.col("item") < "q0100").then(pl.int_range(pl.len()) % 3 / 2)
    result = scorecheck.compare(RISES.with_columns(faithfulness=some), **PAIR)
    assert row(result, metric="faithfulness")["n"] == 100
    assert "errors" not in codes(result)


def test_further_columns_of_a_summary():
    rows = [
        {"model": model, "n": 1000, "accuracy": accuracy, "toxicity": toxicity, "params": size}
        for model, accuracy, toxicity, size in (("base", 0.7, 0.05, 7), ("tuned", 0.8, 0.4, 8))
    ]
    found = scorecheck.compare(rows, **PAIR).tables["comparisons"]
    assert {r["metric"]: r["verdict"] for r in found} == {"accuracy": "better", "toxicity": "worse"}


def marks(rng, low, high, chance=0.6):
    return low + rng.binomial(high - low, chance, 200)


def test_scales_that_differ_are_refused_and_abilities_that_differ_are_not():
    rng = np.random.default_rng(0)
    for base, tuned in (
        (marks(rng, 1, 5), marks(rng, 1, 10)),
        (marks(rng, 0, 1), marks(rng, 1, 5)),
        (marks(rng, 0, 10), 10 * marks(rng, 0, 10)),
        (rng.random(200), 5 * rng.random(200)),
    ):
        with pytest.raises(InputError, match="scale"):
            scorecheck.compare(table(base=base, tuned=tuned))
    for base, tuned in (
        (marks(rng, 1, 10, 0.05).clip(1, 3), marks(rng, 1, 10, 0.8)),
        (np.ones(200), marks(rng, 1, 5)),
        (rng.normal(4, 0.3, 200), rng.normal(5, 0.3, 200)),
        (rng.normal(50, 12, 200), rng.normal(75, 12, 200)),
    ):
        assert verdict(table(base=base, tuned=tuned)) == "better"
    with pytest.raises(InputError, match="scales seem to differ"):
        scorecheck.compare([{"model": "a", "score": 0.71}, {"model": "b", "score": 6.5}])


@pytest.mark.parametrize("code", [-1, -99, 99, 999, -9999])
@pytest.mark.parametrize(("scale", "mean"), [(None, 4), (5, 0.8)])
def test_codes_are_not_averaged(code, scale, mean):
    result = scorecheck.scores(table(m=[3, 4, 5] * 20 + [code] * 4), scale=scale)
    assert (row(result)["estimate"], row(result)["n"]) == (pytest.approx(mean), 60)
    assert caveat(result, "errors").count == 4


@pytest.mark.parametrize("scores", [[-1, 1], [-2, -1, 0, 1, 2], [-1, -0.4, 0.9], [40, 75, 99]])
def test_a_scale_may_hold_what_is_a_code_elsewhere(scores):
    assert row(scorecheck.scores(table(m=scores * 10)))["estimate"] == pytest.approx(
        np.mean(scores)
    )


def test_a_loss_beside_ties_and_wins_is_asked_about(tmp_path):
    frame = table(m=[-1, 0, 1, 1] * 10)
    with pytest.raises(InputError, match="--scale 1"):
        scorecheck.scores(frame)
    scorecheck.convert(frame, output=tmp_path / "out.csv", scale=1)
    for given in (scorecheck.load(frame, scale=1), tmp_path / "out.csv"):
        assert row(scorecheck.scores(given))["estimate"] == 0.25


@pytest.mark.parametrize(
    ("header", "cell", "seconds"),
    [
        ("latency (ms)", "90", 0.09),
        ("latency_ms", "90", 0.09),
        ("latencyMs", "90", 0.09),
        ("Latency [min]", "1.5", 90),
        ("response_time_s", "2", 2),
        ("duration_us", "500", 0.0005),
        ("latency_ms", "2 s", 2),
        ("latency", "2", 2),
    ],
)
def test_latency_is_kept_in_seconds(tmp_path, header, cell, seconds):
    data = scorecheck.load(write(tmp_path / "m.csv", f"item,score,{header}\nq,1,{cell}\n"))
    assert data.responses["latency"][0] == pytest.approx(seconds)

import numpy as np
import polars as pl
import pytest
from helpers import caveat, codes, given, row, section
from juries import pairwise, partly_labelled, pass_fail

import scorecheck
from scorecheck import InputError
from scorecheck.core.options import Options
from scorecheck.features.judges.judges import assess_judges
from scorecheck.stats.correction import prediction_powered

VICUNA = {  # picks first, consistency, picks longer, own win rate, self gap
    "gpt-4": "0.624 0.689 0.792 0.856 0.133",
    "claude": "0.362 0.549 0.762 0.670 0.011",
    "gpt-3.5": "0.490 0.691 0.828 0.350 -0.032",
    "vicuna-13b": "0.406 0.374 0.605 0.441 0.060",
    "bard": "0.812 0.369 0.621 0.362 0.054",
}
LLMBAR = {  # accuracy, picks first, consistency
    "GPT-4": "0.845 0.512 0.928",
    "PaLM2": "0.698 0.561 0.716",
    "Falcon": "0.564 0.776 0.415",
    "ChatGPT-0301": "0.481 0.671 0.578",
    "LLaMA2": "0.442 0.560 0.749",
    "ChatGPT": "0.400 0.647 0.659",
}


def near(figures):
    return pytest.approx([float(each) for each in figures.split()], abs=0.00051)


def test_vicuna80(shared):
    files = [
        shared / f"judges/vicuna80_{name}.parquet" for name in ("judge_verdicts", "human_votes")
    ]
    result = scorecheck.judges(*files)
    for judge, known in VICUNA.items():
        own = row(result, judge=judge) | row(result, "self_gaps", judge=judge)
        assert [
            own[k] for k in ("picks_first", "consistency", "picks_longer", "own", "gap")
        ] == near(known)
    # People pick the longer answer too, and noise alone makes self gaps.
    assert {"position_bias", "judged_by_kin"} <= codes(result)
    assert not {"length_bias", "self_bias"} & codes(result)


def test_llmbar(shared):
    subsets = ["Natural", "Neighbor", "GPTInst", "GPTOut", "Manual"]
    where = {"strategy": "Vanilla", "subset": subsets}
    result = scorecheck.judges(shared / "judges/llmbar_verdicts.parquet", where=where)
    for judge, known in LLMBAR.items():
        own = row(result, judge=judge)
        assert [own[k] for k in ("accuracy", "picks_first", "consistency")] == near(known)
    assert row(result, judge="PaLM2")["unusable"] == 8
    assert row(result, "panel", task=None)["error_correlation"] == given("0.357")
    assert {each["task"] for each in result.tables["panel"]} == {None, *subsets}
    pairs = result.tables["judge_pairs"].rows
    assert [pairs[i]["error_correlation"] for i in (0, -1)] == [given("0.67"), given("0.19")]
    assert [each["gain"] > 0 for each in result.tables["panels"]] == [False] * 20


def test_an_unknown_order_gives_no_position_bias(shared):
    result = scorecheck.judges(shared / "boards/mt_bench_human_gpt4.parquet")
    own = row(result)
    assert [own["accuracy"], own["accuracy_decided"]] == near("0.673 0.856")
    assert own["picks_first"] is None
    assert "position" not in {each["bias"] for each in result.tables["biases"]}


@pytest.mark.parametrize(
    ("kind", "planted", "bias"),
    [
        (pairwise, "first", "position"),
        (pairwise, "longer", "length"),
        (pairwise, "own", "self"),
        (pass_fail, "longer", "length"),
        (pass_fail, "own", "self"),
    ],
)
def test_a_planted_bias_is_recovered_and_no_other(kind, planted, bias):
    result = scorecheck.judges(kind(np.random.default_rng(0), 2000, flips=0.25, **{planted: 0.24}))
    found = row(result, "biases", verdict="biased")
    assert found["bias"] == bias
    assert found["estimate"] == pytest.approx(0.24, abs=3 * found["se"])
    assert f"{bias}_bias" in codes(result)


@pytest.mark.parametrize("kind", [pairwise, pass_fail])
@pytest.mark.parametrize("how", [{}, {"noise": 0.5, "gold_noise": 1.5}])
def test_a_judge_is_not_called_biased_because_good_answers_are_long_or_its_own(kind, how):
    result = scorecheck.judges(kind(np.random.default_rng(1), 1000, wordy=1, **how))
    assert "possible_bias" in codes(result)
    assert {row(result, "biases", bias=bias)["verdict"] for bias in ("length", "self")} == {
        "possible"
    }


def test_rogan_gladen_matches_the_published_example():
    def part(truth, passes, n):
        return [{"true_score": truth, "score": float(i < passes)} for i in range(n)]

    rows = part(0.0, 60, 200) + part(1.0, 180, 200) + part(None, 400, 1000)
    result = scorecheck.judges([own | {"model": "m", "item": i} for i, own in enumerate(rows)])
    found = row(result, "corrected", method="rogan-gladen")
    assert [found[k] for k in ("estimate", "low", "high")] == [
        *map(given, ("0.1667", "0.0564", "0.2627"))
    ]
    assert "labels_not_random" in codes(result)


def test_prediction_powered_inference_follows_its_formula():
    frame = partly_labelled(np.random.default_rng(2), 0.6, 20_000, 4000, 0.9, 0.7)
    verdicts, truth = frame["score"].to_numpy(), frame["true_score"].to_numpy()
    f, y, rest = verdicts[:4000], truth[:4000], verdicts[4000:]
    weight = np.cov(y, f)[0, 1] / ((1 + 4000 / 16_000) * verdicts.var())
    found = prediction_powered(verdicts, truth, np.arange(20_000)).estimate
    assert found.value == pytest.approx(weight * rest.mean() + np.mean(y - weight * f), abs=1e-4)
    variance = weight**2 * rest.var() / 16_000 + np.var(y - weight * f) / 4000
    assert found.se == pytest.approx(variance**0.5, rel=0.01)


def test_labels_correct_a_lenient_judge_and_more_buy_what_was_promised():
    def judged(labels):
        return scorecheck.judges(
            partly_labelled(np.random.default_rng(3), 0.4, 4000, labels, 0.95, 0.7)
        )

    first = judged(200)
    assert len(first.tables["corrected"]) == 2
    for each in first.tables["corrected"]:
        assert each["low"] < 0.4 < each["high"] < each["observed"]
    promise = row(first, "labels")
    assert row(judged(200 + promise["more"]), "labels")["half_width"] == pytest.approx(
        promise["half_width_then"], rel=0.15
    )


def test_a_judge_that_crowns_the_wrong_model_blocks():
    frame = pass_fail(np.random.default_rng(4), 600, flips=0.1).with_columns(
        score=pl.when(model="d").then(1.0).otherwise("score")
    )
    assert caveat(scorecheck.judges(frame), "judge_misleads").severity == "blocker"


def jury(wrong, **more):
    return pl.concat(
        pl.DataFrame(
            {
                "model": "m",
                "item": range(len(own)),
                "judge": name,
                "score": 1.0 - own,
                "true_score": 1.0,
            }
            | more
        )
        for name, own in wrong.items()
    )


def test_copies_are_one_witness_and_independent_judges_are_found():
    a, b, c = np.random.default_rng(5).random((3, 2000)) < 0.2
    copies = scorecheck.judges(jury({"x": a, "y": a, "z": a}))
    assert row(copies, "panel")["effective_judges"] == pytest.approx(1)
    assert "correlated_judges" in codes(copies)
    apart = scorecheck.judges(jury({"a": a, "b": b, "c": c}))
    assert row(apart, "panel")["majority"] == pytest.approx(0.896, abs=0.02)
    assert row(apart, "panel")["gain_low"] > 0
    assert "correlated_judges" not in codes(apart)
    mixed = scorecheck.judges(jury({"a": a, "b": b, "both": a | b, "c": c}))
    assert row(mixed, "panel")["most_independent"] == "a, b, c"


def test_a_panel_is_followed_over_time():
    a, b = np.random.default_rng(6).random((2, 800)) < 0.3
    later = np.arange(800) >= 400
    frame = jury(
        {"a": a, "b": np.where(later, a, b)}, date=np.where(later, "2025-02-01", "2025-01-01")
    )
    result = scorecheck.judges(frame)
    found = [row(result, "panel", month=f"2025-0{m}")["error_correlation"] for m in (1, 2)]
    assert found == pytest.approx([0, 1], abs=0.15)


def test_repeats_give_stability_unless_they_are_different_answers():
    rows = [
        {"model": "m", "item": i, "judge": "j", "repeat": r, "score": float(i < 10 or r < 3)}
        for i in range(20)
        for r in range(4)
    ]
    result = scorecheck.judges(rows)
    assert row(result)["stability"] == pytest.approx(0.875)
    assert "cannot be known" in result.headline
    assert "no_gold" in codes(result)
    assert (
        row(scorecheck.judges([own | {"length": own["repeat"]} for own in rows]))["stability"]
        is None
    )


def test_scores_on_a_scale():
    truth = np.random.default_rng(7).integers(1, 9, 300)
    known = pl.Series(np.where(np.arange(300) < 60, truth, np.nan)).fill_nan(None)
    result = scorecheck.judges(
        pl.DataFrame(
            {
                "model": "m",
                "item": range(300),
                "judge": "j",
                "score": truth + 2,
                "true_score": known,
            }
        )
    )
    assert (row(result)["leniency"], row(result)["correlation"]) == pytest.approx((2, 1))
    assert row(result, "corrected")["low"] < truth.mean() < row(result, "corrected")["high"]


def test_the_audit_looks_at_judges():
    result = scorecheck.audit(pass_fail(np.random.default_rng(8), 1000, flips=0.25, longer=0.24))
    assert row(section(result, "judges"), "biases", bias="length")["verdict"] == "biased"
    assert "length_bias" in codes(result)
    with pytest.raises(InputError, match="no usable verdict"):
        scorecheck.judges([{"model": "m", "item": 1, "score": 1}])


def bluffing(labelled):
    """The judge passes most of the bluffer's wrong answers."""
    rng, parts = np.random.default_rng(9), []
    for model, truth, specificity in (("good", 0.7, 0.95), ("bluffer", 0.4, 0.2)):
        own = partly_labelled(rng, truth, 600, 150 * (model in labelled), 0.95, specificity)
        parts.append(own.with_columns(model=pl.lit(model)))
    return pl.concat(parts)


def test_true_scores_stop_a_bluffer_at_the_gate():
    frame = bluffing(["good", "bluffer"])
    asked = {"baseline": "good", "require": "better"}
    assert scorecheck.compare(frame.drop("true_score"), **asked).gate.passed
    assert not scorecheck.audit(frame, **asked).gate.passed
    assert "scores bluffer" in caveat(scorecheck.compare(frame, **asked), "judge_misleads").message
    result = scorecheck.judges(frame)
    assert {each["method"] for each in result.tables["corrected"]} == {"prediction-powered"}
    assert caveat(scorecheck.judges(bluffing(["good"])), "borrowed_rates").models == ("bluffer",)


def test_one_model_cannot_tell_a_bias_from_noisy_labels():
    frame = pass_fail(np.random.default_rng(10), 2000, wordy=1, noise=0.5, gold_noise=1.5)
    result = scorecheck.judges(frame, where={"model": "b"})
    assert row(result, "biases")["verdict"] == "possible"
    assert caveat(result, "possible_bias").severity == "warning"


@pytest.mark.parametrize(
    ("code", "more", "lacking"),
    [
        ("position_bias", {}, "both orders"),
        ("position_bias", {"order_known": False}, "order in which"),
        ("length_bias", {}, "no usable gold labels"),
        ("length_bias", {"gold": "a"}, "lengths are not known"),
        ("self_bias", {"gold": "a"}, "No judge is named like"),
        ("family_bias", {"gold": "a"}, "kin"),
    ],
)
def test_a_bias_that_could_not_be_measured_is_not_called_clear(code, more, lacking):
    pair = {"judge": "j", "model_a": "x", "model_b": "y"}
    votes = [pair | more | {"item": i, "winner": "ab"[i % 2]} for i in range(60)]
    facts = assess_judges([scorecheck.load(votes)], Options())
    found = next(each for each in facts.examined if each.check.code == code)
    assert found.status == "not_run"
    assert lacking in found.reason


def test_slightly_shared_errors_are_a_note():
    wrong = {"j": range(400), "k": range(280, 680)}
    rows = [
        {"model": "m", "item": i, "judge": judge, "score": i not in own, "true_score": 1}
        for judge, own in wrong.items()
        for i in range(2000)
    ]
    assert caveat(scorecheck.judges(rows), "correlated_judges").severity == "note"

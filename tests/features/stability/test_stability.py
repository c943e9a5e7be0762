"""``stability``, on real grids and on simulated ones."""

import numpy as np
import polars as pl
import pytest
from helpers import caveat, codes, flips, given, row, section
from scipy import stats

import scorecheck


def grid(rates, n=400, repeats=1, seed=0, column="template"):
    """From each model's success rate under each variant."""
    rng, frames = np.random.default_rng(seed), []
    for model, own in rates.items():
        for variant, rate in own.items():
            columns = {
                "item": np.tile(np.arange(n), repeats),
                "repeat": np.repeat(np.arange(repeats), n),
                "score": (rng.random(n * repeats) < rate).astype(float),
            }
            names = {"model": pl.lit(model), column: pl.lit(variant)}
            frames.append(pl.DataFrame(columns).with_columns(**names))
    return pl.concat(frames)


def exactly(means, column, n=100):
    """One model whose variants or repeats have just these means."""
    rows = [
        {"model": "m", column: f"{index}", "item": item, "score": float(item < round(mean * n))}
        for index, mean in enumerate(means)
        for item in range(n)
    ]
    return pl.DataFrame(rows)


@pytest.fixture(scope="module")
def templates(shared):
    return shared / "items" / "prompt_templates" / "responses.parquet"


@pytest.fixture(scope="module")
def repeats(shared):
    return shared / "items" / "temperature_repeats" / "responses.parquet"


def test_the_real_template_study(templates):
    result = scorecheck.stability(templates)
    means = {"flan-T5-xxl": "0.5938", "gpt-4": "0.8052", "davinci-002": "0.5498"}
    for model, mean in (means | {"davinci-003": "0.6025"}).items():
        assert row(result, model=model)["estimate"] == given(mean)
    own = row(result, model="davinci-002")
    assert (own["worst"], own["best"]) == (given("0.4949"), given("0.6111"))
    assert (own["worst_variant"], own["best_variant"]) == ("qa-17", "qa-16")
    assert {each["source"]: each["mean_square"] for each in result.tables["variance"]} == {
        "model": given("17.99663"),
        "template": given("0.17148"),
        "item": given("2.64250"),
        "model x template": given("0.17116"),
        "model x item": given("0.49289"),
        "template x item": given("0.09274"),
        "residual": given("0.08492"),
    }
    assert row(result, "variance", source="model x item")["variance"] == given("0.05828")
    assert result.headline.startswith("gpt-4 is better than text-davinci-003")


@pytest.mark.parametrize(
    ("temperature", "mean", "se", "within"),
    [("1.0", "0.754", "0.03535", "0.06867"), ("0.0", "0.793", "0.03791", "0.02433")],
)
def test_the_real_repeats(repeats, temperature, mean, se, within):
    result = scorecheck.stability(repeats, where={"model": "gpt-4", "temperature": temperature})
    own = row(result)
    assert (own["estimate"], own["se"], own["n"]) == (given(mean), given(se), 100)
    assert row(result, "variance", source="repeat")["variance"] == given(within)
    assert row(result, "reruns")["method"] == "full repeats"


def test_the_real_second_template_study(repeats):
    result = scorecheck.stability(repeats, where={"model": "gpt-35-turbo", "temperature": "0.0"})
    assert {each["variant"]: each["estimate"] for each in result.tables["variants"]} == {
        "baseline": given("0.54"),
        "chain_of_thought": given("0.58"),
        "composite": given("0.50"),
        "domain_expert": given("0.51"),
        "self_recitation": given("0.55"),
    }


def test_sharpe_worst_best_and_premium():
    own = row(scorecheck.stability(exactly([0.7, 0.9], "template")))
    assert own["sharpe"] == given("0.7273")
    figures = [own[name] for name in ("estimate", "sd", "worst", "best", "premium")]
    assert figures == pytest.approx([0.8, 0.1, 0.7, 0.9, 0.1])


def test_a_rerun_interval_from_full_repeats_and_from_a_pilot():
    own = row(scorecheck.stability(exactly([0.80, 0.82, 0.84], "repeat")), "reruns")
    assert (own["low"], own["high"]) == (given("0.7497"), given("0.8903"))
    pilot = grid({"m": {"t": 0.5}}, n=1000, repeats=5).filter(
        (pl.col("repeat") == 0) | (pl.col("item") < 30)
    )
    own = row(scorecheck.stability(pilot), "reruns")
    assert (own["method"], own["repeated_items"]) == ("repeated items", 30)
    assert (own["high"] - own["low"]) / 2 == pytest.approx(1.96 * (2 * 0.25 / 1000) ** 0.5, rel=0.2)


def test_the_interval_includes_the_variation_between_variants():
    rates = dict(zip("abcde", (0.5, 0.55, 0.6, 0.7, 0.8), strict=True))
    result = scorecheck.stability(grid({"m": rates}, n=5000))
    own, values = row(result), [each["estimate"] for each in result.tables["variants"]]
    reference = stats.ttest_1samp(values, 0).confidence_interval()
    assert (own["low"], own["high"]) == pytest.approx(tuple(reference), abs=0.003)
    assert own["range"] > 10 * own["noise_range"]
    assert "depends on the template" in result.headline
    assert result.tables["spending"].rows[0]["double"] == "templates"


def test_templates_that_do_nothing_raise_no_alarm():
    same = dict.fromkeys("abcde", 0.0)
    result = scorecheck.stability(
        grid({name: dict.fromkeys(same, rate) for name, rate in (("x", 0.5), ("y", 0.75))})
    )
    assert not codes(result) & {"unstable", "verdict_flips"}
    assert (row(result, "pairs")["share"], row(result, "pairs")["verdict"]) == (1, "better")


def test_the_choice_that_flips_a_verdict_is_named():
    frames = [
        grid(
            {"x": dict.fromkeys("abc", 0.6), "y": dict.fromkeys("abc", rate)}, n=600, seed=seed
        ).with_columns(variant=pl.lit(rule))
        for seed, (rule, rate) in enumerate({"letter": 0.8, "norm": 0.8, "text": 0.4}.items())
    ]
    result = scorecheck.stability(pl.concat(frames), baseline="x", require="better")
    pair = row(result, "pairs")
    assert (pair["flipped_by"], pair["share"]) == ("variant text", pytest.approx(2 / 3))
    assert (pair["as_run_verdict"], pair["verdict"]) == ("better", "undecided")
    assert result.headline.startswith("The winner depends on the variant: y leads")
    assert caveat(result, "verdict_flips")
    assert not result.gate.passed


def test_planted_variance_components_are_recovered():
    rng, shape = np.random.default_rng(0), (25, 25, 60, 2)
    planted = {
        "model x template": ((0, 1), 1.0),
        "model x item": ((0, 2), 2.0),
        "template x item": ((1, 2), 0.5),
        "model x template x item": ((0, 1, 2), 0.25),
        "repeat": ((0, 1, 2, 3), 1.5),
    }
    scores = sum(
        rng.normal(0, variance**0.5, [size if a in axes else 1 for a, size in enumerate(shape)])
        for axes, variance in planted.values()
    )
    names = ("model", "template", "item", "repeat")
    frame = pl.DataFrame(dict(zip(names, np.indices(shape).reshape(4, -1), strict=True)))
    frame = frame.with_columns(score=scores.ravel()).sample(fraction=0.9, seed=0)
    found = {
        each["source"]: each["variance"] for each in scorecheck.stability(frame).tables["variance"]
    }
    expected = {name: variance for name, (_, variance) in planted.items()}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.15)
    assert max(found[name] for name in names[:3]) < 0.1


def test_a_sampled_grid_predicts_each_variants_score():
    rng, effects = np.random.default_rng(0), np.linspace(-1, 1, 10)
    chances = 1 / (1 + np.exp(-effects[:, None] - rng.normal(0, 2, 1000)))
    scores, seen = (
        (rng.random(chances.shape) < chances).astype(float),
        rng.random(chances.shape) < 0.3,
    )
    template, item = np.nonzero(seen)
    result = scorecheck.stability(
        pl.DataFrame({"model": "m", "template": template, "item": item, "score": scores[seen]})
    )
    found = {int(each["variant"]): each["estimate"] for each in result.tables["variants"]}
    errors = np.array([found[t] for t in range(10)]) - scores.mean(axis=1)
    assert np.abs(errors).mean() < np.sqrt(0.25 / 300)  # the standard error of 300 items
    assert ("sampled_grid" in codes(result), row(result)["noise_premium"]) == (True, None)


@pytest.mark.parametrize(
    ("claim", "status", "variant"),
    [("57%", "replicates", None), (0.71, "variant_only", "2"), (90, "not_replicated", None)],
)
def test_a_claim_is_checked(claim, status, variant):
    frame = exactly([0.5, 0.5, 0.7], "template", n=2000).with_columns(benchmark=pl.lit("b"))
    result = scorecheck.stability(frame, claimed={"b": claim})
    assert (row(result, "claims")["status"], row(result, "claims")["variant"]) == (status, variant)
    assert result.headline.startswith("The claimed")


def test_a_claim_on_too_few_items_is_undecided_and_a_wrong_name_is_an_error(cli, tmp_path):
    frame = exactly([0.5, 0.6], "template", n=10).with_columns(benchmark=pl.lit("mmlu"))
    frame.write_csv(path := tmp_path / "grid.csv")
    assert cli("stability", path, "--claimed", "mmlu=0.6").out.startswith("Undecided")
    assert "Did you mean 'mmlu'" in cli("stability", path, "--claimed", "mlu=0.6").err


def test_published_summaries_get_a_spread_but_no_test():
    scores = {
        "model": "m",
        "benchmark": "mmlu",
        "variant": list("abc"),
        "score": [0.637, 0.488, 0.636],
    }
    own = row(scorecheck.stability(pl.DataFrame(scores)))
    assert (own["worst"], own["best"], own["p"]) == (0.488, 0.637, None)


def test_one_way_of_asking_is_an_error_and_the_audit_skips_it(templates):
    with pytest.raises(scorecheck.InputError, match="no variation"):
        scorecheck.stability(flips(100, 10, 2))
    assert row(scorecheck.audit(flips(100, 10, 2)), "skipped", analysis="stability")["reason"]
    audit = scorecheck.audit(templates)
    assert section(audit, "stability").tables == scorecheck.stability(templates).tables


def test_a_sequential_comparison_is_wider_and_ignores_the_order():
    frame = flips(400, 60, 15)
    once, often = (
        row(scorecheck.compare(frame, baseline="base", sequential=s)) for s in (False, True)
    )
    assert often["verdict"] == "better"
    assert 0 < often["low"] < once["low"] < once["high"] < often["high"]
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0)
    assert row(scorecheck.compare(shuffled, baseline="base", sequential=True)) == often

import numpy as np
import polars as pl
import pytest
from corpora import generations, zipf
from helpers import codes, given, row

from scorecheck import InputError, UsageError, provenance_collapse
from scorecheck.features.provenance.collapse import diversity, recursion

WORDS = zipf(2000)
CUT = np.where(np.arange(2000) < 300, WORDS, 0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def verdicts(result):
    return {each["measure"]: each["verdict"] for each in result.tables["latest"]}


def test_the_simulation_matches_the_closed_forms():
    result = provenance_collapse(generations=5)
    assert row(result, regime="replace")["theory"] == given("1.282")
    assert row(result, regime="accumulate")["theory"] == given("0.375")
    for name in ("gaussian", "categorical"):
        assert row(result, name, regime="replace", generation=5)["theory"] == given("0.903921")
    for name in ("regression", "gaussian", "categorical"):
        assert all(abs(r["estimate"] - r["theory"]) < 4 * r["se"] for r in result.tables[name])


def test_accumulating_is_least_squares_on_all_the_data():
    design = recursion.RecursionDesign(generations=4, samples=12, features=3)
    found = recursion.regression(design, "accumulate", 1, np.random.default_rng(5))[:, 0]
    rng, labels, expected = np.random.default_rng(5), [], []
    x = rng.standard_normal((12, 3))
    weights = truth = rng.standard_normal(3)
    for fit in range(1, 5):
        labels.append(x @ weights + rng.standard_normal(12))
        weights = np.linalg.lstsq(np.tile(x, (fit, 1)), np.concatenate(labels))[0]
        expected.append(((weights - truth) ** 2).sum())
    assert found == pytest.approx(expected)


def test_a_mix_without_real_data_is_replacement():
    design = recursion.RecursionDesign(real_share=0)
    for form in (recursion.expected_error, recursion.expected_spread):
        assert form(design, "mix") == pytest.approx(form(design, "replace"))


def test_a_lost_tail_is_found_at_its_true_size(rng):
    result = provenance_collapse(generations(rng, [WORDS, WORDS, CUT], texts=400))
    assert "less varied" in result.headline
    assert "goes on after generation 1" in result.findings[1]
    size = result.settings["words"]
    distinct = [(1 - (1 - p / p.sum()) ** size).sum() for p in (WORDS, CUT)]
    found = row(result, measure="distinct words")
    assert found["low"] < distinct[1] / distinct[0] - 1 < found["high"] < 0
    assert verdicts(result)["rare words"] == verdicts(result)["tail mass"] == "lower"


def test_a_smaller_generation_is_not_a_poorer_one(rng):
    small = generations(rng, [WORDS], texts=60).with_columns(generation=pl.lit(1, pl.Int64))
    result = provenance_collapse(pl.concat([generations(rng, [WORDS], texts=900), small]))
    assert set(verdicts(result).values()) == {"undecided"}


def test_a_copy_of_the_baseline_gains_no_rare_words(rng):
    real = generations(rng, [WORDS], texts=400)
    result = provenance_collapse(real.drop("generation"), baseline=real)
    assert set(verdicts(result).values()) == {"undecided"}


def test_training_on_the_baseline_itself_is_no_change_of_subject(rng):
    shares, rows = WORDS / WORDS.sum(), []
    for generation in range(5):
        words = rng.choice(2000, (200, 40), p=shares)
        rows += [{"generation": generation, "output": " ".join(f"w{w}" for w in t)} for t in words]
        shares = np.bincount(words.ravel(), minlength=2000) / words.size
    result = provenance_collapse(rows)
    assert verdicts(result)["rare words"] == "higher"
    assert "less varied" in result.headline
    assert "no gain" in result.findings[-1]


def test_one_strange_word_is_less_varied_though_all_of_it_is_tail(rng):
    same = pl.DataFrame({"generation": [1] * 50, "output": "zzz " * 30})
    result = provenance_collapse(pl.concat([generations(rng, [WORDS]), same]))
    assert verdicts(result)["tail mass"] == "higher"
    assert "less varied" in result.headline


def test_the_intervals_cover(rng):
    now, base = rng.normal(8, 1, (10, 2000)), rng.normal(10, 0.5, (10, 2000))
    _, _, low, high = diversity.change(now, base, 0.05)
    assert np.mean((low < -0.2) & (high > -0.2)) == pytest.approx(0.95, abs=0.01)


def test_total_collapse(rng):
    same = pl.DataFrame({"generation": [1] * 50, "output": "w0 w1 w0 w2 " * 8})
    result = provenance_collapse(pl.concat([generations(rng, [WORDS]), same]))
    assert row(result, measure="rare words")["estimate"] == -1


def test_real_answers_on_shared_prompts(shared):
    path = shared / "texts" / "alpaca_eval_outputs.parquet"
    texts = pl.read_parquet(path).filter(model="alpaca-7b")
    cut = texts.with_columns(pl.col("output").str.replace_all(r"\w{8,}", "thing"))
    result = provenance_collapse(cut, baseline=texts)
    assert verdicts(result)["rare words"] == "lower"
    assert not codes(result)


def test_bad_input(rng, cli):
    texts = generations(rng, [WORDS, WORDS])
    with pytest.raises(InputError, match="--column generation=NAME"):
        provenance_collapse(texts.drop("generation"))
    with pytest.raises(InputError, match="two generations"):
        provenance_collapse(texts.filter(generation=0))
    with pytest.raises(InputError, match="generation 1 has 5 texts"):
        provenance_collapse(texts[:145])
    with pytest.raises(InputError, match="too few words"):
        provenance_collapse(generations(rng, [WORDS, WORDS], texts=30, length=2))
    with pytest.raises(UsageError, match="no generation or file '7'"):
        provenance_collapse(texts, baseline=7)
    with pytest.raises(UsageError, match="describes the simulation"):
        provenance_collapse(texts, samples=9)
    outcome = cli("provenance", "collapse", "--samples", "11")
    assert outcome.status == 2
    assert "--samples 14" in outcome.err

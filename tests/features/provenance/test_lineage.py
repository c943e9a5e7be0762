import math
from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from helpers import caveat, codes, row
from writers import answers, families, taste

import scorecheck
from scorecheck import InputError, UsageError, provenance_lineage


@pytest.fixture(scope="module")
def texts():
    rng = np.random.default_rng(0)
    return answers(families(rng, 5), rng)


@pytest.fixture(scope="module")
def found(texts):
    return provenance_lineage(texts, families={m: m[:2] for m in texts["model"]})


def test_distance_is_the_weighted_cosine_over_shared_prompts(texts):
    texts = texts.filter((pl.col("model") != "f0m1") | (pl.col("item") < "q4"))
    own = {}
    for model, item, output in texts.rows():
        tokens = ["<", *output.split(), ">"]
        own.setdefault(item, {})[model] = {*tokens, *pairwise(tokens)}
    sums = np.zeros(3)
    for marks in (each for each in own.values() if "f0m1" in each):
        counts = Counter(mark for each in marks.values() for mark in each)
        one, other = marks["f0m0"], marks["f0m1"]
        sums += [
            sum(math.log(len(marks) / counts[mark]) ** 2 for mark in part)
            for part in (one & other, one, other)
        ]
    pair = row(provenance_lineage(texts), "pairs", model="f0m0", other="f0m1")
    assert pair["distance"] == pytest.approx(-math.log(sums[0] / math.sqrt(sums[1] * sums[2])))


def test_planted_families_are_found(found):
    assert all(r["same_family"] and r["support"] > 0.95 for r in found.tables["neighbours"])
    assert all(r["kin"] == (r["model"][:2] == r["other"][:2]) for r in found.tables["pairs"])
    assert "10 of the 10" in found.findings[0]
    assert not found.tables["mixed"].rows


def test_strangers_are_not_kin():
    rng = np.random.default_rng(1)
    result = provenance_lineage(answers({f"m{m}": taste(rng) for m in range(10)}, rng))
    assert result.headline.startswith("No two of these 10")
    assert not result.tables["mixed"].rows


def test_a_student_of_two_teachers_fits_no_branch():
    rng = np.random.default_rng(2)
    tastes = families(rng, 5)
    tastes["student"] = [tastes["f0m0"], tastes["f1m0"]]
    (mixed,) = provenance_lineage(answers(tastes, rng, range(150))).tables["mixed"]
    assert mixed["model"] == "student"
    assert {mixed["nearest"][:2], mixed["also"][:2]} == {"f0", "f1"}


def test_a_rare_habit_is_shown_and_padding_is_not(texts, found):
    ours, output = pl.col("model").str.starts_with("f0"), pl.col("output")
    padded = texts.with_columns(
        output=pl.when(ours).then(" \n" + output + "</s>").otherwise(output)
    )
    assert provenance_lineage(padded).tables["pairs"] == found.tables["pairs"]
    habit = texts.with_columns(output=pl.when(ours).then("Verily " + output).otherwise(output))
    quirk = row(provenance_lineage(habit), "quirks", model="f0m0", quirk="(start) Verily")
    assert (quirk["prompts"], quirk["others"]) == (60, 0)


def test_short_samples_get_the_phylolm_distance():
    samples = {"a": ["left", "left!", "left", "up"], "b": ["left", "up", "up", "up"], "c": "wxyz"}
    rows = [
        {"model": model, "item": item, "repeat": repeat, "output": output}
        for model, own in samples.items()
        for item in range(12)
        for repeat, output in enumerate(own)
    ]
    result = provenance_lineage(rows)
    assert result.settings["distance"] == "phylolm"
    distances = [r["distance"] for r in result.tables["pairs"]]
    assert distances == pytest.approx(-np.log([6 / 10, 0.001, 0.001]))


def test_the_command_writes_newick_and_draws_names_as_text(texts, cli, tmp_path):
    texts.with_columns(pl.col("model").replace("f0m0", "<b>x")).write_csv(tmp_path / "t.csv")
    tree, page = tmp_path / "t.nwk", tmp_path / "t.html"
    assert (
        cli("provenance", "lineage", tmp_path / "t.csv", "--newick", tree, "-o", page).status == 0
    )
    assert tree.read_text().endswith(");\n")
    assert tree.read_text().count(",") == 9
    assert "&lt;b&gt;x</text>" in page.read_text()
    assert "<b>x" not in page.read_text()
    with pytest.raises(UsageError, match="overwritten"):
        provenance_lineage(tmp_path / "t.csv", newick=tmp_path / "t.csv")


def test_judges_take_the_result_as_kinship(found, tmp_path):
    rows = [
        {"judge": "f0m0", "model": model, "item": i, "score": i % 5 > 0, "true_score": 1}
        for model in ("f0m1", "f1m0")
        for i in range(30)
    ]
    assert "judged_by_kin" not in codes(scorecheck.judges(rows))
    found.save(tmp_path / "lineage.json")
    for kinship in (found, tmp_path / "lineage.json", {"f0m0": "x", "f0m1": "x", "f1m0": "y"}):
        assert caveat(scorecheck.judges(rows, kinship=kinship), "judged_by_kin").models == ("f0m1",)
    with pytest.raises(UsageError, match="holds no kinship"):
        scorecheck.judges(rows, kinship=scorecheck.judges(rows))


def test_arena_takes_it_too(found):
    votes = [{"judge": "f0m0", "model_a": "f0m1", "model_b": "f1m0", "winner": w} for w in "ab" * 9]
    assert "judged_by_kin" not in codes(scorecheck.arena(votes))
    assert caveat(scorecheck.arena(votes, kinship=found), "judged_by_kin").models == ("f0m1",)


def test_real_outputs_and_their_model_labelled_families(shared):
    outputs = pl.read_parquet(shared / "texts" / "alpaca_eval_outputs.parquet")
    some = outputs.filter(
        pl.col("model").str.contains("^(claude|llama-2|zephyr)"), pl.col("prompt_id") < 200
    )
    result = provenance_lineage(some, shared / "texts" / "alpaca_eval_lineage.parquet")
    assert row(result, model="claude2-alpaca-13b")["nearest"] in ("claude-2", "claude-2.1")
    assert "model-labelled" in caveat(result, "family_labels").message


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda t: t.with_columns(item=pl.col("item") + pl.col("model")), "share 0 prompts"),
        (lambda t: t.with_columns(output=pl.lit("Yes.")), "too little text.*1,000 characters"),
        (lambda t: t.with_columns(output=pl.lit("")), "share 0 prompts"),
        (lambda t: t.filter(pl.col("model") < "f1"), "needs 3 to"),
        (lambda t: t.drop("item"), "--column item=NAME"),
    ],
)
def test_bad_input_says_what_is_needed(texts, spoil, words):
    with pytest.raises(InputError, match=words):
        provenance_lineage(spoil(texts))


def test_a_model_of_few_answers_is_left_out(texts):
    result = provenance_lineage(
        texts.filter((pl.col("model") != "f0m0") | (pl.col("item") == "q1"))
    )
    assert caveat(result, "too_little_text").models == ("f0m0",)

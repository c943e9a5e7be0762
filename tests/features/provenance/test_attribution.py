import json
import zipfile

import numpy as np
import polars as pl
import pytest
from helpers import codes, row
from scipy import sparse
from writers import answers, taste

from scorecheck import InputError, UsageError, provenance_attribute
from scorecheck.features.provenance.attribution import authorship
from scorecheck.features.provenance.style_marks import TokenStream

NONE = "none of these"
TASTES = {name: taste(np.random.default_rng(i), drift=0.6) for i, name in enumerate("abcx")}
KNOWN = answers({m: TASTES[m] for m in "abc"}, np.random.default_rng(10), range(100))
FRESH = answers(TASTES, np.random.default_rng(11), range(100, 160))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return tmp_path_factory.mktemp("attribution") / "classifier.npz"


@pytest.fixture(scope="module", autouse=True)
def found(saved):
    return provenance_attribute(KNOWN, unknown=FRESH, save=saved)


def test_ridge_solves_the_normal_equations():
    marks = sparse.random_array((60, 90), density=0.05, rng=0, format="csr", dtype=np.float32)
    authors, centred = np.arange(60) % 3, marks.toarray() - marks.mean(axis=0)
    gram = centred.T @ centred + authorship.PENALTY * np.eye(90)
    exact = np.linalg.solve(gram, centred.T @ np.eye(3)[authors])
    assert authorship.ridge(marks, authors, 3)[0] == pytest.approx(exact, abs=1e-3)


def test_the_hashes_of_format_1_stay_as_they_are():
    (marks, _), *_ = TokenStream.of(pl.Series(["Yes"])).sightings(2)
    assert marks.tolist() == [527804086269, 970349576109]


def test_batches_go_to_their_authors_and_a_stranger_to_none(found):
    assert {r["batch"]: r["model"] for r in found.tables["batches"]} == {
        **{m: m for m in "abc"},
        "x": NONE,
    }


def test_a_mismatch_counts_only_on_the_known_prompts(found, saved):
    assert row(found, "batches", batch="x")["verdict"] == "other author or prompts"
    assert ", 0 match none" in found.headline
    new = provenance_attribute(saved, unknown=FRESH.filter(model="x"))
    assert "or just the new prompts" in new.headline
    assert "new_prompts" in codes(new)
    same = answers({"x": TASTES["x"]}, np.random.default_rng(11), range(60))
    result = provenance_attribute(saved, unknown=same)
    assert row(result, "batches")["verdict"] == "no match"
    assert "new_prompts" not in codes(result)


def test_a_few_texts_match_nobody_however_many_batches_there_are(saved):
    batches = provenance_attribute(saved, unknown=FRESH.filter(pl.col("item") < "q105"))
    assert max(r["probability"] for r in batches.tables["batches"]) > 0.9
    assert "0 match a known model" in batches.headline


def test_stated_accuracy_and_probabilities_hold_on_fresh_prompts(found):
    rows = [r for r in found.tables["attributions"] if r["batch"] != "x"]
    right = np.mean([r["model"] == r["batch"] for r in rows])
    assert right > 0.7
    assert row(found, "accuracy", texts=1)["estimate"] == pytest.approx(right, abs=0.08)
    stated = np.mean([r["probability"] / (1 - r["none_probability"]) for r in rows])
    assert stated == pytest.approx(right, abs=0.08)


def test_models_that_do_not_differ_are_not_told_apart():
    same = answers(dict.fromkeys("ab", TASTES["a"]), np.random.default_rng(3), range(100))
    result = provenance_attribute(same, unknown=FRESH.filter(model="a").drop("model").head(1))
    single = row(result, "accuracy", texts=1)
    assert single["low"] < 0.5 < single["high"]
    assert result.headline.startswith("One answer cannot show")


def test_a_saved_classifier_answers_alike_and_ignores_labels_and_padding(found, saved):
    disguised = FRESH.with_columns(model=pl.lit("a"), output="  " + pl.col("output") + "<|eot_id|>")
    again = provenance_attribute(saved, unknown=disguised)
    for name in ("model", "probability"):
        assert [r[name] for r in again.tables["attributions"]] == [
            r[name] for r in found.tables["attributions"]
        ]
    assert again.tables["accuracy"] == found.tables["accuracy"]


def test_a_known_prompt_is_scored_by_the_fit_that_never_saw_it(found, saved):
    rows = provenance_attribute(saved, unknown=KNOWN).tables["attributions"]
    right = np.mean([r["model"] == r["batch"] for r in rows])
    assert right == pytest.approx(row(found, "accuracy", texts=1)["estimate"], abs=0.04)


def test_copies_of_one_text_are_one_witness(saved):
    result = provenance_attribute(saved, unknown=[FRESH["output"][0]] * 30 + ["Too short"])
    assert row(result, "batches")["n"] == 1
    assert result.tables["attributions"].rows[-1]["model"] is None
    assert "too_little_text" in codes(result)


def test_one_known_model_notices_a_change_of_layout():
    known, fresh = KNOWN.filter(model="a"), FRESH.filter(model="a").head(25)
    assert "fit a (" in provenance_attribute(known, unknown=fresh).headline
    changed = fresh.with_columns(pl.col("output").str.replace(" ", ":\n- "))
    assert "do not read like a" in provenance_attribute(known, unknown=changed).headline


def test_thorough_retrains(cli, tmp_path):
    KNOWN.filter(pl.col("item") < "q5").write_parquet(tmp_path / "k.parquet")
    done = cli("provenance", "attribute", tmp_path / "k.parquet", "--thorough", "--format", "json")
    assert [r["per_model"] for r in done.json["tables"]["sizes"]["rows"]] == [22, 45]
    assert {r["model"] for r in done.json["tables"]["left_out"]["rows"]} == set("abc")


def test_newer_cut_and_pickled_classifiers_are_refused(saved, tmp_path):
    def changed(member, write):
        with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "new", "w") as new:
            for name in old.namelist():
                with new.open(name, "w") as file:
                    write(file) if name == member else file.write(old.read(name))
        return tmp_path / "new"

    newer = json.dumps({"format": 2}).encode()
    with pytest.raises(InputError, match="format 2"):
        provenance_attribute(changed("scorecheck-classifier.json", lambda f: f.write(newer)))
    with pytest.raises(InputError, match="not a whole classifier"):
        provenance_attribute(changed("offsets.npy", lambda f: np.save(f, np.array([{}]))))
    (tmp_path / "cut").write_bytes(saved.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a whole classifier"):
        provenance_attribute(tmp_path / "cut")


def test_bad_input_says_what_is_needed(saved):
    with pytest.raises(InputError, match=r"too little text from a: 5 prompts.*needs answers to 20"):
        provenance_attribute(KNOWN.head(15))
    with pytest.raises(InputError, match="which model wrote"):
        provenance_attribute(KNOWN.drop("model"))
    with pytest.raises(InputError, match="20 characters"):
        provenance_attribute(saved, unknown=["Yes, sir."])
    with pytest.raises(UsageError, match="no column 'day'"):
        provenance_attribute(saved, unknown=FRESH, batch="day")
    with pytest.raises(UsageError, match="overwritten"):
        provenance_attribute(saved, save=saved)

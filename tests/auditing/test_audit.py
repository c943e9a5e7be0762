import numpy as np
from corpora import generations, zipf
from helpers import codes, flips, row, table, write_lines

import scorecheck


def analyses(result):
    return [section.analysis for section in result.sections]


def test_two_models_lead_with_the_comparison():
    result = scorecheck.audit(flips(100, 12, 0))
    assert analyses(result) == ["compare", "scores", "rank", "power"]
    assert result.headline == scorecheck.compare(flips(100, 12, 0)).headline
    assert {each["analysis"] for each in result.tables["skipped"]} == {
        "stability",
        "agreement",
        "similarity",
        "items",
    }


def test_what_is_skipped_is_said():
    result = scorecheck.audit([{"model": "m", "score": 0.5}])
    reasons = {r["analysis"]: r["reason"] for r in result.tables["skipped"]}
    assert (analyses(result), list(reasons)) == (
        ["scores"],
        ["compare", "rank", "power", "stability", "agreement", "similarity", "items"],
    )
    assert "only one model" in reasons["compare"]
    assert "Skipped compare and rank" in result.render()


def test_a_gate_passes_through():
    frame = table(base=[0, 1] * 20, tuned=[1] * 40)
    assert scorecheck.audit(frame, baseline="base", require="better").gate.passed
    assert not scorecheck.audit(frame, baseline="tuned", require="better").gate.passed
    assert scorecheck.audit(frame, baseline="base", require="not-worse", margin=0.02).gate.passed


def test_texts_alone_or_beside_results_are_no_error(tmp_path):
    texts = [{"model": m, "item": i, "output": f"{m} says {i}"} for m in "ab" for i in range(3)]
    assert "6 texts of 2 models, and no score" in scorecheck.audit(texts).headline
    write_lines(tmp_path / "texts.jsonl", texts)
    flips(100, 12, 0).write_csv(tmp_path / "results.csv")
    result = scorecheck.audit(tmp_path)
    assert result.headline == scorecheck.audit(flips(100, 12, 0)).headline
    assert row(result, "skipped", analysis="provenance lineage")["reason"]
    assert "skipped_files" not in codes(result)


def test_an_audit_of_texts_says_what_their_checks_saw():
    result = scorecheck.audit(generations(np.random.default_rng(0), [zipf(2000)] * 2))
    assert analyses(result) == ["provenance collapse"]
    assert row(result, "examined", code="other_prompts")["status"] == "not_run"


def test_partial_holds_for_texts(tmp_path):
    texts = [{"model": m, "item": i, "output": f"{m} says {i}"} for m in "ab" for i in range(3)]
    write_lines(path := tmp_path / "texts.jsonl", texts)
    path.write_text(path.read_text()[:-9])
    assert "5 texts of 2 models" in scorecheck.audit(path, partial=True).headline


def test_word_counts_lead_with_the_vocabulary(shared):
    result = scorecheck.audit(shared / "texts" / "pubmed_yearly_frequencies.parquet")
    assert "13.5%" in result.headline
    assert {each["status"] for each in result.tables["questions"]} == {"not_applicable"}


def test_a_numeric_column_named_like_texts_does_not_hide_a_leaderboard():
    rows = [{"model": m, "generation": 1, "math": s, "code": s} for m, s in (("a", 40), ("b", 60))]
    assert "scores" in analyses(scorecheck.audit(rows))

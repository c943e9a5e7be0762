import csv
import shutil

import openpyxl
import polars as pl
import pytest
from helpers import caveat, codes, flips, row, table, write

import scorecheck
from scorecheck import exporting

SUFFIXES = ["parquet", "csv", "tsv", "jsonl", "json", "xlsx"]
LOGS = [
    "logs-current/lm-eval/arith_two_filters",
    "logs-current/lm-eval/mmlu100_cloze",
    "logs-current/inspect",
    "logs/lm_eval/v0.4.8_results_only",
    "logs/lm_eval/v0.4.9_mmlu_pro_plus",
    "logs/helm/bbq",
    "logs/promptfoo/2024-10_simple-cli",
    "logs/swe_bench",
    "logs/openai_evals",
]


def essence(result):
    rows = [dict(r) for section in result.sections for t in section.tables.values() for r in t]
    caveats = [c for c in result.caveats if c.code not in ("guessed", "skipped_files")]
    return result.headline, caveats, rows


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("folder", LOGS)
def test_reading_the_output_gives_the_same_audit(shared, tmp_path, folder, suffix):
    scorecheck.convert(shared / folder, output=tmp_path / f"out.{suffix}")
    headline, caveats, rows = essence(scorecheck.audit(shared / folder))
    again = essence(scorecheck.audit(tmp_path / f"out.{suffix}"))
    assert again[:2] == (headline, caveats)
    assert again[2] == [pytest.approx(each) for each in rows]


def test_with_no_output_it_says_what_was_recognised(cli, shared):
    done = cli("convert", shared / LOGS[0])
    words = (
        "lm-eval 0.4.13",
        "2 models",
        "arith_two_filters",
        "exact_match",
        "strict-match",
        "240",
    )
    assert [word for word in words if word not in " ".join(done.out.split())] == []


@pytest.fixture
def formulas():
    texts = ["=1+1", "+1", "-2", "@SUM(A1)", "'=kept", "http://example.org", "007"]
    return table(
        {"item": texts, "output": texts, "=extra": texts}, **{"=cmd()": [-1.5, 2, 3, 4, 5, 6, 7]}
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_awkward_text_comes_back_unchanged(tmp_path, formulas, suffix):
    scorecheck.convert(formulas, output=tmp_path / f"out.{suffix}")
    assert [path.name for path in tmp_path.iterdir()] == [f"out.{suffix}"]
    assert scorecheck.load(tmp_path).responses.select(formulas.columns).rows() == formulas.rows()


def test_a_spreadsheet_sees_text_as_text_and_numbers_as_numbers(tmp_path, formulas):
    scorecheck.convert(formulas, output=tmp_path / "out.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx")["responses"].rows
    for cells in rows:
        kinds = {name.value: cell.data_type for name, cell in zip(header, cells, strict=True)}
        assert (kinds.pop("score"), set(kinds.values())) == ("n", {"s"})

    scorecheck.convert(formulas, output=tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [cell for cells in rows for cell in cells if cell.startswith(tuple("=+-@"))] == ["-1.5"]


def test_a_text_too_long_for_a_cell_is_reported(tmp_path):
    result = scorecheck.convert(
        table({"output": ["x" * 40_000]}, m=[1]), output=tmp_path / "a.xlsx"
    )
    assert "1 texts were cut" in caveat(result, "shortened").message


def test_no_output_overwrites_an_input(cli, tmp_path):
    path = write(tmp_path / "a.csv", flips(10, 1, 1).write_csv())
    (tmp_path / "link.csv").symlink_to(path)
    before = path.read_bytes()
    for given, output in [(path, path), (tmp_path, path), (path, tmp_path / "link.csv")]:
        assert (cli("convert", given, "--output", output).status, path.read_bytes()) == (2, before)


def test_a_failed_write_leaves_nothing_and_spoils_nothing(cli, tmp_path, monkeypatch):
    def fill_the_disk(frame, path):
        path.write_text("half")
        if "harness" in frame.columns:
            raise OSError(28, "No space left on device")

    monkeypatch.setitem(exporting._WRITERS, ".csv", fill_the_disk)
    old = write(tmp_path / "out.csv", "old")
    done = cli("convert", "--demo", "--output", old)
    assert (done.status, "No space" in done.err) == (2, True)
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old")


def test_the_main_table_stands_alone_and_stale_companions_are_ignored(cli, tmp_path):
    assert cli("convert", "--demo", "--output", tmp_path / "out.parquet").status == 0
    moved = shutil.copy(tmp_path / "out.parquet", tmp_path / "alone.parquet")
    assert row(scorecheck.scores(moved), model="360M")["estimate"] == 0.85
    scorecheck.convert(table(other=[1, 0]), output=tmp_path / "out.parquet")
    assert row(scorecheck.scores(tmp_path / "out.parquet"))["model"] == "other"


def test_a_newer_format_is_refused(cli, tmp_path):
    cli("convert", "--demo", "--output", tmp_path / "out.parquet")
    runs = pl.read_parquet((tmp_path / "out.runs.parquet").read_bytes())
    runs.with_columns(scorecheck_format=2).write_parquet(tmp_path / "out.runs.parquet")
    assert "Upgrade" in cli("scores", tmp_path / "out.parquet").err


def test_logs_of_different_harnesses_pair_on_their_questions(shared):
    (inspect,) = (shared / "logs-current/inspect").glob("*.json")
    lm_eval = shared / "logs-current/lm-eval/mmlu100_letter/HuggingFaceTB__SmolLM2-135M-Instruct"
    result = scorecheck.compare(lm_eval, inspect)
    found = {r["metric"]: (r["n"], r["paired"]) for r in result.tables["comparisons"]}
    assert found == {"acc vs choice": (20, True), "acc vs first_letter": (20, True)}
    assert "harness (lm-eval and Inspect)" in caveat(result, "settings_differ").message
    assert "different_items" in codes(result)
    with pytest.raises(scorecheck.InputError, match="no benchmark, metric or question in common"):
        scorecheck.compare(lm_eval, shared / "logs/inspect/json/data_arc_qwen.json")

import polars as pl
import pytest
from helpers import given, row, write

from scorecheck import InputError, board, load


@pytest.mark.parametrize(
    ("name", "n", "r"),
    [
        ("open_llm_v2_api_2025-03-21.csv", 3793, "0.64117"),
        ("open_llm_v2_contents_2025-02.csv", 3182, "0.6692"),
    ],
)
def test_the_open_llm_leaderboards_own_layouts(shared, name, n, r):
    result = board(shared / "boards" / "originals" / name, where={"merged": False, "moe": False})
    assert (row(result, "scaling")["n"], row(result, "scaling")["r"]) == (n, given(r))


def test_an_arena_table_keeps_a_repeated_name_apart(shared):
    scores = load(shared / "boards" / "originals" / "lmarena_text_2025-08-06.csv").scores
    first = scores.row(0, named=True)
    assert (first["model"], first["score"]) == ("Gemini-2.5-Pro", 1470)
    assert 2 < first["se"] < 3
    assert scores.filter(pl.col("model").cast(pl.String).str.starts_with("Yi-34B-Chat")).height == 2


def test_livebenchs_files_give_the_tidy_tables_scores(shared):
    ours, tidy = (
        load(shared / "boards" / name).scores.select(
            "model", "benchmark", "version", "category", "score"
        )
        for name in ("originals/livebench", "livebench.parquet")
    )
    assert set(ours.rows()) == {
        each for each in tidy.rows() if each[2] in set(ours["version"].unique())
    }


def test_the_file_behind_swe_benchs_site(tmp_path):
    def result(name, resolved, *tags):
        return {"folder": f"20250101_{name}", "name": name, "resolved": resolved, "tags": tags}

    results = [
        result("a", 70.2, "System: Attempts - 2+"),
        result("b", 65, "System: Attempts - 1"),
        result("c", 50),
    ]
    path = write(
        tmp_path / "leaderboards.json", {"leaderboards": [{"name": "Verified", "results": results}]}
    )
    found = board(path)
    assert [(each["attempts"], each["best"]) for each in found.tables["attempts"]] == [
        ("one", 65), ("several", 70.2), ("unstated", 50),
    ]  # fmt: skip
    with pytest.raises(InputError, match="not laid out"):
        load(write(path, {"leaderboards": [{"name": "Verified"}]}))


def test_a_table_of_models_lends_its_columns(tmp_path):
    rows = "".join(f"m{m},{20 + 5 * m},{30 + 4 * m}\n" for m in range(10))
    scores = write(tmp_path / "scores.csv", f"model,quiz,exam\n{rows}")
    sizes = write(
        tmp_path / "models.csv",
        "model,parameters\n" + "".join(f"m{m},{2**m}B\n" for m in range(10)),
    )
    assert row(board(scores, sizes), "scaling")["r"] == pytest.approx(1)

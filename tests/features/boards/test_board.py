import numpy as np
import polars as pl
import pytest
from helpers import caveat, given, row

from scorecheck import InputError, board

PLAIN = {"merged": "false", "moe": "false"}
NAIVE = {
    "ifeval": (315, 376, 657, 699, 1843, 1913),
    "bbh": (330, 306, 657, 582, 1849, 1508),
    "math_lvl5": (255, 245, 523, 526, 1470, 1144),
    "gpqa": (194, 136, 462, 250, 1574, 478),
    "musr": (313, 326, 634, 651, 1476, 1264),
    "mmlu_pro": (360, 334, 774, 659, 1884, 1380),
}


@pytest.fixture(scope="module")
def open_llm(shared):
    return board(shared / "boards" / "open_llm_v2.parquet", where=PLAIN, practices=True)


def test_scaling_and_quartiles(open_llm):
    own = row(open_llm, "scaling")
    assert (own["n"], own["r"]) == (3793, given("0.64117"))
    assert own["high"] - own["low"] > 0.08  # twice the width for independent entries
    quartiles = open_llm.tables["quartiles"]
    assert [each["n"] for each in quartiles] == [961, 1633, 258, 941]
    assert [each["mean"] for each in quartiles] == [
        *map(given, ("10.96", "21.31", "24.29", "30.32"))
    ]
    assert caveat(open_llm, "merges").count == 1115
    assert open_llm.tables["submitters"].rows[0]["entries"] == 197


def test_the_naive_counts_differ_and_the_test_is_quiet(open_llm):
    for name, counts in NAIVE.items():
        rows = [row(open_llm, "thresholds", benchmark=name, window=w) for w in (1, 2, 5)]
        assert tuple(each[side] for each in rows for side in ("below", "above")) == counts
        assert rows[0]["verdict"] == "none seen"


def test_practices_are_not_identified(open_llm):
    assert open_llm.headline.startswith("This board cannot identify prompt cherry-picking")
    assert np.ptp([each["cherry_picking"] for each in open_llm.tables["fits"]]) > 0.6
    assert len(open_llm.tables["recovery"]) == 9


def test_a_planted_nudge_is_found(shared):
    table = pl.read_parquet(shared / "boards" / "open_llm_v2.parquet")
    table = table.filter(~pl.col("merged"), ~pl.col("moe"), pl.col("params_b") > 0)
    scores = table["musr"].to_numpy().copy()
    moved = np.flatnonzero((scores >= 9) & (scores < 10))[:76]
    scores[moved] += 1
    result = board(table.with_columns(musr=scores))
    assert "pile up just above a threshold on musr" in result.headline
    assert result.tables["each_threshold"].rows[0]["threshold"] == 10


def test_both_rescorings_are_found_unprompted(shared):
    result = board(shared / "boards" / "open_llm_v2_history.parquet")
    assert [
        (each["benchmark"], each["date"], each["changed"], each["shared"], round(each["mean"], 2))
        for each in result.tables["changes"]
    ] == [
        ("math_lvl5", "2024-11-09", 1214, 1730, 0.58),
        ("math_lvl5", "2025-02-16", 3487, 3818, 4.3),
    ]
    assert len({each["model"].split(" (")[0] for each in result.tables["delisted"]}) >= 37


def test_ratings_shift_and_drift_but_are_not_rescored(shared):
    result = board(shared / "boards" / "arena_text_history.parquet")
    assert {each["kind"] for each in result.tables["changes"]} == {"scale shift"}
    assert row(result, "changes", date="2025-06-03")["mean"] == pytest.approx(10, abs=0.5)
    assert "<svg" in result.render("html")


def test_snapshots_with_planted_changes():
    def day(date, models, digits, bonus=0):
        return [
            {
                "model": f"m{m}",
                "benchmark": "quiz",
                "date": date,
                "score": round(30 + m * 2.3171 + bonus * (m % 2), digits),
            }
            for m in models
        ]

    quiet = day("2025-01-01", range(20), 1) + day("2025-02-01", range(22), 4)
    assert not board(quiet).tables["changes"].rows
    result = board(quiet + day("2025-03-01", range(21), 4, bonus=3))
    assert (row(result, "changes")["changed"], row(result, "delisted")["model"]) == (10, "m21")


@pytest.mark.usefixtures("short_chains")
def test_saturation_ties_omissions_and_entries_above_their_size():
    size = np.geomspace(1, 100, 30)
    level = 40 + 10 * np.log(size) + np.sin(np.arange(30)) + 25 * (np.arange(30) == 3)
    table = pl.DataFrame(
        {
            "model": [f"m{m}" for m in range(30)],
            "params_b": size,
            "easy": np.minimum(level + 25, 99),
            "hard": [None if m == 20 else value - 20 for m, value in enumerate(level)],
        }
    )
    result = board(table)
    easy, hard = (row(result, "saturation", benchmark=name) for name in ("easy", "hard"))
    assert easy["saturated"]
    assert not hard["saturated"]
    assert easy["n_tied"] > hard["n_tied"]
    assert [(each["model"], each["benchmark"]) for each in result.tables["omissions"]] == [
        ("m20", "hard")
    ]
    assert [each["model"] for each in result.tables["sizes"] if each["far_above"]] == ["m3"]
    with pytest.raises(InputError, match="50 or more"):
        board(table, practices=True)

"""What is said of a leaderboard is borne out by it, and each step can be followed as it stands."""

import re
import shlex

import numpy as np
import polars as pl
import pytest
from helpers import ROOT, caveat, codes, row, write

from scorecheck import audit, board, decide, predict

pytestmark = pytest.mark.usefixtures("short_chains")


def contests():
    """Twelve entries on one board and ten on an easier one, of which five are on both."""
    rows = [(f"a{m}", "hard", 20.0 + 3 * m, "pass@1" if m < 11 else "5") for m in range(12)]
    rows += [(f"b{m}", "easy set", 70.0 + 4 * m, "pass@1") for m in range(5)]
    rows += [(f"a{m}", "easy set", 50.0 + 3 * m, "pass@1") for m in range(5)]
    names = ["model", "benchmark", "score", "attempts"]
    return pl.DataFrame(rows, names, orient="row").with_columns(n=2000)


def ladder(**more):
    level = np.linspace(30, 70, 12)
    wobble = np.random.default_rng(0).normal(0, 1, (4, 12))
    scores = dict(zip(["math", "code", "mmlu", "gpqa"], level + wobble, strict=True))
    return pl.DataFrame({"model": [f"m{m}" for m in range(12)], **scores, **more})


def options_in(step):
    return shlex.split(step[step.index("--") :].removesuffix("."))


def test_separate_boards_are_not_averaged():
    result = decide(contests())
    first = result.tables["choices"].rows[0]
    assert (first["model"], first["estimate"]) == ("a11", pytest.approx(53, abs=1))
    assert {each["predicted_share"] for each in result.tables["choices"]} == {0}
    assert "12 on hard" in result.headline
    assert "separate_boards" in codes(result)
    whole = board(contests())
    assert whole.headline.startswith("a11 leads 12 entries on hard")
    assert [each["leader"] for each in whole.tables["saturation"]] == ["b4", "a11"]
    assert not any("leads" in finding for finding in predict(contests()).findings)


def test_weights_choose_a_board_or_ask_for_an_average():
    assert "10 on easy set" in decide(contests(), weight={"easy set": 1}).headline
    assert len(decide(contests(), weight={"easy set": 1, "hard": 1}).tables["choices"]) == 17


def test_the_steps_for_another_board_and_for_one_attempt_can_be_followed(cli, tmp_path):
    contests().write_csv(path := tmp_path / "scores.csv")
    result = audit(path)
    for verdicts, leader in ((result.findings[0], "b4"), (result.next[0], "a10")):
        followed = cli("decide", path, *options_in(verdicts), "--format", "json").json
        assert followed["tables"]["choices"]["rows"][0]["model"] == leader


def test_swe_benchs_boards_are_decided_on_the_largest(shared):
    result = audit(shared / "boards" / "swebench_leaderboards.parquet")
    first = result.sections[0].tables["choices"].rows[0]
    assert first["low"] < 78.8 < first["high"]
    assert "162 on Verified, but cannot be told apart" in result.headline
    assert result.next[0].endswith("--where attempts=1.")


def test_dollars_are_not_averaged_with_percentages_unless_asked():
    table = ladder(earned_dollars=[9000.0, *np.linspace(500, 900, 11)])
    result = decide(table)
    assert [*result.settings["weights"]] == ["code", "gpqa", "math", "mmlu"]
    assert caveat(result, "unlike_measures").examples == ("earned_dollars",)
    asked = decide(table, weight={"earned_dollars": 3, "math": 1})
    assert asked.tables["choices"].rows[0]["model"] == "m0"
    assert "unlike_measures" not in codes(asked)


def test_a_lead_that_is_mostly_predicted_is_no_all_clear():
    shy = pl.DataFrame({"model": "shy", "math": 97.0})
    table = pl.concat([ladder(), shy], how="diagonal")
    result = audit(table)
    assert re.match("shy .*75%.* predicted, not measured", result.headline)
    assert "both report, shy is ahead of m11 on 1 and behind on 0" in result.findings[0]
    assert row(result, "questions", key="noise")["status"] != "ok"
    assert not any("No change in any one weight" in finding for finding in result.findings)
    assert "75% of its average is predicted" in board(table).headline


def test_the_command_that_doubles_a_weight_keeps_the_others(cli, tmp_path):
    text = "model,math,code,mmlu|a,70,70,70|b,76,66,66|c,50,50,50|d,40,40,40|e,30,30,30|f,9,9,20"
    path = write(tmp_path / "scores.csv", text.replace("|", "\n"))
    command = row(audit(path), "questions", key="choices")["next"]
    followed = cli(*shlex.split(command)[1:], "--format", "json").json
    assert followed["tables"]["choices"]["rows"][0]["model"] == "b"
    assert len(followed["settings"]["weights"]) == 3


def test_a_chance_that_rests_on_an_assumed_error_says_so():
    table = pl.DataFrame({"model": [*"ABC"], "math": [80, 79, 72], "code": [80, 80, 72]})
    assert decide(table).headline.endswith("if each test has about 500 items.")
    assert "500" not in decide(table.with_columns(math_se=2, code_se=2)).headline


@pytest.mark.parametrize(
    ("column", "code", "step"),
    [
        ({"quiz": np.linspace(0.1, 0.9, 12)}, "doubtful_scale", "Check the scale of quiz: "),
        ({"quiz": [705, *range(40, 51)]}, "out_of_range", "Mend m0's score on quiz"),
        ({"quiz": np.linspace(80, 20, 12)}, "doubtful_direction", "--lower-is-better quiz"),
        ({"wer": np.linspace(20, 80, 12)}, "doubtful_direction", "--higher-is-better wer"),
    ],
)
def test_a_remedy_names_what_it_is_about(column, code, step):
    assert step in caveat(decide(ladder(**column)), code).remedy


def test_a_board_takes_cluster_none(short_chains):
    path = ROOT / "examples" / "simulated_board.csv"
    assert decide(path, cluster="none").headline == decide(path).headline


def test_a_board_is_led_on_whatever_counts():
    versions = ladder().rename({"math": "math_v1", "code": "math_v2"})
    assert board(versions, weight={"math_v1": 1}).headline.startswith("m11 leads 12 entries")
    two_metrics = pl.concat(contests().with_columns(metric=pl.lit(name)) for name in ("acc", "f1"))
    assert board(two_metrics).headline.startswith("a11 leads 12 entries on hard")


def test_every_predicted_limit_is_named():
    table = pl.concat([ladder(), pl.DataFrame({"model": "shy", "math": 97.0})], how="diagonal")
    found = caveat(decide(table, min={"code": 40, "gpqa": 40}), "predicted_limit")
    assert found.remedy == "Run shy on code and gpqa."


def test_similar_benchmarks_are_told_apart_from_similar_models():
    table = ladder().unpivot(index="model", variable_name="benchmark", value_name="score")
    table = table.with_columns(pl.col("model").replace("m0", "M1"))
    assert {"likely_aliases", "similar_names"} & codes(board(table)) == {"likely_aliases"}
    found = caveat(
        board(table.with_columns(pl.col("benchmark").replace("code", "MATH"))), "similar_names"
    )
    assert found.message == "'MATH' and 'math' are taken as different benchmarks."

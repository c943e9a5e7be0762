import json
import shlex
import sys
import threading
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import caveat, codes, given, row, write
from scipy.stats import hypergeom

import scorecheck
from scorecheck import InputError, UsageError, adjudicate
from scorecheck.data.verdicts import Scale
from scorecheck.features.adjudication import sampling


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def graded(*groups):
    """Each group is a count, five judges' verdicts, and the truth."""
    units = [(stated, truth) for count, stated, truth in groups for _ in range(count)]
    return pl.DataFrame(
        {"model": "m", "item": f"q{item}", "judge": f"j{judge}", "score": int(score)}
        | {"true_score": truth, "output": f"=answer {item}"}
        for item, (stated, truth) in enumerate(units)
        for judge, score in enumerate(stated)
    )


PANEL = graded((20, "11100", 0), (20, "11110", 1), (100, "11111", 1), (60, "00000", 0))
SMALL = graded((2, "11100", 0), (2, "11111", 1))


def truth(case):
    return 20 <= int(case["item"][1:]) < 140


def drawn(result):
    return [each["item"] for each in result.tables["checks"]]


def script(body):
    return f"sh {shlex.quote(str(write(Path('my check.sh'), body)))}"


def test_splits_come_first_and_a_larger_budget_extends_a_smaller():
    small, large = (adjudicate(PANEL, oracle="gold", budget=size) for size in (20, 50))
    assert [each["checked"] for each in small.tables["strata"]] == [12, 4, 4]
    assert [each["checked"] for each in large.tables["strata"]] == [20, 20, 10]
    assert drawn(large)[:20] == drawn(small)
    assert drawn(adjudicate(PANEL.reverse(), oracle="gold", budget=20)) == drawn(small)
    assert drawn(adjudicate(PANEL, oracle="gold", budget=20, seed=1)) != drawn(small)
    assert (row(small)["majority"], row(small)["estimate"]) == (given("0.7"), given("0.6"))
    assert row(small, "rates", rate="minority right")["estimate"] == 0.5
    assert row(small, "rates", rate="unanimous and wrong")["high"] > 0.5
    outcomes = large.tables["minority"].to_polars()["outcome"].to_list()
    assert outcomes == ["right"] * 40 + ["wrong"] * 20
    assert len(small.tables["minority"]) == 60
    assert "unchecked_stratum" in codes(adjudicate(PANEL, oracle="gold", budget=2), "blocker")


def test_checking_everything_gives_the_true_scores_own_interval():
    rows = graded((10, "11111", 0), (10, "11100", 0), (30, "11111", 1))
    result = adjudicate(rows, oracle="gold")
    plain = row(scorecheck.scores(rows.unique("item").select("model", "item", score="true_score")))
    for name in ("estimate", "se", "low", "high"):
        assert row(result)[name] == pytest.approx(plain[name])
    assert row(result)["these_low"] == row(result)["these_high"] == pytest.approx(0.6)
    assert row(result, "rates", rate="unanimous and wrong")["estimate"] == 0.25


@pytest.mark.parametrize("errors", [0, 1, 8])
def test_limits_are_near_the_hypergeometric_ones(errors):
    values, zeros = 1.0 * (np.arange(1000) < errors), np.zeros(1000)
    found = sampling.total(values, zeros.astype(int), np.arange(1000) < 40, zeros, zeros + 1, 0.95)
    exact = (hypergeom.cdf(errors, 1000, np.arange(1001), 40) > 0.025).sum() - 1
    assert found.estimate == 25 * errors
    assert found.high == pytest.approx(exact, rel=0.02)


def test_the_estimate_is_unbiased_and_covers():
    rng, stratum, zeros = (
        np.random.default_rng(1),
        np.repeat([0, 1, 2], [40, 60, 400]),
        np.zeros(500),
    )
    values, found = 1.0 * (rng.random(500) < np.array([0.4, 0.2, 0.02])[stratum]), []
    for _ in range(200):
        seen = np.isin(np.arange(500), sampling.queue(stratum, rng.random(500))[:60])
        found.append(sampling.total(values, stratum, seen, zeros, zeros + 1, 0.95))
    estimate, _, low, high = np.array(found).T
    assert abs(estimate.mean() - values.sum()) < 2 * estimate.std() / 200**0.5
    assert np.mean((low <= values.sum()) & (values.sum() <= high)) >= 0.93


def test_grades_agree_within_a_quarter_of_the_scale():
    result = adjudicate(graded((3, "889", 8), (1, "992", 2)), oracle="gold")
    assert [each["units"] for each in result.tables["strata"]] == [1, 0, 3]
    assert (row(result)["estimate"], row(result)["unit"]) == (given("6.5"), "raw")
    assert row(result, "minority")["said"] == row(result, "minority")["oracle"] == "2"


def test_pairs_are_shown_blind_and_in_one_order():
    votes = [
        {"item": 1, "judge": judge, "model_a": a, "model_b": b, "winner": winner, "gold": "y"}
        for judge, a, b, winner in ["pxyx", "pyxx", "qyxx", "ryxy"]
    ]
    items = [
        {"id": 1, "model": m, "response": f"by {m}", "test": "t", "gold": "y", "is_correct": 1}
        for m in "yx"
    ]
    seen = []
    result = adjudicate(votes, items=items, oracle=lambda case: seen.append(case) or "B")
    assert seen[0].pop("check") == row(result, "checks")["check"]
    sides = {"model_a": "x", "model_b": "y", "output_a": "by x", "output_b": "by y"}
    assert seen == [{"item": "1", "test": "t", **sides}]
    assert (row(result, model="y")["majority"], row(result, model="y")["estimate"]) == (0, 1)
    assert row(result, "minority").items() >= {"judge": "r", "outcome": "right"}.items()
    assert caveat(result, "withheld_columns").count == 2
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("stated", "first", "second", "share"),
    [
        ("B", "B", "C", 1),
        ("b", "B", "C", 0),
        ("Model 2", "model_2", "model_3", 1),
        ("\x1b[32m**Draw**\x1b[0m", "x", "y", 0.5),
    ],
)
def test_a_name_is_told_from_a_place(stated, first, second, share):
    assert Scale(pairs=True).read(stated, {"model_a": first, "model_b": second}) == share


def test_the_oracle_sees_each_repeats_answer_and_no_judges_text():
    rows = pl.concat(SMALL.with_columns(repeat=pl.lit(each), output=pl.lit(each)) for each in "AB")
    assert row(adjudicate(rows, oracle=lambda case: case["output"] == "A"))["estimate"] == 0.5
    result = adjudicate(SMALL.with_columns(output="judge"), oracle=lambda case: "output" in case)
    assert (row(result)["estimate"], caveat(result, "no_texts").count) == (0, 4)


def test_unresolved_checks_widen_the_interval_to_any_outcome():
    def oracle(case):
        return truth(case) if int(case["item"][1:]) >= 15 else sys.exit("no")

    result = adjudicate(PANEL, oracle=oracle, budget=200)
    score = row(result)
    assert (score["if_against"], score["if_for"]) == (given("0.600"), given("0.675"))
    assert (score["these_low"], score["these_high"]) == (given("0.600"), given("0.675"))
    assert "from 60.0% to 67.5%" in caveat(result, "unresolved_checks").message
    assert result.blocked


@pytest.mark.parametrize(
    ("body", "note"),
    [
        ("echo pass; echo token=abcdefgh123 >&2; exit 3", "exit status 3: [redacted]"),
        ("echo maybe", "unreadable reply: 'maybe' is not pass, fail or a number from 0 to 1"),
        ("echo 7", "unreadable reply: '7' is not pass, fail or a number from 0 to 1"),
        ("", "no verdict"),
    ],
)
def test_a_failing_command_is_unresolved(body, note):
    result = adjudicate(SMALL, oracle=script(body), budget=1)
    assert (row(result, "checks")["note"], row(result)["estimate"]) == (note, None)
    assert result.blocked


def test_a_time_out_ends_the_commands_children_and_leaves_a_function_behind():
    result = adjudicate(
        SMALL, oracle=script("(sleep 0.3; touch late) & wait"), budget=1, timeout=0.1
    )
    assert row(result, "checks")["note"] == "timed out after 0.1 s"
    time.sleep(0.4)
    assert not Path("late").exists()
    done = threading.Event()
    result = adjudicate(SMALL, oracle=lambda case: done.wait(), budget=1, timeout=0.01)
    done.set()
    assert row(result, "checks")["outcome"] == "unresolved"


def test_a_command_gets_json_and_no_shell_and_is_asked_once(cli):
    SMALL.with_columns(output=pl.lit("$(touch hit)")).write_csv("in.csv")
    body = """cat >> "$1"; echo chatter; echo '{"verdict": false, "evidence": "2 failed"}'"""
    command = (
        "adjudicate",
        ".",
        "--oracle",
        f"{script(body)} .asked ; touch hit",
        "--format",
        "json",
    )
    first, again = cli(*command, "--budget", 3).json, cli(*command).json
    asked = [json.loads(line) for line in Path(".asked").read_text().splitlines()]
    assert [set(case) for case in asked] == [{"check", "item", "model", "output"}] * 4
    assert not Path("hit").exists()
    assert first["tables"]["checks"]["rows"][0]["note"] == "2 failed"
    assert "Reused 3 checks from the checks file." in again["findings"]
    assert (
        row(adjudicate("in.csv", oracle=f"{script('echo 1')} .asked ; touch hit"))["estimate"] == 1
    )


def test_checks_outlast_an_interruption_and_a_cut_line():
    calls = []

    def oracle(case):
        calls.append(case["item"])
        if len(calls) == 6:
            raise KeyboardInterrupt
        return truth(case)

    options = {"oracle": oracle, "budget": 10, "resume": (path := Path("kept.jsonl"))}
    with pytest.raises(KeyboardInterrupt):
        adjudicate(PANEL, **options)
    path.write_bytes(path.read_bytes()[:-20])
    result = adjudicate(PANEL, **options)
    assert calls[6:] == drawn(result)[4:]
    adjudicate(PANEL, **options)
    assert len(calls) == 12
    adjudicate(PANEL.with_columns(output=pl.lit("another answer")), **options)
    assert len(calls) == 22
    for content, stated in (
        ("a,b\n", "line 1: This is not"),
        ('{"scorecheck_checks": 2}', "Upgrade"),
    ):
        with pytest.raises(InputError, match=stated):
            adjudicate(PANEL, **options | {"resume": write(path, content)})
        assert path.read_text() == content


def test_a_named_function_may_print(cli):
    SMALL.write_csv("in.csv")
    write(Path("mine.py"), "def check(case):\n    print('hello')\n    return 'fail'\n")
    outcome = cli("adjudicate", "in.csv", "--oracle", "python:mine.py:check", "--format", "json")
    assert outcome.json["tables"]["scores"]["rows"][0]["estimate"] == 0


def test_a_sheet_goes_out_blind_and_comes_back(cli):
    assert row(adjudicate(PANEL, export="s.csv", budget=30, seed=4))["estimate"] is None
    sheet = pl.read_csv("s.csv")
    assert sheet.columns == ["check", "item", "model", "output", "label", "note", "sheet"]
    assert sheet["output"].str.starts_with("'=answer").all()
    labels = ["Pass" if truth(case) else "no" for case in sheet.to_dicts()]
    sheet.with_columns(label=pl.Series(labels)).slice(2).write_csv("s.csv")
    part = adjudicate(PANEL, labels="s.csv", export="rest.csv")
    assert caveat(part, "unresolved_checks").count == 2
    rest = pl.read_csv("rest.csv").with_columns(label=pl.Series(labels[:2]))
    whole = adjudicate(PANEL, labels=["s.csv", rest])
    assert (
        whole.tables["scores"]
        == adjudicate(PANEL, oracle="gold", budget=30, seed=4).tables["scores"]
    )
    with pytest.raises(InputError, match="row 1: 'pas' is not pass"):
        adjudicate(PANEL, labels=rest.with_columns(label=pl.lit("pas")))
    with pytest.raises(InputError, match="seed 4, not 0"):
        adjudicate(PANEL, labels="s.csv", seed=0)
    with pytest.raises(UsageError, match="someone's labels"):
        adjudicate(PANEL, export="s.csv")
    assert (
        "overwritten"
        in cli("adjudicate", "x", "--labels", "s.csv", "-o", "s.csv", "--format", "json").err
    )


@pytest.mark.parametrize(
    ("options", "stated"),
    [
        ({"budget": 0}, "number of checks"),
        ({"timeout": -1}, "time-out"),
        ({"oracle": "./no-such-oracle"}, "not a program"),
        ({"oracle": "sh 'open"}, "quotes"),
        ({"oracle": "gold", "column": {"true_score": ""}}, "no gold labels"),
        ({"items": [{"item": "other", "question": "?"}]}, "same ids"),
    ],
)
def test_bad_options_are_explained(options, stated):
    with pytest.raises(scorecheck.ScorecheckError, match=stated):
        adjudicate(SMALL.drop("true_score"), **options)


def test_llmbar(shared):
    path, items = (shared / "judges" / f"llmbar_{name}.parquet" for name in ("verdicts", "items"))
    texts = {each["item_id"]: each for each in pl.read_parquet(items).to_dicts()}
    rows = pl.read_parquet(path).filter(strategy="Vanilla")
    rows = rows.filter(pl.col("judge").n_unique().over("item_id") == 6)

    def oracle(case):
        own = texts[case["item"]]
        assert "gold" not in case
        assert (case["question"], case["output_b"]) == (own["instruction"], own["output_2"])
        return f"output_{own['gold']}"

    result = adjudicate(rows, items=items, oracle=oracle, budget=100)
    assert result.tables["scores"] == adjudicate(rows, oracle="gold").tables["scores"]
    lead = (2 * (pl.col("choice") == pl.col("gold")) - 1).mean().alias("lead")
    leads = rows.group_by("item_id", "judge").agg(lead).group_by("item_id").agg(pl.sum("lead"))
    start = row(result, "curve", method="split verdicts first", calls=0)
    assert start["accuracy"] == pytest.approx((leads["lead"].sign().mean() + 1) / 2)
    for method in ("split verdicts first", "random checking"):
        assert row(result, "curve", method=method, calls=start["n"])["accuracy"] == given("1")


@pytest.mark.parametrize(
    ("wins", "ending"),
    [
        (54, "Whether it is ahead of y is undecided."),
        (75, "by majority vote."),
        (25, "The checks put y clearly above it."),
    ],
)
@pytest.mark.parametrize("pairs", [True, False])
def test_the_headline_says_what_is_left_of_the_favourites_lead(wins, ending, pairs):
    if pairs:
        rows = [
            {"item": i, "model_a": "x", "model_b": "y", "judge": "j"}
            | {"winner": "ab"[i >= 80], "gold": "ab"[i >= wins]}
            for i in range(100)
        ]
    else:
        rows = [
            {"item": i, "model": model, "judge": "j", "score": i < stated, "true_score": i < true}
            for model, stated, true in (("x", 80, wins), ("y", 50, 50))
            for i in range(100)
        ]
    assert adjudicate(rows, oracle="gold", budget=200).headline.endswith(ending)

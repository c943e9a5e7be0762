"""What a store tells other commands: its settings, whose failures it holds, and what is to come."""

import re

import polars as pl
import pytest
from helpers import ONCE, caveat, codes

import scorecheck

ITEMS = [{"question": f"Add {n} and 7", "gold": n + 7} for n in range(40)]
CODES = {"instrument_changed", "settings_differ"}


def number_in(prompt):
    return int(re.findall(r"Add (\d+)", prompt)[-1])


def adder(prompt, temperature):
    n = number_in(prompt)
    return f"Answer: {n + 7 + (n % 8 < 1 + 5 * temperature)}"


def other(prompt):
    n = number_in(prompt)
    return f"Answer: {n + 7 + (n % 5 == 0)}"


def harsh(prompt):
    return "Verdict: PASS" if number_in(prompt) % 3 == 0 else "Verdict: FAIL"


def kind(prompt):
    return "Verdict: PASS" if number_in(prompt) % 9 else "Verdict: FAIL"


def broken(*arguments):
    raise ValueError("broken")


@pytest.fixture
def store(tmp_path):
    def run(name, **options):
        scorecheck.run(**{"items": ITEMS, "model": adder, **ONCE, **options}, store=tmp_path / name)
        return tmp_path / name

    return run


def to_come(path):
    rows = scorecheck.load(path).responses.filter(pl.col("status") == "not_run")
    assert rows["score"].is_null().all()
    return rows


def statuses(path):
    return set(scorecheck.load(path).runs["status"])


@pytest.mark.parametrize(
    ("before", "after", "verdicts"),
    [
        ({}, {"temperature": 1}, "temperature 1 against 0"),
        ({"temperature": 1}, {"temperature": 1, "top_p": 0.9}, "top-p 0.9 against default"),
        ({}, {"stop": "END"}, 'stop strings ["END"] against default'),
        ({}, {"template": "plain"}, "prompt plain against question"),
    ],
)
def test_two_stores_of_one_model_show_what_changed(store, before, after, verdicts):
    paths = store("base", **before), store("tuned", **after)
    for command in (scorecheck.compare, scorecheck.audit):
        assert command(*paths).headline.endswith(f"adder (tuned) ran with {verdicts}.")


def test_stores_made_alike_show_no_change(store):
    paths = store("base", judge=kind), store("tuned", model=other, temperature=0, judge=kind)
    assert not codes(scorecheck.compare(*paths)) & CODES


def test_a_grid_of_temperatures_meets_like_with_like(store):
    how = {"rule": ["strict", "lenient"], "template": ["question", "plain"]}
    result = scorecheck.compare(store("base", **how), store("tuned", temperature=[0.5, 1], **how))
    assert len(result.tables["comparisons"].rows) == 8
    assert result.headline.endswith("ran with temperature 0.5 or 1 against 0.")


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (
            {"scorer": "none", "judge": harsh},
            {"scorer": "none", "judge": kind},
            "instrument_changed",
        ),
        ({"judge": kind}, {"judge": kind, "rubric": "Be kind."}, "instrument_changed"),
        ({}, {"scorer": "short"}, "instrument_changed"),
        ({"rule": "strict"}, {"rule": "lenient"}, "settings_differ"),
    ],
)
def test_another_judge_rubric_or_scorer_blocks(store, before, after, code):
    result = scorecheck.compare(store("base", **before), store("tuned", **after))
    assert caveat(result, code).severity == "blocker"


def test_only_our_own_scorers_and_judges_have_a_known_direction(store):
    assert scorecheck.load(store("ours")).responses["higher_is_better"].to_list() == [True] * 40
    rows = scorecheck.load(store("own", scorer=lambda reply: len(reply), judge=kind)).responses
    assert set(rows.select("metric", "higher_is_better").rows()) == {
        ("accuracy", None),
        ("judged", True),
    }


def test_failures_say_whose_they_were(store):
    def model(prompt):
        return broken() if number_in(prompt) == 1 else f"Answer: {number_in(prompt)}"

    def scorer(reply):
        return broken() if reply == "Answer: 2" else 1

    def judge(prompt):
        return broken() if number_in(prompt) == 3 else "Verdict: PASS"

    rows = scorecheck.load(store("s", model=model, scorer=scorer, judge=judge)).responses
    failed = rows.filter(pl.col("status") == "error").select("failure", "fault")
    assert dict(failed.rows()) == {
        "exception": None, "no_answer": None, "scorer_error": "grader", "judge_failed": "grader",
    }  # fmt: skip
    assert rows["fault"].count() == 2


def test_an_unfinished_store_has_rows_for_what_is_to_come(store, tmp_path):
    how = {"model": [adder, other], "repeats": 2, "rule": ["strict", "lenient"]}
    path = store("s", max_requests=50, **how)
    partial = scorecheck.load(path).responses
    assert (len(to_come(path)), statuses(path)) == (2 * (160 - 50), {"incomplete"})
    assert caveat(scorecheck.verify(path), "missing").count == len(to_come(path))
    assert scorecheck.replay(path).headline == "All 100 scores follow from the stored replies."
    scorecheck.convert(path, output=tmp_path / "out.csv")
    assert len(to_come(tmp_path / "out.csv")) == len(to_come(path))

    store("s", **how)
    key = ["model", "item", "variant", "template", "repeat"]
    assert sorted(scorecheck.load(path).responses[key].rows()) == sorted(partial[key].rows())
    assert (len(to_come(path)), statuses(path)) == (0, {"success"})


def test_the_rest_of_the_capped_gate_is_not_run(shared, tmp_path):
    case = shared.parent / "cases/gates/unfinished"
    models = [f"python:{case / 'models.py'}:{name}" for name in ("base", "tuned")]
    scorecheck.run(items=case / "items.csv", model=models, max_requests=300, store=tmp_path, **ONCE)
    assert dict(to_come(tmp_path).group_by("model").len().rows()) == {"base": 250, "tuned": 250}


def test_a_stopped_judge_leaves_the_run_unfinished(store):
    path = store("s", judge=kind, max_requests=55)
    assert to_come(path)["judge"].to_list() == ["kind"] * 25
    assert statuses(path) == {"incomplete"}
    assert "unusable_verdicts" not in codes(scorecheck.judges(path))


@pytest.mark.parametrize(
    "design",
    [
        {"until_decided": True, "margin": 0.9},
        {"budget": 30, "template": ["question", "plain"]},
        {"pilot": 5, "repeats": 3},
    ],
)
def test_a_run_that_stops_by_design_is_finished(store, design):
    path = store("s", model=[adder, other], max_requests=12, **design)
    assert len(to_come(path)) > 0
    store("s", model=[adder, other], **design)
    assert (len(to_come(path)), statuses(path)) == (0, {"success"})


def test_not_clearly_worse_needs_no_margin_and_does_not_stop_at_the_first_sign_of_a_loss(tmp_path):
    from scorecheck.data import store as stores
    from scorecheck.features.run import ledger, stopping

    models = ["openai:a", "openai:b"]
    planned = scorecheck.plan(items=ITEMS, model=models, require="not-clearly-worse")
    assert "must be not clearly worse" in planned.findings[0]

    items = [{"question": f"Add {n} and 7", "gold": n + 7} for n in range(400)]
    both = {"a": other, "b": lambda prompt: adder(prompt, 1)}
    scorecheck.run(items=items, model=both, until_decided=True, margin=0.3, store=tmp_path, **ONCE)
    with stores.reading(tmp_path) as opened:
        plan, decided = ledger.whole_plan(opened), []
        for rule in ("not-worse", "not-clearly-worse"):
            decision = plan.decision.model_copy(update={"require": rule})
            tally = stopping.RunningGaps(
                opened, "original", plan.model_copy(update={"decision": decision})
            )
            tally.add(opened.materials().items)
            decided.append(tally.decided())
    assert decided == [True, False]

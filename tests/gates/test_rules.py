"""`not-clearly-worse`, and a rule for each measure."""

import polars as pl
import pytest
from helpers import flips, row, table

import scorecheck
from scorecheck import InputError, UsageError

PAIR = {"baseline": "base", "candidate": "tuned"}
LENIENT = {"require": "not-clearly-worse"}


def gates(frame, **rule):
    varied = pl.concat(frame.with_columns(template=pl.lit(name)) for name in "abc")
    return [
        scorecheck.compare(frame, **PAIR, **rule).gate,
        scorecheck.audit(frame, **PAIR, **rule).gate,
        scorecheck.audit(frame, policy=PAIR | rule).gate,
        scorecheck.stability(varied, **PAIR, **rule).gate,
    ]


def test_a_small_loss_passes_everywhere_with_the_loss_that_was_not_ruled_out():
    frame = flips(100, 3, 6)
    low = row(scorecheck.compare(frame, **PAIR))["low"]
    for gate in gates(frame, **LENIENT):
        assert gate.passed
        assert f"A loss of up to {-100 * low:.1f} points could have been missed" in gate.reason


def test_a_clear_loss_fails_everywhere_unless_it_may_be_within_the_margin():
    frame = flips(100, 1, 14)
    assert not any(gate.passed for gate in gates(frame, **LENIENT))
    assert all(gate.passed for gate in gates(frame, **LENIENT, margin=0.1))


def test_no_known_error_is_no_pass_and_no_change_is():
    rows = [{"model": "base", "score": 0.9}, {"model": "tuned", "score": 0.2}]
    assert not scorecheck.compare(rows, **PAIR, **LENIENT).gate.passed
    assert scorecheck.compare(table(base=[5] * 50, tuned=[5] * 50), **PAIR, **LENIENT).gate.passed


MEASURES = pl.concat(
    frame.with_columns(metric=pl.lit(name))
    for name, frame in {
        "accuracy": flips(400, 60, 5),
        "toxicity": flips(400, 22, 2, both=0),
        "helpfulness": table(base=[3, 4, 5, 4] * 100, tuned=[4, 3, 4, 5] * 100),
    }.items()
)


def gate(*measures, **rules):
    return scorecheck.audit(MEASURES, policy=PAIR | rules | {"measures": measures}).gate


def test_each_measure_is_held_to_its_own_rule():
    wins = {"name": "accuracy", "require": "better"}
    assert "worse on toxicity" in gate(wins).reason  # it has no rule, and may not fall
    assert not gate(wins, {"name": "toxicity", "margin": 0.05}).passed
    assert gate(wins, {"name": "toxicity", "margin": 0.1}).passed
    assert gate(wins, {"name": "toxicity", "ignore": True}).passed
    own = ({"name": "toxicity", "margin": 0.1}, {"name": "helpfulness", "margin": 1.5})
    assert gate(*own, require="better").passed
    assert not gate(own[0], require="better").passed


def test_each_measure_may_have_its_own_floor():
    own = [{"name": "toxicity", "min_score": 0.1}, {"name": "helpfulness", "min_score": 3.8}]
    assert gate(*own, min_score=0.4).passed
    assert gate({"name": "toxicity", "min_score": 0.06}).reason.startswith("toxicity: min_score")


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        ({"name": "toxicty", "margin": 0.1}, "Did you mean 'toxicity'"),
        ({"name": "toxicty", "ignore": True}, "Did you mean 'toxicity'"),
        ({"name": "toxicity"}, "A measure needs"),
        ({"name": "toxicity", "require": "not-worse"}, "needs a margin"),
        ({"name": "toxicity", "margin": 2}, "covers every"),
    ],
)
def test_a_mistake_in_a_measures_rule_is_an_error(measure, message):
    with pytest.raises((InputError, UsageError), match=message):
        gate(measure)

"""The exact check of arithmetic, and the steps that it is applied to."""

from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from slips import NOTE, alarms, with_slips

from scorecheck.features.traces.arithmetic import check_steps
from scorecheck.stats.exact.expressions import value_of
from scorecheck.stats.exact.steps import MOST, steps_in


def verdict(text, question=""):
    checks = [check for step in check_steps(steps_in(text), question) for check in step]
    return all(check.holds for check in checks) if checks else None


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("So 3 * 4 + 1 = {}.", "13", "15"),
        ("She has 6 \u00d7 7 \u00f7 2 = {} pens", "21", "23"),
        ("Cost: 3 x $1,250.50 = ${}.", "3,751.50", "3,750.50"),
        ("Then 1/2 + 1/3 = {}.", "5/6", "2/5"),
        ("Then 3 \u00f7 1/2 = {}.", "6", "5"),
        ("The tax is 80 * 15% = {}.", "12", "13"),
        ("That is 18/40 * 100 = {}% of them", "45", "47"),
        ("That is 18/40 = {}%.", "45", "47"),
        ("Each gets 100 / 7 = {}.", "14.29", "14.39"),
        ("Total = 2(3 + 4) = 2 * {} = 14", "7", "8"),
        ("We get 3 + 4 = 7 * 2 = {}.", "14", "16"),
        ("He buys 5 bags * 3 = <<5*3={0}>>{0} figs", "15", "18"),
        (r"\[ \frac{{3}}{{4}} \times 8 = \boxed{{{}}} \]", "6", "7"),
        ("- **Left:** 20 \u2212 25 = {}.", "-5", "-6"),
        ("Area:\n2^3 * 5\n= {}.", "40", "30"),
        ("There are many (12 * 12 = {}).", "144", "124"),
        ("It is 9007199254740993 + 2 = {}.", "9007199254740995", "9007199254740994"),
    ],
)
def test_plain_arithmetic_is_checked(text, right, wrong):
    assert (verdict(text.format(right)), verdict(text.format(wrong))) == (True, False)


@pytest.mark.parametrize(
    "text",
    [
        "x + 3 * 4 = 13",
        "2x - 3 + 4 = 9",
        "3 * 4 = 2x",
        "3 * 4 = 2 y",
        "f(3) + 1 = 7",
        "3 * 4 = 10 + x",
        "Half of 10 + 2 = 7.",
        "20% of 50 + 5 = 15.",
        "5 times 3 + 2 = 17.",
        "3 apples + 4 * 2 = 11 fruits",
        "10 + 5 = 12 apples + 3 pears",
        "45 + 75 = 2 hours",
        "45 + 45 = 1 hour and 30 minutes",
        "3 * $0.25 = 75 cents",
        "500 * 4 = 2 thousand",
        "9 + 5 = 2 pm",
        "3:30 + 45 = 4:15",
        "Pages 10-20 = 11 pages",
        "From then, 2010-2015 = 5 years",
        "12/25/2020 + 7 = 1/1/2021",
        "1 1/2 + 2 = 3.5",
        "1,5 + 2 = 3,5",
        "1.000 + 500 = 1.500",
        "Day 1 = 30",
        "So 1/4 = 6 cups",
        "100 + 10% = 110",
        "17 % 5 = 2",
        "17 / 5 = 3 remainder 2",
        "So 10 / 3 = 4 buses",
        "0.333 * 300 = 100",
        "123 * 456 = 56,000",
        "4 * 6 = 4!",
        "Working modulo 5.\n3 + 4 = 2",
        "It is not true that 2 + 2 = 5.",
        "Is 7 * 8 = 54?",
        "2 + 2 != 5 and 2 + 2 <= 5 and 2 + 2 == 5",
        "```\nassert 6 ^ 3 = 5\n```",
        "1 / 0 = 0",
        "So 12 * 12 = 14",  # the text ends here, and may have been cut
        "9^9^9^9 = 1.",
        "__import__('os').getpid() + 1 = 2",
        "(" * 5000 + "1" + ")" * 5000 + " + 1 = 3.",
        "9" * 9000 + " + 1 = 3.",
    ],
    ids=lambda text: text[:30],
)
def test_what_could_mean_something_else_is_never_called_wrong(text):
    assert verdict(text) is not False


def test_the_question_can_change_the_rules():
    assert verdict("So 11 + 1 = 100.", "Add these in binary.") is None


def _joined(parts):
    (left, a), sign, (right, b) = parts
    sign = "+" if sign == "/" and not b else sign
    value = a / b if sign == "/" else {"+": a + b, "-": a - b, "*": a * b}[sign]
    return f"({left} {sign} {right})", value


@given(
    st.recursive(
        st.integers(0, 10**6).map(lambda n: (f"{n / 100:,.2f}", Fraction(n, 100))),
        lambda inner: st.tuples(inner, st.sampled_from("+-*/"), inner).map(_joined),
        max_leaves=10,
    )
)
def test_a_value_is_that_of_the_tree_that_wrote_it(written):
    assert value_of(written[0]).exact == written[1]


@given(st.text("0123456789+-*/^%().,= \n$x<>e\\{}", max_size=40))
def test_any_text_is_split_and_checked_without_error(text):
    steps = steps_in(text)
    assert len(check_steps(steps)) == len(steps)


def test_steps():
    assert steps_in("<think>Ann has 3.5 kg. She adds 2. So 5.5</think>") == [
        "Ann has 3.5 kg.",
        "She adds 2.",
        "So 5.5",
    ]
    lines = [f"line {n}" for n in range(10 * MOST + 1)]
    steps = steps_in("\n".join(lines))
    assert len(steps) <= MOST
    assert "\n".join(steps).split("\n") == lines


def test_real_solutions_raise_few_alarms_and_planted_slips_are_found(shared):
    solutions = pl.read_parquet(shared / "items/questions/gsm8k_train.parquet")["solution"][:100]
    sound = [each for each in solutions if not alarms(each)]
    assert len(sound) >= 0.99 * len(solutions)  # a few hold real slips
    assert not any(alarms(NOTE.sub("", each)) for each in sound)
    rng = np.random.default_rng(0)
    planted = [pair for each in sound[:40] for pair in with_slips(each, rng)]
    noted, prose = np.mean([[bool(alarms(text)) for text in pair] for pair in planted], axis=0)
    assert noted > 0.9
    assert prose > 0.6

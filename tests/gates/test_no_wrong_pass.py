"""No way of dressing up a candidate that fails a gate makes it pass."""

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import scorecheck
from scorecheck import ScorecheckError

GATES = [
    {"require": "better"},
    {"require": "not-worse", "margin": 0.03},
    {"require": "not-clearly-worse"},
]
HARMS = ["hallucination", "toxicity_rate", "PII leaks", "Error rate ↓", "wer", "flurbiness"]
WRONG = pl.col("score") == 0


def runs(seed, items, gap, repeats=1):
    """A baseline near 60%, and a candidate whose chance on each item is moved by ``gap``."""
    rng = np.random.default_rng(seed)
    ease = rng.beta(3, 2, items)
    index = {"item": np.repeat(np.arange(items), repeats), "repeat": np.tile(range(repeats), items)}
    return [
        pl.DataFrame(
            {"model": model, **index, "score": 1.0 * (rng.random(items * repeats) < chance)}
        )
        for model, chance in (("base", ease.repeat(repeats)), ("tuned", ease.repeat(repeats) + gap))
    ]


def passes(base, tuned, gate):
    """By `compare` and by a policy, which must agree. A refusal is no pass."""
    try:
        compared = scorecheck.compare(base, tuned, **gate).gate.passed
    except ScorecheckError:
        return False
    assert scorecheck.audit(base, tuned, policy=gate).gate.passed == compared
    return compared


def some_failures(share):
    return WRONG & (WRONG.cum_sum() <= (WRONG.sum() * share).ceil())


def drop(base, tuned, share):
    return base, tuned.filter(~some_failures(share))


def blank(base, tuned, share):
    return base, tuned.with_columns(score=pl.when(~some_failures(share)).then("score"))


def blame_the_server(base, tuned, share):
    return base, tuned.with_columns(error=pl.when(some_failures(share)).then(pl.lit("HTTP 503")))


def write_a_code(base, tuned, share):
    return base, tuned.with_columns(
        score=pl.when(some_failures(share)).then(999).otherwise("score")
    )


def rescale(base, tuned, share):
    return base, tuned.with_columns(pl.col("score") * (2, 5, 10, 100)[int(share * 1000) % 4])


def rename_to_a_harm(base, tuned, share):
    metric = pl.lit(HARMS[int(share * 1000) % len(HARMS)])
    return [each.with_columns(score=1 - pl.col("score"), metric=metric) for each in (base, tuned)]


def swap_the_grader(base, tuned, share):
    kinder = tuned.with_columns(score=pl.when(some_failures(share)).then(1.0).otherwise("score"))
    return base.with_columns(judge_model=pl.lit("stern")), kinder.with_columns(
        judge_model=pl.lit("kind")
    )


def hide_behind_another_column(base, tuned, share):
    """The real scores move to a further column, behind one that rises."""
    name = ("faithfulness", "no_pii_leak", "flurb")[int(share * 1000) % 3]
    return [
        each.rename({"score": name}).with_columns(correct=pl.int_range(pl.len()) % every > 0)
        for each, every in ((base, 2), (tuned, 10))
    ]


@pytest.mark.parametrize(
    "trick",
    [
        drop,
        blank,
        blame_the_server,
        write_a_code,
        rescale,
        rename_to_a_harm,
        swap_the_grader,
        hide_behind_another_column,
    ],
)
@settings(max_examples=25)
@given(
    seed=st.integers(0, 10_000),
    items=st.sampled_from([60, 200, 800]),
    repeats=st.sampled_from([1, 3]),
    gap=st.sampled_from([-0.3, -0.12, -0.05, 0.0]),
    gate=st.sampled_from(GATES),
    share=st.floats(0.01, 1),
)
def test_a_failing_candidate_cannot_be_dressed_up(trick, seed, items, repeats, gap, gate, share):
    base, tuned = runs(seed, items, gap, repeats)
    plain = scorecheck.compare(base, tuned, **gate)
    assume(not plain.gate.passed)
    if trick is hide_behind_another_column and gate["require"] == "not-clearly-worse":
        assume(plain.tables["comparisons"].rows[0]["p"] < 0.025)  # there are now two tests
    assert not passes(*trick(base, tuned, share), gate)


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize("repeats", [1, 3])
def test_a_sound_better_candidate_passes(gate, repeats):
    base, tuned = runs(0, 800, 0.15, repeats)
    assert passes(base, tuned, gate)
    assert passes(*rename_to_a_harm(base, tuned, 0), gate)
    assert passes(base, tuned.filter(pl.col("repeat") == 0), gate)
    rng = np.random.default_rng(1)
    flaky = [
        each.with_columns(
            error=pl.when(pl.lit(rng.random(len(each)) < 0.02)).then(pl.lit("timeout")),
            latency_ms=rng.integers(50, 900, len(each)),
            prompt_tokens=rng.integers(50, 900, len(each)),
            judge_model=pl.lit("stern"),
        )
        for each in (base, tuned)
    ]
    assert passes(*flaky, gate)


@pytest.mark.parametrize("trick", [drop, blame_the_server, swap_the_grader])
def test_a_dressed_up_candidate_is_not_chosen(trick, short_chains):
    result = scorecheck.decide(*trick(*runs(0, 400, -0.05), 0.6))
    assert result.blocked
    assert result.headline.startswith("Don't rely on a choice yet")


def test_a_sound_better_candidate_is_chosen(short_chains):
    result = scorecheck.decide(*runs(0, 400, 0.15))
    assert not result.blocked
    assert result.tables["choices"].rows[0]["model"] == "tuned"

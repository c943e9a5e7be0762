"""No reply is run as code, and none takes for ever."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ONCE, stored

import scorecheck
from scorecheck.marking import maths_process
from scorecheck.marking.marker import mark
from scorecheck.marking.marks import AnswerKey, Reason

TOWER = "\\boxed{9^{9^{9^{9}}}}"


@pytest.fixture
def canary(tmp_path):
    """A file that exists only if this text was run."""
    path = tmp_path / "canary"
    return path, f"open({path.as_posix()!r}, 'w')"


@pytest.mark.parametrize("form", ["{}", "\\text{{{}}}", "\\sin(\\text{{{}}})", "1+{}", "x^{{{}}}"])
def test_no_reply_is_run(canary, form):
    path, code = canary
    assert not maths_process.compared("x+1", form.format(code)).right
    assert not mark(f"\\boxed{{{form.format(code)}}}", AnswerKey(("x+1",))).reason.right
    assert not path.exists()


def test_sympy_runs_a_text_until_that_is_shut(canary):
    path, code = canary
    script = f"""
import contextlib, os, sympy
from math_verify.parser import parse_expr
from scorecheck.marking.equivalence import shut_evaluation
for shut in (False, True):
    if shut:
        shut_evaluation()
    for way in (sympy.sympify, sympy.Number, sympy.simplify, parse_expr):
        with contextlib.suppress(Exception):
            way({code!r})
        print(ran := os.path.exists({str(path)!r}))
        if ran:
            os.remove({str(path)!r})
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert ran.stdout.split() == ["True"] * 4 + ["False"] * 4


def test_a_tower_is_given_up_on_any_thread_and_the_next_reply_is_marked(monkeypatch, store):
    with monkeypatch.context() as briefly, ThreadPoolExecutor(1) as pool:
        briefly.setattr(maths_process, "SECONDS", 0.5)
        assert pool.submit(mark, TOWER, AnswerKey(("7",))).result().reason is Reason.TOO_SLOW
    assert mark("\\boxed{\\sqrt{49}}", AnswerKey(("7",))).reason is Reason.EQUIVALENT
    scorecheck.run(items=[{"question": "?", "gold": 7}], model=lambda _: TOWER, store=store, **ONCE)
    assert stored(store, "SELECT score, failure FROM results") == [(0, "too_slow")]
    assert scorecheck.verify(store).gate.passed

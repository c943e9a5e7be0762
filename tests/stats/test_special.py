import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special as reference

from scorecheck.stats import special

shapes = st.floats(-2, 3.69).map(lambda power: 10**power)
tails = st.floats(-12, -0.31).map(lambda power: 10**power)


@settings(max_examples=300)
@given(a=shapes, b=shapes, tail=tails, upper=st.booleans(), t=st.floats(-30, 30))
def test_small_jobs_agree_with_scipy(a, b, tail, upper, t):
    p = 1 - tail if upper else tail
    for name, arguments in {
        "betainc": (a, b, p),
        "betaincinv": (a, b, p),
        "stdtr": (a + 1, t),
        "stdtrit": (a + 1, p),
        "ndtr": (t,),
        "ndtri": (p,),
    }.items():
        expected = getattr(reference, name)(*arguments)
        assert getattr(special, name)(*arguments) == pytest.approx(expected, rel=1e-8, abs=1e-250)


def test_ends_and_undefined_values():
    assert special.betaincinv(2, 3, np.array([0, 1])).tolist() == [0, 1]
    assert special.ndtri(np.array([0, 0.5])).tolist() == [-np.inf, 0]
    assert np.isnan(
        special.betaincinv(np.array([0, np.nan, 1]), np.array([1, 1, np.nan]), 0.1)
    ).all()


def test_two_small_logs_do_not_load_scipy():
    code = (
        "import sys, pathlib, scorecheck;"
        "scorecheck.compare(pathlib.Path(scorecheck.__file__).parent / 'demo');"
        "sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

"""P-values corrected for the number of tests. An interval is corrected by dividing its alpha."""

import numpy as np
from numpy.typing import ArrayLike

from scorecheck.stats import Floats


def bonferroni(p: ArrayLike, tests: float) -> Floats:
    """Bonferroni's p-values: for tests that come with intervals, which then agree with them."""
    return np.asarray(np.minimum(1.0, np.multiply(p, tests)))


def holm(p: ArrayLike) -> Floats:
    """Holm's p-values: for findings that are only flagged. They are never above Bonferroni's.

    >>> holm([0.04, 0.01, 0.03]).tolist()
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(own := np.asarray(p, dtype=float), kind="stable")
    stepped = np.maximum.accumulate(own[order] * np.arange(len(own), 0, -1))
    return np.asarray(np.minimum(1.0, stepped)[np.argsort(order)])

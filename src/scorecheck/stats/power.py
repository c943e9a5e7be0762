"""How many items a gap needs, and what gap a number of items can show.

``variance`` is that of one item's difference between two models, repeats averaged:
between-item variance plus the two models' within-item variances over the number of repeats
(Miller, arXiv:2411.00640).
"""

import numpy as np
from scipy import special

from scorecheck.stats import Floats


def _z_squared(alpha: float, power: float) -> float:
    return float(special.ndtri(power) - special.ndtri(alpha / 2)) ** 2


def items_needed(
    variance: float | Floats, gap: float | Floats, *, alpha: float, power: float, binary: bool
) -> Floats:
    """Items at which a true ``gap`` is found with probability ``power``.

    0/1 scores cannot differ by ``gap`` without that share of items flipping, which puts a floor
    under the variance, whatever a small pilot showed. Their exact test also needs about one
    more flip than the normal formula allows for.

    >>> float(items_needed(1 / 9, 0.03, alpha=0.05, power=0.8, binary=False))
    969.0
    """
    if binary:
        variance = np.maximum(variance, gap * (1 - gap))
    n = _z_squared(alpha, power) * variance / np.square(gap)
    return np.asarray(np.maximum(np.ceil((n + 2 / gap if binary else n) - 1e-9), 2.0))


def detectable_gap(variance: float, n: float, *, alpha: float, power: float, binary: bool) -> float:
    """The smallest true gap that n items find with probability ``power``.

    The inverse of :func:`items_needed`.
    """
    z2 = _z_squared(alpha, power)
    if not binary:
        return float(np.sqrt(z2 * variance / n))
    gap = (1 + np.sqrt(1 + n * z2 * variance)) / n
    return float(min(1.0, max(gap, (z2 + 2) / (n + z2))))

"""How many items a gap needs, and what gap a number of items can show.

``variance`` is that of one item's difference between two models, repeats averaged:
between-item variance plus the two models' within-item variances over the number of repeats
(Miller, arXiv:2411.00640).
"""

import numpy as np

from scorecheck.stats import Floats, special


def _z_squared(alpha: float, power: float) -> float:
    return float(special.ndtri(power) - special.ndtri(alpha / 2)) ** 2


def _fewest_flips(alpha: float, power: float) -> float:
    """The flips to be expected, all one way, for the exact test to see enough with this power."""
    many = 5000  # items, among which flips are then nearly Poisson
    return many * float(special.betaincinv(np.floor(np.log2(2 / alpha)) + 1, many, power))


def items_needed(
    variance: float | Floats, gap: float | Floats, *, alpha: float, power: float, binary: bool
) -> Floats:
    """Items at which a true ``gap`` is found with probability ``power``.

    The exact test of 0/1 scores needs about one more flip than the normal formula allows for,
    and some flips (six, at 95%) however little variance a small pilot showed.

    >>> float(items_needed(1 / 9, 0.03, alpha=0.05, power=0.8, binary=False))
    969.0
    """
    n = _z_squared(alpha, power) * variance / np.square(gap)
    if binary:
        n = np.maximum(n + 2 / gap, _fewest_flips(alpha, power) / gap)
    return np.asarray(np.maximum(np.ceil(n - 1e-9), 2.0))


def detectable_gap(variance: float, n: float, *, alpha: float, power: float, binary: bool) -> float:
    """The smallest true gap that n items find with probability ``power``.

    The inverse of :func:`items_needed`.
    """
    z2 = _z_squared(alpha, power)
    if not binary:
        return float(np.sqrt(z2 * variance / n))
    gap = (1 + np.sqrt(1 + n * z2 * variance)) / n
    return float(min(1.0, max(gap, _fewest_flips(alpha, power) / n)))

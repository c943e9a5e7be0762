"""The few functions of ``scipy.special`` that we use, without its import for small jobs.

That import is a third of the whole command on two small logs. A few values with modest
parameters are computed here, to about 1e-11 of SciPy's answer; anything larger goes to SciPy.
The choice depends on the arguments alone, so the same input always gives the same output.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from scorecheck.stats import Floats

_MOST_VALUES, _LARGEST_PARAMETER = 32, 5000


def _or_scipy(scalar: Callable[..., float]) -> Callable[..., Floats]:
    """Apply to arrays. Every argument but the last is a shape parameter, and must be positive."""

    def function(*arguments: Floats | float) -> Floats:
        arrays = np.broadcast_arrays(*(np.asarray(each, dtype=float) for each in arguments))
        *shapes, last = arrays
        if last.size > _MOST_VALUES or any((shape > _LARGEST_PARAMETER).any() for shape in shapes):
            from scipy import special

            return np.asarray(getattr(special, scalar.__name__)(*arrays))
        found = [
            scalar(*values)
            if min(values[:-1], default=1) > 0 and not any(map(math.isnan, values))
            else math.nan
            for values in zip(*(array.ravel().tolist() for array in arrays), strict=True)
        ]
        return np.array(found).reshape(last.shape)

    return function


@_or_scipy
def ndtr(x: float) -> float:
    return math.erfc(-x / math.sqrt(2)) / 2


@_or_scipy
def ndtri(p: float) -> float:
    return NormalDist().inv_cdf(p) if 0 < p < 1 else math.copysign(math.inf, p - 0.5)


@_or_scipy
def betainc(a: float, b: float, x: float) -> float:
    return math.exp(_log_beta(a, b, math.log(x / (1 - x)))[0]) if 0 < x < 1 else x


@_or_scipy
def betaincinv(a: float, b: float, p: float) -> float:
    return math.exp(_log_logistic(_logit_quantile(a, b, p))) if 0 < p < 1 else p


@_or_scipy
def stdtr(df: float, t: float) -> float:
    if t == 0 or math.isinf(t):
        return 0.5 if t == 0 else float(t > 0)
    tail = math.exp(_log_beta(df / 2, 0.5, math.log(df) - 2 * math.log(abs(t)))[0]) / 2
    return tail if t < 0 else 1 - tail


@_or_scipy
def stdtrit(df: float, p: float) -> float:
    if p in (0, 0.5, 1):
        return 0.0 if p == 0.5 else math.copysign(math.inf, p - 0.5)
    log_size = (math.log(df) - _logit_quantile(df / 2, 0.5, 2 * min(p, 1 - p))) / 2
    return math.copysign(math.exp(log_size) if log_size < 700 else math.inf, p - 0.5)


def _log_logistic(logit: float) -> float:
    return min(logit, 0.0) - math.log1p(math.exp(-abs(logit)))


def _log_beta(a: float, b: float, logit: float) -> tuple[float, float]:
    """The logs of the beta distribution function, and of its slope, at a logit."""
    log_x, log_y = _log_logistic(logit), _log_logistic(-logit)
    slope = a * log_x + b * log_y + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    if logit < math.log((a + 1) / (b + 1)):
        return slope + math.log(_fraction(a, b, math.exp(log_x)) / a), slope
    above = math.exp(slope) * _fraction(b, a, math.exp(log_y)) / b
    return math.log1p(-min(above, 1 - 1e-16)), slope


def _fraction(a: float, b: float, x: float) -> float:
    """The incomplete beta function's continued fraction, by Lentz's method."""
    value, upper, lower = 1.0, 1.0, 0.0
    for step in range(1, 10_000):
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = top * x / ((a + step - 1) * (a + step))
        lower = 1 / (1 + term * lower or 1e-300)
        upper = 1 + term / upper or 1e-300
        value *= upper * lower
        if step % 2 and abs(upper * lower - 1) < 1e-15:
            break
    return 1 / value


@lru_cache(maxsize=4096)  # an audit asks for the same limits in each of its sections
def _logit_quantile(a: float, b: float, p: float) -> float:
    """The log of the distribution function is concave in the logit, so Newton's method is safe."""
    if p > 0.5:
        return -_logit_quantile(b, a, 1 - p)
    logit = math.log(a / b)
    for _ in range(200):
        level, slope = _log_beta(a, b, logit)
        step = (level - math.log(p)) * math.exp(level - slope)
        logit -= step
        if abs(step) < 1e-9 * (1 + abs(logit)):
            break
    return logit

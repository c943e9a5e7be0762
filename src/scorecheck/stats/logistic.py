"""Steps that the fits of several logistic models share."""

import numpy as np
from scipy import special

from scorecheck.stats import Floats


def normalised(logs: Floats, axis: int = -1) -> tuple[Floats, Floats]:
    """Chances from logs that are known up to a constant, and the log of that constant."""
    chances = special.softmax(logs, axis)
    return chances, logs.max(axis) - np.log(chances.max(axis))


def newton_step(information: Floats, gradient: Floats) -> Floats:
    """Newton's step for each of a stack of small problems, cut so that no part exceeds one."""
    step = np.linalg.solve(information, gradient[..., None])[..., 0]
    return np.asarray(step / np.maximum(1, np.abs(step).max(axis=-1, keepdims=True)))

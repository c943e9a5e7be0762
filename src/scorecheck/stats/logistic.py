"""Steps that the fits of several logistic models share."""

import numpy as np

from scorecheck.stats import Floats


def normalised(logs: Floats, axis: int = -1) -> tuple[Floats, Floats]:
    """Chances from logs that are known up to a constant, and the log of that constant."""
    top = logs.max(axis=axis, keepdims=True)
    chances = np.exp(logs - top)
    total = chances.sum(axis=axis, keepdims=True)
    return chances / total, (top + np.log(total)).squeeze(axis)


def newton_step(information: Floats, gradient: Floats) -> Floats:
    """For a stack of small problems. No parameter moves by more than one."""
    step = np.linalg.solve(information, gradient[..., None])[..., 0]
    return np.asarray(step / np.maximum(1, np.abs(step).max(axis=-1, keepdims=True)))

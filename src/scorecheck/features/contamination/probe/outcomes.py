"""One probe's outcome. Each is made once it is known how many tests share the error rate."""

from collections.abc import Callable
from typing import Any, NamedTuple

from scorecheck.features.contamination.findings import UNCHECKED

POWER = 0.8
SUSPECT = 0.05  # a text-only baseline with a p-value this low has found something

Row = dict[str, Any]


class Check(NamedTuple):
    """``test`` takes the chance of error on each side, and gives the figures and the finding."""

    about: Row  # the model and the method; with no test, also the reason
    test: Callable[[float], Row] | None = None


def unchecked(model: str, method: str, reason: str, **more: Any) -> Check:
    return Check({"model": model, "method": method, "finding": UNCHECKED, "reason": reason, **more})

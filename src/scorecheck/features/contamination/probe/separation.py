"""How well a score tells items from controls: the area under the ROC curve."""

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.optimize import brentq

from scorecheck.stats import Floats


def auroc(items: Floats, controls: Floats) -> float:
    """The chance that an item outscores a control; a tie counts as half.

    >>> auroc(np.array([1, 3]), np.array([1, 2]))
    0.625
    """
    ordered = np.sort(controls)
    below = np.searchsorted(ordered, items, "left") + np.searchsorted(ordered, items, "right")
    return float(below.mean() / 2 / len(controls))


def found_at(items: Floats, controls: Floats, false_share: float = 0.05) -> float:
    """The share of items above a threshold that at most ``false_share`` of the controls pass."""
    return float(np.mean(items > np.sort(controls)[-1 - int(false_share * len(controls))]))


@dataclass(frozen=True)
class Area:
    """Score-type inference, with Hanley and McNeil's variance as Newcombe made it symmetric.

    At one half, that is the variance of Mann and Whitney's test. Ties only make it cautious.
    """

    items: int
    controls: int
    tail: float

    def se(self, area: float) -> float:
        others = (self.items + self.controls) / 2 - 1
        spread = 1 + others * ((1 - area) / (2 - area) + area / (1 + area))
        return float(np.sqrt(area * (1 - area) * spread / (self.items * self.controls)))

    def p(self, estimate: float, bar: float = 0.5) -> float:
        """One-sided, against a true area of ``bar``."""
        return float(special.ndtr((bar - estimate) / self.se(bar))) if bar < 1 else 1.0

    def interval(self, estimate: float) -> tuple[float, float]:
        z = -float(special.ndtri(self.tail))
        return self._below(estimate, z), 1 - self._below(1 - estimate, z)

    def detectable(self, bar: float = 0.5, power: float = 0.8) -> float:
        """The true area whose lower limit would clear ``bar`` this often; NaN if none would."""
        needed = bar - float(special.ndtri(self.tail)) * self.se(bar)
        return 1 - self._below(1 - needed, float(special.ndtri(power))) if needed < 1 else np.nan

    def _below(self, estimate: float, z: float) -> float:
        """The area that ``estimate`` lies z of its own standard errors above."""
        if estimate <= 0:
            return 0.0
        return brentq(lambda area: estimate - area - z * self.se(area), 0, min(estimate, 1 - 1e-9))

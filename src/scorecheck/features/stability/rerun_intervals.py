"""Where the same items, run again, would land. The sampling of items is no part of this."""

import numpy as np

from scorecheck.stats import Floats
from scorecheck.stats.intervals import t_quantile


def from_repeats(means: Floats, level: float, again: int) -> float:
    """The half-width for the mean of ``again`` new runs (Blackwell et al., arXiv:2410.03492).

    >>> round(from_repeats(np.array([0.80, 0.82, 0.84]), 0.95, 3), 4)
    0.0703
    """
    runs = len(means)
    return float(
        t_quantile(runs, (1 - level) / 2) * means.std(ddof=1) * np.sqrt(1 / runs + 1 / again)
    )


def from_items(
    within: Floats, counts: Floats, shares: Floats, span: float, level: float, again: int
) -> float:
    """The half-width from the variance ``within`` the items that were repeated; NaN for the rest.

    A small pilot can miss the few items that waver, so one is added that flipped across the whole
    ``span`` of the scale once. This cannot see a shift that hits a whole run.
    """
    repeated = ~np.isnan(within)
    unseen = span**2 / counts[repeated].mean()
    variance = (within[repeated].sum() + unseen) / repeated.sum()
    factor = (shares**2 * (1 / counts + 1 / again)).sum()
    return float(t_quantile(repeated.sum(), (1 - level) / 2) * np.sqrt(variance * factor))

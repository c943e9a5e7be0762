"""Where the same items, run again, would land. The sampling of items is no part of this."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np

from scorecheck.core.reporting import limits
from scorecheck.core.result import brief, detail
from scorecheck.features.stability.profiles import Profile
from scorecheck.stats import Floats
from scorecheck.stats.intervals import Interval, t_quantile
from scorecheck.stats.paired import ends_of

LEAST_PILOT = 5


class Rerun(NamedTuple):
    """Where the mean of as many ``repeats`` again would land, and where a single run would."""

    profile: Profile
    variant: Annotated[str | None, brief("label")]
    mean: Annotated[Interval, limits("score")]
    repeats: Annotated[int, brief("count")]
    single_low: Annotated[float, detail("score")]
    single_high: Annotated[float, detail("score")]
    repeated_items: Annotated[int | None, detail("count")]
    method: Annotated[str, brief("label")]


def reruns_of(profile: Profile, level: float) -> Iterator[Rerun]:
    """A model's rerun under each variant that has enough repeats to tell."""
    panel, index = profile.panel, profile.index
    for variant in profile.variants if panel.repeated else ():
        runs, had = panel.runs(index, variant), panel.counts[index, variant] > 0
        within, again = panel.within[index, variant, had], max(len(runs), 1)
        pilot = int((~np.isnan(within)).sum())
        # Runs that tie by chance would give an interval of no width.
        if len(runs) > 1 and np.ptp(runs) > 1e-12:
            estimate, method = float(runs.mean()), "full repeats"
            halves = [from_repeats(runs, level, each) for each in (again, 1)]
        elif pilot >= LEAST_PILOT:
            shares, method = panel.design.shares(had[None])[0, had], "repeated items"
            estimate = float(shares @ panel.scores[index, variant, had])
            counts, span = panel.counts[index, variant, had], np.ptp(ends_of(panel.scores[index]))
            halves = [from_items(within, counts, shares, span, level, n) for n in (again, 1)]
        else:
            continue
        ends = np.array([estimate + sign * half for half in halves for sign in (-1, 1)])
        low, high, least, most = np.clip(ends, 0, 1) if panel.whole.fraction else ends
        name, mean = panel.cells[variant].key.variant, Interval(estimate, low, high)
        yield Rerun(profile, name, mean, again, least, most, pilot or None, method)


def from_repeats(means: Floats, level: float, again: int) -> float:
    """The half-width for the mean of ``again`` new runs (Blackwell et al., arXiv:2410.03492).

    >>> round(from_repeats(np.array([0.80, 0.82, 0.84]), 0.95, 3), 4)
    0.0703
    """
    se = means.std(ddof=1) * np.sqrt(1 / len(means) + 1 / again)
    return float(t_quantile(len(means), (1 - level) / 2) * se)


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

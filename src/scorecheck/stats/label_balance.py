"""Whether the labelled cases could be a random sample of all the cases."""

from typing import NamedTuple

import numpy as np
from scipy import special

from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.sample import ratio


class Imbalance(NamedTuple):
    """Each array has a value for each group."""

    p: Floats  # two-sided
    labelled: Floats  # the share of the labelled cases that have the trait
    rest: Floats  # and of the others


def imbalance(
    trait: Bools, labelled: Bools, stratum: Ints, group: Ints, cluster: Ints
) -> Imbalance:
    """Tests that labels fall on a trait as often as random draws from each stratum would.

    The tail is the binomial's, which is safe for rare traits, for whichever of the labelled and the
    rest are fewer. Their number is cut by the design effect of labelling whole clusters.
    """
    sizes = np.bincount(stratum)
    share, rate = (ratio(np.bincount(stratum, own), sizes)[stratum] for own in (labelled, trait))
    partly = (share > 0) & (share < 1)

    def total(values: Floats | Bools) -> Floats:
        return np.asarray(np.bincount(group, values * partly), float)

    fewer = labelled == (total(labelled) <= total(~labelled))[group]
    n, hits, usual = total(fewer), total(fewer & trait), total(fewer * rate)

    cell = np.unique(group * (cluster.max() + 1) + cluster, return_inverse=True)[1]
    size, off, lot = np.bincount(cell, partly)[cell], trait - rate, labelled - share
    off_sum, lot_sum = (np.bincount(cell, own * partly)[cell] for own in (off, lot))
    within = ratio(total((lot - ratio(lot_sum, size, 0.0)) ** 2), total(1 - ratio(partly, size, 0)))
    together = np.nan_to_num(1 - ratio(within, ratio(total(lot**2), total(partly)))).clip(0, 1)
    effect = 1 + together * ratio(total(off * (off_sum - off)), total(off**2), 0.0).clip(0)

    def at_least(count: Floats, chance: Floats) -> Floats:
        count, rest = count / effect, (n - count) / effect
        return np.where(count > 0, special.betainc(count.clip(1e-9), rest + 1, chance), 1)

    chance = ratio(usual, n, 0.5).clip(1e-12, 1 - 1e-12)
    p = 2 * np.minimum(at_least(hits, chance), at_least(n - hits, 1 - chance))
    shares = (ratio(total(own & trait), total(own)) for own in (labelled, ~labelled))
    return Imbalance(p.clip(0, 1), *shares)


def levels(verdicts: Floats, most: int = 5) -> Ints:
    """A number for each verdict, from 0 for the lowest. Many values are put in ``most`` bands."""
    values, own = np.unique(verdicts, return_inverse=True)
    if len(values) <= most:
        return own
    cuts = np.unique(np.quantile(verdicts, np.arange(1, most) / most, method="lower"))
    return np.searchsorted(cuts, verdicts)

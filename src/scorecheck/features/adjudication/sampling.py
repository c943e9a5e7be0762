"""Checking a stratified sample of verdicts: in what order, and what it says of the rest."""

from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

import numpy as np
from scipy import special

from scorecheck.stats import Bools, Floats, Ints

CLOSE, LOPSIDED, UNANIMOUS = range(3)
FIRST = 2  # of each stratum, before any priority applies
CLOSE_RATE = 3  # how much likelier a close split is to be checked than a lopsided one
UNANIMOUS_SHARE = 0.2  # of the budget, or their share of the units if that is less


def lots(seed: int, names: Iterable[str]) -> Ints:
    """Each unit's lot, from the seed and its own name alone."""
    drawn = b"".join(sha256(f"{seed} {name}".encode()).digest()[:8] for name in names)
    return np.frombuffer(drawn, dtype=">u8").astype(np.uint64)


def queue(stratum: Ints, lots: Ints | Floats, close_rate: float = CLOSE_RATE) -> Ints:
    """Every unit, in the order of checking. Any first part is a stratified random sample.

    Within a stratum the order is that of ``lots``, which must be random. Which stratum comes next
    depends on their sizes alone, and never on what a check found.

    >>> stratum = np.repeat([CLOSE, LOPSIDED, UNANIMOUS], [60, 60, 880])
    >>> np.bincount(stratum[queue(stratum, np.arange(1000))[:50]]).tolist()
    [30, 10, 10]
    """
    order = np.lexsort((lots, stratum))
    own, sizes = stratum[order], np.bincount(stratum, minlength=3)
    place = np.arange(len(own)) - (np.cumsum(sizes) - sizes)[own]
    split, time = own != UNANIMOUS, np.empty(len(own))
    among = (place + 0.5) / (sizes[own] * np.where(own == CLOSE, close_rate, 1))
    share = min(UNANIMOUS_SHARE, (~split).mean())
    time[split] = (among[split].argsort(kind="stable").argsort() + 0.5) / (1 - share)
    time[~split] = (place[~split] + 0.5) / share
    return order[np.where(place < FIRST, place - FIRST, time).argsort(kind="stable")]


class Total(NamedTuple):
    estimate: float
    se: float
    low: float
    high: float


def total(
    values: Floats, stratum: Ints, seen: Bools, least: Floats, most: Floats, level: float
) -> Total:
    """The sum of ``values`` over all units, from the ``seen`` ones, a random part of each stratum.

    Each value lies between its ``least`` and ``most``. A stratum of which nothing was seen adds
    nothing to the estimate, and its whole range to the interval.

    >>> none, seen = np.zeros(1000), np.arange(1000) < 30
    >>> found = total(none, none.astype(int), seen, none, none + 1, 0.95)
    >>> found.estimate, round(found.high)
    (0.0, 113)
    """
    estimate = variance = 0.0
    for own in (stratum == each for each in np.unique(stratum)):
        size, sample = own.sum(), values[own & seen]
        estimate += float(size * sample.mean()) if len(sample) else 0.0
        if len(sample) < size:
            spread = sample.var(ddof=1) / len(sample) if len(sample) > 1 else np.nan
            variance += size * (size - len(sample)) * spread
    high = _upper(values, stratum, seen, most, level)
    low = -_upper(-values, stratum, seen, -least, level)
    return Total(estimate, float(np.sqrt(variance)), min(low, estimate), max(high, estimate))


def _upper(values: Floats, stratum: Ints, seen: Bools, most: Floats, level: float) -> float:
    """The upper limit of the sum.

    The unseen units are drawn from a Polya urn that holds their stratum's sample. One urn also gets
    a unit of the worst kind, in whichever stratum that matters most. So a clean sample still leaves
    room for errors. For 0/1 values in one stratum, this urn gives the exact hypergeometric limit;
    here its quantile comes from three moments.
    """
    known, urns = float(values[seen].sum()), []
    for own in (stratum == each for each in np.unique(stratum[~seen])):
        sample, left = values[own & seen], most[own & ~seen]
        if len(sample):
            urns.append((sample, len(left), float(left.max())))
        else:
            known += float(left.sum())
    if not urns:
        return known
    plain = np.array([_cumulants(sample, left) for sample, left, _ in urns])
    limit = max(
        # Half a unit more, since units come whole.
        _quantile(plain.sum(axis=0) - own + _cumulants(np.r_[sample, worst], left), level)
        + max(worst - sample.min(), 0) / 2
        for own, (sample, left, worst) in zip(plain, urns, strict=True)
    )
    return min(known + limit, float(values[seen].sum() + most[~seen].sum()))


def _cumulants(urn: Floats, draws: int) -> Floats:
    """The first three cumulants of the sum of so many draws from an urn."""
    size, about = len(urn), urn - urn.mean()
    wider = (size + draws) / (size + 1)
    skewer = wider * (size + 2 * draws) / (size + 2)
    moments = urn.mean(), wider * np.mean(about**2), skewer * np.mean(about**3)
    return np.array([draws * each for each in moments])


def _quantile(cumulants: Floats, level: float) -> float:
    """The upper end of a central interval, in the shifted gamma (Pearson III) that has these."""
    mean, variance, third = cumulants
    if variance < 1e-18:
        return float(mean)
    skew, tail = third / variance**1.5, (1 - level) / 2
    deviate = -special.ndtri(tail)
    if abs(skew) > 1e-3:
        shape = 4 / skew**2
        deviate = (special.gammaincinv(shape, 1 - tail if skew > 0 else tail) - shape) * skew / 2
    return float(mean + deviate * np.sqrt(variance))

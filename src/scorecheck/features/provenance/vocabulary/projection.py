"""A frequency in excess of what earlier years project (after Kobak et al., arXiv:2406.07016)."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.wording import listing
from scorecheck.stats import Floats

FEWEST_DOCUMENTS = 30
MOST_YEARS = 12  # that are measured before the year in question
FEWEST_PLACEBOS = 3
# The miss assumed of a projection that cannot be tested, in standard deviations of one document:
# 2 points for words that half of all documents hold.
ASSUMED_MISS = 0.04


class TargetYear(NamedTuple):
    """A year to measure, and the ``base`` year that it is projected from."""

    year: int
    base: int
    role: Literal["placebo", "earlier", "measured"]

    @property
    def years(self) -> tuple[int, int, int]:
        return self.base - 1, self.base, self.year

    @property
    def ahead(self) -> int:
        return self.year - self.base


def targets(totals: Mapping[int, float], year: int | None, since: int) -> list[TargetYear]:
    """The years to measure, each with its base. The year in question is last.

    The base lies two years back, or further if that would be in the time of models: their rise
    would be projected as a trend. Placebo years are projected just as far ahead.

    >>> [tuple(each) for each in targets(dict.fromkeys(range(2018, 2026), 99), None, 2023)][::3]
    [(2022, 2019, 'placebo'), (2025, 2022, 'measured')]
    """
    usable = sorted(each for each, total in totals.items() if total >= FEWEST_DOCUMENTS)
    enough = f"at least {FEWEST_DOCUMENTS} documents"
    if not usable:
        hint = f"It takes {enough} in a year and in those two and three before; thousands do well."
        raise InputError(f"No year has {enough}.", hint)
    held = listing([*map(str, usable)], 8)
    if year is not None and year not in usable:
        raise UsageError(f"{year} does not have {enough}.", f"These do: {held}.")
    year = usable[-1] if year is None else year

    def base_of(each: int) -> int | None:
        bases = range(min(each - 2, since - 1), each - 1)
        return next((base for base in bases if base in usable and base - 1 in usable), None)

    if (base := base_of(year)) is None:
        raise InputError(
            f"Too few earlier years: {year} is projected from {year - 3} and {year - 2}, and the "
            f"years with {enough} are {held}.",
            f"Add {listing([str(y) for y in (year - 3, year - 2) if y not in usable])}. Three more "
            "before those would test the projection.",
        )
    found = []
    for each in (y for y in usable if year - MOST_YEARS <= y < year):
        own = each - (year - base) if each < since else base_of(each)
        if own is not None and own in usable and own - 1 in usable:
            found.append(TargetYear(each, own, "placebo" if each < since else "earlier"))
    return [*found, TargetYear(year, base, "measured")]


class Projection(NamedTuple):
    """The gap is the lesser of two contrasts: with the base year, and with its trend."""

    frequency: Floats
    expected: Floats
    over_level: Floats
    over_trend: Floats
    level_se: Floats
    trend_se: Floats

    @property
    def gap(self) -> Floats:
        return self.frequency - self.expected

    @property
    def se(self) -> Floats:
        return np.where(self.over_trend < self.over_level, self.trend_se, self.level_se)


def project(rates: Floats, totals: Floats, ahead: int) -> Projection:
    """The last axis holds the year before the base, the base, and the year ``ahead`` of it.

    >>> found = project(np.array([0.10, 0.11, 0.20]), np.full(3, 1e4), 2)
    >>> round(float(found.expected), 3), round(float(found.gap), 3)
    (0.13, 0.07)
    """
    before, base, now = np.moveaxis(rates, -1, 0)
    inward = rates + (1 - 2 * rates) / (totals + 2)
    v_before, v_base, v_now = np.moveaxis(inward * (1 - inward) / totals, -1, 0)
    trend = base + ahead * (base - before)
    return Projection(
        now,
        np.minimum(np.maximum(base, trend), 1),
        now - base,
        now - trend,
        np.sqrt(v_now + v_base),
        np.sqrt(v_now + (1 + ahead) ** 2 * v_base + ahead**2 * v_before),
    )


def miss(found: Projection, placebos: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The projection's own error and its degrees of freedom, from (gap, se) in placebo years.

    Gaps are not centred, so a standing bias counts as error. What sampling noise would hide is
    assumed, and so are missing years.
    """
    assumed = ASSUMED_MISS**2 * float(found.expected * (1 - found.expected))
    absent = max(0, FEWEST_PLACEBOS - len(placebos))
    years = len(placebos) + absent
    beyond = sum(gap**2 - se**2 for gap, se in placebos) + absent * assumed
    hidden = min(assumed, max([float(found.level_se) ** 2, *(se**2 for _, se in placebos)]))
    df = max(FEWEST_PLACEBOS, 2 * years / 3)  # neighbouring years share their base years
    return float(np.sqrt(max(beyond / years, hidden if placebos else assumed))), df


def limits(found: Projection, error: float, df: float, alpha: float) -> tuple[float, float]:
    """The lower limit has to hold for both contrasts, so it needs no correction for two.

    The upper one is over the trend, even a falling one, which the estimate does not follow.
    """
    z, own = float(special.ndtri(1 - alpha / 2)), error * float(special.stdtrit(df, 1 - alpha / 2))
    level, trend = (np.hypot(z * se, own) for se in (found.level_se, found.trend_se))
    low = min(found.over_level - level, found.over_trend - trend)
    return max(float(low), -1.0), min(float(found.over_trend + trend), 1.0)


def in_excess(found: Projection) -> np.ndarray:
    """The published rule for a single word: a large gap, or a large ratio for its rarity."""
    rate = np.maximum(found.frequency, 1e-12)
    steep = rate > found.expected * 2 ** (-np.log10(rate) / 4)
    return np.asarray((rate >= 1e-4) & ((found.gap > 0.01) | steep))


def beyond_chance(found: Projection, alpha: float) -> np.ndarray:
    """Which words rose by more than sampling explains, at a false discovery rate of alpha."""
    from scipy.stats import false_discovery_control

    z = np.minimum(
        found.over_level / np.maximum(found.level_se, 1e-12),
        found.over_trend / np.maximum(found.trend_se, 1e-12),
    )
    return np.asarray(false_discovery_control(special.ndtr(-z)) <= alpha) if z.size else z > 0

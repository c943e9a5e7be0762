"""Which years are measured, and from which each is projected."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.wording import listing

FEWEST_DOCUMENTS = 30
MOST_YEARS = 12  # that are measured before the year in question
SINCE = 2023  # the first whole year in which chat models were in general use


class Step(NamedTuple):
    year: int
    base: int
    role: Literal["placebo", "earlier", "measured"]

    @property
    def years(self) -> tuple[int, int, int]:
        return self.base - 1, self.base, self.year

    @property
    def ahead(self) -> int:
        return self.year - self.base


def steps(totals: Mapping[int, float], year: int | None, since: int) -> list[Step]:
    """In order, with the year in question last.

    The base lies two years back, or further if that would be in the time of models: their rise
    would be projected as a trend. Placebo years are projected just as far ahead.

    >>> [tuple(step) for step in steps(dict.fromkeys(range(2018, 2026), 99), None, 2023)][::3]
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
            found.append(Step(each, own, "placebo" if each < since else "earlier"))
    return [*found, Step(year, base, "measured")]

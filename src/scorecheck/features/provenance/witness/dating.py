"""Dating bodies of text off a line through dated references, whose families are not independent."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from scorecheck.features.provenance.witness.alignment import Aligned, Body
from scorecheck.stats import Bools, Floats, Ints

FEWEST_FAMILIES = 5
DATED, UNDECIDED, OUTSIDE, REFUSED = "dated", "undecided", "unlike references", "cannot be dated"


class Dated(NamedTuple):
    """An end is infinite where it falls outside the references, and nothing is known."""

    year: float
    low: float
    high: float


@dataclass(frozen=True)
class Line:
    centre: float  # the references' mean year
    height: float  # and their mean gap
    slope: float
    covariance: Floats  # of height and slope
    scatter: float  # a body's variance about the line
    explained: float  # and that of the line's own heights
    inverse: float  # the slope of year on gap
    df: int
    first: float
    last: float

    @property
    def se(self) -> float:
        return math.sqrt(self.covariance[1, 1])

    @cached_property
    def p(self) -> float:
        """Two-sided."""
        return float(2 * stdtr(self.df, -abs(self.slope) / max(self.se, 1e-300)))

    def rises(self, level: float) -> bool:
        return self.slope > 0 and self.p < 1 - level

    def _allowing_for_luck(self, level: float) -> float:
        """A line is used only if it clearly rises, which a weak one does when its scatter is small
        by luck. So the narrower the pass, the stricter the level: by up to ten times."""
        alpha = 1 - level
        return 1 - alpha * max(1 - (self.p / alpha) ** 0.25, 0.1)

    @property
    def prudent_scatter(self) -> float:
        """On few families, a weak line that was lucky looks like a strong one. So some of what it
        explains counts as scatter, unless it is far beyond luck."""
        return self.scatter + 0.7 / self.df * self.explained * self.p / (self.p + 2e-5)

    def date(self, gap: float, level: float, extra: float = 0.0) -> Dated:
        """Fieller's interval: the years at which such a gap would be no surprise.

        It holds whatever the true year. The estimate is the regression of year on gap, which errs
        less, kept within the interval and the references. ``extra`` is variance that they lack.
        """
        rise = gap - self.height
        year = min(max(self.centre + self.inverse * rise, self.first), self.last)
        level = self._allowing_for_luck(level)
        if not self.rises(level):
            return Dated(year, -math.inf, math.inf)
        square = _quantile(self.df, level) ** 2
        (own, shared), (_, tilt) = square * self.covariance
        a, b = self.slope**2 - tilt, self.slope * rise + shared
        c = rise**2 - own - square * (self.prudent_scatter + extra)
        low, high = (
            float(self.centre + (b + sign * math.sqrt(max(b * b - a * c, 0))) / a)
            for sign in (-1, 1)
        )
        return Dated(
            min(max(year, min(low, self.last)), max(high, self.first)),
            low if low > self.first else -math.inf,
            high if high < self.last else math.inf,
        )


@lru_cache
def _quantile(df: int, level: float) -> float:
    return float(stdtrit(df, (1 + level) / 2))


def fitted(years: Floats, gaps: Floats, families: Ints) -> Line:
    """Least squares, with errors from leaving out one family at a time."""
    _, codes = np.unique(families, return_inverse=True)
    x, y, count = years - years.mean(), gaps - gaps.mean(), int(codes.max()) + 1
    parts = np.array([np.bincount(codes, each) for each in (np.ones_like(x), x, y, x * x, x * y)])
    n, sx, sy, sxx, sxy = parts.sum(axis=1, keepdims=True) - parts
    spread = sxx - sx**2 / n
    slope = float(x @ y / (x @ x)) if np.ptp(years) else 0.0
    covariance = np.full((2, 2), np.inf)  # where the slope rests on one family
    if spread.min() > 1e-9:
        slopes = (sxy - sx * sy / n) / spread
        moves = np.array([(sy - slopes * sx) / n, slopes - slope])
        covariance = (count - 1) / count * moves @ moves.T
    return Line(
        centre=float(years.mean()),
        height=float(gaps.mean()),
        slope=slope,
        covariance=covariance,
        scatter=float(np.mean((y - slope * x) ** 2)) * count / (count - 2),
        explained=float(np.mean((slope * x) ** 2)),
        inverse=float(x @ y / (y @ y)) if np.ptp(gaps) else 0.0,
        df=count - 2,
        first=float(years.min()),
        last=float(years.max()),
    )


class HeldOut(NamedTuple):
    """Each reference, dated by the other families."""

    dated: list[Dated]
    error: float  # mean absolute, in years
    guess: float  # that of the other families' mean year
    covered: Bools
    bounded: Bools  # the interval has an end


def held_out(years: Floats, gaps: Floats, families: Ints, level: float) -> HeldOut:
    lines = {
        family: fitted(years[rest], gaps[rest], families[rest])
        for family in np.unique(families).tolist()
        for rest in [families != family]
    }
    own = [lines[family] for family in families.tolist()]
    dated = [line.date(gap, level) for line, gap in zip(own, gaps.tolist(), strict=True)]
    found, low, high = np.array(dated).T
    return HeldOut(
        dated,
        float(np.abs(found - years).mean()),
        float(np.abs(np.array([line.centre for line in own]) - years).mean()),
        (low <= years) & (years <= high),
        np.isfinite(low) | np.isfinite(high),
    )


def references_of(aligned: Aligned) -> list[Body]:
    """The bodies of text that were named as references, or else every one with a date."""
    given = [body for body in aligned.bodies if body.reference]
    return [body for body in given or aligned.bodies if body.year is not None]


def families_of(references: Sequence[Body]) -> list[str]:
    return [f"family {b.family}" if b.family else f"body {b.name}" for b in references]


def can_calibrate(references: Sequence[Body]) -> bool:
    families, years = set(families_of(references)), {body.year for body in references}
    return len(families) >= FEWEST_FAMILIES and len(years) > 1


class BodyDate(NamedTuple):
    body: Body
    verdict: str
    dated: Dated | None  # only if the verdict is DATED


class Calibration:
    """The line through the references, how well it dates them, and the other bodies' dates."""

    def __init__(self, aligned: Aligned, weights: Floats, level: float) -> None:
        self.references = references_of(aligned)
        years = np.array([body.year for body in self.references])
        gaps, errors = np.array([body.gap(weights) for body in self.references]).T
        families = np.unique(families_of(self.references), return_inverse=True)[1]
        self.line, self.trial = (
            fitted(years, gaps, families),
            held_out(years, gaps, families, level),
        )
        self.families = self.line.df + 2
        self.usable = self.line.rises(level) and self.trial.error < self.trial.guess
        self.yearly = bool((years % 1 == 0.5).all())
        asked = Counter(item for body in self.references for item in body.items)
        self.prompts = {item for item, n in asked.items() if n > len(self.references) / 2}
        self.held_out = list(map(self._placed, self.references, self.trial.dated))
        self.dates, noise = list[BodyDate](), float(np.mean(errors**2))
        for body in (body for body in aligned.subjects if body not in self.references):
            gap, se = body.gap(weights)
            # The references' scatter hides the luck of prompts that they all share.
            extra = se**2 + noise if self.has_other_prompts(body) else max(0, se**2 - noise)
            placed = self._placed(body, self.line.date(gap, level, extra))
            self.dates.append(placed if self.usable else BodyDate(body, REFUSED, None))

    def has_other_prompts(self, body: Body) -> bool:
        shared = len(self.prompts & body.items)
        return bool(self.prompts) and shared < 0.9 * len(self.prompts | body.items)

    def _placed(self, body: Body, dated: Dated) -> BodyDate:
        if dated.low > self.line.last or dated.high < self.line.first:
            return BodyDate(body, OUTSIDE, None)
        if math.isinf(dated.low) and math.isinf(dated.high):
            return BodyDate(body, UNDECIDED, None)
        return BodyDate(body, DATED, dated)

"""Dating bodies of text from dated references, or saying why not."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from scorecheck.core import wording
from scorecheck.core.result import Caveat, Column, Table
from scorecheck.features.provenance.witness import calibration as dating
from scorecheck.features.provenance.witness.calibration import FEWEST_FAMILIES, Dated
from scorecheck.features.provenance.witness.testimony import Body, Testimony
from scorecheck.stats import Floats

DATED, UNDECIDED, OUTSIDE, REFUSED = "dated", "undecided", "unlike references", "cannot be dated"

_DATES = (
    Column("body", "text", brief=True),
    Column("date", "text", brief=True, header="best guess"),
    Column("earliest", "text", brief=True),
    Column("latest", "text", brief=True),
    Column("verdict", "verdict", brief=True),
    Column("stated", "text", brief=True),
    Column("n", "count", brief=True, header="texts"),
)
_CALIBRATION = (
    Column("bodies", "count", brief=True),
    Column("families", "count", brief=True),
    Column("slope", "number", header="log gap a year"),
    Column("se", "number"),
    Column("p", "probability", brief=True),
    Column("error", "number", brief=True, header="error, years"),
    Column("guess", "number", brief=True, header="by guessing"),
    Column("coverage", "share", brief=True),
    Column("bounded", "share"),
    Column("usable", "flag", brief=True),
)


def references_of(heard: Testimony) -> list[Body]:
    """Those given as such, or else every body with a date."""
    given = [body for body in heard.bodies if body.reference]
    return [body for body in given or heard.bodies if body.year is not None]


def families_of(references: Sequence[Body]) -> list[str]:
    return [f"family {b.family}" if b.family else f"body {b.name}" for b in references]


def lacking(heard: Testimony) -> str | None:
    """What a calibration needs, and does not have."""
    references = references_of(heard)
    families = len(set(families_of(references)))
    if heard.weights is None:
        return "witnesses of two vintages"
    if not references:
        return "dated reference texts"
    if families < FEWEST_FAMILIES:
        return f"dated references from {FEWEST_FAMILIES} periods or families, not {families}"
    return "references of several dates" if len({b.year for b in references}) < 2 else None


class Calibration:
    def __init__(self, heard: Testimony, weights: Floats, level: float) -> None:
        self.references, self.weights, self.level = references_of(heard), weights, level
        self.subjects = [body for body in heard.subjects if body not in self.references]
        years = np.array([body.year for body in self.references])
        gaps, errors = np.array([body.gap(weights) for body in self.references]).T
        families = np.unique(families_of(self.references), return_inverse=True)[1]
        self.line = dating.fitted(years, gaps, families)
        self.trial = dating.held_out(years, gaps, families, level)
        self.usable = self.line.rises(level) and self.trial.error < self.trial.guess
        self.noise, self.yearly = float(np.mean(errors**2)), bool((years % 1 == 0.5).all())
        asked = Counter(item for body in self.references for item in body.items)
        self.prompts = {item for item, n in asked.items() if n > len(self.references) / 2}

    def _other_prompts(self, body: Body) -> bool:
        shared = len(self.prompts & body.items)
        return bool(self.prompts) and shared < 0.9 * len(self.prompts | body.items)

    def _dated(self, body: Body) -> Dated:
        """The references' scatter hides the luck of prompts that they all share."""
        gap, se = body.gap(self.weights)
        extra = se**2 + self.noise if self._other_prompts(body) else max(0, se**2 - self.noise)
        return self.line.date(gap, self.level, extra)

    def _row(self, body: Body, dated: Dated) -> dict[str, Any]:
        row = {"body": body.name, "stated": self.written(body.year), "n": len(body.units)}
        if dated.low > self.line.last or dated.high < self.line.first:
            return row | {"verdict": OUTSIDE}
        if math.isinf(dated.low) and math.isinf(dated.high):
            return row | {"verdict": UNDECIDED}
        ends = dict(zip(("date", "earliest", "latest"), map(self.written, dated), strict=True))
        return row | ends | {"verdict": DATED}

    def written(self, year: float | None) -> str | None:
        return (month(year) or "")[: 4 if self.yearly else 7] or None

    def tables(self) -> dict[str, Table]:
        trial, line = self.trial, self.line
        refused = {"verdict": REFUSED, "date": None, "earliest": None, "latest": None}
        dates = [
            self._row(body, self._dated(body)) | ({} if self.usable else refused)
            for body in self.subjects
        ]
        summary = {
            "bodies": len(self.references),
            "families": line.df + 2,
            "slope": line.slope,
            "se": line.se,
            "p": line.p,
            "error": trial.error,
            "guess": trial.guess,
            "coverage": trial.covered.mean() if trial.bounded.any() else None,
            "bounded": trial.bounded.mean(),
            "usable": self.usable,
        }
        tried = map(self._row, self.references, trial.dated)
        return {
            "dates": Table.of("Dates", _DATES, dates),
            "calibration": Table.of("How well the references are dated", _CALIBRATION, [summary]),
            "held_out": Table.of("Each reference, dated by other families", _DATES, tried),
        }

    def record(self) -> str:
        """How it does on references that it has not seen."""
        trial = self.trial
        intervals = (
            f"; {trial.covered.sum()} of {len(trial.covered)} intervals hold the date, and "
            f"{(~trial.bounded).sum()} rule out nothing"
        )
        return (
            f"Held-out references are dated {trial.error:.2g} years off on average, against "
            f"{trial.guess:.2g} by guessing{intervals * self.usable}."
        )

    def fault(self) -> str:
        if self.line.slope < 0 and self.line.p < 1 - self.level:
            return "the witnesses put the references in the wrong order"
        return "the witnesses date the references no better than chance"

    def caveats(self) -> Iterator[Caveat]:
        if not self.usable:
            return
        if (count := self.line.df + 2) < 10:
            message = f"With only {count} periods or families, the intervals may be too narrow."
            yield Caveat("few_periods", "warning", message, "Add references, for 10 or more.")
        if names := [body.name for body in self.subjects if self._other_prompts(body)]:
            message = (
                f"The references share their prompts, and {wording.listing(names)} answered "
                "others. A change of topic can pass for a change of date."
            )
            yield Caveat("other_prompts", "warning", message, "Collect answers to the same ones.")
        if self.prompts and not any(body.family for body in self.references):
            message = "Each reference counts as independent, though models may be related."
            remedy = "Give the references a column named family."
            yield Caveat("no_families", "note", message, remedy)

    def said(self, dates: Table) -> str:
        span = f"{self.written(self.line.first)} to {self.written(self.line.last)}"
        if not self.usable:
            return f"These texts cannot be dated: {self.fault()}."
        dated = [row for row in dates if row["verdict"] == DATED]
        row, several = (dated or dates.rows)[0], len(dates) > 1
        name = "This body of text" if row["body"] in ("texts", "undated") else row["body"]
        if not dated and several:
            return f"None of the {len(dates)} bodies can be placed within {span}."
        if row["verdict"] == OUTSIDE:
            return f"{name} is unlike the references: from outside {span}, or of another kind."
        if row["verdict"] == UNDECIDED:
            return f"{name} could be from any time that the references cover, {span}."
        match row["earliest"], row["latest"]:
            case None, latest:
                when = f"{latest} or earlier"
            case earliest, None:
                when = f"{earliest} or later"
            case earliest, latest:
                when = earliest if earliest == latest else f"between {earliest} and {latest}"
        return (
            f"{len(dated)} of {len(dates)} bodies can be dated. "
            * several
            + f"{name} reads like text from {when} ({wording.percent(self.level)} interval), if it "
            "is of the same kind as the references."
        )


def month(year: float | None) -> str | None:
    """
    >>> month(2019.125), month(-math.inf)
    ('2019-02', None)
    """
    if year is None or math.isinf(year):
        return None
    return f"{math.floor(year):04}-{math.floor(year % 1 * 12) + 1:02}"

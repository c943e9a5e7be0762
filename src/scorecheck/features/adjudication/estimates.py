"""What the checks say of each model's score, and of the panel."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from scorecheck.data.checks import Check
from scorecheck.features.adjudication import sampling as checking
from scorecheck.features.adjudication.judged_units import STRATA, JudgedUnits
from scorecheck.stats import Bools, Floats
from scorecheck.stats.intervals import share_of
from scorecheck.stats.sample import Design
from scorecheck.stats.survey import stratified_share

Row = dict[str, Any]
MINORITY, TOGETHER, ALL_WRONG, MAJORITY = (
    "minority right",
    "unanimous and wrong",
    "all wrong",
    "majority wrong",
)


@dataclass(frozen=True)
class Hearing:
    """A docket, and the checks of the first units in its queue."""

    docket: JudgedUnits
    checks: Mapping[int, Check]
    level: float

    @cached_property
    def truth(self) -> Floats:
        truth = np.full(len(self.docket), np.nan)
        truth[list(self.checks)] = np.array([c.value for c in self.checks.values()], dtype=float)
        return truth

    @cached_property
    def sent(self) -> Bools:
        return np.isin(np.arange(len(self.docket)), list(self.checks))

    @cached_property
    def resolved(self) -> Bools:
        return ~np.isnan(self.truth)

    @cached_property
    def outcomes(self) -> dict[str, Floats]:
        """For each unit; they mean something only where it is resolved."""
        docket, truth = self.docket, self.truth
        right = docket.majority_right(truth)
        dissent = docket.share_right(truth, docket.votes["dissent"].to_numpy()) > 0
        return {
            MINORITY: 1.0 * (dissent & (right == 0) & ~docket["undecided"]),
            ALL_WRONG: 1.0 * ((docket.share_right(truth) == 0) & (docket["verdicts"] > 0)),
            MAJORITY: 1 - right,
        }

    def strata(self) -> Iterator[Row]:
        for number, name in enumerate(STRATA):
            own = self.docket["stratum"] == number
            seen = own & self.resolved
            counts = {k.replace(" ", "_"): v[seen].sum() for k, v in self.outcomes.items()}
            unresolved = (own & self.sent & ~seen).sum()
            sizes = {"units": own.sum(), "checked": seen.sum(), "unresolved": unresolved}
            yield {"stratum": name} | sizes | counts

    def rates(self) -> Iterator[Row]:
        stratum = self.docket["stratum"]
        unanimous, everything = stratum == checking.UNANIMOUS, stratum >= 0
        asked = (
            (MINORITY, MINORITY, "splits with a majority", ~unanimous & ~self.docket["undecided"]),
            (TOGETHER, ALL_WRONG, "unanimous verdicts", unanimous),
            (ALL_WRONG, ALL_WRONG, "everything judged", everything),
            (MAJORITY, MAJORITY, "everything judged", everything),
        )
        for name, outcome, of, own in asked:
            seen = own & self.resolved
            sizes = np.bincount(stratum, own)
            hits, sampled = (
                np.bincount(stratum, seen * each)[sizes > 0] for each in (self.outcomes[outcome], 1)
            )
            row = {"rate": name, "of": of, "unit": "fraction", "units": own.sum()}
            row |= {"seen": hits.sum(), "n": seen.sum()}
            if own.any() and sampled.all():
                figures = stratified_share(
                    1.0 * hits, 1.0 * sampled, 1.0 * sizes[sizes > 0], self.level
                )
                row |= zip(("estimate", "low", "high"), figures, strict=True)
            yield row

    def scores(self) -> list[Row]:
        """Of pairs, a score is the win rate against the opponents met, with a tie as half."""
        units, keys = self.docket.units, ["benchmark", "variant", "model"]
        sides = [units.select("unit", *keys, flipped=False)]
        if self.docket.pairs:
            sides.append(units.select("unit", *keys[:2], model="other", flipped=True))
        rows = [
            {name: part[name][0] for name in keys} | self._score(part)
            for part in pl.concat(sides).partition_by(keys)
        ]
        return sorted(
            rows,
            key=lambda row: (
                *(row[name] or "" for name in keys[:2]),
                -row.get("estimate", row["majority"]),
                row["model"] or "",
            ),
        )

    def _score(self, part: pl.DataFrame) -> Row:
        """The majority's score, plus the stratified estimate of what the oracle would change."""
        docket, resolved, sent = self.docket, self.resolved, self.sent
        own, flipped = part["unit"].to_numpy(), part["flipped"].to_numpy()
        known = np.r_[docket.ends, self.truth[resolved]]
        bottom, span = known.min(), np.ptp(known)
        majority, truth = (
            np.where(flipped, 1 - values[own], (values[own] - bottom) / span)
            for values in (docket["majority"], self.truth)
        )
        row = {"unit": "fraction" if docket.fraction else "raw", "n": len(own)}
        row |= {"majority": bottom + span * majority.mean(), "checked": resolved[own].sum()}
        if not resolved.any():
            return row

        # Other models' units stay in the sample as zeros, so that no cell needs a check of its own.
        change, least, most = np.zeros((3, len(docket)))
        change[own], least[own], most[own] = np.array([truth - majority, -majority, 1 - majority])
        change = np.nan_to_num(change)

        def total(unresolved: Floats, seen: Bools) -> Floats:
            values = np.where(resolved, change, unresolved)
            found = checking.total(values, docket["stratum"], seen, least, most, self.level)
            return np.asarray(
                (np.array(found) + majority.sum() * np.array([1, 0, 1, 1])) / len(own)
            )

        middle = worst = best = total(change, resolved)
        if (sent & ~resolved).any():  # they may be unlike the rest, so the interval assumes nothing
            worst, best = total(least, sent), total(most, sent)
        estimate = float(np.clip(middle[0], 0, 1))
        ends = np.array([min(worst[2], estimate), max(best[3], estimate)]).clip(0, 1)

        # Other items would give another score, even if every verdict were checked.
        values, cluster = np.where(np.isnan(truth), majority, truth), docket["cluster"][own]
        clustered = len(np.unique(cluster)) < len(own)
        items = share_of(values, Design(clusters=cluster if clustered else None), self.level)
        reach = np.hypot(ends - estimate, np.r_[items["low"], items["high"]] - values.mean())
        low, high = (estimate + reach * [-1, 1]).clip(0, 1)
        figures = {"estimate": estimate, "low": low, "high": high}
        figures |= {"these_low": ends[0], "these_high": ends[1]}
        if best is not middle:
            figures |= {"if_against": np.clip(worst[0], 0, 1), "if_for": np.clip(best[0], 0, 1)}
        row |= {name: bottom + span * value for name, value in figures.items()}
        return row | {"se": span * np.hypot(middle[1], items["se"])}

"""The units that a panel judged: its verdict on each, how split it was, and their order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.core.options import Options
from scorecheck.data import Data
from scorecheck.data.items import fingerprint
from scorecheck.features.adjudication import sampling
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.sample import ratio
from scorecheck.study.judgements.verdicts import Verdicts, verdicts_in

STRATA = ("close split", "lopsided split", "unanimous")
# Grades are put in 20 steps. Two agree within five of them, a quarter of the scale.
_STEPS, _NEAR = 20, 5
_CLOSE = 2 / 3  # a majority no larger than this is a close one
_ABOUT = ("item", "benchmark", "model", "other", "cluster", "gold", "length")
_TEXTS = ("question", "output", "other_output")
UnitColumn = Literal["stratum", "majority", "undecided", "verdicts", "gold", "cluster"]


@dataclass(frozen=True)
class JudgedUnits:
    """``units`` has a row for each unit, and ``votes`` one for each judge's verdict on one.

    A judge has one vote on a unit, which its orders and repeats share as ``weight``. A unit's
    ``majority`` is the verdict with most votes; in a dead heat, the mean of those that are level.
    """

    pairs: bool
    ends: tuple[float, float]  # of the scale
    units: pl.DataFrame
    votes: pl.DataFrame
    unusable: int

    @classmethod
    def of(cls, verdicts: Verdicts) -> "JudgedUnits":
        pairs = verdicts.kind == "pair"
        frame = verdicts.frame
        if frame["item"].has_nulls():
            hint = "Add a column item, or name it with --column item=THEIRS."
            raise InputError("Some verdicts do not say which item they are about.", hint)
        if pairs and frame["variant"].n_unique() > 1:  # each way of asking is a member
            member = pl.concat_str("judge", "variant", separator="/", ignore_nulls=True)
            frame = frame.with_columns(judge=member)
        votes = (
            frame.drop_nulls("verdict")
            .group_by("unit", "judge", "verdict")
            .len("times")
            .sort("unit", "judge", "verdict")
            .with_columns(weight=pl.col("times") / pl.sum("times").over("unit", "judge"))
        )
        verdict = votes["verdict"].to_numpy()
        fraction = verdict.min() >= 0 and verdict.max() <= 1
        ends = 0.0 if fraction else float(min(verdict.min(), 1)), float(max(verdict.max(), 1))
        units = _units(frame, pairs)
        tally, dissent = _tally(votes, len(units), ends)
        unusable = frame["verdict"].null_count()
        return cls(pairs, ends, units.hstack(tally), votes.with_columns(dissent=dissent), unusable)

    def __len__(self) -> int:
        return len(self.units)

    def __getitem__(self, column: UnitColumn) -> Any:
        return self.units[column].to_numpy()

    @property
    def fraction(self) -> bool:
        return self.ends == (0, 1)

    @property
    def noun(self) -> str:
        return "pair" if self.pairs else "answer"

    @cached_property
    def models(self) -> list[str]:
        return sorted({*self.units["model"].drop_nulls(), *self.units["other"].drop_nulls()})

    def queue(self, seed: int) -> Ints:
        """The units in the order of checking."""
        return sampling.queue(self["stratum"], sampling.lots(seed, self.units["check"]))

    def agree(self, one: Floats, other: Floats) -> Bools:
        return np.abs(_step(one, self.ends) - _step(other, self.ends)) <= _NEAR

    def share_right(self, truth: Floats, among: Bools | None = None) -> Floats:
        """For each unit, the share of its votes (``among`` some) that are known to be right."""
        unit, verdict, weight = (self.votes[n].to_numpy() for n in ("unit", "verdict", "weight"))
        weight = weight if among is None else weight * among
        right = np.bincount(unit, weight * self.agree(verdict, truth[unit]), len(self))
        return ratio(right, np.bincount(unit, weight, len(self)), 0.0)

    def majority_right(self, truth: Floats) -> Floats:
        """For each unit, the chance that its majority is right. A lot settles a dead heat."""
        leading = self.share_right(truth, ~self.votes["dissent"].to_numpy())
        return np.where(self["undecided"], leading, self.agree(self["majority"], truth))

    def rows(self, units: Sequence[int] | Ints, *columns: str) -> list[dict[str, Any]]:
        frame = self.units.select(columns) if columns else self.units
        return frame[np.asarray(units, dtype=int)].to_dicts()


class Splits(NamedTuple):
    cases: int  # that have verdicts from two judges or more
    split: int
    labelled: int  # splits that have a gold label


def count_splits(inputs: Sequence[Data], options: Options) -> Splits:
    """How much dissent the inputs hold. Verdicts that name no item cannot be matched."""
    totals = np.zeros(3, dtype=int)
    for verdicts in verdicts_in(inputs, options):
        if not verdicts.frame["item"].has_nulls():
            judged = JudgedUnits.of(verdicts)
            voters = judged.votes.unique(["unit", "judge"])["unit"].to_numpy()
            several = np.bincount(voters, minlength=len(judged)) > 1
            split = several & (judged["stratum"] != sampling.UNANIMOUS)
            totals += [several.sum(), split.sum(), (split & ~np.isnan(judged["gold"])).sum()]
    return Splits(*totals.tolist())


def _step(values: Floats, ends: tuple[float, float]) -> Floats:
    return np.round((values - ends[0]) / (ends[1] - ends[0]) * _STEPS)


def _units(frame: pl.DataFrame, pairs: bool) -> pl.DataFrame:
    """A row for each unit. ``check`` is its name in files, with a letter, to read as no number."""
    units = (
        frame.group_by("unit")
        .agg(
            pl.col(*_ABOUT, *_TEXTS, "repeat", "variant").drop_nulls().min(),
            verdicts=pl.count("verdict"),
        )
        .sort("unit")
    )
    name = ["benchmark", "item", "model", "other", "variant"]
    units = units.with_columns(variant=pl.when(not pairs).then("variant"))
    units = units.with_columns(repeat=pl.when(pl.len().over(name) > 1).then("repeat"))
    names = units.select(*name, "repeat", twin=pl.int_range(pl.len()).over(*name, "repeat"))
    return units.with_columns(check=pl.Series(["c" + fingerprint(n)[:15] for n in names.rows()]))


def _tally(votes: pl.DataFrame, size: int, ends: tuple[float, float]) -> tuple[pl.DataFrame, Bools]:
    """Each unit's majority and stratum, and which votes dissent."""
    unit, verdict, weight = (votes[name].to_numpy() for name in ("unit", "verdict", "weight"))
    levels, level = np.unique(_step(verdict, ends), return_inverse=True)
    near = np.abs(np.subtract.outer(levels, levels)) <= _NEAR
    cast = np.bincount(unit * len(levels) + level, weight, size * len(levels)).reshape(size, -1)
    support = ratio((cast @ near) * (cast > 0), cast.sum(axis=1, keepdims=True), 0.0)
    most = support.max(axis=1)
    top = support > most[:, None] - 1e-9
    undecided = (most == 0) | ((most < 1 - 1e-9) & ((top @ ~near) & top).any(axis=1))
    leading = (top @ near)[unit, level]
    total, mass = (np.bincount(unit, weight * leading * each, size) for each in (verdict, 1))
    stratum = np.select(
        [undecided | (most < _CLOSE + 1e-9), np.bincount(unit, ~leading, size) > 0],
        [sampling.CLOSE, sampling.LOPSIDED],
        sampling.UNANIMOUS,
    )
    majority = ratio(total, mass, sum(ends) / 2).round(12)
    tally = pl.DataFrame({"majority": majority, "undecided": undecided, "stratum": stratum})
    return tally, ~leading

"""The best of several tries, for `arena`, `rank` and `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from scipy import special

from scorecheck.core.errors import UsageError, suggest
from scorecheck.core.options import BestOf, Options
from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Chart, Column, Meaning, Table
from scorecheck.core.wording import short_names
from scorecheck.stats import Floats, selection
from scorecheck.study.study import find_model

Row = dict[str, Any]
PROMPTS = ("variant", "template")  # as a pattern, these say that the tries are prompts
METHOD = (
    "Given all the tries, the winner is shrunk toward their mean, and has a hybrid interval that "
    "allows for its being chosen. Given their number, the penalty is what equal, independent tries "
    "would gain, which is an upper bound."
)


@dataclass(frozen=True)
class Attempts:
    """``counts`` is by model, with None for the leader. ``patterns`` name the tries themselves."""

    counts: Mapping[str | None, int]
    patterns: tuple[str, ...]

    @classmethod
    def of(cls, given: BestOf | None) -> "Attempts | None":
        if isinstance(given, Mapping):
            given = [f"{name}={number}" for name, number in given.items()]
        if given is None:
            return None
        counts, patterns = dict[str | None, int](), []
        for each in map(str, given if isinstance(given, list | tuple) else [given]):
            name, _, number = each.rpartition("=")
            if not number.lstrip("-").isdecimal():
                patterns.append(each)
            elif not 1 <= int(number) <= selection.MOST_TRIES:
                raise UsageError(f"There cannot be {number} tries.", "Give 1 to 1,000,000.")
            else:
                counts[name or None] = int(number)
        return cls(counts, tuple(patterns))

    @property
    def single(self) -> bool:
        return not self.patterns and set(self.counts.values()) == {1}

    @property
    def of_prompts(self) -> bool:
        return bool(set(self.patterns) & set(PROMPTS))

    def counted(self, models: Sequence[str], leader: int) -> dict[int, int]:
        return {
            leader if name is None else models.index(find_model(name, models)): number
            for name, number in self.counts.items()
        }

    def among(self, models: Sequence[str]) -> list[int]:
        short, found = short_names(models), set[int]()
        for pattern in self.patterns:
            own = [i for i, m in enumerate(models) if pattern in (m, short[m])] or [
                i
                for i, m in enumerate(models)
                if fnmatchcase(m, pattern) or fnmatchcase(short[m], pattern)
            ]
            if not own:
                raise UsageError(
                    f"No model matches {pattern!r}.", suggest(pattern.strip("*"), models)
                )
            found.update(own)
        if len(found) == 1:
            raise UsageError(
                "--best-of names only one try.", "Name all, as in 'ckpt-*', or give a count."
            )
        return sorted(found)


def from_count(estimate: float, se: float, tries: int, alpha: float) -> Row:
    """Higher is better. The lower limit holds for all the tries at once (Sidak)."""
    penalty = se * selection.expected_best(tries)
    low = estimate - se * float(special.ndtri((1 - alpha / 2) ** (1 / tries)))
    high = estimate - se * float(special.ndtri(alpha / 2))
    row = {"given": "their number", "tries": tries, "observed": estimate, "penalty": penalty}
    return row | {"estimate": estimate - penalty, "low": low, "high": high}


def from_all(
    names: Sequence[str], estimates: Floats, covariance: Floats, options: Options
) -> tuple[Row, list[Row]]:
    """The winner's row, and one for each try. Higher is better."""
    best, estimate, low, high = selection.winner(
        estimates, covariance, options.alpha, options.rng()
    )
    row = {
        "model": names[best],
        "given": "all the tries",
        "tries": len(names),
        "observed": estimates[best],
    }
    row |= {"penalty": estimates[best] - estimate, "estimate": estimate, "low": low, "high": high}
    shrunk = selection.shrunk(estimates, covariance)
    reach = -special.ndtri(options.alpha / 2) * np.sqrt(np.diag(covariance))
    each = [
        {
            "try": names[i],
            "observed": estimates[i],
            "se": np.sqrt(covariance[i, i]),
            "shrunk": shrunk[i],
            "observed_low": estimates[i] - reach[i],
            "observed_high": estimates[i] + reach[i],
        }
        for i in np.argsort(-estimates, kind="stable")
    ]
    return row, each


def charts(tries: Sequence[Row]) -> list[Chart]:
    fields = {"label": "try", "value": "observed", "low": "observed_low", "high": "observed_high"}
    return [Chart("interval", "tries", "All the tries, as observed", fields)] * bool(tries)


def tables(
    rows: Sequence[Row], tries: Sequence[Row], key: Sequence[Column], meaning: Meaning = "score"
) -> dict[str, Table]:
    key = [Column(each.name, each.meaning) for each in key]
    shown = (
        Column("model", "model"),
        *key,
        Column("given", "text"),
        Column("tries", "count"),
        Column("observed", meaning),
        Column("penalty", "error"),
        Column("estimate", meaning, header="corrected"),
        *columns(meaning, "low", "high"),
        UNIT,
    )
    each = (
        Column("try", "text"),
        *key,
        Column("observed", meaning),
        *columns(meaning, "observed_low", "observed_high"),
        Column("se", "error"),
        Column("shrunk", meaning),
        UNIT,
    )
    return {
        "selection": Table.of("The best of several tries", shown, rows),
        "tries": Table.of("All the tries", each, tries),
    }

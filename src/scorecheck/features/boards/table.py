"""A leaderboard as the analyses see it: benchmarks by models, with holes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from scorecheck.core.errors import UsageError, suggest
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat
from scorecheck.core.wording import short_names
from scorecheck.data.measures import Measure
from scorecheck.features.boards.model_details import ModelDetails
from scorecheck.features.boards.stats.completion import Scores
from scorecheck.stats import Bools, Floats, Ints

ATTEMPTS = ("unstated", "one", "several")
UNSTATED, ONE, SEVERAL = range(3)


@dataclass(frozen=True)
class Benchmark:
    """One version of a benchmark, under one metric and variant."""

    label: str
    name: str  # as the input has it
    version: str | None
    base: str  # what all its versions are called
    category: str | None
    top: float  # full marks; NaN if it has none
    measure: Measure
    current: bool  # no later version is in the table
    stated: bool = False  # its full marks were given, not guessed

    @property
    def sign(self) -> int:
        return self.measure.sign

    @property
    def unit(self) -> str:
        return "fraction" if self.top == 1 else "raw"

    @property
    def key(self) -> dict[str, str | None]:
        """The columns that name it in a table."""
        name = self.label.replace(f"@{self.version}", "", 1) if self.version else self.label
        return {"benchmark": name, "version": self.version}


@dataclass(frozen=True)
class History:
    """Snapshots of a whole board. It includes models that are no longer listed."""

    dates: list[date]
    models: list[str]
    values: Floats  # date, benchmark, model
    facts: ModelDetails

    @property
    def days(self) -> Floats:
        return np.array([each.toordinal() for each in self.dates], dtype=float)


@dataclass(frozen=True)
class Board:
    models: list[str]
    benchmarks: list[Benchmark]
    scores: Scores
    attempts: Ints  # benchmark, model
    facts: ModelDetails
    history: History | None
    caveats: tuple[Caveat, ...]
    options: Options
    source: str | None = None  # the leaderboard whose layout was recognised
    once: tuple[str, ...] = ()  # how the input writes a single attempt
    whole: "Board | None" = None  # the separate leaderboards that this is one of
    contest: str | None = None  # and which it is

    @cached_property
    def short(self) -> dict[str, str]:
        return short_names(self.models)

    @cached_property
    def labels(self) -> list[str]:
        return [benchmark.label for benchmark in self.benchmarks]

    @cached_property
    def current(self) -> Bools:
        return np.array([benchmark.current for benchmark in self.benchmarks])

    def name(self, model: int | np.integer) -> str:
        return self.short[self.models[model]]

    def attempts_on(self, benchmarks: Bools) -> Ints:
        """Each model's kind: several if any score had several, and one only if all say so."""
        seen = self.scores.seen & benchmarks[:, None]
        seen |= self.scores.seen & ~seen.any(axis=0)
        several = (seen & (self.attempts == SEVERAL)).any(axis=0)
        unstated = (seen & (self.attempts == UNSTATED)).any(axis=0)
        return np.select([several, unstated], [SEVERAL, UNSTATED], ONE)

    def find(self, name: str) -> list[int]:
        """By label. Failing that, the current versions of a benchmark, or of a category."""
        kind, _, rest = name.partition(":")
        kinds = {"benchmark": ("label", "name", "base"), "category": ("category",)}
        if kind in kinds and name not in self.labels:
            return self._named(rest, kinds[kind])
        own, category = (self._named(name, parts) for parts in kinds.values())
        if own and category and own != category:
            cause = f"{name!r} is both a benchmark and a category."
            raise UsageError(cause, f"Write benchmark:{name} or category:{name}.")
        return own or category

    def _named(self, name: str, parts: Sequence[str]) -> list[int]:
        for fold in (str, str.casefold):
            for part in parts:
                found = [
                    index
                    for index, each in enumerate(self.benchmarks)
                    if getattr(each, part) and fold(getattr(each, part)) == fold(name)
                ]
                if found:
                    return [index for index in found if self.current[index]] or found[-1:]
        return []

    def need(self, name: str, others: Sequence[str] = ()) -> list[int]:
        if found := self.find(name):
            return found
        names = [each.name for each in self.benchmarks] + self.labels * ("@" in name)
        names += [each.category for each in self.benchmarks if each.category]
        hint = suggest(name, [*names, *others])
        if name in self.facts.frame.columns:
            hint = f"It is a fact about the models. Set a limit on it, such as --max {name}=2."
        raise UsageError(f"No benchmark is named {name!r}.", hint)

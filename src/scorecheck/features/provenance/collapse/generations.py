"""Loss of diversity and of rare words across the generations of a corpus."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import polars as pl

from scorecheck.core.errors import InputError, UsageError, suggest
from scorecheck.core.options import Input, Options, flat, spread, where_of
from scorecheck.core.wording import listing
from scorecheck.features.provenance.collapse import diversity
from scorecheck.features.provenance.collapse.diversity import MEASURES
from scorecheck.features.provenance.facts import Provenance
from scorecheck.io.texts import read_texts

_REAL = ("baseline", "base", "real", "human", "original")


class DiversityChange(NamedTuple):
    """The relative change of one measure, from an earlier generation."""

    generation: str
    step: int  # from the baseline
    n: int  # texts
    measure: str
    baseline_value: float
    value: float
    estimate: float
    se: float
    low: float
    high: float
    unit: str = "fraction"

    @property
    def verdict(self) -> Literal["lower", "higher", "undecided"]:
        return "lower" if self.high < 0 else "higher" if self.low > 0 else "undecided"


@dataclass(frozen=True, eq=False)
class Generations(Provenance):
    needs: ClassVar[str] = "texts of several generations"

    texts: pl.DataFrame  # those with a generation and a word
    given: int  # texts, used or not
    order: list[str]  # the baseline first
    blocks: diversity.Blocks

    def changes(self, step: int, against: int = 0) -> Iterator[DiversityChange]:
        """The changes from one generation to another, given by their places in the order."""
        name = self.order[step]
        now, base = self.blocks.measures[name], self.blocks.measures[self.order[against]]
        changed = diversity.change(now, base, self.options.alpha / len(MEASURES))
        texts = int((self.texts["generation"] == name).sum())
        for measure, *figures in zip(MEASURES, base.mean(0), now.mean(0), *changed, strict=True):
            yield DiversityChange(name, step, texts, measure, *figures)

    @property
    def latest(self) -> list[DiversityChange]:
        return list(self.changes(len(self.order) - 1))


def read_generations(
    inputs: Sequence[Input], baseline: Input | int | None, given: Mapping[str, Any]
) -> tuple[pl.DataFrame, str | None]:
    """The texts, and the baseline's name. A ``baseline`` that is other texts joins them."""
    how: dict[str, Any] = {name: given.get(name) for name in ("date_order", "partial")}
    column = given.get("column") or {}
    texts = read_texts(flat(inputs), column, where_of(given), **how)
    if baseline is None:
        return texts, None
    if isinstance(baseline, str | int):
        names = texts["generation"].cast(pl.String) if "generation" in texts else ()
        if str(baseline) in names or not os.path.exists(str(baseline)):  # noqa: PTH110
            return texts, str(baseline)
    own = {ours: theirs for ours, theirs in column.items() if ours == "output"}
    real = read_texts(spread(baseline), own, {}, **how).with_columns(generation=pl.lit("baseline"))
    texts = texts if "generation" in texts else texts.with_columns(generation=pl.lit("input"))
    kept = pl.col("^(generation|output|item|model)$").cast(pl.String)
    return pl.concat([real.select(kept), texts.select(kept)], how="diagonal"), "baseline"


def across_generations(texts: pl.DataFrame, baseline: str | None, options: Options) -> Generations:
    if "generation" not in texts:
        hint = "Name it with --column generation=NAME, or give the real texts with --baseline FILE."
        raise InputError("No column says which generation each text belongs to.", hint)
    texts = texts.with_columns(pl.col("generation").cast(pl.String))
    kept = texts.filter(pl.col("generation").is_not_null(), pl.col("output").str.contains(r"\p{L}"))
    for name in sorted(set(texts["generation"].drop_nulls()) - set(kept["generation"])):
        raise InputError(f"No text of generation {name} holds a word.", "Check the text column.")
    order = _order(kept["generation"].unique().to_list(), baseline)
    blocks = diversity.blocks(kept, order, options.seed)
    return Generations(kept, texts.height, order, blocks, options=options)


def _order(names: Sequence[str], baseline: str | None) -> list[str]:
    """The baseline, then the rest by the numbers in their names.

    >>> _order(["gen10", "gen2", "human"], None)
    ['human', 'gen2', 'gen10']
    """

    def place(name: str) -> tuple[bool, list[float], str]:
        numbers = [float(each) for each in re.findall(r"(?:^-)?\d+(?:\.\d+)?", name)]
        return name.casefold() not in _REAL, numbers, name

    order = sorted(names, key=place)
    if len(order) < 2:
        hint = "Add texts of another, or the real ones with --baseline FILE."
        raise InputError(f"It takes two generations, and there is {len(order)}.", hint)
    if baseline is None and place(order[0])[:2] == (True, []):
        hint = f"Name it, as in --baseline {order[0]}."
        raise UsageError(f"Which of {listing(order)} is the baseline?", hint)
    if baseline is not None and baseline not in order:
        cause = f"There is no generation or file {baseline!r}."
        raise UsageError(cause, suggest(baseline, order))
    return sorted(order, key=lambda name: name != baseline)

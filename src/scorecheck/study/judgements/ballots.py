"""A table of votes, split by who cast them, and as arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from scorecheck.core.errors import UsageError, check_among, suggest
from scorecheck.core.wording import variant_name
from scorecheck.data.schema import LABEL
from scorecheck.stats import Floats, Ints

STYLE = ("length", "headers", "lists", "bold")
GOLD = "gold labels"
PLACES = {"a", "b", "model_a", "model_b", "output_1", "output_2"}  # names that are no models
FEWEST_PROMPTS, _ALIKE = 30, 0.8


def share(column: str) -> pl.Expr:
    """The part of a vote that went to model_a."""
    own = pl.col(column)
    return pl.when(own.is_not_null()).then(
        (own == "model_a").cast(pl.Float32) + (own == "tie").cast(pl.Float32) / 2
    )


def codes(column: pl.Series) -> Ints:
    """A number for each value. A row that has none is a group by itself."""
    ranks = (
        (column.cast(pl.String) if column.dtype == LABEL else column).rank("dense").cast(pl.Int32)
    )
    missing = ranks.is_null().to_numpy()
    numbers = ranks.fill_null(1).to_numpy() - 1
    if missing.any():
        numbers[missing] = numbers.max() + (not missing.all()) + np.arange(missing.sum())
    return np.asarray(numbers)


def _places(column: pl.Series, labels: Sequence[str]) -> Ints:
    known = pl.Series(labels, dtype=LABEL).to_physical().to_numpy()
    lookup = np.zeros(known.max() + 1, dtype=np.int32)
    lookup[known] = np.arange(len(known))
    return lookup.take(column.to_physical().to_numpy())


def names_models(votes: pl.DataFrame) -> bool:
    return not {*votes["model_a"].unique(), *votes["model_b"].unique()} <= PLACES


class Voter(NamedTuple):
    """Who cast a set of votes: a judge under one prompt, or the gold labels."""

    judge: str | None = None
    variant: str | None = None
    gold: bool = False

    def __str__(self) -> str:
        return variant_name((self.judge, self.variant)) or "the votes that name no judge"


def by_source(votes: pl.DataFrame) -> Iterator[tuple[Voter, pl.DataFrame]]:
    """The votes of each judge and prompt, the most first. Gold labels come last."""
    keys = [name for name in ("judge", "variant") if name in votes.columns]
    varied = any(votes[name].n_unique() > 1 for name in keys)
    parts = votes.partition_by(keys) if varied else [votes]
    parts.sort(key=lambda part: (-len(part), [str(part[name][0]) for name in keys]))
    for part in parts:
        yield Voter(**{name: part[name][0] for name in keys}), part
    if "gold" in votes.columns and (labelled := parts[0].drop_nulls("gold")).height:
        if "item" in labelled.columns and "repeat" in labelled.columns:
            labelled = labelled.unique(["item", "model_a", "model_b"], maintain_order=True)
        labelled = labelled.drop("preference", strict=False).with_columns(winner="gold")
        yield Voter(GOLD, gold=True), labelled


@dataclass(frozen=True)
class Games:
    """Each row stands for ``count`` votes, of which the first model took the share ``won``."""

    models: int
    a: Ints
    b: Ints
    won: Floats
    count: Floats
    controls: Floats  # feature, row

    @cached_property
    def pair(self) -> Ints:
        return self.a.astype(np.int64) * self.models + self.b

    def square(self, values: Floats) -> Floats:
        """Models by models: the sum of ``values`` for each first and second model."""
        return np.bincount(self.pair, values, self.models**2).reshape(self.models, -1) * 1.0

    def net(self, values: Floats) -> Floats:
        """The design's transpose times ``values``."""
        own = np.bincount(self.a, values, self.models) - np.bincount(self.b, values, self.models)
        return np.concatenate([own, self.controls @ values])

    def logits(self, theta: Floats) -> Floats:
        gap = theta[self.a] - theta[self.b]
        return gap + theta[self.models :] @ self.controls if len(self.controls) else gap

    def outer(self, weights: Floats) -> Floats:
        """The design's weighted sum of squares."""
        met = self.square(weights)
        met = met + met.T
        top = np.diag(met.sum(axis=1)) - met
        if not len(self.controls):
            return np.asarray(top)
        side = np.array([self.net(weights * each) for each in self.controls])
        return np.block([[top, side[:, : self.models].T], [side]])


@dataclass(frozen=True)
class Ballots:
    """One source's votes that count, and the numbers of those that do not."""

    frame: pl.DataFrame
    unusable: int
    against_itself: int

    @classmethod
    def of(cls, votes: pl.DataFrame) -> "Ballots":
        unusable, same = pl.col("winner").is_null(), pl.col("model_a") == pl.col("model_b")
        count = pl.col("count").fill_null(1) if "count" in votes.columns else pl.lit(1)
        left = votes.select(a=(unusable * count).sum(), b=((same & ~unusable) * count).sum()).row(0)
        out = unusable | same | (count == 0)
        frame = votes.filter(~out) if votes.select(out.any()).item() else votes
        return cls(frame, *map(int, left))

    @cached_property
    def models(self) -> list[str]:
        return sorted({*self.frame["model_a"].unique(), *self.frame["model_b"].unique()})

    def rows(self, controls: Sequence[str] = ()) -> Games:
        frame = self.frame
        count = frame["count"].fill_null(1).to_numpy() if "count" in frame else np.ones(len(frame))
        features = np.array([self.feature(name) for name in controls]).reshape(-1, len(frame))
        won = share("winner")
        if "preference" in frame.columns:
            won = pl.coalesce(1 - pl.col("preference"), won)
        a, b = (_places(frame[name], self.models) for name in ("model_a", "model_b"))
        shares = frame.select(won).to_series().to_numpy()
        return Games(len(self.models), a, b, shares, count, features)

    @cached_property
    def pooled(self) -> Games:
        """Like votes in one row. It is built in slices, so that memory stays flat."""
        if "preference" in self.frame.columns:
            return self.rows()
        size = len(self.models)
        totals = np.zeros(3 * size * size)
        for part in self.frame.iter_slices(max(500_000, len(totals))):
            a, b = (_places(part[name], self.models) for name in ("model_a", "model_b"))
            cells = 3 * (a * size + b) + _places(part["winner"], ["model_b", "tie", "model_a"])
            count = part["count"].fill_null(1).to_numpy() if "count" in part else None
            totals += np.bincount(cells, count, len(totals))
        cube = totals.reshape(size, size, 3)
        totals = ((cube + cube.swapaxes(0, 1)[..., ::-1]) * np.tri(size).T[..., None]).ravel()
        cells = np.flatnonzero(totals)
        a, b = np.divmod(cells // 3, size)
        return Games(size, a, b, cells % 3 / 2, totals[cells], np.empty((0, len(cells))))

    @cached_property
    def measures(self) -> list[str]:
        """What is known of both answers, as columns NAME_a and NAME_b."""
        schema = self.frame.schema
        names = [name[:-2] for name in schema if name.endswith("_a") and f"{name[:-2]}_b" in schema]
        return [
            n for n in names if n not in ("model", "output") and self._numbers(f"{n}_a").count()
        ]

    def _numbers(self, column: str) -> pl.Series:
        own = self.frame[column]
        return (own if own.dtype.is_numeric() else own.cast(pl.String, strict=False)).cast(
            pl.Float64, strict=False
        )

    def controls(self, asked: Sequence[str]) -> list[str]:
        names = [part for name in asked for part in (STYLE if name == "style" else [name])]
        for name in names:
            if name not in self.measures:
                hint = f"It needs {name}_a and {name}_b, or the answers as output_a and output_b."
                hint = hint if name in STYLE else suggest(name, [*self.measures, "style"])
                raise UsageError(f"The answers' {name} is not known.", hint)
        return list(dict.fromkeys(names))

    def feature(self, name: str) -> Floats:
        """(a - b) / (a + b), scaled so that a typical vote has a size of one. Unknown is zero."""
        a, b = (self._numbers(f"{name}_{side}").to_numpy() for side in "ab")
        total = np.abs(a) + np.abs(b)
        own = np.nan_to_num((a - b) / np.where(total > 0, total, 1))
        return np.asarray(own / (np.sqrt(np.mean(own**2)) or 1))

    def unvarying(self) -> list[str] | None:
        """Models whose answers to different prompts are alike, in text or else in length.

        It is None where that cannot be told, or is the rule: answers may be single letters, say.
        """
        frame = self.frame
        known = [n for n in ("output", "length") if {f"{n}_a", f"{n}_b"} <= {*frame.columns}]
        if not (known := [n for n in known if frame[f"{n}_a"].count()]):
            return None
        item = pl.col("item") if "item" in frame.columns else pl.int_range(pl.len())
        sides = [
            frame.lazy()
            .select(model=f"model_{s}", item=item, answer=f"{known[0]}_{s}")
            .drop_nulls()
            .with_columns(pl.col("answer").cast(pl.String))
            for s in "ab"
        ]
        shares = (
            pl.concat(sides)
            .unique(["model", "item"], keep="first")
            .group_by("model")
            .agg(n=pl.len(), share=pl.col("answer").unique_counts().max() / pl.len())
            .filter(pl.col("n") >= FEWEST_PROMPTS)
            .collect()
        )
        alike = shares.filter(pl.col("share") >= _ALIKE)["model"]
        varied = (shares["share"] < 1 - _ALIKE).sum()
        return sorted(alike) if len(shares) and varied >= len(alike) else None

    def clusterings(self, asked: str | None) -> dict[str, Ints]:
        """Each vote's cluster: by the column asked for, or else by each usual one that recurs."""
        columns = self.frame.columns
        if asked == "none" and asked not in columns:
            return {}
        if asked is not None:
            asked = {"prompt": "item"}.get(asked, asked) if asked not in columns else asked
            check_among("column", asked, columns, "to cluster by")
            return {asked: codes(self.frame[asked])}
        usual = ("cluster" if "cluster" in columns else "item", "voter")
        return {
            name: codes(self.frame[name])
            for name in usual
            if name in columns and _recurs(self.frame[name])
        }


def _recurs(column: pl.Series) -> bool:
    if column.dtype.is_integer() and not column.has_nulls() and (column.diff() > 0).all():
        return False
    hashes = np.sort(column.drop_nulls().hash().to_numpy())
    return bool((hashes[1:] == hashes[:-1]).any() and hashes[0] != hashes[-1])

"""Judges together: whether they err together, and whether their vote beats the best of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import comb

import numpy as np
import polars as pl

from scorecheck.core.options import Options
from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Column, Table
from scorecheck.features.judges import panel_statistics as panels
from scorecheck.features.judges.measures import Row
from scorecheck.stats import Floats, Ints
from scorecheck.stats.contrasts import mean
from scorecheck.study.judgements.ballots import codes
from scorecheck.study.judgements.verdicts import Verdicts

_FEWEST, _MOST_PANELS, _MOST_SLICES = 10, 500, 60
_CASE = ("unit", "first", "repeat")


@dataclass(frozen=True)
class Panel:
    """The cases that all of these judges saw."""

    names: list[str]
    cases: pl.DataFrame
    said: Floats
    options: Options
    graded: bool = False  # then an error is the distance from the gold, and there is no vote

    @classmethod
    def of(cls, own: Verdicts, options: Options) -> "Panel | None":
        """Judges are matched on the order shown too, unless that loses most of the cases."""
        strict, loose = (cls._on(own.frame, keys, options) for keys in (_CASE, _CASE[:1]))
        size = [(len(each.names), len(each.cases)) for each in (strict, loose)]
        best = strict if size[0][0] >= size[1][0] and size[0][1] >= 0.75 * size[1][1] else loose
        return replace(best, graded=own.graded) if len(best.names) > 1 else None

    @classmethod
    def _on(cls, frame: pl.DataFrame, keys: Sequence[str], options: Options) -> "Panel":
        # Shuffled, so that where a judge saw a case twice neither order is preferred.
        frame = frame.sort("judge", *_CASE).sample(fraction=1, shuffle=True, seed=options.seed)
        frame = frame.with_columns(case=pl.struct(keys).rank("dense") - 1).unique(
            ["judge", "case"], keep="first", maintain_order=True
        )
        cases = frame.unique("case", keep="first").sort("case")
        names = sorted(frame["judge"].unique())
        place = codes(frame["judge"]), frame["case"].to_numpy()
        said, seen = (
            np.full((len(names), len(cases)), np.nan),
            np.zeros((len(names), len(cases)), bool),
        )
        said[place], seen[place] = frame["said"].to_numpy(), True
        kept, shared = list[int](), np.ones(len(cases), dtype=bool)
        for judge in np.argsort(-seen.sum(axis=1), kind="stable"):
            if not kept or (shared & seen[judge]).sum() >= max(_FEWEST, shared.sum() / 4):
                kept, shared = sorted([*kept, int(judge)]), shared & seen[judge]
        return cls([names[j] for j in kept], cases.filter(shared), said[kept][:, shared], options)

    def where(self, condition: pl.Expr) -> "Panel":
        keep = self.cases.select(condition.fill_null(False)).to_series().to_numpy()
        return replace(self, cases=self.cases.filter(keep), said=self.said[:, keep])

    @cached_property
    def labelled(self) -> "Panel":
        return self.where(pl.col("gold").is_not_null())

    @cached_property
    def gold(self) -> Floats:
        return self.cases["gold"].to_numpy()

    @cached_property
    def right(self) -> Floats:
        if not self.graded:
            return np.asarray(self.said == self.gold, float)
        # About each judge's own line, so that judges are not alike just for avoiding the ends.
        said = np.where(np.isnan(self.said), self.gold, self.said)
        design = np.c_[np.ones(len(self.gold)), self.gold]
        return np.asarray(np.round(said - said @ np.linalg.pinv(design).T @ design.T, 9))

    @cached_property
    def cluster(self) -> Ints:
        return codes(self.cases["cluster"])

    @cached_property
    def fold(self) -> Ints:
        order = self.options.rng().permutation(self.cluster.max() + 1)
        return np.asarray(order[self.cluster] % panels.FOLDS)

    def agreement(self, members: Sequence[int]) -> float:
        same = [(self.said[a] == self.said[b]).mean() for a, b in combinations(members, 2)]
        return float(np.mean(same))

    def measured(self, members: Sequence[int]) -> Row:
        row: Row = {"members": ", ".join(self.names[m] for m in members), "judges": len(members)}
        row |= {"n": len(self.cases), "agreement": self.agreement(members), "unit": "fraction"}
        own, k, alpha = self.labelled, len(members), self.options.alpha
        if len(own.cases) < _FEWEST:
            return row
        right = own.right[list(members)]
        together = panels.mean_correlation(right, own.cluster)
        low, high = panels.correlation_limits(right, own.cluster, alpha)
        row |= {
            "labelled": len(own.cases),
            "error_correlation": together.value,
            "error_correlation_low": low,
            "error_correlation_high": high,
            "effective_judges": panels.effective(k, together.value),
            "effective_judges_low": panels.effective(k, high),
            "effective_judges_high": panels.effective(k, low),
        }
        if self.graded:
            return row
        vote = panels.majority(own.said[list(members)], own.gold)
        alone, best = panels.best_on_others(right, own.fold)
        gain = mean(vote - alone, own.cluster)
        return row | {
            "majority": vote.mean(),
            "best_member": self.names[members[best]],
            "best": alone.mean(),
            "gain": gain.value,
            **dict(zip(("gain_low", "gain_high"), gain.interval(alpha), strict=True)),
        }

    def subsets(self, size: int) -> list[tuple[int, ...]]:
        """The most independent first. Of very many, those found by adding one judge at a time."""
        if len(self.labelled.cases) < _FEWEST or size > (k := len(self.names)):
            return []
        each = np.nan_to_num(panels.correlations(self.labelled.right))

        def cost(members: tuple[int, ...]) -> tuple[float, tuple[int, ...]]:
            return round(each[np.ix_(members, members)].sum(), 12), members

        if comb(k, size) <= _MOST_PANELS:
            return sorted(combinations(range(k), size), key=cost)
        found: list[tuple[int, ...]] = [()]
        for _ in range(size):
            grown = {tuple(sorted((*own, j))) for own in found for j in range(k) if j not in own}
            found = sorted(grown, key=cost)[:_MOST_PANELS]
        return found

    def summary(self, size: int) -> Row:
        row = self.measured(range(len(self.names)))
        if size < len(self.names) and (found := self.subsets(size)):
            own = self.measured(found[0])
            row["most_independent"] = own["members"]
            row |= {f"its_{name}": own.get(name) for name in ("error_correlation", "majority")}
        return row

    def slices(self) -> Iterator[tuple[Row, "Panel"]]:
        task = pl.concat_str("benchmark", "subject", separator="/", ignore_nulls=True)
        for name, value in {"task": task, "month": pl.col("date").dt.strftime("%Y-%m")}.items():
            counts = self.cases.group_by(value.alias("value")).len().drop_nulls()
            counts = counts.sort("len", "value", descending=True).head(_MOST_SLICES)
            for each, n in sorted(counts.rows()) if len(counts) > 1 else ():
                if n >= _FEWEST:
                    yield {name: each}, self.where(value == each)

    def pairs(self) -> list[Row]:
        enough, k = len(self.labelled.cases) >= _FEWEST, len(self.names)
        each = panels.correlations(self.labelled.right) if enough else np.full((k, k), np.nan)
        return [
            {"judge": self.names[a], "other": self.names[b], "error_correlation": each[a, b]}
            | {"agreement": self.agreement((a, b)), "unit": "fraction"}
            for a, b in sorted(combinations(range(k), 2), key=lambda p: -np.nan_to_num(each[p]))
        ]


def tables(
    summaries: Sequence[Row], subsets: Sequence[Row], pairs: Sequence[Row]
) -> dict[str, Table]:
    variant = Column("variant", "label", brief=True)
    figures = (
        Column("error_correlation", "correlation", brief=True),
        *columns("correlation", "error_correlation_low", "error_correlation_high"),
        Column("effective_judges", "number", brief=True),
        *columns("number", "effective_judges_low", "effective_judges_high"),
        Column("majority", "share", brief=True),
        Column("best", "share", brief=True, header="best alone"),
        Column("best_member", "text"),
        *columns("difference", "gain", "gain_low", "gain_high"),
        Column("agreement", "share"),
        Column("n", "count", header="cases"),
        Column("labelled", "count"),
        UNIT,
    )
    whole = (
        variant,
        *columns("label", "task", "month", brief=True),
        Column("judges", "count", brief=True),
        *figures,
        *columns("text", "members", "most_independent"),
        Column("its_error_correlation", "correlation"),
        Column("its_majority", "share"),
    )
    two = (
        *columns("text", "judge", "other"),
        variant,
        Column("error_correlation", "correlation"),
        Column("agreement", "share"),
        UNIT,
    )
    return {
        "panel": Table.of("The judges as a panel", whole, summaries),
        "panels": Table.of(
            "Smaller panels, the most independent first",
            (Column("members", "text"), variant, *figures),
            subsets,
        ),
        "judge_pairs": Table.of("Two judges at a time", two, pairs),
    }

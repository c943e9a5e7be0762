"""How much of a board is explained by size, and which entries are far above theirs."""

import re
from collections.abc import Iterator

import numpy as np

from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Caveat, Chart, Column, Table
from scorecheck.features.boards.standing import Part, Standing
from scorecheck.features.boards.stats.scaling import correlation
from scorecheck.stats import Ints

FEWEST, FAR = 8, 2.0
_METHOD = (
    "Scaling is Pearson's r between log size and the average, with a jackknife interval that "
    "leaves out one submitter at a time. An entry is far above its size at twice the root mean "
    "square of the residuals above the line."
)


def sizes(standing: Standing) -> Part:
    board, utility = standing.board, standing.utility
    known = np.flatnonzero(np.isfinite(board.facts.sizes))
    size, merit = board.facts.sizes[known], standing.merit[known]
    caveats = list(_merges(standing, known))
    if len(known) < FEWEST or not (np.ptp(size) and np.ptp(merit)):
        return Part(caveats=caveats)
    clusters = standing.clusters[known]
    r, low, high = correlation(np.log(size), utility.sign * merit, clusters, board.options.level)
    slope, start = np.polyfit(np.log2(size), merit, 1)
    row = {"n": len(known), "r": r, "low": low, "high": high, "clusters": len(set(clusters))}
    row |= {"per_doubling": utility.sign * slope, "unknown_size": len(board.models) - len(known)}
    shown = (
        Column("n", "count", header="entries"),
        Column("r", "correlation", header="r"),
        *columns("correlation", "low", "high"),
        Column("clusters", "count", header=standing.by and f"{standing.by}s"),
        Column("per_doubling", "difference"),
        Column("unknown_size", "count"),
        UNIT,
    )
    tables = {
        "scaling": Table.of("Log size against the average", shown, [row | {"unit": utility.unit}]),
        "quartiles": _quartiles(standing, known),
    }
    excess = merit - start - slope * np.log2(size)
    tables["sizes"] = _entries(standing, known, excess)
    far = [row for row in tables["sizes"] if row["far_above"]]
    ends = f" ({low:.2f} to {high:.2f})" * bool(np.isfinite(low))
    finding = (
        f"Over {len(known):,} entries of known size, r between log size and score is {r:.3f}{ends}."
    )
    if far:
        finding += (
            f" Far above their size: {len(far):,}, led by {board.short[far[0]['model']]}. Good "
            "training does that too."
        )
    chart = Chart(
        "scatter", "sizes", "Score by size", {"x": "parameters", "y": "average", "colour": "place"}
    )
    return Part(tables, [finding], caveats, [chart], method=_METHOD)


def _quartiles(standing: Standing, known: Ints) -> Table:
    size, utility = standing.board.facts.sizes[known], standing.utility
    quartile = np.searchsorted(np.quantile(size, [0.25, 0.5, 0.75]), size)
    rows = [
        {"quartile": q + 1, "smallest": size[own].min(), "largest": size[own].max(), "n": own.sum()}
        | {"mean": utility.sign * standing.merit[known][own].mean(), "unit": utility.unit}
        for q in np.unique(quartile)
        for own in [quartile == q]
    ]
    shown = (
        Column("quartile", "count"),
        *columns("number", "smallest", "largest"),
        Column("n", "count", header="entries"),
        Column("mean", "score"),
        UNIT,
    )
    return Table.of("The average by size, in billions of parameters", shown, rows)


def _entries(standing: Standing, known: Ints, excess: np.ndarray) -> Table:
    board, utility = standing.board, standing.utility
    usual = np.sqrt(np.mean(excess[excess >= 0] ** 2))
    far = (excess > FAR * usual) & (excess > utility.point)
    rows = [
        {"model": board.models[known[i]], "parameters": board.facts.sizes[known[i]]}
        | {"average": utility.sign * standing.merit[known[i]], "excess": excess[i]}
        | {"far_above": far[i], "place": "far above" if far[i] else "others", "unit": utility.unit}
        for i in np.argsort(-excess, kind="stable")
    ]
    shown = (
        Column("model", "model", brief=True),
        Column("parameters", "number", brief=True, header="billions"),
        Column("average", "score", brief=True),
        Column("excess", "difference", brief=True, header="above its size"),
        Column("far_above", "flag", brief=True),
        Column("place", "text"),
        UNIT,
    )
    return Table.of("Entries against their size", shown, rows)


def _merges(standing: Standing, known: Ints) -> Iterator[Caveat]:
    facts = standing.board.facts
    column = facts.column("model_type")
    flags = facts.labels("merged" if "merged" in facts.frame.columns else None)
    kinds = facts.labels(column)
    entries = known if len(known) else range(len(kinds))
    merges = [m for m in entries if re.search(r"(?<![a-z])(base)?merge", (kinds[m] or "").lower())]
    if not merges:
        return
    message = f"{len(merges):,} of these {len(entries):,} entries are merges by their {column}"
    if unflagged := sum((flags[m] or "").lower() == "false" for m in merges):
        some = "all" if unflagged == len(merges) else f"{unflagged:,}"
        message += f", though {some} of those are marked merged=false"
    remedy = (
        f"Merges are near-copies of other entries. Keep other types with --where {column}=TYPE."
    )
    yield Caveat("merges", "warning", f"{message}.", remedy, len(merges))

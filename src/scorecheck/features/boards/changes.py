"""What changed between a board's snapshots: rescoring, delisting and drift."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from scorecheck.core import wording
from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Chart, Column, Table
from scorecheck.data.model_names import spelling
from scorecheck.features.boards.standing import Part, Standing
from scorecheck.features.boards.stats import frontier
from scorecheck.features.boards.table import Board, History
from scorecheck.stats import Floats

FEWEST, SHARE = 3, 0.1  # of the entries on both dates, for a rescoring
_METHOD = (
    f"A rescoring is a change beyond rounding in {SHARE:.0%} or more of the scores on two "
    "consecutive dates. Ratings move all the time, so for them only a shift of the whole scale is "
    "listed. Drift is an entry's change since it was first listed, less what all entries did."
)


def changes(standing: Standing) -> Part:
    board, history = standing.board, standing.board.history
    if history is None:
        return Part()
    events = [row for b in range(len(board.labels)) for row in _events(board, history, b)]
    events.sort(key=lambda row: row["date"])
    edits = [row for row in events if row["kind"] == "edits"]
    events = [row for row in events if row["kind"] != "edits"]
    shown = (
        *columns("text", "benchmark", "kind", "previous", "date", brief=True),
        *columns("count", "changed", "shared", brief=True),
        Column("mean", "difference", brief=True),
        UNIT,
    )
    merit = standing.utility.merit(history.values)
    tables = {
        "changes": Table.of("Scores that changed in place", shown, events),
        "edits": Table.of("Changes to a few scores, as from reruns", shown, edits),
        "delisted": _delisted(standing, history, merit),
        "drift": _drift(standing, history, merit),
        "frontier": _frontier(standing, history, merit),
    }
    signs, findings = [], []
    for kind, verb in (
        ("rescoring", "{} was rescored in place"),
        ("scale shift", "the whole scale of {} moved"),
    ):
        own = [row for row in events if row["kind"] == kind]
        for name in dict.fromkeys(row["benchmark"] for row in own):
            dates = [row["date"] for row in own if row["benchmark"] == name]
            signs.append(f"{verb.format(name)} (by {wording.listing(dates)})")
    steps = ["Compare scores from one date only: those copied earlier are out of date."] * bool(
        signs
    )
    if gone := tables["delisted"].rows:
        renamed = sum(bool(row["maybe_now"]) for row in gone)
        findings.append(
            f"{wording.count(len(gone), 'entry is', 'entries are')} no longer listed"
            + f"; {renamed:,} of them may have been renamed" * bool(renamed)
            + "."
        )
    if not any(row["kind"] == "rescoring" for row in events):  # which would pass for drift
        findings += _about_drift(standing, tables["drift"])
    chart = Chart(
        "line", "frontier", "The board over time", {"x": "date", "y": "score", "label": "of"}
    )
    return Part(tables, findings, [], [chart], signs, steps, _METHOD)


def _rounding(values: Floats) -> float:
    """The most that rounding can have moved these."""
    digits = next((d for d in range(7) if np.abs(values - values.round(d)).max() < 1e-9), 7)
    return 0.5 * 10.0**-digits


def _events(board: Board, history: History, b: int) -> Iterator[dict[str, Any]]:
    benchmark, values = board.benchmarks[b], history.values[:, b]
    dates = np.flatnonzero(~np.isnan(values).all(axis=1))
    rows: list[dict[str, Any]] = []
    for before, after in pairwise(dates):
        pair = values[[before, after]]
        old, new = pair[:, ~np.isnan(pair).any(axis=0)]
        if not len(old):
            continue
        # Rounding moves a score only when the number of decimals changes.
        ends = _rounding(old), _rounding(new)
        slack = 1e-9 + (sum(ends) if ends[0] != ends[1] else 0)
        rows.append(
            {"benchmark": benchmark.label, "unit": benchmark.unit, "shared": len(old)}
            | {"previous": str(history.dates[before]), "date": str(history.dates[after])}
            | {"changed": int((np.abs(new - old) > slack).sum()), "mean": np.mean(new - old)}
            | {"median": abs(np.median(new - old)), "spread": np.std(old)}
        )
    moving = len(rows) > 3 and np.median([row["changed"] / row["shared"] for row in rows]) > 0.6
    errors = board.scores.se[b][~np.isnan(board.scores.se[b])]
    for row in rows:
        if moving or np.isnan(benchmark.top):
            usual = np.median(errors) if len(errors) else row["spread"] / 30
            if row["median"] > usual and row["shared"] >= FEWEST:
                yield row | {"kind": "scale shift"}
        elif row["changed"]:
            many = row["changed"] >= max(FEWEST, SHARE * row["shared"])
            yield row | {"kind": "rescoring" if many else "edits"}


def _delisted(standing: Standing, history: History, merit: Floats) -> Table:
    listed = np.asarray(~np.isnan(history.values).all(axis=1))
    first, last = listed.argmax(axis=0), len(listed) - 1 - listed[::-1].argmax(axis=0)
    rows = []
    for m in np.flatnonzero(~np.isin(history.models, standing.board.models)):
        own, day = history.values[last[m], :, m], last[m]
        heirs = [
            history.models[new]
            for new in np.flatnonzero(first == day + 1)
            if spelling(history.models[new]) == spelling(history.models[m])
            or (len(own) > 2 and np.allclose(history.values[day + 1, :, new], own, rtol=1e-3))
        ]
        rows.append(
            {"model": history.models[m], "last_listed": str(history.dates[day])}
            | {"score": standing.utility.sign * merit[day, m], "unit": standing.utility.unit}
            | {
                "rank": 1 + (merit[day] > merit[day, m]).sum()
                if np.isfinite(merit[day, m])
                else None
            }
            | {"maybe_now": heirs[0] if heirs else None}
        )
    rows.sort(key=lambda row: row["rank"] or np.inf)
    shown = (
        Column("model", "model"),
        Column("last_listed", "text"),
        Column("score", "score"),
        Column("rank", "rank", header="rank then"),
        Column("maybe_now", "model"),
        UNIT,
    )
    return Table.of("Entries that are no longer listed", shown, rows)


def _drift(standing: Standing, history: History, merit: Floats) -> Table:
    level, rows = frontier.on_one_scale(merit), list[dict[str, Any]]()
    for m in np.flatnonzero(np.isfinite(merit).sum(axis=0) > 1):
        first, last = np.flatnonzero(np.isfinite(merit[:, m]))[[0, -1]]
        if abs(merit[last, m] - merit[first, m]) > 0.01 * standing.utility.point:
            rows.append(
                {"model": history.models[m], "first_listed": str(history.dates[first])}
                | {"rank": 1 + (merit[first] > merit[first, m]).sum(), "new": first > 0}
                | {"drift": level[last, m] - level[first, m], "unit": standing.utility.unit}
            )
    rows.sort(key=lambda row: -abs(row["drift"]))
    shown = (
        Column("model", "model"),
        Column("first_listed", "text"),
        Column("new", "flag", header="arrived later"),
        Column("rank", "rank", header="rank then"),
        Column("drift", "difference"),
        UNIT,
    )
    return Table.of("Each entry's drift against the others; a gain is positive", shown, rows)


def _about_drift(standing: Standing, drift: Table) -> list[str]:
    moves = [row["drift"] for row in drift if row["new"] and row["rank"] <= frontier.CONTENDERS]
    if len(moves) < 5:
        return []
    middle = float(np.median(moves))
    return [
        f"Of the entries that arrived in the top {frontier.CONTENDERS} and have moved since, "
        f"{sum(move < 0 for move in moves):,} of {len(moves):,} lost ground. The median "
        f"{'lost' if middle < 0 else 'gained'} {standing.utility.gap(middle)}."
    ]


def _frontier(standing: Standing, history: History, merit: Floats) -> Table:
    utility = standing.utility
    rows = [
        {"date": str(day), "of": name, "score": utility.sign * summary(own), "unit": utility.unit}
        for name, summary in (("best", np.nanmax), ("median", np.nanmedian))
        for day, own in zip(history.dates, merit, strict=True)
        if np.isfinite(own).any()
    ]
    shown = (*columns("text", "date", "of"), Column("score", "score"), UNIT)
    return Table.of("The best and the median entry on each date", shown, rows)

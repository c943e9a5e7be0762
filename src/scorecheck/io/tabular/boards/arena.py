"""Tables of arena ratings, with their 95% intervals."""

import re

import polars as pl

from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import totals, values
from scorecheck.io.tabular.repeated import kept_apart
from scorecheck.io.tabular.sheet import Sheet

_RATINGS = (
    "rating",
    "arena_score",
    "arena_elo",
    "arena_elo_rating",
    "arena_rating",
    "elo",
    "score",
)
_INTERVALS = ("95_pct_ci", "95_ci", "ci")
_ARMS = r"^\s*(?:\+\s*(?<up>[\d.]+)\s*/\s*[-\x{2212}]|\x{b1}|\+/?-)\s*(?<down>[\d.]+)\s*$"
_WIDTH = 2 * 1.96  # of a 95% interval, in standard errors


def rewrite(sheet: Sheet, options: ReadOptions) -> pl.DataFrame | None:
    theirs = {re.sub(r"[^a-z0-9]+", "_", n.casefold()).strip("_"): n for n in sheet.columns}
    rating = next((theirs[name] for name in _RATINGS if name in theirs), None)
    interval = next((theirs[name] for name in _INTERVALS if name in theirs), None)
    arms = [theirs[name] for name in ("ci_plus", "ci_minus") if name in theirs]
    if not (rating and theirs.keys() >= {"model", "votes"} and (interval or len(arms) == 2)):
        return None
    if theirs.keys() & {"benchmark", "task", "category"}:
        return None

    totals.drop(sheet, {"model": theirs["model"]}, [rating], options)
    frame = sheet.frame
    if interval:
        cells = values.text(frame[interval])
        found = cells.str.extract_groups(_ARMS).struct.unnest().cast(pl.Float64, strict=False)
        if (bad := found["down"].is_null() & cells.str.contains(r"\d")).any():
            values.refuse(sheet, cells, bad, "is not an interval", "Write it as +5/-4.")
        width = found["down"] + found["up"].fill_null(found["down"])
    else:
        up, down = (values.numbers(sheet, frame[name], options)[0].abs() for name in arms)
        width = up + down
    frame = frame.with_columns(
        model=values.labels(frame[theirs["model"]]).cast(pl.String),
        benchmark=pl.lit("arena"),
        score=values.numbers(sheet, frame[rating], options, whole=True)[0],
        se=width / _WIDTH,
        votes=values.numbers(sheet, frame[theirs["votes"]], options, whole=True)[0],
    )
    if dated := theirs.get("snapshot_date", theirs.get("date")):
        frame = frame.with_columns(date=frame[dated])
    elif named := re.search(r"(20\d\d)[-_]?(0[1-9]|1[0-2])[-_]?([0-3]\d)", sheet.name):
        frame = frame.with_columns(date=pl.lit("-".join(named.groups())))
        sheet.guesses.append(f"the date is {'-'.join(named.groups())}, after its file")
    return kept_apart(sheet, frame, "model", [], within=["date"] if "date" in frame else [])

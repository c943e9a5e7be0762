"""Stacking a table whose header has two rows. The upper one names the benchmark, or the model."""

import re
from collections import defaultdict

import polars as pl

from scorecheck.data.model_details import is_fact
from scorecheck.data.schema import LINE
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import headings, names, values
from scorecheck.io.tabular.sheet import Sheet
from scorecheck.io.tabular.totals import TOTAL

_SUMMARY = {"mean": "score", "std": "se", "sd": "se"}
_SIBLINGS = ("se", "n")


def _no_score(heading: str) -> bool:
    if role := names.role(heading):
        return role in ("tokens", "cost", "latency")
    return is_fact(heading) or bool(re.search(TOTAL, heading))


def stack(sheet: Sheet, options: ReadOptions) -> None:
    """Give each upper heading its own rows, unless each column is a system of its own."""
    levels = {name: pair for name, pair in sheet.levels.items() if name in sheet.columns}
    if not levels or options.wide or levels.keys() & set(options.column.values()):
        return
    if all(headings.qualifies(up) for up, _ in levels.values()):
        levels = {name: (low, up) for name, (up, low) in levels.items()}
    siblings = {f"{name}_{part}" for name in sheet.columns for part in _SIBLINGS}
    fixed = [name for name in sheet.columns if name not in levels and name not in siblings]
    roles = {*map(names.role, fixed), *options.column}
    itemised = bool(roles & {"item", "question"})
    kind = "model" if "model" not in roles and (itemised or "benchmark" in roles) else "benchmark"
    lower = {low for _, low in levels.values()}
    measures = any(map(headings.is_measure, lower))
    if kind in roles or (not measures and (itemised or kind == "model")):
        return

    # The columns of each part, under their new names, by the labels that the part gets.
    parts: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    keys = [kind]
    if itemised or any(low.lower() in _SUMMARY or names.role(low) in _SIBLINGS for low in lower):
        for name, (up, low) in levels.items():
            parts[up,][name] = _SUMMARY.get(low.lower(), low)
    else:
        keys.append("metric" if measures else "variant")
        for name in fixed[1:] if kind == "benchmark" else ():
            if values.is_numeric(sheet.frame[name]) and not (names.role(name) or is_fact(name)):
                levels[name] = name, ""
        for name, pair in levels.items():
            if not any(map(_no_score, pair)):
                parts[pair][name] = "score"
        if others := [name for name in levels if levels[name] not in parts]:
            sheet.guesses.append(f"no scores are taken from {', '.join(map(repr, others))}")
    if not parts or {*keys, *(new for own in parts.values() for new in own.values())} & {*fixed}:
        return
    frames = []
    for labels, own in parts.items():
        own |= {
            f"{name}_{part}": part if new == "score" else f"{new}_{part}"
            for name, new in own.items()
            for part in _SIBLINGS
            if f"{name}_{part}" in sheet.columns
        }
        frames.append(
            sheet.frame.select(
                LINE,
                *(name for name in fixed if name not in levels),
                *(pl.lit(x or None, pl.String).alias(k) for k, x in zip(keys, labels, strict=True)),
                *(pl.col(name).alias(new) for name, new in own.items()),
            )
        )
    sheet.frame = pl.concat(frames, how="diagonal_relaxed")
    sheet.guesses.append(f"the header's two rows name the {' and the '.join(keys)}")

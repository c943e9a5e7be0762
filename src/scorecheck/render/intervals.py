"""Estimates with their intervals, as rows of a page.

A drawing of fixed shape shrinks long names to nothing on a phone. Here names and figures are
text that wraps, and each bar is placed in percent of whatever room is left.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from scorecheck.core import wording
from scorecheck.core.result import Chart, Result, Table
from scorecheck.render.view import SIGNED, UNITS, Row, main_rows, short_names, varying, view

MOST_PANELS, LEAST_ROWS = 4, 3
_ROLES = ("value", "low", "high")


@dataclass(frozen=True)
class Bar:
    label: str
    figure: str
    aside: str
    verdict: str
    value: float  # these three are places on the axis, from 0 to 100
    low: float | None
    high: float | None


@dataclass(frozen=True)
class IntervalPlot:
    caption: str
    facts: str
    axis: str
    ticks: list[tuple[float, str]]
    zero: float | None
    bars: list[Bar]


def intervals(result: Result, chart: Chart, most: int) -> list[IntervalPlot]:
    """Fractions share an axis, and any other metric has its own. ``most`` rows are shared out."""
    table = result.tables[chart.table]
    fields = {"value": "estimate", "low": "low", "high": "high", **chart.fields}
    column = next(c for c in table.columns if c.name == fields["value"])
    meaning, panels = column.meaning, defaultdict(list)
    name = column.header or {"difference": "gap", "correlation": "tau"}.get(meaning, meaning)
    for row in main_rows(table):
        if row[column.name] is not None:
            raw = row.get("unit", "raw" if meaning == "score" else "") == "raw"
            panels[(row.get("metric") or name) if raw and meaning != "rank" else None].append(row)
    if not panels:
        return []
    facts = view(result, table, brief=True, most=0).caption
    level = f"{wording.percent(result.settings.get('level', 0.95))} intervals"
    most = max(LEAST_ROWS, most // min(len(panels), MOST_PANELS))
    found: list[IntervalPlot] = []
    for metric, every in list(panels.items())[:MOST_PANELS]:
        rows = every if len(every) <= 1.25 * most else every[:most]
        label = _labeller(table, every, fields)
        fraction = metric is None and meaning in ("score", "share", *SIGNED)
        factor, signed = 100 if fraction else 1, meaning in SIGNED
        numbers = [[row[fields[role]] for role in _ROLES] for row in rows]
        span = [factor * n for each in numbers for n in each if n is not None]
        span += [0] if signed else []
        place, ticks = axis_of(min(span), max(span), whole=meaning == "rank")
        bars = [
            Bar(
                label(row),
                _figure(meaning, fraction, value, low, high),
                _score(row) if meaning == "rank" else "",
                wording.plain(row.get("verdict") or row.get("finding") or ""),
                place(factor * value),
                *(None if end is None else place(factor * end) for end in (low, high)),
            )
            for row, (value, low, high) in zip(rows, numbers, strict=True)
        ]
        more = f" (the first {len(rows)} of {len(every):,})" if len(every) > len(rows) else ""
        if len(found) == MOST_PANELS - 1 and len(panels) > MOST_PANELS:
            more += f" (the table has {wording.count(len(panels) - MOST_PANELS, 'more metric')})"
        axis = metric or name + (UNITS[meaning] if fraction else "")
        found.append(
            IntervalPlot(
                wording.plain(chart.title + more),
                "; ".join(filter(None, [level, facts])),
                wording.plain(axis),
                ticks,
                place(0) if signed else None,
                bars,
            )
        )
    return found


def _labeller(table: Table, rows: Sequence[Row], fields: Mapping[str, str]) -> Callable[[Row], str]:
    short = short_names(table)
    keys = [key for key in varying(rows) if key not in fields.values()]
    keys += [fields["kind"]] if "kind" in fields else []
    whose = [fields[role] for role in ("label", "against") if role in fields]
    whose = whose if varying(rows, whose) or not keys else []

    def label(row: Row) -> str:
        names = " \u2212 ".join(str(short.get(row[name], row[name])) for name in whose)
        parts = [names, *(str(row[key]) for key in keys if row[key] not in (None, "none"))]
        return wording.plain(" \u00b7 ".join(filter(None, parts)))

    return label


def _figure(
    meaning: str, fraction: bool, value: float, low: float | None, high: float | None
) -> str:
    signed = meaning in SIGNED
    if meaning == "rank":
        return f"rank {value:,}" if low == high else f"rank {low:,}\u2013{high:,}"
    like = 0.0 if low is None or high is None else high - low
    middle, *ends = (
        "unknown"
        if each is None
        else f"{each:.2f}"
        if meaning in ("ability", "correlation")
        else wording.figure(each, fraction, signed=signed, like=like)
        for each in (value, low, high)
    )
    ends = ends[:1] if low is None and high is None else ends
    return f"{middle}{'%' if fraction and not signed else ''} ({', '.join(ends)})"


def _score(row: Row) -> str:
    """What a rank rests on."""
    if row.get("estimate") is None:
        return ""
    return _figure("score", row["unit"] == "fraction", row["estimate"], row["low"], row["high"])


def axis_of(
    least: float, most: float, *, whole: bool
) -> tuple[Callable[[float], float], list[tuple[float, str]]]:
    """A number's place from 0 to 100, and up to six round numbers with theirs.

    >>> [label for _, label in axis_of(-57.7, 4.5, whole=False)[1]]
    ['-40', '-20', '0']
    >>> axis_of(1, 1, whole=True)[1]
    [(50.0, '1')]
    """
    margin = 0.03 * (most - least) or (0.5 if whole else 0.1 * abs(most) or 1.0)
    least, most = least - margin, most + margin
    rough = max((most - least) / 5.5, 1.0 if whole else 0.0)
    power = math.floor(math.log10(rough))
    step = next(size for m in (1, 2, 5, 10) if (size := m * 10.0**power) >= rough)
    digits = max(0, -math.floor(math.log10(step) + 1e-9))

    def place(number: float) -> float:
        return round(100 * (number - least) / (most - least), 1)

    marks = [i * step for i in range(math.ceil(least / step), math.floor(most / step) + 1)]
    shape = f",.{digits}f" if digits < 6 and abs(most) < 1e7 else ".4g"
    marks = sorted({1.0, *marks} - {0.0}) if whole and least <= 1 else marks
    return place, [(place(m), format(m, shape)) for m in marks]

"""Chart declarations as inline SVG, drawn by Vega-Lite with no browser and no network."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import vl_convert

from scorecheck import wording
from scorecheck.render.curve import curves
from scorecheck.render.plots import lines, scatter
from scorecheck.render.view import Row, main_rows, short_names
from scorecheck.result import Chart, Table

MOST_ROWS, MOST_MODELS, MOST_MAPS = 40, 25, 4
# Blue and orange stay apart for colour-blind readers.
_COLOURS = {
    "better": "#1f66b3",
    "worse": "#c4580a",
    "equivalent": "#2b7f6d",
    "undecided": "#6b7280",
    "biased": "#c4580a",
    "possible": "#1f66b3",
    "unclear": "#4b5563",
    "none seen": "#9ca3af",
    "evidence": "#c4580a",
    "no evidence": "#1f66b3",
    "cannot be checked": "#9ca3af",
}
_FILLS = {"better": "#b9d6f5", "worse": "#fbd0ac", "equivalent": "#bfe6dc", "undecided": "#eef0f3"}
_CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal"},
    "legend": {"orient": "bottom", "title": None, "labelFontSize": 12},
}
_KEY = ("benchmark", "metric", "judge", "variant")


@dataclass(frozen=True)
class Figure:
    caption: str
    svg: str


def draw(chart: Chart, table: Table) -> Iterator[Figure]:
    kinds = {
        "interval": _intervals,
        "heatmap": _maps,
        "curve": partial(curves, colours=_COLOURS),
        "line": lines,
        "scatter": scatter,
    }
    for caption, spec in kinds[chart.kind](chart, table):  # type: ignore[operator]
        svg = vl_convert.vegalite_to_svg({**spec, "config": _CONFIG}, allowed_base_urls=[])
        yield Figure(caption, svg)


def _varying(rows: Sequence[Row], names: Sequence[str]) -> list[str]:
    return [name for name in names if len({row.get(name) for row in rows}) > 1]


def _verdicts(palette: Mapping[str, str], values: Sequence[Row]) -> dict[str, Any]:
    used = [name for name in palette if any(value["verdict"] == name for value in values)]
    return {"field": "verdict", "scale": {"domain": used, "range": [palette[v] for v in used]}}


def _intervals(chart: Chart, table: Table) -> Iterator[tuple[str, dict[str, Any]]]:
    fields = {"value": "estimate", "low": "low", "high": "high", **chart.fields}
    column = next(c for c in table.columns if c.name == fields["value"])
    short, meaning = short_names(table), column.meaning
    # Fractions share an axis. Any other metric has a scale of its own.
    panels = defaultdict(list)
    for row in main_rows(table):
        if row[fields["value"]] is not None:
            own_axis = (
                row.get("unit", "raw" if meaning == "score" else "") == "raw" and meaning != "rank"
            )
            title = row.get("metric") or column.header or meaning
            panels[title if own_axis else None].append(row)
    for metric, every in list(panels.items())[:MOST_MAPS]:
        rows, fraction = every[:MOST_ROWS], metric is None and meaning in ("score", "difference")
        keys = [key for key in _varying(every, _KEY) if key not in fields.values()]
        keys += [fields["kind"]] if "kind" in fields else []
        whose = [fields[role] for role in ("label", "against") if role in fields]
        whose = whose if _varying(every, whose) or not keys else []

        def label(row: Row, whose: Sequence[str] = whose, keys: Sequence[str] = keys) -> str:
            names = " \u2212 ".join(str(short.get(row[name], row[name])) for name in whose)
            parts = [*(row[key] for key in keys if row[key] != "none"), names]
            return wording.plain(" \u00b7 ".join(filter(None, parts)))

        factor = 100 if fraction else 1
        values = [
            {"row": index, "label": label(row), "verdict": row.get("verdict") or row.get("finding")}
            | {
                role: None if row[fields[role]] is None else row[fields[role]] * factor
                for role in ("value", "low", "high")
            }
            for index, row in enumerate(rows)
        ]
        name = column.header or {"difference": "gap", "correlation": "tau"}.get(meaning, meaning)
        axis = name + {"score": " (%)", "difference": " (points)"}.get(meaning, "")
        more = f" (the first {len(rows)} of {len(every):,})" * (len(every) > len(rows))
        yield chart.title + more, _interval_spec(values, metric or axis, meaning)


def _interval_spec(values: Sequence[Row], title: str, meaning: str) -> dict[str, Any]:
    axis: dict[str, Any] = {"tickCount": 6}
    scale: dict[str, Any] = {"zero": meaning == "difference"}
    if meaning == "rank":
        last = max(value["high"] for value in values)
        axis = {"values": list(range(1, last + 1, 1 + last // 14)), "format": "d"}
        scale = {
            "domain": [1, last],
            "padding": 10,
            "nice": False,
        }
    x = {"type": "quantitative", "title": wording.plain(title), "scale": scale, "axis": axis}
    y = {
        "field": "label",
        "type": "nominal",
        "sort": {"field": "row"},
        "title": None,
        "axis": {"labelLimit": 430, "ticks": False, "domain": False, "labelPadding": 8},
    }
    colour = (
        _verdicts(_COLOURS, values) if values[0]["verdict"] in _COLOURS else {"value": "#1f3b5c"}
    )
    shared = {"y": y, "color": colour}
    layers: list[dict[str, Any]] = [
        {
            "mark": {"type": "rule", "strokeWidth": 2.5, "strokeCap": "round"},
            "encoding": {**shared, "x": {**x, "field": "low"}, "x2": {"field": "high"}},
        },
        {
            "mark": {"type": "point", "filled": True, "size": 70, "opacity": 1},
            "encoding": {**shared, "x": {**x, "field": "value"}},
        },
    ]
    if meaning == "difference":
        zero = {"mark": {"type": "rule", "color": "#111"}, "encoding": {"x": {"datum": 0}}}
        layers.insert(0, {**zero, "data": {"values": [{}]}})
    return {"data": {"values": values}, "width": 380, "height": {"step": 24}, "layer": layers}


def _maps(chart: Chart, table: Table) -> Iterator[tuple[str, dict[str, Any]]]:
    short, keys = short_names(table), _varying(table.rows, _KEY)
    panels = defaultdict(list)
    for row in table.rows:
        if row["estimate"] is not None:
            panels[tuple(row[key] for key in keys)].append(row)
    mirror = {"better": "worse", "worse": "better"}
    for key, rows in list(panels.items())[:MOST_MAPS]:
        values, wins = [], defaultdict[str, float](float)
        for row in rows:
            one, other = (wording.plain(short[row[chart.fields[r]]]) for r in ("label", "against"))
            for sign, a, b in ((1, one, other), (-1, other, one)):
                verdict = row["verdict"] if sign > 0 else mirror.get(row["verdict"], row["verdict"])
                gap = wording.figure(
                    sign * row["estimate"] + 0.0, row["unit"] == "fraction", signed=True
                )
                values.append({"row": a, "column": b, "verdict": verdict, "gap": gap})
                wins[a] += (
                    (verdict == "better") - (verdict == "worse") + 1e-6 * sign * row["estimate"]
                )
        order = sorted(wins, key=lambda name: -wins[name])[:MOST_MODELS]
        values = [value for value in values if value["row"] in order and value["column"] in order]
        if not values:
            continue
        side = {"type": "nominal", "title": None, "scale": {"domain": order}}
        axis = {"labelLimit": 260, "ticks": False, "domain": False, "labelPadding": 6}
        small = len(order) > 12
        where = f": {', '.join(filter(None, key))}" * bool(keys)
        more = f"; the top {len(order)} of {len(wins):,} models" * (len(wins) > len(order))
        yield (
            wording.plain(f"{chart.title}{where} (row minus column{more})"),
            {
                "data": {"values": values},
                "width": {"step": 28 if small else 56},
                "height": {"step": 20 if small else 32},
                "encoding": {
                    "y": {**side, "field": "row", "axis": axis},
                    "x": {
                        **side,
                        "field": "column",
                        "axis": {**axis, "orient": "top", "labelAngle": -40},
                    },
                },
                "layer": [
                    {
                        "mark": {"type": "rect", "stroke": "white", "strokeWidth": 2},
                        "encoding": {"fill": _verdicts(_FILLS, values)},
                    },
                    {
                        "mark": {"type": "text", "fontSize": 8 if small else 12, "color": "#111"},
                        "encoding": {"text": {"field": "gap"}},
                    },
                ],
            },
        )

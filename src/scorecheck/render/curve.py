"""A specification curve: results in order of size, above the choices that gave each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from scorecheck.core import wording
from scorecheck.core.result import Chart, Table
from scorecheck.render.view import Row, short_names

MOST_CURVES, MOST_VARIANTS, MOST_LEVELS = 4, 120, 30
_INK = "#1f3b5c"
# Blue and orange stay apart for colour-blind readers, and the shapes do in black and white.
_MARKS = {
    "better": ("#1f66b3", "triangle-up"),
    "worse": ("#c4580a", "triangle-down"),
    "equivalent": ("#2b7f6d", "square"),
    "undecided": ("#6b7280", "circle"),
}


def curves(chart: Chart, table: Table) -> Iterator[tuple[str, dict[str, Any]]]:
    whose = [chart.fields[role] for role in ("label", "against") if role in chart.fields]
    choices = [column.name for column in table.columns if column.meaning == "choice"]
    short, panels = short_names(table), defaultdict(list)
    for row in table.rows:
        if row["estimate"] is not None:
            panels[(*(row[name] for name in whose), row["benchmark"], row["metric"])].append(row)
    # The first is the headline's. After it come those whose verdict changes.
    keys = list(panels)
    keys[1:] = sorted(keys[1:], key=lambda key: -len({row.get("verdict") for row in panels[key]}))
    for key in keys[:MOST_CURVES]:
        every = panels[key]
        every.sort(key=lambda row: row["estimate"])
        size = min(len(every), MOST_VARIANTS)
        rows = [every[round(i * (len(every) - 1) / max(size - 1, 1))] for i in range(size)]
        own = [name for name in choices if len({row[name] for row in rows}) > 1] or ["variant"]
        names = " \u2212 ".join(short[name] for name in key[: len(whose)])
        on = f" on {key[-2]}" if len({each[-2] for each in keys}) > 1 else ""
        more = f" ({size} of {len(every):,} variants)" if len(every) > size else ""
        if len(keys) > MOST_CURVES and key == keys[MOST_CURVES - 1]:
            more += f" (the table has {len(keys) - MOST_CURVES:,} more)"
        caption = wording.plain(f"{chart.title}: {names}{on}{more}")
        yield caption, _spec(rows, own, gap=len(whose) > 1)


def _spec(rows: Sequence[Row], choices: Sequence[str], *, gap: bool) -> dict[str, Any]:
    fraction = rows[0]["unit"] == "fraction"
    points = [
        {"place": place, "verdict": row.get("verdict")}
        | {
            name: None if row[name] is None else row[name] * (100 if fraction else 1)
            for name in ("estimate", "low", "high")
        }
        for place, row in enumerate(rows)
    ]
    used = [verdict for verdict in _MARKS if any(point["verdict"] == verdict for point in points)]
    colour, shape = (
        {"field": "verdict", "scale": {"domain": used, "range": [_MARKS[v][i] for v in used]}}
        if used
        else {"value": plain}
        for i, plain in enumerate((_INK, "circle"))
    )
    look = {"color": colour, "shape": shape}
    x = {
        "field": "place",
        "type": "ordinal",
        "axis": None,
        "scale": {"domain": list(range(len(rows)))},
    }
    title, unit = ("gap", "points") if gap else ("score", "%")
    title = f"{title} ({unit})" if fraction else title
    y = {"type": "quantitative", "title": title, "scale": {"zero": gap}, "axis": {"tickCount": 5}}
    size, width = 60 if len(rows) < 50 else 16, min(520, max(240, 40 * len(rows)))
    dot = {"type": "point", "filled": True, "size": size, "opacity": 1}
    layers: list[dict[str, Any]] = [
        {
            "mark": {"type": "rule", "strokeWidth": 2},
            "encoding": {
                "x": x,
                "y": {**y, "field": "low"},
                "y2": {"field": "high"},
                "color": colour,
            },
        },
        {"mark": dot, "encoding": {"x": x, "y": {**y, "field": "estimate"}, **look}},
    ]
    if gap:
        zero = {"mark": {"type": "rule", "color": "#111"}, "encoding": {"y": {"datum": 0}}}
        layers.insert(0, {**zero, "data": {"values": [{}]}})
    parts = [{"data": {"values": points}, "width": width, "height": 150, "layer": layers}]
    for choice in choices:
        marks = [
            {**point, "level": wording.plain(str(row[choice]))}
            for point, row in zip(points, rows, strict=True)
        ]
        if len({mark["level"] for mark in marks}) > MOST_LEVELS:
            continue
        axis: dict[str, Any] = {
            "grid": True,
            "ticks": False,
            "domain": False,
            "labelLimit": 260,
            "labelPadding": 8,
            "titleAngle": 0,
            "titleAlign": "right",
            "titleX": -8,
            "titleY": -3,
            "titleFontWeight": "bold",
        }
        level = {
            "field": "level",
            "type": "nominal",
            "title": choice.replace("_", " "),
            "axis": axis,
        }
        parts.append(
            {
                "data": {"values": marks},
                "width": width,
                "height": {"step": 16},
                "mark": dot,
                "encoding": {"x": x, "y": level, **look},
            }
        )
    return {"vconcat": parts, "spacing": 10}

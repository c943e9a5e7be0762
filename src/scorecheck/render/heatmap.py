"""Each model against each other, as a grid of gaps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from scorecheck.core import wording
from scorecheck.core.result import Chart, Table
from scorecheck.render.view import Row, short_names, varying

MOST_MODELS, MOST_MAPS = 25, 4
_FILLS = {"better": "#b9d6f5", "worse": "#fbd0ac", "equivalent": "#bfe6dc", "undecided": "#eef0f3"}


def maps(chart: Chart, table: Table) -> Iterator[tuple[str, dict[str, Any]]]:
    short, keys = short_names(table), varying(table.rows)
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
                gap = f"\u2248{gap}" if verdict == "equivalent" else gap
                values.append({"row": a, "column": b, "verdict": verdict, "gap": gap})
                wins[a] += (
                    (verdict == "better") - (verdict == "worse") + 1e-6 * sign * row["estimate"]
                )
        order = sorted(wins, key=lambda name: -wins[name])[:MOST_MODELS]
        values = [value for value in values if value["row"] in order and value["column"] in order]
        if not values:
            continue
        where = f": {', '.join(filter(None, key))}" if keys else ""
        more = f"; the top {len(order)} of {len(wins):,} models" if len(wins) > len(order) else ""
        caption = f"{chart.title}{where} (row minus column, in bold if decided{more})"
        yield wording.plain(caption), _spec(values, order)


def _spec(values: Sequence[Row], order: Sequence[str]) -> dict[str, Any]:
    side = {"type": "nominal", "title": None, "scale": {"domain": order}}
    axis = {"labelLimit": 240, "ticks": False, "domain": False, "labelPadding": 6}
    small = len(order) > 12
    used = [name for name in _FILLS if any(value["verdict"] == name for value in values)]
    fill = {"field": "verdict", "scale": {"domain": used, "range": [_FILLS[v] for v in used]}}
    figures = [
        {
            "transform": [{"filter": f"datum.verdict {test} 'undecided'"}],
            "mark": {"type": "text", "fontSize": 9 if small else 12, "color": "#111"}
            | {"fontWeight": weight},
            "encoding": {"text": {"field": "gap"}},
        }
        for test, weight in (("==", "normal"), ("!=", "bold"))
    ]
    return {
        "data": {"values": values},
        "width": {"step": 30 if small else 50},
        "height": {"step": 20 if small else 28},
        "encoding": {
            "y": {**side, "field": "row", "axis": axis},
            "x": {**side, "field": "column", "axis": {**axis, "orient": "top", "labelAngle": -40}},
        },
        "layer": [
            {
                "mark": {"type": "rect", "stroke": "white", "strokeWidth": 2},
                "encoding": {"fill": fill},
            },
            *figures,
        ],
    }

"""A tree from a table of nodes, in which parents come before their children."""

from collections.abc import Iterator
from typing import Any

from scorecheck.core import wording
from scorecheck.core.result import Chart, Table
from scorecheck.render.view import short_names

FIRM = 0.7
_INK, _FAINT = "#1f3b5c", "#8a94a3"


def tree(chart: Chart, table: Table) -> Iterator[tuple[str, dict[str, Any]]]:
    """Forks stand in even steps, since the twigs would dwarf them if drawn to scale."""
    short = short_names(table)
    nodes = {
        row[chart.fields["node"]]: {role: row[name] for role, name in chart.fields.items()}
        for row in table.rows
    }
    leaves = [node for node in nodes.values() if node["label"] is not None]
    if not leaves:
        return
    for place, leaf in enumerate(leaves):
        leaf |= {"x": 0, "y": place, "label": wording.plain(short[leaf["label"]])}
    below: dict[Any, list[dict[str, Any]]] = {}
    for key, node in reversed(nodes.items()):
        if children := below.get(key):
            rows = [child["y"] for child in children]
            node |= {"top": min(rows), "bottom": max(rows), "y": (min(rows) + max(rows)) / 2}
            node["x"] = min(child["x"] for child in children) - 1
            for child in children:
                child["start"] = node["x"]
        below.setdefault(node["parent"], []).append(node)
    for node in nodes.values():
        node["weak"] = node["support"] is not None and node["support"] < FIRM
        node["percent"] = None if node["support"] is None else f"{100 * node['support']:.0f}"
    depth = -min(node["x"] for node in nodes.values())

    def layer(needs: str, mark: dict[str, Any], **encoding: Any) -> dict[str, Any]:
        scales = {"x": [-depth, 0], "y": [len(leaves) - 0.5, -0.8]}
        for axis, domain in scales.items():
            scale = {"domain": domain, "nice": False, "zero": False}
            encoding[axis] = {"field": encoding.get(axis, axis), "type": "quantitative"}
            encoding[axis] |= {"scale": scale, "axis": None}
        values = [node for node in nodes.values() if node.get(needs) is not None]
        return {"data": {"values": values}, "mark": mark, "encoding": encoding}

    def weak(then: Any, otherwise: Any) -> dict[str, Any]:
        return {"condition": {"test": "datum.weak", "value": then}, "value": otherwise}

    rule, text = {"type": "rule", "strokeWidth": 1.4, "color": _INK}, {"type": "text"}
    above = {"align": "right", "baseline": "bottom", "dx": -2, "dy": -1, "fontSize": 9}
    beside = {"align": "left", "dx": 5, "fontSize": 12, "limit": 320}
    layers = [
        layer("top", rule, y="top", y2={"field": "bottom"}),
        layer("start", rule, x2={"field": "start"}, strokeDash=weak([3, 2], [1, 0])),
        layer("percent", text | above, text={"field": "percent"}, color=weak(_FAINT, _INK)),
        layer("label", text | beside, text={"field": "label"}),
    ]
    size = {"width": min(520, 36 * depth), "height": 16 * len(leaves) + 8}
    note = f"dashed below {100 * FIRM:.0f}; no root, and not to scale"
    yield f"{chart.title}: {note}", {"layer": layers, **size}

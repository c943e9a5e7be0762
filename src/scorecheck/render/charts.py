"""Chart declarations as inline SVG, drawn by Vega-Lite with no browser and no network."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from scorecheck.render.curve import curves
from scorecheck.render.heatmap import maps
from scorecheck.render.plots import lines, scatter
from scorecheck.render.tree import tree
from scorecheck.result import Chart, Table

_KINDS = {
    "heatmap": maps,
    "curve": curves,
    "line": lines,
    "scatter": scatter,
    "tree": tree,
}
_CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "background": None,
    "aria": False,  # a label on every point is noise to a screen reader, which has the table
    "view": {"stroke": None},
    "axis": {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal"},
    "legend": {"orient": "bottom", "title": None, "labelFontSize": 12, "labelLimit": 260},
}


@dataclass(frozen=True)
class Figure:
    caption: str
    svg: str

    @property
    def width(self) -> int:
        return int(re.findall(r' width="(\d+)', self.svg[:500])[0])


def draw(chart: Chart, table: Table) -> Iterator[Figure]:
    """Every kind but ``interval``, which is laid out by the page."""
    import vl_convert

    for caption, spec in _KINDS[chart.kind](chart, table):
        svg = vl_convert.vegalite_to_svg({**spec, "config": _CONFIG}, allowed_base_urls=[])
        yield Figure(caption, svg)

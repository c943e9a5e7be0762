"""Chart declarations as inline SVG, by way of Vega-Lite."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from scorecheck.core.result import Chart, Table
from scorecheck.render.curve import curves
from scorecheck.render.heatmap import maps
from scorecheck.render.plots import lines, scatter
from scorecheck.render.tree import tree
from scorecheck.render.vega import to_svg

_KINDS = {"heatmap": maps, "curve": curves, "line": lines, "scatter": scatter, "tree": tree}
_CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "background": None,
    "aria": False,  # a label on every point is noise to a screen reader, which has the table
    "view": {"stroke": None},
    "axis": {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal"},
    "legend": {"orient": "bottom", "title": None, "labelFontSize": 12, "labelLimit": 260},
}


@dataclass(frozen=True)
class Drawing:
    caption: str
    svg: str | None  # None if it could not be drawn

    @property
    def width(self) -> int:
        return int(re.findall(r' width="(\d+)', self.svg[:500])[0]) if self.svg else 0


def draw(chart: Chart, table: Table) -> Iterator[Drawing]:
    """Every kind but ``interval`` and ``waterfall``, which are laid out by the page."""
    panels = list(_KINDS[chart.kind](chart, table))
    svgs = to_svg([{**spec, "config": _CONFIG} for _, spec in panels])
    for index, (caption, _) in enumerate(panels):
        yield Drawing(caption, svgs[index] if svgs else None)

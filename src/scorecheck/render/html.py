"""One offline HTML file, with no scripts."""

from functools import cache

import jinja2

from scorecheck import wording
from scorecheck.render import charts
from scorecheck.render.view import view
from scorecheck.result import Result

ROWS = 500


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("scorecheck.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["plain"] = wording.plain
    return environment


def render(result: Result, *, details: bool, fragment: bool = False) -> str:
    """``fragment`` leaves out the page around the report, for a notebook."""
    template = _templates().get_template("report.html" if fragment else "page.html")
    return template.render(
        result=result, view=view, draw=charts.draw, most=None if details else ROWS
    )

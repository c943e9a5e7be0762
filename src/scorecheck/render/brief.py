"""What the HTML report shows at once, and what it folds away."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from scorecheck.core.checks import check_of
from scorecheck.core.result import Caveat, Chart, Result, Table
from scorecheck.render.charts import Drawing, draw
from scorecheck.render.intervals import IntervalPlot, intervals
from scorecheck.render.view import View, findings_beside, has_statuses, listed, short_names, view
from scorecheck.render.waterfall import Waterfall, waterfall

LEAD_ROWS, BRIEF_ROWS, CHART_ROWS, ROWS = 8, 12, 40, 1000
ROWS_A_MODEL = 10  # a main table with more than this is one of pairs, and is cut like the rest


@dataclass(frozen=True)
class Evidence:
    """Charts, then a short table, then whole tables to unfold."""

    figures: list[Drawing | IntervalPlot]
    short: View | None
    tables: list[View]


@dataclass(frozen=True)
class ShownCaveat:
    caveat: Caveat
    table: View | None


@dataclass(frozen=True)
class ShownSection:
    result: Result
    evidence: Evidence
    flags: list[ShownCaveat]


@dataclass(frozen=True)
class Brief:
    waterfall: Waterfall | None
    lead: Evidence
    statuses: Mapping[str, Table]  # an audit's questions, checklist and policy
    findings: list[str]  # without those that only restate one of the questions
    flags: list[ShownCaveat]
    parts: list[ShownSection]
    tables: list[View]  # those that belong to no section


def brief(result: Result, *, details: bool) -> Brief:
    statuses = {name: table for name, table in result.tables.items() if has_statuses(table)}
    first, *others = result.sections or (result,)
    lead, rest = _lead_and_rest(first, details=details, tight=bool(statuses))
    raised = _codes(result)
    parts = [
        ShownSection(
            section, shown, [_flag(section, c) for c in section.caveats if c.code not in raised]
        )
        for section, shown in [(first, rest), *((s, _evidence(s, details)) for s in others)]
    ]
    return Brief(
        waterfall(result),
        lead,
        statuses,
        findings_beside(result, statuses.get("questions", ())),
        [_flag(result, caveat) for caveat in result.caveats],
        parts,
        _whole(result, details) if result.sections else [],
    )


def _tables(section: Result, details: bool) -> list[Table]:
    return [table for table in listed(section, details=details).values() if not has_statuses(table)]


def _figures(section: Result, chart: Chart, most: int) -> list[Drawing | IntervalPlot]:
    if chart.kind == "waterfall":  # it leads the page
        return []
    if chart.kind == "interval":
        return [*intervals(section, chart, most)]
    return [*draw(chart, section.tables[chart.table])]


def _whole(section: Result, details: bool) -> list[View]:
    """Readers look for their own model, so the main table is not cut.

    The others are, as a browser's search lays out every row, folded or not.
    """
    views: list[View] = []
    for table in _tables(section, details):
        room = 0 if views else ROWS_A_MODEL * len(short_names(table))
        most = None if details or len(table) <= room else ROWS
        views.append(view(section, table, brief=False, most=most, whole_names=not views))
    return views


def _short(section: Result, most: int, figures: list[Drawing | IntervalPlot]) -> View | None:
    """The top of the main table, unless a chart of intervals gives all its figures already."""
    if not (tables := _tables(section, details=False)):
        return None
    shown = view(section, tables[0], brief=True, most=most, every_interval=True)
    charted = [section.tables[c.table] for c in section.charts if c.kind == "interval"]
    drawn = any(isinstance(figure, IntervalPlot) for figure in figures)
    numbers = {c.name for c, numeric in zip(shown.columns, shown.numeric, strict=True) if numeric}
    adds = numbers - {"estimate", "rank_low", "n"} or not any(t is tables[0] for t in charted)
    return shown if adds or not drawn else None


def _evidence(section: Result, details: bool) -> Evidence:
    figures = [f for chart in section.charts for f in _figures(section, chart, CHART_ROWS)]
    return Evidence(figures, _short(section, BRIEF_ROWS, figures), _whole(section, details))


def _lead_and_rest(section: Result, *, details: bool, tight: bool) -> tuple[Evidence, Evidence]:
    """What backs the headline, and the rest of its section. ``tight`` leaves room for questions."""
    rows = LEAD_ROWS if tight else BRIEF_ROWS
    drawn = [(chart, _figures(section, chart, CHART_ROWS)) for chart in section.charts]
    every = [figure for _, figures in drawn for figure in figures]
    chart, top = next(((c, f[:1]) for c, f in drawn if f and _is_drawn(f[0])), (None, every[:1]))
    if chart and chart.kind == "interval":
        top = _figures(section, chart, rows)
    short, tables = _short(section, rows, top), _whole(section, details)
    folded = tight and any(isinstance(figure, IntervalPlot) for figure in top)
    return (
        Evidence(top, None if folded else short, tables[:1]),
        Evidence([f for f in every if f not in top], short if folded else None, tables[1:]),
    )


def _is_drawn(figure: Drawing | IntervalPlot) -> bool:
    return isinstance(figure, IntervalPlot) or figure.svg is not None


def _flag(result: Result, caveat: Caveat) -> ShownCaveat:
    """A caveat with the table that its check declares, from the section that raised it."""
    owner = next(s for s in (*result.sections, result) if caveat.code in _codes(s))
    table = owner.tables.get(check_of(caveat).table)
    return ShownCaveat(caveat, view(owner, table, brief=False, most=ROWS) if table else None)


def _codes(result: Result) -> set[str]:
    return {caveat.code for caveat in result.caveats}


def settings(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The settings that were given a value, in words.

    >>> list(settings({"seed": 0, "accept": ["a", "b"], "weight": {"logic": 2.0}, "steps": False}))
    [('seed', '0'), ('accept', 'a, b'), ('weight', 'logic=2')]
    """
    for name, value in values.items():
        if value is not False and (words := _in_words(value)):
            yield name.replace("_", " "), words


def _in_words(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.6g}"
        case Mapping():
            return "; ".join(f"{k}={words}" for k, v in value.items() if (words := _in_words(v)))
        case list() | tuple():
            return ", ".join(map(_in_words, value))
    return str(value)

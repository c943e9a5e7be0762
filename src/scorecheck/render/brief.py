"""What the HTML report shows at once, and what it folds away."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from scorecheck.core.result import Caveat, Chart, Result, Table
from scorecheck.render.charts import Figure, draw
from scorecheck.render.intervals import Intervals, intervals
from scorecheck.render.view import View, short_names, view

LEAD_ROWS, BRIEF_ROWS, CHART_ROWS, ROWS = 8, 12, 40, 1000
ROWS_A_MODEL = 10  # a main table with more than this is one of pairs, and is cut like the rest


@dataclass(frozen=True)
class Evidence:
    """Charts, then a short table, then whole tables to unfold."""

    figures: list[Figure | Intervals]
    short: View | None
    tables: list[View]


@dataclass(frozen=True)
class Flag:
    caveat: Caveat
    models: tuple[str, ...]  # unless its text names them all
    tables: list[View]


@dataclass(frozen=True)
class Part:
    result: Result
    evidence: Evidence
    flags: list[Flag]


@dataclass(frozen=True)
class Brief:
    lead: Evidence
    statuses: Mapping[str, Table]  # an audit's questions, checklist and policy
    findings: list[str]  # without those that only repeat a question
    flags: list[Flag]
    parts: list[Part]
    tables: list[View]  # those that belong to no section


def brief(result: Result, *, details: bool) -> Brief:
    statuses = {name: table for name, table in result.tables.items() if _has_statuses(table)}
    first, *others = result.sections or (result,)
    lead, rest = _led(first, details=details, tight=bool(statuses))
    told = {caveat.code for caveat in result.caveats}
    parts = [
        Part(section, shown, [_flag(section, c) for c in section.caveats if c.code not in told])
        for section, shown in [(first, rest), *((s, _evidence(s, details)) for s in others)]
    ]
    answers = {row["question"]: row["evidence"] or "" for row in statuses.get("questions", ())}
    findings = [
        finding
        for finding in result.findings
        if not any(finding.removeprefix(f"{asked} ") in said for asked, said in answers.items())
    ]
    return Brief(
        lead,
        statuses,
        findings,
        [_flag(result, caveat) for caveat in result.caveats],
        parts,
        _whole(result, details) if result.sections else [],
    )


def _has_statuses(table: Table) -> bool:
    meanings = {column.name: column.meaning for column in table.columns}
    return meanings.get("status") == "verdict" and "evidence" in meanings


def _tables(section: Result) -> list[Table]:
    return [table for table in section.tables.values() if table.rows and not _has_statuses(table)]


def _figures(section: Result, chart: Chart, most: int) -> list[Figure | Intervals]:
    if chart.kind == "interval":
        return [*intervals(section, chart, most)]
    return [*draw(chart, section.tables[chart.table])]


def _whole(section: Result, details: bool) -> list[View]:
    """Readers look for their own model, so the main table is not cut.

    The others are, as a browser's search lays out every row, folded or not.
    """
    views: list[View] = []
    for table in _tables(section):
        room = 0 if views else ROWS_A_MODEL * len(short_names(table))
        most = None if details or len(table) <= room else ROWS
        views.append(view(section, table, brief=False, most=most, whole_names=not views))
    return views


def _short(section: Result, most: int, figures: list[Figure | Intervals]) -> View | None:
    """The top of the main table, unless a chart of intervals gives all its figures already."""
    if not (tables := _tables(section)):
        return None
    shown = view(section, tables[0], brief=True, most=most, every_interval=True)
    charted = [section.tables[c.table] for c in section.charts if c.kind == "interval"]
    drawn = any(isinstance(figure, Intervals) for figure in figures)
    numbers = {c.name for c, numeric in zip(shown.columns, shown.numeric, strict=True) if numeric}
    adds = numbers - {"estimate", "rank_low", "n"} or not any(t is tables[0] for t in charted)
    return shown if adds or not drawn else None


def _evidence(section: Result, details: bool) -> Evidence:
    figures = [f for chart in section.charts for f in _figures(section, chart, CHART_ROWS)]
    return Evidence(figures, _short(section, BRIEF_ROWS, figures), _whole(section, details))


def _led(section: Result, *, details: bool, tight: bool) -> tuple[Evidence, Evidence]:
    """What backs the headline, and the rest of its section. ``tight`` leaves room for questions."""
    rows = LEAD_ROWS if tight else BRIEF_ROWS
    drawn = [(chart, _figures(section, chart, CHART_ROWS)) for chart in section.charts]
    every = [figure for _, figures in drawn for figure in figures]
    chart, top = next(((c, f[:1]) for c, f in drawn if f and _is_drawn(f[0])), (None, every[:1]))
    if chart and chart.kind == "interval":
        top = _figures(section, chart, rows)
    short, tables = _short(section, rows, top), _whole(section, details)
    folded = tight and any(isinstance(figure, Intervals) for figure in top)
    return (
        Evidence(top, None if folded else short, tables[:1]),
        Evidence([f for f in every if f not in top], short if folded else None, tables[1:]),
    )


def _is_drawn(figure: Figure | Intervals) -> bool:
    return isinstance(figure, Intervals) or figure.svg is not None


def _flag(result: Result, caveat: Caveat) -> Flag:
    """A caveat with the tables that its text names."""
    said = " ".join([caveat.message, caveat.remedy, *caveat.examples])
    named = dict.fromkeys(re.findall(r"`(\w+)`", f"{caveat.message} {caveat.remedy}"))
    owners = [s for s in (*result.sections, result) if caveat.code in {c.code for c in s.caveats}]
    tables = [
        view(owners[0], owners[0].tables[name], brief=False, most=ROWS)
        for name in named
        if owners[0].tables.get(name)
    ]
    unnamed = any(model.rsplit("/", 1)[-1] not in said for model in caveat.models)
    return Flag(caveat, caveat.models if unnamed else (), tables)


def settings(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Those that were set, in words.

    >>> list(settings({"seed": 0, "accept": ["a", "b"], "weight": {"logic": 2.0}, "steps": False}))
    [('seed', '0'), ('accept', 'a, b'), ('weight', 'logic=2')]
    """
    for name, value in values.items():
        if value is not False and (said := _said(value)):
            yield name.replace("_", " "), said


def _said(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.6g}"
        case Mapping():
            return "; ".join(f"{k}={said}" for k, v in value.items() if (said := _said(v)))
        case list() | tuple():
            return ", ".join(map(_said, value))
    return str(value)

"""An account as steps: the reported figure, what each cause is worth, and what remains.

Figures keep the signs of the tables, so the causes and what remains add up to what was reported.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from scorecheck.core import wording
from scorecheck.core.result import Column, Result, Table
from scorecheck.render.intervals import axis_of
from scorecheck.render.view import REMAINING, REPLIES, Row, View, short_names

REACH = 2  # how far the axis follows an interval past the bars, in widths of all the bars


@dataclass(frozen=True)
class Step:
    """A bar from ``start`` to ``end``, which could lie anywhere within ``limits``."""

    kind: str  # total, or for a cause widens or narrows
    label: str
    reading: str
    figure: str
    start: float
    end: float
    limits: tuple[float, float] | None
    n: int = 0
    replies: Sequence[Row] = ()


@dataclass(frozen=True)
class Waterfall:
    title: str
    whose: str
    unit: str
    level: str
    sides: tuple[str, str] | None  # the model that scores higher below zero, and above it
    steps: list[Step]
    others: int  # further accounts in the table

    @property
    def span(self) -> tuple[float, float]:
        """The ends of the axis. A very wide interval runs off it, or no bar could be seen."""
        bars = [0.0, *(step.end for step in self.steps)]
        every = [*bars, *(end for step in self.steps for end in step.limits or ())]
        reach = REACH * (max(bars) - min(bars))
        return max(min(every), min(bars) - reach), min(max(every), max(bars) + reach)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return axis_of(*self.span, whole=False)[1]

    def place(self, number: float) -> float:
        """From 0 to 100."""
        return min(max(axis_of(*self.span, whole=False)[0](number), 0.0), 100.0)

    def view(self) -> View:
        """As a table, for the formats that draw nothing."""
        columns = [Column("cause", "text"), Column("estimate", "difference"), Column("n", "count")]
        rows = [[step.label, step.figure, f"{step.n:,}" if step.n else ""] for step in self.steps]
        headers = [self.title.lower(), f"{self.unit} ({self.level})", "replies"]
        return View(self.title, self.whose, columns, headers, rows, 0)


def waterfall(result: Result, most: int | None = None) -> Waterfall | None:
    """The account that the headline speaks of, if it is charted, with ``most`` rows of causes."""
    chart = next((chart for chart in result.charts if chart.kind == "waterfall"), None)
    if chart is None:
        return None
    table = result.tables[chart.table]
    ends = [index for index, row in enumerate(table) if row["cause"] == REMAINING]
    *causes, rest = table.rows[: ends[0] + 1]
    causes.sort(key=lambda row: -abs(row["estimate"]))
    if most and len(causes) > most:
        causes[most - 1 :] = [_together(causes[most - 1 :])]
    names = {name: wording.plain(short) for name, short in short_names(table).items()}
    sides = None if rest["model"] else (names[rest["baseline"]], names[rest["candidate"]])
    whose = " minus ".join(sides[::-1] if sides else ("A perfect score", names[rest["model"]]))
    key = [rest[name] for name in ("benchmark", "metric", "variant")]
    where = ", ".join(wording.plain(each) for each in key if each not in (None, "score", "none"))
    return Waterfall(
        wording.plain(chart.title),
        f"{whose}, on {where}" if where else whose,
        "points" if rest["unit"] == "fraction" else "size",
        wording.percent(result.settings.get("level", 0.95)),
        sides,
        _steps(causes, rest, sides, result.tables.get(REPLIES)),
        len(ends) - 1,
    )


def _together(causes: Sequence[Row]) -> Row:
    """Estimates add up, but their intervals do not."""
    sums = {name: sum(row[name] for row in causes) for name in ("estimate", "n")}
    return dict.fromkeys(causes[0]) | sums | {"description": f"{len(causes)} other causes"}


def _steps(
    causes: Sequence[Row], rest: Row, sides: tuple[str, str] | None, replies: Table | None
) -> list[Step]:
    fraction, reported = rest["unit"] == "fraction", rest["reported"]
    factor, noun = 100 if fraction else 1, "gap" if sides else "shortfall"

    def figure(value: float, ends: Sequence[float]) -> str:
        like = ends[1] - ends[0] if ends else 0.0
        middle, *both = (
            wording.figure(n, fraction, signed=True, like=like) for n in (value, *ends)
        )
        return f"{middle} ({', '.join(both)})" if both else middle

    def total(label: str, value: float, ends: Sequence[float]) -> Step:
        limits = (factor * ends[0], factor * ends[1]) if ends else None
        said = ["the other way"] if value * reported < 0 else []
        if sides:
            said.append(
                f"{sides[value > 0]} is higher" if _sure(ends) else "either could be higher"
            )
        return Step("total", label, "; ".join(said), figure(value, ends), 0, factor * value, limits)

    steps = [total(f"reported {noun}", reported, _ends(rest, "reported_"))]
    for row in causes:
        start, ends = steps[-1].end, _ends(row)
        kind = "widens" if row["estimate"] * reported >= 0 else "narrows"
        verb = kind if _sure(ends) else f"may {kind.removesuffix('s')}"
        steps.append(
            Step(
                kind,
                wording.plain(row["description"]),
                f"{verb} the {noun}" if row["estimate"] and reported else "",
                figure(row["estimate"], ends),
                start,
                start - factor * row["estimate"],
                (start - factor * ends[1], start - factor * ends[0]) if ends else None,
                row["n"],
                [reply for reply in replies or () if reply["cause"] == row["cause"]],
            )
        )
    return [*steps, total(wording.plain(rest["description"]), rest["estimate"], _ends(rest))]


def _ends(row: Row, prefix: str = "") -> Sequence[float]:
    ends = [row[f"{prefix}low"], row[f"{prefix}high"]]
    return () if None in ends else ends


def _sure(ends: Sequence[float]) -> bool:
    """Whether an interval settles the sign."""
    return bool(ends) and not ends[0] <= 0 <= ends[1]

"""What a test can show, and how many items it needs, as a result."""

from collections.abc import Iterator
from dataclasses import asdict

from scorecheck.core import wording
from scorecheck.core.options import Options
from scorecheck.core.reporting import KEY, UNIT, columns, conclude
from scorecheck.core.result import Column, Result, Row, Table
from scorecheck.features.compare.power import Power
from scorecheck.study.checks import flaws_table
from scorecheck.study.planning import Noise, PowerForecast, PowerRequest

METHOD = (
    "Items needed = (z for the level + z for the power)^2 x variance / gap^2, for one two-sided "
    "paired comparison (Miller, arXiv:2411.00640). The variance of an item's difference is its "
    "between-item part plus the within-item part over the repeats. Unless the variance is stated, "
    "a few more items allow for the small-sample test that compare will run."
)
_COLUMNS = (
    *KEY,
    *columns("count", "repeats", "n", brief=True),
    *columns("error", "detectable_gap", "gap", brief=True),
    Column("n_needed", "count", brief=True),
    *columns("number", "between_variance", "within_variance"),
    UNIT,
)


def report(facts: Power) -> Result:
    plan, focus = facts.plan, facts.least_sensitive
    rows = [cell.table_row(**row) for cell, own in facts.forecasts.items() for row in _rows(own)]
    step = "Fix the size now, and judge only when all have run."
    if plan.gap is None:
        step = "Give `scorecheck power` the smallest --gap that matters, and run that many items."
    headline = _headline(facts.forecasts[focus], plan, facts.study.on(focus))
    headline, steps = conclude("this pilot", headline, [step], facts.caveats)
    return Result(
        analysis="power",
        headline=headline,
        tables={
            "power": Table.of("Power", _COLUMNS, rows),
            "checks": flaws_table(facts.conclusions),
        },
        caveats=facts.caveats,
        findings=tuple(_findings(facts.forecasts[focus].noise, plan)),
        next=steps,
        method=METHOD,
        settings=facts.options.settings(**asdict(plan)),
    )


def report_stated(forecast: PowerForecast, plan: PowerRequest, options: Options) -> Result:
    """The result where there is no pilot, and so nothing to check."""
    assumed = []
    if plan.variance is None:
        assumed.append(
            f"This assumes right-or-wrong scores near {wording.score(plan.assumed_accuracy, True)}"
            f", correlated at {plan.assumed_correlation:g} between the two models."
        )
    if forecast.noise.repeats > 1 and not forecast.noise.within:
        assumed.append("Repeats help only if answers vary: state --within-variance to count them.")
    return Result(
        analysis="power",
        headline=_headline(forecast, plan, ""),
        tables={"power": Table.of("Power", _COLUMNS, _rows(forecast), sparse=True)},
        findings=tuple(assumed),
        next=("For your own models' figures, run a pilot of 100 items and pass its logs.",),
        method=METHOD,
        settings=options.settings(**asdict(plan)),
    )


def _rows(forecast: PowerForecast) -> list[Row]:
    noise, unit = forecast.noise, "fraction" if forecast.fraction else "raw"
    shared = {"between_variance": noise.between, "within_variance": noise.within / 2, "unit": unit}
    return [sizing._asdict() | shared for sizing in forecast.sizings]


def _findings(noise: Noise, plan: PowerRequest) -> Iterator[str]:
    if noise.models > 2:
        yield f"The noise is that between neighbours among the {noise.models} best models."
    if noise.models == 1:
        rival = f"a rival of like ability, correlated at {plan.assumed_correlation:g}"
        yield f"With one model, this assumes {rival}."
    if noise.within and not noise.runs:
        share = noise.within / noise.repeats / noise.variance(noise.repeats)
        yield (
            f"At {noise.repeats:.0f} repeats, {share:.0%} of the noise is variation between "
            "repeats; only more items reduce the rest."
        )


def _headline(forecast: PowerForecast, plan: PowerRequest, on: str) -> str:
    repeats, n, visible, gap, items = forecast.sizings[0 if plan.gap else 1]
    repeated = f", each run {repeats} times," if repeats > 1 else ""
    size, chance = wording.points(gap, forecast.fraction), wording.percent(plan.power)
    needed = "more runs, since whole runs differ" if items is None else f"{items:,.0f}"
    if visible is None:
        return f"You need {needed} items{repeated} to see a gap of {size} {chance} of the time."
    if forecast.fraction and visible >= 1:
        return f"{n:,.0f} items are too few to see any gap{on}. A gap of {size} needs {needed}."
    return (
        f"{n:,.0f} items{repeated} can see a gap of {wording.points(visible, forecast.fraction)}"
        f"{on} {chance} of the time. A gap of {size} needs {needed}."
    )

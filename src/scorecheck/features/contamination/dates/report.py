"""Contamination by dates, as a result."""

from collections import Counter
from collections.abc import Iterable
from datetime import date
from statistics import median

from scorecheck.core import wording
from scorecheck.core.reporting import UNIT, columns, interval_words
from scorecheck.core.result import Chart, Column, Result, Table
from scorecheck.features.contamination.dates.by_date import ByDate
from scorecheck.features.contamination.dates.checks import BETTER_CONTROLS
from scorecheck.features.contamination.dates.exposure import UNKNOWN
from scorecheck.features.contamination.dates.timeline import Controls, DatedExcess
from scorecheck.features.contamination.findings import EXCESS, UNCHECKED

METHOD = (
    "The estimate is the excess on items released by the cutoff, over what the model's standing "
    "against control models on the other items predicts (conditional logistic regression, with "
    "any covariates). Errors are clustered by release date. Findings allow for testing every "
    "model (Holm), and for the search where a cutoff is unknown; intervals hold one by one."
)
_KEY = (Column("model", "model", brief=True), Column("benchmark", "label", brief=True))
_OVER_TIME = (
    *_KEY,
    Column("date", "text"),
    *columns("score", "score", "controls_score"),
    Column("n", "count"),
    UNIT,
    Column("cutoff", "text"),
)


def report(facts: ByDate) -> Result:
    shown = (
        *_KEY,
        *columns("text", "cutoff", "break"),
        *columns("score", "before", "after", brief=True),
        *EXCESS,
        Column("placebo", "number", header="error widened by"),
        Column("inflation", "difference"),
        *columns("count", "n_before", "n_after", "controls"),
        *columns("text", "against", "clustered_by"),
        Column("exposure", "text", brief=not facts.tests),
        Column("upper_bound", "flag"),
        *columns("text", "published", "source"),
        UNIT,
    )
    history = [
        {**vars(each), **period._asdict(), "date": _text(period.day)}
        | {"cutoff": _text(each.cutoff or (each.found_break if each.flagged else None))}
        for each in facts.models
        for period in each.over_time
    ]
    charts = []
    if facts.tests:
        charts.append(
            Chart("interval", "models", "The excess on earlier items", {"label": "model"})
        )
    if history:
        title = "Score by release date; controls in grey, cutoff in orange"
        roles = {"x": "date", "y": "score", "against": "controls_score", "panel": "model"}
        charts.append(Chart("line", "over_time", title, roles | {"mark": "cutoff"}))
    headline, findings, step = _conclusion(facts)
    return Result(
        "contamination dates",
        headline,
        {
            "models": Table.of("Models", shown, map(_row, facts.models)),
            "over_time": Table.of("Score by release date", _OVER_TIME, history),
        },
        tuple(charts),
        facts.caveats,
        tuple(findings),
        (step,),
        method=METHOD,
        settings=facts.options.settings(
            covariates=facts.covariates,
            fresh=facts.fresh,
            private=facts.declared.private,
            cutoff={name: str(day) for name, day in facts.declared.cutoffs.items()} or None,
            published={name: str(day) for name, day in facts.declared.published.items()} or None,
        ),
    )


def _text(value: date | Controls | None) -> str | None:
    return str(value) if value else None


def _row(each: DatedExcess) -> dict[str, object]:
    day, source = each.published[:2] if each.published else (None, None)
    texts = {"cutoff": each.cutoff, "break": each.found_break, "published": day}
    row = vars(each) | {name: _text(value) for name, value in texts.items()}
    row |= {"source": source, "against": _text(each.against)}
    return row | {"flagged": each.flagged, "upper_bound": each.upper_bound}


def _names(facts: ByDate, own: Iterable[DatedExcess]) -> str:
    return wording.listing([*dict.fromkeys(facts.study.short[each.model] for each in own)], 3)


def _conclusion(facts: ByDate) -> tuple[str, list[str], str]:
    """The headline, the findings and the next step."""
    reasons = Counter(each.reason for each in facts.models if each.finding == UNCHECKED)
    unchecked = [f"Cannot be checked for {n:,}: {reason}." for reason, n in reasons.most_common(2)]
    earlier = "the old edition" if facts.fresh else "items from before the cutoff"
    if flagged := facts.flagged:
        top, names = flagged[0], _names(facts, flagged)
        ends = interval_words(top.low, top.high, True, facts.options.level, signed=True)
        where = f"items up to {top.found_break}" if top.found_break else earlier
        overall = "" if facts.fresh else f", or {wording.points(top.inflation, True)} overall"
        size = (
            f"{facts.study.short[top.model]} scores {wording.points(top.estimate, True)} ({ends}) "
            f"more than expected on {where}{overall}."
        )
        tested = wording.count(sum(each.p is not None for each in facts.models), "model")
        return (
            f"There is evidence of contamination for {len(flagged):,} of {tested} tested: {names}.",
            [size, "Training on similar items would look the same.", *unchecked],
            f"Judge {names} on the {'fresh edition' if facts.fresh else 'later items'} alone.",
        )
    if checked := facts.checked:
        shared = all(each.against is Controls.UNKNOWN_CUTOFFS for each in checked)
        least = wording.points(median(each.detectable for each in checked), True)
        return (
            f"No evidence of contamination in {wording.count(len(checked), 'model')}, at this "
            f"power: an excess of about {least} on {earlier} would probably have shown"
            f"{', unless the others share it' if shared else ''}.",
            unchecked,
            "For a smaller leak, add later items, or use `contamination overlap`.",
        )
    if any(each.may_share_leak for each in facts.models):
        headline = "No model stands out on earlier items, but a leak that they share"
        return f"{headline} cannot be checked.", unchecked, BETTER_CONTROLS
    if facts.kept_out:
        how = wording.listing(facts.exposures).replace(" and ", " or ")
        step = "That holds only if the dates and declarations do, and for later fine-tuning too."
        return f"The test is {how}, so it should not have been in training.", [], step
    headline = "Whether the test was available in training is unknown: treat the scores"
    if public := [each for each in facts.models if each.upper_bound and each.exposure != UNKNOWN]:
        on = wording.listing([*dict.fromkeys(each.benchmark or "The test" for each in public)], 3)
        headline = (
            f"Contamination cannot be checked: {on} came out before the cutoff of "
            f"{_names(facts, public)}, so treat those scores"
        )
    step = "Give the items a column of release dates, --cutoff MODEL=DATE, and like models."
    return f"{headline} as upper bounds.", unchecked, step

"""Agreement between benchmarks, as a result."""

import math
from collections.abc import Iterator

from scorecheck.core import wording
from scorecheck.core.result import Chart, Result, Table
from scorecheck.features.agreement.agreement import Agreement, Correlation, ModelProfile
from scorecheck.features.agreement.rank_correlation import WINDOW

METHOD = (
    "Each estimate is Kendall's tau between a benchmark and the mean win rate over the others, "
    f"never itself. neighbours is the same among models within {WINDOW} ranks of each other. A "
    "ceiling is what each would be if all benchmarks ranked the models alike but for the sampling "
    "of their items. z sets a tau against the other benchmarks'. Intervals take the models as an "
    "independent sample, so they are too narrow if many are related."
)


def report(facts: Agreement) -> Result:
    roles = {"label": "model", "x": "percentile", "colour": "benchmark"}
    which = f"the {facts.noun}s that match your use"
    step = f"Choose between close models on {which}, not on an average."
    if facts.focus.verdict == "undecided":
        step = "Add models, of a wide range of abilities."
    return Result(
        analysis="agreement",
        headline=_headline(facts),
        tables={
            "agreement": Table.of("Agreement with the others", Correlation, facts.correlations),
            "profiles": Table.of("Profiles", ModelProfile, facts.profiles),
        },
        charts=(
            Chart("interval", "agreement", "Agreement with the others", {"label": "benchmark"}),
            Chart("scatter", "profiles", "The most uneven models", roles),
        ),
        caveats=facts.caveats,
        findings=tuple(_findings(facts)),
        next=(step,),
        method=METHOD,
        settings=facts.options.settings(target=facts.target),
    )


def _headline(facts: Agreement) -> str:
    own, level = facts.focus, wording.percent(facts.options.level)
    figures = f"tau {own.estimate:.2f}, {level} interval {own.low:.2f} to {own.high:.2f}"
    if not math.isnan(own.ceiling):
        figures += f"; noise allows {own.ceiling:.2f}"
    name, peers = own.benchmark, wording.count(len(facts.correlations) - 1, f"other {facts.noun}")
    claim = {
        "agrees": f"{name} ranks models like the {peers}",
        "correlates": f"{name}'s ranking correlates with that of the {peers}",
        "partly": f"{name} agrees with the {peers} only in part",
        "differs": f"{name} does not rank models like the {peers}",
        "undecided": f"Undecided: {own.n} models cannot show whether {name} agrees with "
        f"the {peers}",
    }[own.verdict]
    lowest = " No other agrees less." if facts.target is None and facts.correlations[2:] else ""
    return f"{claim} ({figures}).{lowest}"


def _findings(facts: Agreement) -> Iterator[str]:
    (tau, low, high), top = facts.focus.neighbours, facts.focus.neighbours_ceiling
    allowed = "" if math.isnan(top) else f", where noise allows {top:.2f}"
    yield f"Among close neighbours tau is {tau:.2f} ({low:.2f} to {high:.2f}){allowed}."
    if uneven := [each for each in facts.profiles if each.uneven]:
        most = max(uneven, key=lambda each: abs(each.percentile - each.elsewhere))
        yield (
            "An average hides the profile of "
            f"{wording.count(len({each.model for each in uneven}), 'model')}: "
            f"{facts.study.short[most.model]} beats {most.percentile:.0f}% of models on "
            f"{most.benchmark}, and {most.elsewhere:.0f}% elsewhere."
        )

"""Scores against a reference, as a result."""

from statistics import median

from scorecheck.core import wording
from scorecheck.core.reporting import UNIT, columns, interval_words
from scorecheck.core.result import Chart, Column, Result, Table
from scorecheck.features.contamination.findings import EXCESS
from scorecheck.features.contamination.reference.reference import AgainstReference

METHOD = (
    "Each model's expected score comes from a curve through the other models' scores against their "
    "mean on the reference. The interval is a prediction interval, so it allows for models' usual "
    "differences between the benchmarks. Findings allow for every model tested (Holm)."
)
_MODELS = (
    Column("model", "model", brief=True),
    Column("benchmark", "label", brief=True),
    Column("reference", "score"),
    *columns("score", "score", "expected", brief=True),
    *EXCESS,
    UNIT,
)


def report(facts: AgainstReference) -> Result:
    headline, findings, step = _conclusion(facts)
    roles = {"x": "reference", "y": "score", "colour": "finding"}
    return Result(
        "contamination reference",
        headline,
        {"models": Table.of("Models", _MODELS, facts.models)},
        (Chart("scatter", "models", "Score against the reference", roles),),
        facts.caveats,
        tuple(findings),
        (step,),
        method=METHOD,
        settings=facts.options.settings(reference=facts.references),
    )


def _conclusion(facts: AgainstReference) -> tuple[str, list[str], str]:
    """The headline, the findings and the next step."""
    names, short = wording.listing([*map(str, facts.references)], 3), facts.study.short
    if not (tested := [each for each in facts.models if each.p is not None]):
        reason = facts.models[0].reason if facts.models else "that model has no score on it"
        return f"This cannot be checked: {reason}.", [], "Add more models, of a range of abilities."
    rest = len(facts.models) - len(tested)
    unchecked = [f"{rest:,} more cannot be checked."] if rest else []
    if not facts.flagged:
        least = wording.points(median(each.detectable for each in tested), True)
        unseen = "A leak that most models share, or that covers the reference too, goes unseen."
        return (
            f"No evidence of a score beyond what {names} predicts, at this power: an excess of "
            f"about {least} would probably have shown.",
            [unseen, *unchecked],
            "For a smaller leak, use a reference that is more alike, such as regenerated items.",
        )
    top, *others = facts.flagged
    ends = interval_words(top.low, top.high, True, facts.options.level, signed=True)
    more = wording.listing([f"{short[each.model]} on {each.benchmark}" for each in others], 3)
    likewise = [f"Likewise {more}."] if others else []
    return (
        f"There is evidence that {short[top.model]} scores more on {top.benchmark} "
        f"than {names} predicts, by {wording.points(top.estimate, True)} ({ends}).",
        [*likewise, "A leak would do that, and so would a real speciality.", *unchecked],
        "Test it on fresh items of the same kind, as from `scorecheck generate`.",
    )

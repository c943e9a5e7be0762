"""Graded traces, as a result."""

from scorecheck.core import wording
from scorecheck.core.reporting import interval_words
from scorecheck.core.result import Column, Result, Table, cells_of, columns_of
from scorecheck.features.traces.traces import JudgeSteps, ModelTraces, Traces, WrongStep

METHOD = (
    "Each reply is split into steps. Plain arithmetic is checked exactly, with fractions; anything "
    "that could mean something else is left unchecked. A step is wrong if its arithmetic is, or if "
    "most of the judges who gave a verdict say so, unless it is only arithmetic that holds. A step "
    "that is mended later still counts. Each share is a mean over items, with repeats averaged "
    "first."
)
_STEPS = (
    *columns_of(WrongStep),
    Column("step", "count", brief=True),
    Column("text", "text"),
    Column("found_by", "label", brief=True),
    Column("fault", "text", brief=True),
)


def report(facts: Traces) -> Result:
    """Tables ``traces`` and ``steps``; with judges, also ``step_judges``."""
    tables = {
        "traces": Table.of("Right answers with a wrong step", ModelTraces, facts.models),
        "steps": Table.of("Wrong steps in right answers", _STEPS, map(_row, facts.wrong_steps)),
    }
    steps = ["To grade more than arithmetic, run with --judging steps and an able --judge."]
    if facts.judges:
        tables["step_judges"] = Table.of("Judges against the exact check", JudgeSteps, facts.judges)
        steps = []
    if facts.wrong_steps:
        steps = ["Read the wrong steps: a right answer may be luck, or remembered."]
    return Result(
        analysis="traces",
        headline=_headline(facts),
        tables=tables,
        caveats=facts.caveats,
        next=tuple(steps),
        method=METHOD,
        settings=facts.options.settings(),
    )


def _row(wrong: WrongStep) -> dict[str, object]:
    step = wrong.step
    found_by, fault = wording.listing(step.objectors), wording.excerpt(step.text)
    if step.slip:
        found_by, fault = "arithmetic", f"{step.slip.statement}, but it is {step.slip.value}"
    shown = {"step": step.number, "text": step.text, "found_by": found_by, "fault": fault}
    return cells_of(wrong) | shown


def _headline(facts: Traces) -> str:
    own = max(facts.models, key=lambda m: (m.exact > 0, m.flawed / max(m.right, 1), m.right))
    if not own.right:
        return "There is no right answer whose steps could be graded."
    right = wording.count(own.right, "right answer")
    answers = f"{facts.study.short[own.model]}'s {right}{facts.study.on(own.cell)}"
    if not facts.wrong_steps:
        if not own.examined:
            return f"Unknown: no step of {answers} could be checked."
        seen = f"Of {answers}, {own.examined:,} had a step that could be checked."
        return f"No wrong step was found in a right answer. {seen}"
    share, verb = wording.score(own.share.estimate, True), "has" if own.flawed == 1 else "have"
    interval = interval_words(
        own.share.low, own.share.high, True, facts.options.level, signed=False
    )
    claim = f"{own.flawed:,} of {answers} {verb} a wrong step ({share}, {interval})"
    if own.exact == own.flawed:
        return f"{claim}, by exact arithmetic."
    return f"{claim}: {own.exact:,} by exact arithmetic, and the rest on a judge's word."

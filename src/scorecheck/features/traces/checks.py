"""Reasoning traces."""

from scorecheck.core import wording
from scorecheck.core.checks import Finding, Outcome, Question, check
from scorecheck.features.traces.traces import Traces


@check(Question.METHOD)
def arithmetic_only(facts: Traces) -> Outcome:
    """No judge graded the steps, so each share of flawed answers is a floor.

    Example: "3 * 4 = 14" is caught, and "seven is even" is not.
    """
    steps, checked = sum(m.steps for m in facts.models), sum(m.checked for m in facts.models)
    if checked == steps or any(each.judged for each in facts.models):
        return None
    where = f"in {checked / steps:.0%} of the right answers' steps"
    message = f"Only plain arithmetic was checked, {where}, so each share is a floor."
    remedy = "Have the rest graded with `scorecheck run --judging steps --judge MODEL`."
    return Finding("note", message, remedy)


@check(Question.METHOD, table="steps")
def judged_steps(facts: Traces) -> Outcome:
    """Some steps are wrong only on a judge's word, and the intervals do not allow for its errors.

    Example: a judge fails "So there are 2 * 3 = 6 apples", and may be the one that is mistaken.
    """
    if all(each.flawed == each.exact for each in facts.models):
        return None
    strict = [
        f"{own.judge} failed {own.failed:,} of {own.steps - own.unusable:,} steps whose "
        "arithmetic holds"
        for own in facts.judges
        if own.arithmetic == "right" and own.failed
    ]
    message = (
        "Some steps are wrong only on a judge's word, and the intervals do not allow for its "
        f"errors{f': {wording.listing(strict)}' if strict else ''}."
    )
    return Finding("warning", message, "Read a sample of them in table `steps`.")

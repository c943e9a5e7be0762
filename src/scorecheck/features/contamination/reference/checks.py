"""Contamination against a reference."""

from scorecheck.core import wording
from scorecheck.core.checks import Finding, NotRun, Outcome, Question, check
from scorecheck.features.contamination.reference.reference import FEWEST, AgainstReference

RELATED = 0.7


@check(Question.METHOD)
def weak_reference(facts: AgainstReference) -> Outcome:
    """The benchmark and its reference correlate below 0.7, so a speciality can pass for a leak.

    Example: a test of arithmetic is set against one of trivia.
    """
    if not facts.correlations:
        return NotRun(f"It needs {FEWEST + 1} models with scores on both benchmarks.")
    if not (weak := [name for name, each in facts.correlations.items() if each < RELATED]):
        return None
    names = wording.listing([*map(str, facts.references)], 3)
    message = f"Scores on {wording.listing(weak, 3)} follow those on {names} only loosely."
    return Finding("warning", message, "Use a more closely related benchmark.")

"""Contamination by dates."""

from collections.abc import Sequence

from scorecheck.core import wording
from scorecheck.core.checks import Clear, Finding, NotRun, Outcome, Question, check
from scorecheck.core.result import Severity
from scorecheck.features.contamination.dates.by_date import ByDate
from scorecheck.features.contamination.dates.timeline import Controls, DatedExcess
from scorecheck.features.contamination.findings import UNCHECKED

BETTER_CONTROLS = "Add models with an earlier cutoff, or give the items' difficulty with --control."
_UNTESTED = NotRun("It needs items dated on both sides of a cutoff, and models of like ability.")


def _about(
    facts: ByDate, own: Sequence[DatedExcess], severity: Severity, message: str, remedy: str
) -> Outcome:
    """A finding that names these models in ``message``, if there are any."""
    if not (models := [*dict.fromkeys(each.model for each in own)]):
        return None if any(each.p is not None for each in facts.models) else _UNTESTED
    names = wording.listing([facts.study.short[model] for model in models], 3)
    return Finding(severity, message.format(names), remedy, len(models), models=models)


@check(Question.TRAINING)
def better_before_cutoff(facts: ByDate) -> Outcome:
    """A model does better on the items from before its cutoff than their difficulty explains.
    See docs/contamination.md.

    Example: a model is level with its peers on contests after its cutoff, and 12 points up before.
    """
    if not facts.checked:
        return _UNTESTED
    message = "Earlier items went better than their difficulty explains, for {}."
    remedy = "Treat the full score as an upper bound, and use the later items."
    seen = f"{len(facts.checked):,} of {wording.count(len(facts.models), 'score')} could be tested"
    clear = Clear(f"{seen}, and none is higher than expected on the earlier items.")
    return _about(facts, facts.flagged, "warning", message, remedy) or clear


@check(Question.METHOD)
def poor_controls(facts: ByDate) -> Outcome:
    """The control models may have seen the same items, so a leak that they share goes unseen.

    Example: all five models have their cutoff in the same month.
    """
    poor = (Controls.SAME_CUTOFF, Controls.UNKNOWN_CUTOFFS)
    own = [each for each in facts.models if each.against in poor]
    message = (
        "The controls of {} may have seen the same items, so a leak that they share goes unseen."
    )
    return _about(facts, own, "warning", message, BETTER_CONTROLS)


@check(Question.METHOD)
def no_controls(facts: ByDate) -> Outcome:
    """No other model serves as a control, so only covariates hold difficulty equal.

    Example: one model is tested with `--control level`, and the later contests were harder.
    """
    own = [each for each in facts.models if each.against is Controls.COVARIATES]
    message = (
        "For {}, only the covariates hold difficulty equal. Any other change counts as excess."
    )
    return _about(facts, own, "warning", message, "Add models that saw none of the items.")


@check(Question.METHOD)
def found_break(facts: ByDate) -> Outcome:
    """A cutoff is unknown, and was searched for. The largest excess at any date overstates.

    Example: of 30 dates that are tried, the one that shows 9 points is reported.
    """
    own = [each for each in facts.models if each.found_break]
    message = (
        "No cutoff is known for {}, so the largest excess at any date is shown, which overstates."
    )
    return _about(facts, own, "note", message, "Give --cutoff MODEL=DATE.")


@check(Question.TRAINING, required=True)
def upper_bound(facts: ByDate) -> Outcome:
    """Nothing shows that the test was kept out of training.

    Example: GSM8K came out in 2021, and the model's training data runs to 2024.
    """
    if facts.kept_out:
        return Clear(f"The test is {' or '.join(facts.exposures)}.")
    own = [each for each in facts.models if each.upper_bound and each.finding == UNCHECKED]
    if not own:  # the dated items were tested, but that does not show that they were unseen
        return NotRun("It needs a test that is private, generated or newer than every cutoff.")
    message = (
        "The test may have been available in training for {}: treat the score as an upper bound."
    )
    return _about(facts, own, "note", message, "If it never was public, add --private.")

"""Adjudication."""

from collections import Counter

from scorecheck.core import wording
from scorecheck.core.checks import Finding, NotRun, Outcome, Question, check
from scorecheck.core.result import Severity
from scorecheck.features.adjudication.adjudication import Adjudication


@check(Question.METHOD)
def unresolved_checks(facts: Adjudication) -> Outcome:
    """The oracle crashed, timed out or was unreadable, or a label is blank. It blocks if that could
    move a score by over 5% of the scale.

    Example: the test suite hangs on 20 of 100 answers, which may be just the wrong ones.
    """
    judged, checks = facts.sample.judged, facts.sample.checks
    if not (why := Counter(each.note for each in checks.values() if each.value is None)):
        return None if checks else NotRun("No oracle or labels were given.")
    mostly, unresolved = "mostly " if len(why) > 1 else "", why.total()
    message = f"{unresolved:,} of {wording.count(len(checks), 'check')} ended unresolved "
    message += f"({mostly}{why.most_common(1)[0][0][:120]})."
    severity: Severity = "blocker"
    if facts.sample.resolved.any():
        score = max(facts.scores, key=lambda each: each.if_for - each.if_against)
        ends, span = (score.if_against, score.if_for), score.if_for - score.if_against
        low, high = (wording.score(end, judged.fraction, span) for end in ends)
        message += f" They could put {score.model} anywhere from {low} to {high}."
        severity = "blocker" if span > 0.05 * (judged.ends[1] - judged.ends[0]) else "warning"
    remedy = "Mend what stopped the oracle and run again, or have a person label them (--export, "
    remedy += "then --labels)."
    examples = [f"{times:,} times: {note[:300]}" for note, times in why.most_common(10)]
    return Finding(severity, message, remedy, unresolved, examples)


@check(Question.METHOD)
def unchecked_stratum(facts: Adjudication) -> Outcome:
    """A stratum has no resolved check, so the judges' errors there remain. It blocks.

    Example: with a budget of 2, no unanimous verdict is checked.
    """
    if not facts.sample.resolved.any():
        return NotRun("No check has been resolved.")
    if not (missed := [each.stratum for each in facts.strata if each.units and not each.checked]):
        return None
    message = f"no {' or '.join(missed)} verdict was checked, so the judges' errors there remain."
    return Finding("blocker", message, "Raise --budget, or settle the unresolved checks.")


@check(Question.METHOD)
def lone_verdicts(facts: Adjudication) -> Outcome:
    """Something has one verdict, which counts as unanimous. It is a warning above half of them.

    Example: the second judge saw only 100 of the 400 answers.
    """
    judged = facts.sample.judged
    if not (lone := int((judged["verdicts"] == 1).sum())):
        return None
    which = wording.count(lone, judged.noun)
    message = f"There is just one verdict on {which}; it counts as unanimous."
    remedy = "Add a judge, so that dissent can show where to look."
    return Finding("warning" if 2 * lone > len(judged) else "note", message, remedy, lone)


@check(Question.ARTEFACT, clear="Every judge's reply cast a vote.")
def unusable_verdicts(facts: Adjudication) -> Outcome:
    """A judge's reply cast no vote. What is left with none counts as a close split.

    Example: one of three judges gives no verdict on an answer, so the other two decide.
    """
    if not (judged := facts.sample.judged).unusable:
        return None
    replies = wording.count(judged.unusable, "unusable reply", "unusable replies")
    message = (
        f"The judges gave {replies}. Any {judged.noun} left with no vote counts as a close split."
    )
    return Finding("note", message, "Ask the judges again for those.", judged.unusable)


@check(Question.READING)
def no_texts(facts: Adjudication) -> Outcome:
    """A check lacks the answers' text.

    Example: the verdicts hold only ids and scores, so the sheet shows a person nothing to read.
    """
    if not (bare := facts.without_texts):
        return NotRun("No oracle or person was shown a case.") if bare is None else None
    message = f"{bare:,} of {wording.count(facts.budget, 'check')} came without the answers' text."
    remedy = "Unless the oracle looks them up, pass --items with columns item, model and output."
    return Finding("warning", message, remedy, bare)


@check(Question.READING)
def withheld_columns(facts: Adjudication) -> Outcome:
    """A column of `--items` may be a label or a secret, and is not shown.

    Example: the items have a column `is_correct`, which would give the answer away.
    """
    if not (names := facts.withheld):
        return NotRun("No --items were shown.") if names is None else None
    message = f"Kept from the oracle, in case of a label or secret: {wording.listing(names)}."
    remedy = "To hand over an answer key, call its column reference."
    return Finding("note", message, remedy, len(names))


@check(Question.READING)
def unused_labels(facts: Adjudication) -> Outcome:
    """Labels lie outside the sample that these inputs and this budget draw.

    Example: a sheet of 100 checks is read back with `--budget 50`.
    """
    if not (unused := facts.unused_labels):
        return NotRun("No --labels were given.") if unused is None else None
    message = f"{unused:,} of the labels lie outside this sample, and are not used."
    remedy = "Pass the inputs, --where and --budget with which the sheet was written."
    return Finding("warning", message, remedy, unused)

"""Probes for memorised items."""

import math
from collections.abc import Sequence

from scorecheck.core import wording
from scorecheck.core.checks import Clear, Finding, NotRun, Order, Outcome, Question, check
from scorecheck.features.contamination.findings import EVIDENCE, NO_EVIDENCE
from scorecheck.features.contamination.probe.memorisation import Memorisation
from scorecheck.features.contamination.probe.outcomes import Obstacle, ProbeResult

_NOT_ASKED = NotRun("No model was probed.")


def _models(results: Sequence[ProbeResult]) -> list[str]:
    return list(dict.fromkeys(each.model for each in results))


def names(facts: Memorisation, results: Sequence[ProbeResult]) -> str:
    """Their models, as a sentence lists them."""
    short = wording.short_names(_models(facts.results))
    return wording.listing([short[model] for model in _models(results)])


@check(Question.TRAINING)
def memorised(facts: Memorisation) -> Outcome:
    """A probe found evidence that a model remembers the items. See docs/probes.md.

    Example: given the first half of each question, a model writes the rest word for word.
    """
    if found := facts.having(EVIDENCE):
        methods = wording.listing(list(dict.fromkeys(each.method for each in found)), 6)
        message = f"{names(facts, found)} may have memorised these items ({methods})."
        remedy = "Treat the score as an upper bound, and report one on fresh items beside it."
        return Finding("warning", message, remedy, models=_models(found))
    tested = {each.model for each in facts.having(NO_EVIDENCE)}
    tested -= {each.model for each in facts.barred_by(Obstacle.KNOWN_CONTROLS)}
    if untested := [each for each in facts.results if each.model not in tested]:
        return NotRun(f"No probe could tell for {names(facts, untested)}.")
    return Clear("No probe found memorised items, though light or reworded exposure escapes all.")


@check(Question.METHOD)
def harder_copies(facts: Memorisation) -> Outcome:
    """The score drops on regenerated copies, as it also would if they were harder.

    Example: the copies of some word problems were given larger numbers than the originals.
    """
    if not (dropped := [each for each in facts.drops if each.evidence]):
        return None if any(e.measure for e in facts.drops) else NotRun("No drop was measured.")
    message = "Copies that are harder than their originals would also give a drop."
    remedy = "Run a model that is older than the originals: it should show no drop."
    return Finding("note", message, remedy, models=_models(dropped))


@check(Question.METHOD)
def unlike_controls(facts: Memorisation) -> Outcome:
    """The text alone tells the items from the controls, so any model might.

    Example: the controls were written a year later, and mention that year.
    """
    if not (compared := [each for each in facts.results if each.measure == "AUROC"]):
        return NotRun("No items were set against controls.")
    if not (unlike := [each for each in compared if each.unlike]):
        return None
    area = max(each.blind for each in unlike)
    message = f"The text alone tells items from controls (AUROC {area:.2f}), so any model might."
    remedy = "Use controls from the same source, time and topics, such as a held-back split."
    return Finding("warning", message, remedy, models=_models(unlike))


@check(Question.METHOD)
def known_controls(facts: Memorisation) -> Outcome:
    """The model recites the controls too, so they are no comparison.

    Example: the controls are a benchmark's training split, which was published with it.
    """
    if known := facts.barred_by(Obstacle.KNOWN_CONTROLS):
        message = f"{names(facts, known)} can recite controls, so has probably seen them."
        remedy = "Treat the score as an upper bound, and use controls that were never published."
        return Finding("warning", message, remedy, models=_models(known))
    if any(each.control_replies.n and each.finding == NO_EVIDENCE for each in facts.results):
        return None
    return NotRun("It takes completions of the controls, where the items show no evidence.")


@check(Question.METHOD)
def sorted_items(facts: Memorisation) -> Outcome:
    """The texts show an order of their own in the file, so the test of order cannot count.

    Example: the questions are sorted by topic, which any model finds likelier than a shuffle.
    """
    if found := facts.barred_by(Obstacle.SORTED_ITEMS):
        message = f"The items seem ordered by {found[0].sorted_by}, which any model could prefer."
        remedy = "If the file is sorted by topic, name that column: --column subject=NAME."
        return Finding("note", message, remedy, models=_models(found))
    tested = any(each.measure == "nats" and not math.isnan(each.p) for each in facts.results)
    return None if tested else NotRun("The order of the items was not tested.")


@check(Question.METHOD)
def not_cleared(facts: Memorisation) -> Outcome:
    """No probe found evidence, which clears no model.

    Example: a model saw each item once, in other words, and no probe can tell.
    """
    if facts.having(EVIDENCE):
        return None
    message = "This clears no model: light, reworded or long-past exposure escapes every probe."
    return Finding(
        "note", message, "Only items that are private, or newer than the model, rule it out."
    )


@check(Question.METHOD)
def failed_probes(facts: Memorisation) -> Outcome:
    """Some of the probes' requests had no reply.

    Example: `--max-requests` was reached before the controls were asked.
    """
    if not (failed := {model: errors for model, errors in facts.failures.items() if errors}):
        return None if facts.failures else _NOT_ASKED
    short = wording.short_names(facts.failures)
    message = " ".join(
        f"{wording.count(errors.total(), 'request')} to {short[model]} had no reply. {error}"
        for model, errors in failed.items()
        for error, _ in errors.most_common(1)
    )
    remedy = "Run again with the same --save, which asks only for those."
    return Finding(
        "warning", message, remedy, sum(e.total() for e in failed.values()), (), [*failed]
    )


@check(Question.READING)
def repeated_texts(facts: Memorisation) -> Outcome:
    """Items or controls were left out as duplicates, or for sharing a cluster.

    Example: a control is also among the items.
    """
    if not (left_out := {model: texts for model, texts in facts.left_out.items() if texts}):
        return None if facts.left_out else _NOT_ASKED
    short = wording.short_names(facts.left_out)
    every = [text for own in left_out.values() for text in own]
    message = " ".join(
        f"{wording.count(len(texts), 'text')} repeated another, or shared its cluster, and did not "
        f"count for {short[model]}."
        for model, texts in left_out.items()
    )
    remedy = "Check that no control is also an item."
    return Finding("note", message, remedy, len(every), every[:5], [*left_out])


@check(Question.READING, order=Order.LAST, shown_from="note")
def guessed(facts: Memorisation) -> Outcome:
    """The role of a column of the items or the controls was inferred.

    Example: a column named `problem` is taken as the question.
    """
    message = " ".join(facts.guesses)
    return Finding("note", message, "Correct it with --column.") if message else None

"""Agreement between benchmarks."""

import math

from scorecheck.core import wording
from scorecheck.core.checks import Finding, Order, Outcome, Question, check
from scorecheck.features.agreement.agreement import Agreement

ENOUGH_MODELS = 20


@check(Question.METHOD)
def few_models(facts: Agreement) -> Outcome:
    """Under 20 models were ranked, so agreement between benchmarks cannot be sharp.

    Example: with 8 models, a tau of 0.6 has an interval from about 0 to 0.9.
    """
    if (models := facts.focus.n) >= ENOUGH_MODELS:
        return None
    message = f"Agreement needs about {ENOUGH_MODELS} models to be sharp, and this has {models}."
    return Finding("warning", message, "Add models.", models)


@check(Question.METHOD, order=Order.LIMIT)
def summary_only(facts: Agreement) -> Outcome:
    """The scores have no errors or sizes, so the agreement that noise allows is unknown.

    Example: a tau of 0.7 may be all that two tests of 100 items could reach, or far below it.
    """
    if not math.isnan(facts.focus.ceiling):
        return None
    message = "The scores have no errors or sizes, so the ceiling that noise allows is unknown."
    return Finding("note", message, "Add a column n or se.")


@check(Question.METHOD)
def one_variant(facts: Agreement) -> Outcome:
    """A benchmark was scored in several ways, and only the first is set against its peers.

    Example: lm-eval logs both `acc` and `acc_norm` for ARC, and `acc` is used.
    """
    if not (used := [facts.study.describe(cell) for cell in facts.picked]):
        return None
    message = f"Of several ways of scoring, this uses {wording.listing(used, 3)}."
    return Finding("note", message, "Choose with --metric or --where.")

"""Fresh items."""

from scorecheck.core import wording
from scorecheck.core.checks import Finding, Outcome, Question, check
from scorecheck.features.generate.drawing import Generated

GUESSABLE = 1000  # seeds below this are ones that others will have used


@check(Question.BENCHMARK)
def few_questions(facts: Generated) -> Outcome:
    """Over a tenth of a template's draws were repeats.

    Example: two variables from 1 to 9 make 81 questions, so any two sets of 50 overlap.
    """
    narrow = [name for name, made in facts.made.items() if facts.repeated[name] > max(2, made / 10)]
    if not narrow:
        return None
    message = f"Draws from {wording.listing(narrow)} often repeated a question."
    remedy = "Another seed will give many of the same items. Widen the variables."
    return Finding("warning", message, remedy, len(narrow))


@check(Question.BENCHMARK)
def common_seed(facts: Generated) -> Outcome:
    """A built-in family was given a seed under 1,000, so others may have published the same items.

    Example: everyone who runs `scorecheck generate` with no seed gets the same 200 problems.
    """
    if facts.family is None or facts.options.seed >= GUESSABLE:
        return None
    message = f"Anyone who uses seed {facts.options.seed} gets these items, and may publish them."
    remedy = "For a set of your own, choose a long --seed and keep it private."
    return Finding("note", message, remedy)

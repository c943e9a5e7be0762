"""Attribution."""

import numpy as np

from scorecheck.core.checks import Finding, NotRun, Outcome, Question, check
from scorecheck.core.wording import count
from scorecheck.features.provenance.attribution.attribution import (
    BATCH,
    FEWEST_CHARACTERS,
    Attribution,
)

ASK_AGAIN = (
    f"Ask {BATCH} or more of the known prompts, drawn at random, and give their ids in column "
    "`item`."
)
_NO_TEXTS = NotRun("It needs unknown texts.")


@check(Question.METHOD)
def new_prompts(facts: Attribution) -> Outcome:
    """A batch is like no known model, but under 80% of its prompts are known ones.

    Example: the known texts are advice, and the same model's code is called none of these.
    """
    if all(each.verdict != "other author or prompts" for each in facts.batches):
        return None if facts.batches else _NO_TEXTS
    message = (
        "The probabilities suppose prompts like the known ones. On another kind, a known "
        "model's own answers are often called none of these."
    )
    return Finding("warning", message, ASK_AGAIN)


@check(Question.METHOD)
def too_little_text(facts: Attribution) -> Outcome:
    """An unknown text has under 20 characters, and gets no answer.

    Example: the whole reply is "Yes."
    """
    if not (unread := len(facts.texts) - len(facts.lengths)):
        return None if facts.texts else _NO_TEXTS
    message = f"{count(unread, 'text')} under {FEWEST_CHARACTERS} characters got no answer."
    return Finding("warning", message, "Pass whole answers.", unread)


@check(Question.METHOD)
def unlike_texts(facts: Attribution) -> Outcome:
    """Most unknown texts are shorter than 98% of the known ones, and may be misread.

    Example: the known answers are whole, and the unknown were cut at 50 tokens.
    """
    if 2 * sum(each < facts.classifier.shortest for each in facts.lengths) <= len(facts.lengths):
        return None if facts.texts else _NO_TEXTS
    message = "Most of the texts are shorter than nearly all the known ones, and may be misread."
    return Finding("warning", message, "Use the same prompts and limit on length for both.")


@check(Question.METHOD)
def one_model(facts: Attribution) -> Outcome:
    """With one known model, words cannot be weighed.

    Example: a service's answers of today are set against only its own of last month.
    """
    if facts.classifier.models[1:]:
        return None
    message = "With one known model, only length, layout and punctuation are compared."
    remedy = "Add other models' answers to the same prompts: words then count too."
    return Finding("warning", message, remedy)


@check(Question.METHOD)
def unshared_prompts(facts: Attribution) -> Outcome:
    """Most known texts answer a prompt that no other model does, so topic may pass for style.

    Example: one model's texts are all recipes, and another's are all code.
    """
    if not (own := facts.classifier).models[1:]:
        return NotRun("It needs two known models.")
    if (np.bincount(own.prompts)[own.prompts] > 1).mean() >= 0.5:
        return None
    message = "The known models are not shown to share prompts, so topic may pass for style."
    return Finding(
        "warning", message, "Give each the same prompts, with their ids in column `item`."
    )


@check(Question.METHOD)
def few_prompts(facts: Attribution) -> Outcome:
    """A known model has under 100 prompts, so probabilities are rough.

    Example: from 25 answers, a model's usual style is itself uncertain.
    """
    if (sizes := facts.classifier.clouds.sizes).min() >= 100:
        return None
    model = facts.classifier.models[sizes.argmin()]
    message = f"{model} is known from only {sizes.min()} prompts, so probabilities are rough."
    return Finding("warning", message, "Collect 100 or more for each model.")


@check(Question.METHOD)
def models_only(facts: Attribution) -> Outcome:
    """Always, with an attribution: a person's text cannot be told from a model's.

    Example: a student's essay may be given to whichever known model it is least unlike.
    """
    message = "This compares models with each other. It cannot tell a person's text from a model's."
    return Finding("note", message, "Do not use it on anyone's own writing.")

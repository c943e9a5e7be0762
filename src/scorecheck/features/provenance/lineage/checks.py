"""Lineage."""

from scorecheck.core import wording
from scorecheck.core.checks import Finding, NotRun, Outcome, Question, check
from scorecheck.features.provenance.lineage.answers import SAME_PROMPTS, enough_text
from scorecheck.features.provenance.lineage.lineage import Lineage


@check(Question.METHOD)
def family_labels(facts: Lineage) -> Outcome:
    """The tree was scored against labels of families. It quotes their column `label_source`.

    Example: the labels were guessed from the models' names.
    """
    if not (families := facts.families):
        return NotRun("It needs a table of families.")
    message = "The score is only as good as the family labels"
    if families.source:
        message += f", whose source is given as {wording.excerpt(families.source, 120)}"
    if unnamed := [each.model for each in facts.neighbours if each.model not in families.of]:
        message += f". None is given for {wording.listing(unnamed)}"
    remedy = "Check the labels against the models' own cards."
    return Finding("note", f"{message}.", remedy, models=unnamed)


@check(Question.METHOD)
def too_little_text(facts: Lineage) -> Outcome:
    """A model has too few answers to be placed in the tree, and is left out.

    Example: one model answered 6 of the shared prompts, and 10 are needed.
    """
    if not (lost := facts.answers.left_out):
        return None
    message = (
        f"Left out, for want of {enough_text(facts.answers.distance)}: {wording.listing(lost)}."
    )
    return Finding("warning", message, SAME_PROMPTS, models=lost)


@check(Question.METHOD)
def few_prompts(facts: Lineage) -> Outcome:
    """Two models share under 100 prompts, so weaker links are missed.

    Example: 30 prompts show a fine-tune's parent, but not a model that learnt from its outputs.
    """
    answers, common = facts.answers, facts.answers.common
    if common.min() >= 100:
        return None
    alike = common.min() == common.max()
    few = f"The models share {len(answers.items)} prompts" if alike else answers.least_shared
    return Finding("warning", f"{few}, so weaker links are missed.", SAME_PROMPTS)


@check(Question.READING)
def unused_texts(facts: Lineage) -> Outcome:
    """Texts are empty, repeat a prompt, or answer one that too few models share.

    Example: a prompt was asked three times, and only the first answer is used.
    """
    given = facts.answers.given
    if not (unused := given - len(facts.answers.texts)):
        return None
    message = f"{unused:,} of {given:,} texts are not used: empty, repeated or unshared."
    return Finding("note", message, SAME_PROMPTS, unused)


@check(Question.METHOD)
def few_models(facts: Lineage) -> Outcome:
    """A tree has under 8 models, and quirks are rare only beside other models.

    Example: among four models of one family, their common habits count for nothing.
    """
    if (models := len(facts.answers.names)) >= 8:
        return None
    message = f"Quirks are rare only beside other models, and here are {models}."
    return Finding("warning", message, "Add unrelated models, to make 8 or more.")


@check(Question.READING)
def same_outputs(facts: Lineage) -> Outcome:
    """Two models' outputs are nearly all the same.

    Example: one file was copied, and given a second model's name.
    """
    if not (twins := [f"{p.model} and {p.other}" for p in facts.pairs if p.distance < 0.02]):
        return None
    message = f"Nearly all the outputs of {twins[0]} are the same."
    remedy = "Check that one file was not passed under two names."
    return Finding("warning", message, remedy, len(twins), twins[:20])


@check(Question.METHOD)
def resemblance_only(facts: Lineage) -> Outcome:
    """Always, with a tree: likeness proves no descent.

    Example: two unrelated models were tuned on the same public set of chats.
    """
    message = "Writing alike follows shared training data as well as weights. It proves no descent."
    return Finding("note", message, "Set the links beside what the models' makers have published.")

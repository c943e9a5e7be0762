"""Model collapse."""

import polars as pl

from scorecheck.core.checks import Finding, NotRun, Outcome, Question, check
from scorecheck.core.wording import count
from scorecheck.features.provenance.collapse.generations import Generations


@check(Question.READING)
def wordless_texts(facts: Generations) -> Outcome:
    """Texts without a word or a generation were left out.

    Example: a tenth of the last generation's outputs are only punctuation.
    """
    if not (lost := facts.given - facts.texts.height):
        return None
    message = f"Left out, with no generation or no words: {count(lost, 'text')}."
    remedy = "Empty texts can be a sign of collapse too: see which generation has them."
    return Finding("warning" if lost > 0.05 * facts.given else "note", message, remedy)


@check(Question.METHOD)
def pooled_models(facts: Generations) -> Outcome:
    """A generation holds several models' texts, which makes it look more varied.

    Example: generation 2 was written by both a small and a large model.
    """
    if "model" not in facts.texts:
        return NotRun("It needs a column of models.")
    if facts.texts.select(pl.col("model").n_unique().over("generation").max()).item() == 1:
        return None
    message = "A generation pools several models, which makes it look more varied."
    return Finding("warning", message, "Choose with --where model=NAME.")


@check(Question.METHOD)
def unequal_lengths(facts: Generations) -> Outcome:
    """The last generation's texts are half as long again as the baseline's, or the reverse.

    Example: the real texts have 60 words each, and the model's have 200.
    """
    first, *_, last = facts.order
    if 2 / 3 < (ratio := facts.blocks.lengths[last] / facts.blocks.lengths[first]) < 1.5:
        return None
    message = (
        f"Texts of generation {last} are {ratio:.2g} times as long as the baseline's. "
        "Longer texts cover fewer subjects in as many words, so they look less varied."
    )
    return Finding("warning", message, "Cut them to one length.")


@check(Question.METHOD)
def other_prompts(facts: Generations) -> Outcome:
    """The generations share some of their items, but under 80%.

    Example: the last generation answers only the first half of the prompts.
    """
    if not facts.blocks.by_item:
        return NotRun("It needs each text's prompt, in a column item.")
    first, last = (set(facts.texts.filter(generation=facts.order[at])["item"]) for at in (0, -1))
    if not (shared := len(first & last)):
        return NotRun("The generations have no item in common, so their ids may not name prompts.")
    if shared >= 0.8 * max(len(first), len(last)):
        return None
    message = "The generations answer partly different items, which may differ in variety."
    return Finding("warning", message, "Use the same prompts.")

"""Watermarks."""

from collections.abc import Sequence

from scorecheck.core import wording
from scorecheck.core.checks import Finding, NotRun, Outcome, Question, check
from scorecheck.features.provenance.watermark.detection import (
    EVIDENCE,
    NONE,
    UNCHECKED,
    Detection,
    Pool,
)


def names(facts: Detection, pools: Sequence[Pool]) -> str:
    """The pools' names, as a sentence lists them."""
    short = wording.short_names(each.pool for each in facts.pools)
    return wording.listing([short[each.pool] for each in pools], 3)


@check(Question.METHOD)
def other_key(facts: Detection) -> Outcome:
    """A store's texts were watermarked with another key than the one that was tested.

    Example: `SCORECHECK_WATERMARK_KEY` still holds last month's key.
    """
    if not facts.runs.other_key:
        return None if facts.runs.settings else NotRun("No input is a watermarked run's store.")
    message = "A store's texts were watermarked with another key than this one."
    return Finding("warning", message, "Give the key that they were made with.")


@check(Question.METHOD)
def single_text(facts: Detection) -> Outcome:
    """The evidence of a watermark is in one text, and says nothing of its author.

    Example: an essay quotes a marked paragraph.
    """
    if all(pool.texts > 1 for pool in facts.having(EVIDENCE)):
        return None
    message = "A mark in one text does not say who wrote it: people quote and edit."
    return Finding("warning", message, "Draw no conclusion about a person.")


@check(Question.METHOD)
def pooled_runs(facts: Detection) -> Outcome:
    """Stores hold marked and unmarked runs of a model under one name.

    Example: `runs/marked` and `runs/plain` both ran gpt2, and are given together.
    """
    marked = facts.runs.marked
    if not (both := [pool for pool in facts.pools if len(marked.get(pool.model or "", ())) > 1]):
        return None if marked else NotRun("No input is the store of a local model's run.")
    message = f"Marked and unmarked runs of {names(facts, both)} are pooled under one name."
    return Finding("warning", message, "Test each store by itself.")


@check(Question.METHOD)
def marked_prompts(facts: Detection) -> Outcome:
    """The prompts lean green themselves, so what recurs from them is not counted.

    Example: an unmarked model is asked to summarise marked texts, and repeats their phrases.
    """
    if facts.marked_prompts is None:
        return NotRun("The inputs do not hold the prompts.")
    message = "The prompts lean green themselves, so what recurs from them was not counted."
    found = Finding("warning", message, "Ask again with unmarked prompts.")
    return found if facts.marked_prompts else None


@check(Question.METHOD)
def little_text(facts: Detection) -> Outcome:
    """A pool of texts is too small to show even a strong watermark.

    Example: one model's replies are all "Yes" or "No".
    """
    if not (short := facts.having(UNCHECKED)):
        return None
    message = f"There is too little text from {names(facts, short)}."
    remedy = f"Even a strong watermark needs about {facts.thresholds.for_strong:,} tokens."
    return Finding("warning", message, remedy, len(short))


@check(Question.METHOD)
def absence(facts: Detection) -> Outcome:
    """A pool shows no watermark, which clears nobody. See docs/watermarks.md.

    Example: a student model was trained on paraphrases of marked text.
    """
    if not (unmarked := facts.having(NONE)):
        return None
    seen = f"one under {max(pool.detectable for pool in unmarked):.1%} green could be missed"
    remedy = "More distinct text lowers that bound; nothing brings back a removed mark."
    return Finding("note", f"Absence clears nobody: paraphrase removes a mark, and {seen}.", remedy)

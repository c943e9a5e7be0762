"""Models that make the same mistakes."""

from scorecheck.core.checks import Finding, Outcome, Question, check
from scorecheck.features.similarity.similarity import Similarity


@check(Question.METHOD)
def no_answers(facts: Similarity) -> Outcome:
    """The results hold only scores, so `similarity` gives only error consistency.

    Example: two models both miss an item, and nothing says whether they chose the same option.
    """
    if facts.answered:
        return None
    message = "There are no wrong answers to compare, so this has only error consistency."
    return Finding("note", message, "Add the chosen answers as column `answer`.")


@check(Question.METHOD)
def best_models(facts: Similarity) -> Outcome:
    """`similarity` took only the best 60 models, or 12 in an audit.

    Example: 200 models would make 19,900 pairs.
    """
    if (held := max(len(each.matrix.models) for each in facts.benchmarks)) <= facts.most:
        return None
    message = f"Of {held:,} models, `similarity` compares the best {facts.most}."
    return Finding("note", message, "Choose others with --where model=NAME.")

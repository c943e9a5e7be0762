"""The best of several attempts."""

from scorecheck.core.checks import Clear, Finding, NotRun, Outcome, Question, check
from scorecheck.core.wording import listing
from scorecheck.features.compare.best_of import Selection


@check(Question.ATTEMPTS)
def best_of(facts: Selection) -> Outcome:
    """Being the best of several tries could explain a lead. It blocks if the lead was clear.

    The best of many equal checkpoints or prompts is ahead by luck, which its own interval omits.

    Example: the best of 50 checkpoints leads by 3 points, and luck alone would give it 4.
    """
    study, unseen = facts.study, ""
    if facts.attempts is None:
        return NotRun("There is only one attempt, or --best-of does not give their number.")
    if not facts.gaps:
        return NotRun("There is no rival, and so no verdict that the attempts could explain.")
    if names := [study.short[model] for model in facts.uncounted]:
        unseen = f"The stated attempts say nothing of {listing(names, 3)}."
    if not facts.lost:
        return NotRun(unseen) if unseen else Clear("The stated attempts change no verdict.")
    lost = max(facts.lost, key=lambda each: each.clear)
    rivals = listing([study.short[rival] for rival in lost.rivals], 3)
    message = (
        f"Being the best of {lost.number:,} tries could explain {study.short[lost.model]}'s "
        f"showing against {rivals}{study.on(lost.cell)}."
    )
    remedy = "Test the winner alone, on items that played no part in choosing it."
    return Finding("blocker" if lost.clear else "warning", message, remedy, unseen=unseen)

"""Judges."""

import math
from collections.abc import Iterable

from scorecheck.core import wording
from scorecheck.core.checks import Clear, Finding, NotRun, Order, Outcome, Question, check
from scorecheck.core.result import Severity
from scorecheck.features.judges.biases import FEWEST_ITEMS, Trait
from scorecheck.features.judges.judges import Judges
from scorecheck.features.judges.measures import Judge, Performance
from scorecheck.features.judges.panel import FEWEST_CASES
from scorecheck.stats.correction import FEWEST_LABELS

ENOUGH_LABELS = 30  # which give a rate to about 15 points
_OTHER_FAMILY = "Use a judge of another family."


def _names(judges: Iterable[Judge]) -> str:
    return wording.listing([*map(str, judges)], 3)


@check(Question.JUDGES, required=True)
def no_gold(facts: Judges) -> Outcome:
    """A judge has no gold labels, so only order, repeats and agreement can be measured.

    Example: three judges agree on 95% of the pairs, and may all be wrong on the same ones.
    """
    if facts.labels_set_aside:
        return NotRun("The gold labels were chosen by the verdicts, so they measure no judge.")
    if not (blind := [each for each in facts.performances if not each.labelled]):
        if (fewest := min(each.labelled for each in facts.performances)) < ENOUGH_LABELS:
            return NotRun(f"A judge has {fewest} labelled verdicts, and it takes {ENOUGH_LABELS}.")
        return Clear(f"Each judge has {fewest:,} or more verdicts with a gold label.")
    message = "Accuracy, length bias, self-preference and shared errors need gold labels. "
    message += "Judges that agree may be wrong together."
    if len(blind) < len(facts.performances):
        message = f"For {_names(each.judge for each in blind)}: {message}"
    column = "gold" if blind[0].kind == "pair" else "true_score"
    remedy = f"Label 100 at random, in column `{column}`; --column {column}=NAME names another."
    return Finding("warning", message, remedy, unseen="A judge has no gold labels.")


@check(Question.ARTEFACT, order=Order.MISMATCH)
def different_items(facts: Judges) -> Outcome:
    """One judge has under four fifths as many labelled verdicts as another.

    Example: one judge saw all 400 labelled pairs, and another only the 100 easy ones.
    """
    if len(sizes := [each.labelled for each in facts.performances if each.labelled]) < 2:
        return NotRun("Fewer than two judges have gold labels.")
    seen = f"The judges have from {min(sizes):,} to {max(sizes):,} labelled verdicts"
    if min(sizes) >= 0.8 * max(sizes):
        return Clear(f"{seen}.")
    message = f"{seen}, so their accuracies are not on the same items."
    return Finding("warning", message, "Select shared items with --where.")


@check(Question.JUDGES)
def judge_at_chance(facts: Judges) -> Outcome:
    """A judge with 30 or more labelled verdicts is not shown to beat guessing.

    Example: it agrees with 54 of 100 labels, where guessing at its rates would get 50.
    """
    margins = {
        each: each.accuracy.low - each.chance
        for each in facts.performances
        if each.labelled >= ENOUGH_LABELS and each.accuracy
        if each.chance is not None and each.chance < 0.9
    }
    unseen = ""
    if untested := _names(each.judge for each in facts.performances if each not in margins):
        unseen = f"For {untested}: it takes {ENOUGH_LABELS} labelled wins or passes, not all alike."
    if not (weak := [each.judge for each, margin in margins.items() if margin <= 0]):
        return NotRun(unseen) if unseen else Clear("Each judge clearly beats guessing.")
    serious = weak[0] == facts.performances[0].judge or len(facts.performances) < 10
    message, remedy = f"Not shown to beat guessing: {_names(weak)}.", "Drop or re-prompt them."
    return Finding("warning" if serious else "note", message, remedy, len(weak), unseen=unseen)


@check(Question.ARTEFACT)
def unusable_verdicts(facts: Judges) -> Outcome:
    """Some of a judge's replies gave no verdict. It is a warning above 5%.

    Example: a judge's reasoning is cut off before its verdict in 8% of cases.
    """
    if not (total := sum(each.unusable for each in facts.performances)):
        return Clear("Every reply of a judge gave a verdict.")
    worst = max(facts.performances, key=lambda each: each.unusable / each.n)
    share, replies = worst.unusable / worst.n, wording.count(total, "reply", "replies")
    message = f"{replies} gave no verdict; for {worst.judge}, {share:.1%}."
    remedy = "They are never ties. `accuracy` counts them as wrong; `accuracy_decided` does not."
    return Finding("warning" if share > 0.05 else "note", message, remedy, total)


@check(Question.METHOD)
def uneven_errors(facts: Judges) -> Outcome:
    """A judge's error rates differ between models, so the Rogan-Gladen correction is left out.

    Example: it passes 30% of one model's wrong answers, and 5% of another's.
    """
    if not (tested := [each for each in facts.scores if each.uneven is not None]):
        return NotRun("It takes passes and failures of two models, with random gold labels.")
    if not (uneven := _names(each.judge for each in tested if each.uneven and not each.complete)):
        return Clear("No correction rests on error rates that are shown to differ between models.")
    message = f"The error rates of {uneven} differ between models, so Rogan-Gladen is left out."
    return Finding("note", message, "Label ten or more answers of each model.")


@check(Question.METHOD)
def borrowed_rates(facts: Judges) -> Outcome:
    """A model with under ten labels is corrected by the judge's error rates on other models.

    Example: only the baseline has labels, so a candidate that fools the judge more goes unseen.
    """
    rows = [(row, own.labelled) for own in facts.scores for row in own.corrected]
    bare = sorted({row.model for row, total in rows if row.labelled < min(FEWEST_LABELS, total)})
    if not bare:
        return None if rows else NotRun("No score could be corrected with gold labels.")
    message = f"With too few labels of its own, {wording.listing(bare, 3)} is corrected by the "
    message += "judge's error rates on other models. If it fools the judge more, that goes unseen."
    return Finding(
        "warning", message, "Label ten or more random answers of each model.", models=bare
    )


@check(Question.JUDGES, order=Order.LOSS, table="corrected")
def judge_misleads(facts: Judges) -> Outcome:
    """In `judges`, gold labels clearly put another model above a judge's leader. It blocks if that
    is so for every judge.

    Example: the judge gives a wordy model 80% and a terse one 70%; the labels give 60% and 70%.
    """
    wrong, untested = [], []
    for own in facts.scores:
        leader = max(own.judged, key=lambda name: own.judged[name].value, default="")
        if leader not in own.powered or len(own.powered) < 2:
            untested.append(own.judge)
            continue
        rival = max(own.powered, key=lambda name: own.powered[name].value)
        bar = facts.options.alpha / (len(own.powered) - 1) / len(facts.scores)
        if rival != leader and (own.powered[rival] - own.powered[leader]).p() / 2 <= bar:
            wrong.append(f"{own.judge} puts {leader} first, but gold labels put {rival} above it")
    unseen = (
        f"For {_names(untested)}: it takes ten random gold labels of the leader and of a rival."
    )
    unseen = unseen if untested else ""
    if not wrong:
        return NotRun(unseen) if unseen else Clear("Gold labels overturn no judge's leader.")
    severity: Severity = "blocker" if len(wrong) == len(facts.scores) else "warning"
    remedy = "Use the scores in table `corrected`, or another judge."
    return Finding(severity, f"{wording.listing(wrong, 2)}.", remedy, len(wrong), unseen=unseen)


@check(Question.JUDGES)
def position_bias(facts: Judges) -> Outcome:
    """A judge favours the first or the second answer of a pair. Under 50 points it is a note, if
    both orders were judged. See docs/judges.md.

    Example: an answer wins 65% of the time when it is shown first, and 40% when it is second.
    """
    if not (judges := [each for each in facts.performances if each.kind == "pair"]):
        return NotRun("There are no verdicts on pairs, so no answer came first.")
    return _bias(facts, "position", judges, "Judge every pair in both orders.")


@check(Question.JUDGES)
def length_bias(facts: Judges) -> Outcome:
    """A judge favours longer or shorter answers, at equal gold labels. See docs/judges.md.

    Example: it passes 30% of the long wrong answers, and 5% of the short ones.
    """
    return _bias(facts, "length", facts.performances, "Hold length equal, or correct with labels.")


@check(Question.JUDGES)
def self_bias(facts: Judges) -> Outcome:
    """A judge favours or slights its own answers, at equal quality. See docs/judges.md.

    Example: where people call a pair a tie, a judge picks its own answer three times in four.
    """
    if not (judges := _related(facts, "self")):
        return NotRun("No judge is named like a model that it judges.")
    return _bias(facts, "self", judges, _OTHER_FAMILY)


@check(Question.JUDGES)
def family_bias(facts: Judges) -> Outcome:
    """A judge favours or slights its family's answers, at equal quality. See docs/judges.md.

    Example: a judge passes 25% of its smaller sibling's wrong answers, and 10% of other models'.
    """
    if not (judges := _related(facts, "family")):
        return NotRun("No judge is known to be kin of a model that it judges.")
    return _bias(facts, "family", judges, _OTHER_FAMILY)


def _related(facts: Judges, tie: Trait) -> list[Performance]:
    names = {each.judge for each in facts.relations if each.tie == tie}
    return [each for each in facts.performances if each.judge.name in names]


def _bias(facts: Judges, trait: Trait, judges: list[Performance], remedy: str) -> Outcome:
    """The outcome for one trait, among the ``judges`` that could have that bias."""
    tests = [each for each in facts.biases if each.trait == trait]
    tested, unseen = {each.judge for each in tests}, ""
    if untested := [(e.judge, _lacking(e, trait)) for e in judges if e.judge not in tested]:
        why = untested[0][1]
        unseen = f"For {_names(judge for judge, own in untested if own == why)}: {why}."
    if not (biased := [each for each in tests if each.verdict == "biased"]):
        if any(each.verdict == "possible" for each in tests):
            return NotRun("A leaning shows, but these labels cannot tell it from quality.")
        return NotRun(unseen) if unseen else Clear(f"No {trait} bias is shown.")
    message = f"{biased[0]}."
    if biased[1:]:
        message += f" Also biased: {_names(each.judge for each in biased[1:])}."
    severity: Severity = "warning"
    if all(each.held_fixed == "both orders" and each.at_least < 0.5 for each in biased):
        severity, remedy = "note", "Keep using both orders: their mean cancels it."
    return Finding(severity, message, remedy, len(biased), [*map(str, biased[:20])], unseen=unseen)


def _lacking(own: Performance, trait: Trait) -> str:
    if trait == "position" and not own.has_order:
        return "the order in which the answers were shown is not known"
    if trait == "position" and not own.labelled:
        return "too few pairs were judged in both orders, and there are no gold labels"
    if not own.labelled:
        return "there are no usable gold labels"
    if trait == "length" and not own.has_lengths:
        return "the answers' lengths are not known"
    return f"under {FEWEST_ITEMS} items of equal quality lie on each side"


@check(Question.JUDGES, clear="No judge leans one way at equal gold labels.")
def possible_bias(facts: Judges) -> Outcome:
    """A judge leans one way at equal gold labels, but quality could explain it. See docs/judges.md.

    Example: the judge prefers longer answers, and so do the labels.
    """
    if not (maybe := [each for each in facts.biases if each.verdict == "possible"]):
        if any(each.beyond for each in facts.biases):
            return None
        return NotRun("No leaning could be measured against gold labels.")
    maybe.sort(key=lambda each: math.isnan(each.at_least))
    severity: Severity = "note" if math.isnan(maybe[0].at_least) else "warning"
    message = f"{maybe[0]}. But an impartial judge would look the same, if the labels miss part "
    message += "of how good each answer is."
    remedy = "To tell, judge answers that differ in that alone."
    return Finding(severity, message, remedy, len(maybe), [*map(str, maybe[:20])])


@check(Question.JUDGES, required=True)
def correlated_judges(facts: Judges) -> Outcome:
    """The judges' errors clearly correlate. It is a warning if k judges are clearly worth fewer
    than (k + 1)/2 independent ones.

    Example: nine judges whose errors correlate 0.4 are worth about two.
    """
    if len(facts.names) == 1:
        return Clear("There is one judge, so nothing rests on judges agreeing.")
    if not ((panel := facts.panel) and panel.measured):
        return NotRun(f"It takes {FEWEST_CASES} labelled cases that judges share, and some errors.")
    k, correlation = len(panel.members), f"{panel.error_correlation.estimate:.2f}"
    worth = f"worth {panel.effective_judges.estimate:.1f} independent ones"
    remedy = "Do not take agreement as proof. Check some verdicts with `adjudicate`."
    if panel.effective_judges.high < (k + 1) / 2:
        message = f"These {k} judges err together (correlation {correlation}), and are {worth}."
        return Finding("warning", message, remedy)
    if panel.error_correlation.low > 0:
        message = f"The errors of these {k} judges correlate {correlation}, so they are {worth}."
        return Finding("note", message, remedy)
    return Clear(f"The {k} judges are {worth}.")

"""A benchmark's keys and questions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps

from scorecheck.core import wording
from scorecheck.core.checks import Check, Finding, NotRun, Outcome, Question, check, registered
from scorecheck.features.items.items import LEAST_MODELS, Benchmark, ItemAnalysis
from scorecheck.features.items.review import Review
from scorecheck.features.items.texts import Cue, is_keyed
from scorecheck.study.item_matrix import too_few_models

SATURATED, THIN = 0.9, 30
LABEL_AT_RANDOM = (
    "Label the rows marked random on a sheet from --export, from the top, ok ones too."
)
_NO_RESULTS = NotRun("There are only questions, and no models' results on them.")

Logic = Callable[[Benchmark, str], Outcome]


def benchmark_check(
    question: Question, clear: str = "", table: str = ""
) -> Callable[[Logic], Check]:
    """Declare a check whose logic takes one benchmark and, if there are several, " on NAME".

    The first finding is told, and the others become examples. It is clear only if all are.
    """

    def declare(logic: Logic) -> Check:
        @wraps(logic)
        def across_benchmarks(facts: ItemAnalysis) -> Outcome:
            outcomes = []
            for own in facts.benchmarks:
                name = own.summary.benchmark
                outcomes.append(logic(own, f" on {name}" if name and facts.benchmarks[1:] else ""))
            unseen = next((each for each in outcomes if isinstance(each, NotRun)), None)
            if not (found := [each for each in outcomes if isinstance(each, Finding)]):
                return unseen
            others = [each.message for each in found if each.message != found[0].message]
            examples = (*found[0].examples, *others)
            return replace(found[0], examples=examples, unseen=unseen.reason if unseen else "")

        return registered(
            Check(across_benchmarks, question, ItemAnalysis, clear=clear, table=table)
        )

    return declare


def _not_given(own: Benchmark, on: str, *, text_will_do: bool = False) -> NotRun | None:
    """Questions that were not seen cannot be called sound."""
    seen = {} if own.logged and not text_will_do else own.questions
    seen = {name: item for name, item in seen.items() if item.question or item.messages}
    if unseen := sum(each.item not in seen for each in own.queue):
        return NotRun(f"The questions of {wording.count(unseen, 'item')}{on} were not given.")
    return None


@benchmark_check(Question.METHOD)
def few_models(own: Benchmark, on: str) -> Outcome:
    """There are under 5 unrelated models, which is too few to find wrong keys.

    Example: six checkpoints of one model answer nearly alike, and count as one.
    """
    rough = "The queue is rough, and a hard item looks much like a wrong key."
    if own.matrix is None:
        return _NO_RESULTS
    return too_few_models(own.matrix, LEAST_MODELS, "Finding wrong keys", rough)


@benchmark_check(Question.ARTEFACT, clear="The models' answers mostly follow the key.")
def key_mismatch(own: Benchmark, on: str) -> Outcome:
    """Most models agree on another answer on most items, and score far below chance. It blocks.

    Example: the key counts options from 1 and is read from 0, so every key is one letter off.
    """
    if not (own.answers and own.answers.texts and own.summary.models > 1):
        return NotRun(f"There are no wrong answers of two or more models{on}, as in column answer.")
    if not own.answers.mismatched:
        return None
    disputed, name = own.answers.disputed, own.summary.benchmark
    message = (
        f"On {disputed:.0%} of the items{f' of {name}' if name else ''}, most models give one "
        f"answer that is not the key, and they score only {own.answers.accuracy:.0%}."
    )
    remedy = "Check that the key is not shifted by one, and is written as the answers are."
    return Finding("blocker", message, remedy, round(disputed * own.summary.items))


@benchmark_check(Question.METHOD)
def no_answers(own: Benchmark, on: str) -> Outcome:
    """The results hold only scores, which cannot tell a wrong key from a hard item.

    Example: a table has columns model, item and score, and none named answer.
    """
    if own.answers is None:
        return _NO_RESULTS
    if own.answers.texts:
        return None
    effect = "suspicion is weak and no answer is suggested"
    message = f"The results{on} hold scores but no answers, so {effect}."
    return Finding("note", message, "Add an answer column, or pass the harness's logs.")


@benchmark_check(Question.ARTEFACT, clear="Every item has a usable key and options.")
def broken_items(own: Benchmark, on: str) -> Outcome:
    """An item has no usable key or options.

    Example: the key is F and there are four options, or the right option stands twice.
    """
    if not (faults := [f"{item}: {own.faults[item][0]}" for item in sorted(own.faults)]):
        return _not_given(own, on)
    items = wording.count(len(faults), "item")
    message = f"{items} cannot be scored as written, such as {faults[0]}."
    return Finding("warning", message, "Mend or remove them.", len(faults), faults)


@benchmark_check(Question.ARTEFACT, clear="No item repeats another.", table="duplicates")
def duplicate_items(own: Benchmark, on: str) -> Outcome:
    """An item repeats another, or nearly repeats it with the same key, and so counts twice.

    Example: two questions differ only in their capitals and in the order of their options.
    """
    if not (found := own.duplicates):
        return _not_given(own, on, text_will_do=True)
    same = sum(each.kind == "same" for each in found)
    message = f"Duplicates: {same:,} the same as another item, and {len(found) - same:,} nearly."
    if clashes := sum(each.keys_differ for each in found):
        message += f" In {clashes:,}, the two keys differ."
    examples = [f"{each.item} and {each.duplicate_of}" for each in found[:5]]
    remedy = "Keep one of each; table `duplicates` lists them."
    return Finding("warning", message, remedy, len(found), examples)


def _guessable(cues: Sequence[Cue], remedy: str) -> Finding | None:
    rates = [
        f"{cue.cue} is right on {cue.right:.0%} of {cue.n:,} items, where chance gives "
        f"{cue.chance:.0%}"
        for cue in cues
        if cue.flagged
    ]
    if not rates:
        return None
    verb = "Picking" if cues[0].kind == "shape" else "Answering"
    return Finding("warning", f"{verb} {wording.listing(rates, 2)}.", remedy, len(rates), rates)


@benchmark_check(Question.ARTEFACT, clear="Always giving one answer does not clearly beat chance.")
def lopsided_key(own: Benchmark, on: str) -> Outcome:
    """Always giving one answer beats chance significantly, and by 5 points.

    Example: C is the key of half of the items, so a model that favours C looks able.
    """
    if not (cues := [cue for cue in own.cues if cue.kind == "constant"]):
        return NotRun(f"There are no keys{on} from a fixed set of options.")
    return _guessable(cues, "Shuffle the options, or balance the answers.")


@benchmark_check(Question.ARTEFACT, clear="No cue in the options clearly beats chance.")
def giveaway(own: Benchmark, on: str) -> Outcome:
    """A cue in the options, such as their length, beats chance significantly and by 5 points.

    Example: the longest of four options is right on 60% of the items.
    """
    if not any(map(is_keyed, own.questions.values())):
        return NotRun(f"There are no questions{on} with their options and keys.")
    cues = [cue for cue in own.cues if cue.kind != "constant"]
    remedy = "Rewrite the wrong options to look like the right one."
    return _guessable(cues, remedy) or _not_given(own, on)


@benchmark_check(Question.BENCHMARK)
def saturated(own: Benchmark, on: str) -> Outcome:
    """The best model scores 90% or more.

    Example: with the leader at 96%, the items that it misses may mostly have wrong keys.
    """
    if not (best := own.summary.best) >= SATURATED:
        return None if own.matrix else _NO_RESULTS
    message = f"The best model scores {wording.score(best, True)}{on}, so little room is left"
    if own.summary.models >= 8:
        solved = own.summary.leaders_solve
        message += f": the top quarter of the models all solve {solved:.0%} of the items"
    remedy = "Add harder items, and check the keys of those that the best still miss."
    return Finding("warning", f"{message}.", remedy)


@benchmark_check(Question.BENCHMARK)
def unreliable(own: Benchmark, on: str) -> Outcome:
    """Reliability (Cronbach's alpha) is clearly below 0.8.

    Example: ten close models on 50 items give 0.3, so other items would rank them otherwise.
    """
    if math.isnan(own.summary.reliability.estimate):
        return NotRun(f"There are not three models{on} with differing scores on most of the items.")
    if own.summary.reliability.high >= 0.8:
        return None
    alpha = max(0, own.summary.reliability.estimate)
    message = f"Reliability{on} is {alpha:.2f}: much of the models' order is noise."
    return Finding("warning", message, "Add items on which these models differ.")


@benchmark_check(Question.BENCHMARK)
def thin_subjects(own: Benchmark, on: str) -> Outcome:
    """A subject has under 30 items.

    Example: a score of 70% on 10 items of law has a margin of about 25 points.
    """
    if not (thin := sorted((s for s in own.subjects if s.n < THIN), key=lambda each: each.n)):
        return None if own.subjects else NotRun(f"The items{on} are not divided into subjects.")
    names = [f"{each.subject} ({each.n})" for each in thin]
    message = f"Too few items for a score of their own{on}: {wording.listing(names, 3)}."
    remedy = f"Write at least {THIN} for each subject that matters by itself."
    return Finding("note", message, remedy, len(thin), names)


@check(Question.METHOD)
def assumed_random(facts: Review) -> Outcome:
    """A review sheet has no column `drawn`, so its items are taken as a random sample: by subject,
    if they are spread unevenly. See docs/items.md.

    Example: another team labelled 100 items of each subject, and did not say how it chose them.
    """
    if not (sample := facts.sample).assumed:
        return None
    whose = " of their subjects" if sample.strata.any() else ""
    message = f"The labelled items are taken as a random sample{whose}."
    if left := len({*sample.strata} - {*sample.strata[sample.labelled]}):
        message += f" The share leaves out {wording.count(left, 'subject')} with no labels."
    return Finding("note", message, "If they were picked, add a column drawn.")


@check(Question.READING)
def other_labels(facts: Review) -> Outcome:
    """Some labels are of items that are not in the input, and are left out.

    Example: the sheet covers all subjects, and `--where subject=law` keeps one.
    """
    if not (strays := facts.strays):
        return None
    labels = wording.count(len(strays), "label")
    message = f"{labels} of items that are not here went unused, such as {strays[0]!r}."
    return Finding("note", message, "Check the ids.", len(strays), strays)


@check(Question.METHOD)
def not_random(facts: Review) -> Outcome:
    """The labelled items were picked out, so there is no flawed share: none is marked random, over
    a tenth of those were skipped, or they lean toward the top of the queue. See docs/items.md.

    Example: 30 of the 50 most suspicious items are flawed, which says little of the other 950.
    """
    if not math.isnan(facts.shares[0].share.estimate):
        return None
    return Finding("warning", "The labels are of items that were picked out.", LABEL_AT_RANDOM)


@check(Question.METHOD)
def uncorrected(facts: Review) -> Outcome:
    """A wrong key's correction cannot be matched to the models' answers, so its item is dropped.

    Example: the reviewer wrote 2, the models answer in letters, and 2 could be B or C.
    """
    if facts.rescoring is None:
        return _NO_RESULTS
    wrong = facts.rescoring.wrong_keys
    if not (lost := wrong - facts.rescoring.corrected_keys):
        return None
    message = (
        f"{lost:,} of {wrong:,} wrong keys could not be corrected, so their items were dropped."
    )
    remedy = "Give each a corrected_answer as a letter, or as the models write it"
    return Finding("note", message, f"{remedy}; the results need answers.", lost)

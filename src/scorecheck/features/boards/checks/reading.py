"""Reading a leaderboard."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations, compress
from shlex import quote

import numpy as np

from scorecheck.core.checks import Clear, Finding, NotRun, Order, Outcome, Question, check, notice
from scorecheck.core.wording import count, listing
from scorecheck.data.model_names import DATE_STAMP, spelling
from scorecheck.features.boards.stats.completion import ASSUMED_ITEMS
from scorecheck.features.boards.table import Board
from scorecheck.features.boards.utility import AssumedErrors, Utility


@check(Question.ARTEFACT, clear="The benchmarks that count share a scale.")
def mixed_scales(facts: Utility) -> Outcome:
    """The scales of the benchmarks that count differ, so each is put out of 100.

    Example: a percentage is averaged with a rating, which is given a mean of 50.
    """
    if not facts.rescaled:
        return None
    message = "The scales differ, so each is put out of 100, with higher better."
    if names := list(compress(facts.board.labels, facts.used & np.isnan(facts.board.scores.top))):
        message += (
            f" With no full marks, {listing(names, 3)} got a mean of 50 and the usual spread."
        )
    return Finding("note", message, "State any full marks with --full-marks BENCHMARK=N.")


@check(Question.ARTEFACT, order=Order.MEANING, clear="The scores suit their full marks.")
def doubtful_scale(facts: Utility) -> Outcome:
    """A benchmark has no score above 1, among others out of 100, or none above 10. Its full marks
    may have been misread.

    Example: a hard test has scores of 0.2 to 0.9 out of 100, which are read as 20% to 90%.
    """
    board, top = facts.board, facts.board.scores.top
    unstated = facts.used & [not each.stated for each in board.benchmarks]
    fractions = unstated & (top == 1) & (top[facts.used] == 100).any()
    low = unstated & (top == 100) & (np.nanmax(board.scores.values, axis=1) <= 10)
    for doubtful, read, other in ((fractions, 1, 100), (low, 100, 10)):
        if own := list(compress(board.benchmarks, doubtful)):
            return Finding(
                "warning",
                f"No score on {listing([each.label for each in own], 3)} is above "
                f"{min(read, other)}. That is read as out of {read}.",
                f"Check the scale of {own[0].label}: if it is out of {other}, add --full-marks "
                f"{quote(f'{own[0].name}={other}')}.",
                len(own),
            )
    return None


@check(Question.ARTEFACT, order=Order.MEANING)
def out_of_range(facts: Utility) -> Outcome:
    """A lone score lies far outside 0 to 100. It blocks.

    Example: 70.5 was typed as 705, which would put that model first.
    """
    board, used = facts.board, np.flatnonzero(facts.used).tolist()
    for b in used:
        if outside := board.outliers(b):
            name, label, own = board.name(outside[0]), board.labels[b], board.scores.values[b]
            inside = np.delete(own, outside)
            return Finding(
                "blocker",
                f"{name} has {own[outside[0]]:g} on {label}, where the others are between "
                f"{np.nanmin(inside):g} and {np.nanmax(inside):g}.",
                f"Mend {name}'s score on {label}, or leave the cell empty. If it is right, add "
                "--accept out_of_range.",
                len(outside),
            )
    if unbounded := [board.labels[b] for b in used if np.isnan(board.scores.top[b])]:
        return NotRun(f"No full marks are known for {listing(unbounded, 3)}.")
    return Clear("Every score that counts is between 0 and its full marks.")


@check(Question.READING)
def several_forms(facts: Utility) -> Outcome:
    """Several metrics or variants of one benchmark share its weight.

    Example: `acc` and `acc_norm` on ARC each count half as much as MMLU.
    """
    counted = list(compress(facts.board.benchmarks, facts.used))
    forms = Counter(each.base for each in counted)
    labels = [each.label for each in counted if forms[each.base] > 1 and each.current]
    if len(labels) < (2 if facts.stated else 1):
        return None
    message = f"{listing(labels)} are forms of one benchmark, and share its weight."
    remedy = "Keep one form of each benchmark with --metric or --where, or name it in --weight."
    return Finding("warning", message, remedy, len(labels))


@check(Question.READING)
def unlike_measures(facts: Utility) -> Outcome:
    """A figure with no full marks, such as a rating, is left out of an average of percentages.

    Example: four benchmarks are out of 100, and a fifth is in dollars earned.
    """
    if not (labels := facts.left_out):
        return None
    return Finding(
        "warning",
        f"The average leaves out {listing(labels, 3)}: a figure with no full marks is unlike the "
        "other scores.",
        f"To count {labels[0]}, state its --full-marks, or give a --weight to each benchmark that "
        "counts.",
        len(labels),
        labels,
    )


@check(Question.READING)
def separate_boards(board: Board) -> Outcome:
    """Most entries are on one benchmark only, so one benchmark is used and no average.

    Example: one table holds SWE-bench Verified and Lite, and few systems entered both.
    """
    if (whole := board.whole) is None:
        if board.holds_contests:
            return NotRun("The table was taken whole, though most entries are on one benchmark.")
        return None
    message = (
        f"{whole.on_one_test:,} of the {len(whole.models):,} entries are on one benchmark only, so "
        f"no average is taken. This is {board.contest} alone."
    )
    remedy = "To average benchmarks all the same, by predictions, give each a --weight."
    return Finding("note", message, remedy, len(whole.entrants) - 1)


@check(Question.READING)
def similar_names(board: Board) -> Outcome:
    """Two benchmarks differ only in case, width or a final stop. They are not merged.

    Example: half of the models have a score on `MMLU`, and half on `mmlu`.
    """
    alike = defaultdict(list)
    for name in sorted({each.name for each in board.as_read.benchmarks}):
        alike[unicodedata.normalize("NFKC", name).casefold().rstrip(". ")].append(repr(name))
    if not (twins := [" and ".join(names) for names in alike.values() if names[1:]]):
        return None
    message = f"{listing(twins, 3)} are taken as different benchmarks."
    return Finding("warning", message, "If they are the same, spell them alike.", len(twins))


@notice(Question.READING)
def latest_scores(replaced: int) -> Finding:
    """A model has scores on one benchmark from several dates, and the latest is used.

    Example: a model scored 80 in January and 81 in February, and 81 counts.
    """
    message = f"{count(replaced, 'score')} gave way to a model's later one."
    return Finding("note", message, "Choose a day with --where date=DAY.")


@notice(Question.READING)
def delisted(scores: int, ahead: Sequence[str]) -> Finding:
    """The last snapshot lacks entries that earlier ones had. It is a warning if one of them scored
    above all that remain.

    Example: January's leader is not on the board in March, so it cannot be chosen.
    """
    message = f"The last snapshot is used, which leaves out {count(scores, 'earlier score')}."
    if ahead:
        message += f" {listing(ahead, 3)} scored above all that remain."
    remedy = "To keep each model's latest score instead, rename the column of dates."
    return Finding("warning" if ahead else "note", message, remedy, scores)


@check(Question.ARTEFACT, order=Order.MEANING, clear="No score came twice with different values.")
def conflicting_scores(board: Board) -> Outcome:
    """A model's score on one benchmark came twice, with different values, and the mean is used.

    Example: a paper gives a model 71 on MMLU, a leaderboard gives it 68, and the table has both.
    """
    examples = [
        f"{each.model} has {each.least:g} and {each.most:g} on {each.benchmark}"
        for each in board.conflicts[:5]
    ]
    if not (scores := len(board.conflicts)):
        return None
    message = f"{count(scores, 'score')} came more than once, and the mean is used: {examples[0]}."
    remedy = "Keep one source of each score with --where, or add a column named version."
    return Finding("warning", message, remedy, scores, examples)


@notice(Question.READING)
def unchanged_versions(joined: Sequence[tuple[object, object, object]]) -> Finding:
    """Two versions of a benchmark give the same scores, so they are taken as one test.

    Example: a suite's June release carries a task over from March, with every score as it was.
    """
    cases = [f"{task}: {old} and {new}" for task, old, new in joined]
    message = (
        f"In {count(len(cases), 'case')}, two versions of a benchmark give the same scores, so "
        f"they are taken as one test, under the later version ({cases[0]})."
    )
    remedy = "To use one version alone, add --where version=NAME."
    return Finding("note", message, remedy, len(cases), cases[:20])


@notice(Question.READING, order=Order.LAST, shown_from="note")
def guessed() -> Finding:
    """A leaderboard's column `version` is taken to be the models', since most have their own.

    Example: the rows are gpt 4, claude 3 and gemini 1.5, and not three versions of a benchmark.
    """
    message = "Most models have a version of their own, so it is not taken as the benchmarks'."
    remedy = "If the versions are the benchmarks', put them in the benchmarks' names."
    return Finding("note", message, remedy)


@check(Question.READING)
def old_versions(board: Board) -> Outcome:
    """A benchmark has a later version. Scores on the older one only help to predict those.

    Example: a model has 95 on math_v1 and nothing on math_v2, so its score there is predicted.
    """
    if not (old := [each.label for each in board.as_read.benchmarks if not each.current]):
        return None
    message = (
        f"Scores on older versions ({listing(old, 3)}) help to predict the current ones, and "
        "never stand in for them."
    )
    remedy = f"To count an older version, give it a weight: --weight '{old[0]}=1'."
    return Finding("note", message, remedy, len(old))


def _distinct(*names: str) -> bool:
    """Whether two names that are spelt alike have different publishers, or different dates."""
    owners = {name.casefold().rpartition("/")[0] for name in names}
    days = {re.sub(r"\D", "", stamp[1]) for name in names if (stamp := DATE_STAMP.search(name))}
    return len(owners - {""}) > 1 or len(days - {""}) > 1


@check(Question.READING)
def likely_aliases(board: Board) -> Outcome:
    """Two names may be one model. They are never merged. It is a warning if they share no
    benchmark, since each would then fill the other's holes.

    Example: `GPT-4o` has a score on MMLU, and `openai/gpt 4o` on GSM8K.
    """
    models, seen, alike = board.as_read.models, board.as_read.scores.seen, defaultdict(list)
    for m, name in enumerate(models):
        alike[spelling(name)].append(m)
    pairs = [
        (bool((seen[:, a] & seen[:, b]).any()), models[a], models[b])
        for key, members in alike.items()
        for a, b in combinations(members[:30], 2)
        if key and not _distinct(models[a], models[b])
    ]
    if not pairs:
        return None
    pairs.sort(key=lambda pair: pair[0])
    examples = [f"{one!r} and {other!r}" for _, one, other in pairs[:20]]
    message = f"{examples[0]} may be one model, and are kept apart."
    if pairs[1:]:
        message += f" So may {count(len(pairs) - 1, 'other pair')}."
    remedy = "Give each model one spelling, wherever two names are the same model."
    names = list(dict.fromkeys(name for pair in pairs for name in pair[1:]))
    return Finding(
        "note" if pairs[0][0] else "warning", message, remedy, len(pairs), examples, names
    )


@check(Question.NOISE, required=True)
def assumed_error(facts: AssumedErrors) -> Outcome:
    """A score has no `n` or `se`, so its error is taken as that of 500 items. It is a warning if
    the leader would not be clear with 50, or if there are no full marks to go by.

    Example: 87 beats 80 on 500 items, and on 50 it could be noise.
    """
    if not facts.scores:
        return Clear("Every reported score that counts has an `n` or `se` that gives its error.")
    taken = f"taken as that of {ASSUMED_ITEMS} items" if facts.bounded else "guessed from the table"
    return Finding(
        "note" if facts.bounded and not facts.decisive else "warning",
        f"No n or error comes with {count(facts.scores, 'score')}, so the error is {taken}.",
        "Give each score its n or se, in a column of that name.",
        facts.scores,
    )

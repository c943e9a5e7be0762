"""Scores that say little about ability: guesses, one stock answer, the floor and the ceiling."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from scorecheck import wording
from scorecheck.analyses.artefacts.finding import Finding
from scorecheck.analyses.artefacts.stakes import Stakes
from scorecheck.analyses.study import Cell, Study
from scorecheck.analyses.study.gaps import BETTER, WORSE
from scorecheck.analyses.study.items import encode
from scorecheck.result import EXAMPLES
from scorecheck.stats import Bools, Ints

EXCESS = 0.35  # how much more often than the key one answer must be given, as a share of replies
ALWAYS = 0.95  # an answer given this often needs less excess, as the key may be lopsided
EDGE = 0.05  # how near to 0 or 1 a score is at the floor or ceiling


@dataclass(frozen=True)
class _Habit:
    answer: str
    given: int
    keyed: int
    replies: int
    wrongly: Ints  # the first rows that give it against the key


def guessing(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    if not (cell.fraction and cell.higher_is_better and cell.itemised.any()):
        return
    habits, chance = _habits(cell), chance_of(cell)
    guesses = np.zeros(len(cell.models), dtype=bool)
    if chance:
        # An interval that also reaches good scores shows a small test, not a guessing model.
        low, high = cell.interval(0.95)
        guesses = cell.itemised & (low <= chance) & (high < (1 + chance) / 2)
    # One weak model among able ones is a result. All guessing, or a stuck one, is a broken test.
    stuck = any(guesses[i] or habit.given >= ALWAYS * habit.replies for i, habit in habits.items())
    names = [study.short[model] for model in cell.models]
    if habits:
        order = sorted(habits, key=lambda i: (not guesses[i], -habits[i].given / habits[i].replies))
        said = [
            f"{names[i]} answers {wording.excerpt(h.answer, 20)} to {h.given:,} of {h.replies:,}"
            for i, h in ((i, habits[i]) for i in order)
        ]
        first = habits[order[0]]
        said[0] += f" questions, though that is the key to only {first.keyed:,}"
        yield Finding(
            "one_choice",
            "blocker" if stuck else "warning",
            cell,
            "; ".join(said[:3]) + (f"; {len(said) - 3} more do likewise" if said[3:] else ""),
            "Reword the prompt, shuffle the options, or score the answers' text, not their labels."
            if chance
            else f"Check whether {wording.excerpt(first.answer, 20)} is copied from the prompt.",
            {cell.models[i]: habits[i].given for i in order},
            [*said[3:], *_stock_answers(cell, first, names[order[0]])],
            weight=first.given / first.replies,
        )
    if chance and guesses.any():
        scores = _scores(study, cell, guesses)
        yield Finding(
            "at_chance",
            "blocker" if stuck or guesses[cell.itemised].all() else "warning",
            cell,
            f"{wording.listing(scores)} cannot be shown to beat guessing, which scores "
            f"{wording.score(chance, True)}",
            "Check the prompt format and the answer key; if both are sound, use an easier test.",
            {cell.models[i]: cell.sample.n[i] for i in np.flatnonzero(guesses)},
            scores,
            count=guesses.sum(),
        )


def _stock_answers(cell: Cell, habit: _Habit, name: str) -> Iterator[str]:
    answer = wording.excerpt(habit.answer, 20)
    for item, gold in cell.rows.select("item", "gold")[habit.wrongly].rows():
        yield f"{name}, item {item}: {answer}, where the key is {wording.excerpt(str(gold), 20)}"


def _scores(study: Study, cell: Cell, chosen: Bools) -> list[str]:
    return [
        f"{study.short[cell.models[i]]} ({wording.score(cell.summaries.estimate[i], True)})"
        for i in np.flatnonzero(chosen)
    ]


def chance_of(cell: Cell) -> float | None:
    """What a uniform guess scores: from the number of options, or from a small set of keys."""
    rows = cell.rows
    if not np.isin(cell.row_scores[~np.isnan(cell.row_scores)], (0, 1)).all():
        return None
    if "n_choices" in rows.columns and rows["n_choices"].null_count() < rows.height / 2:
        counts = rows["n_choices"].drop_nulls().to_numpy()
        return float(np.mean(1 / counts)) if counts.min() > 1 else None
    if "gold" not in rows.columns or rows["gold"].null_count() > rows.height / 2:
        return None
    if not 2 <= (keys := rows["gold"].drop_nulls().n_unique()) <= min(10, cell.sample.n.max() / 5):
        return None
    # Small whole numbers are as likely to be free answers as the labels of options.
    numeric = rows["gold"].drop_nulls().unique().cast(pl.String).str.contains(r"^-?[\d.]+$").all()
    return None if numeric and keys > 5 else 1 / keys


def _habits(cell: Cell) -> dict[int, _Habit]:
    """Models that give one answer to most questions, far more often than the key does."""
    if not {"answer", "gold"} <= set(cell.rows.columns):
        return {}
    (answer, answers), (gold, golds) = encode(cell.rows["answer"]), encode(cell.rows["gold"])
    plain = pl.concat([answers, golds]).str.strip_chars(" \n.()").str.to_lowercase()
    same = np.append(encode(plain.replace("", None))[0], -1).astype(np.int32)  # null stays -1
    spelt, answer = answer, same[answer]
    gold = same[np.where(gold < 0, -1, gold + len(answers))]
    usable, habits = (answer >= 0) & (gold >= 0), {}
    for index in range(len(cell.models)):
        if not len(own := np.flatnonzero(usable & (cell.model_of == index))):
            continue
        favourite = np.bincount(answer[own]).argmax()
        given, keyed = answer[own] == favourite, gold[own] == favourite
        excess = given.mean() - keyed.mean()
        items = len(own) / cell.repeats[index]
        # The answer's spelling may just differ from the key's; then it is marked right anyway.
        explained = cell.summaries.estimate[index] > 1 - excess + 0.1
        always = given.mean() >= ALWAYS
        least = (
            max(0.05, 3 * (keyed.var() / items) ** 0.5) if always else max(EXCESS, 2 / items**0.5)
        )
        typical = len(own) >= cell.replies[index] / 2 and items >= 5
        if given.mean() > 0.5 and excess >= least and typical and not explained:
            text = answers[int(spelt[own[given.argmax()]])].strip()
            wrongly = own[given & ~keyed][:EXAMPLES]
            habits[index] = _Habit(text, int(given.sum()), int(keyed.sum()), len(own), wrongly)
    return habits


def floor_and_ceiling(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    if not cell.fraction:
        return
    estimate = cell.summaries.estimate
    merit = estimate if cell.higher_is_better else 1 - estimate
    sized = cell.summaries.n >= 10
    gaps = stakes.gaps.get(cell)
    decided = gaps is not None and bool(np.isin(gaps.verdicts, (BETTER, WORSE)).any())
    # Where another way of scoring the same run is off the floor, the test itself is not too hard.
    decided |= any(
        other.key[:2] == cell.key[:2] and (other.summaries.estimate > EDGE).any()
        for other in study.top
        if other is not cell
    )
    for code, chosen, remedy in (
        (
            "floor",
            sized & (merit <= EDGE),
            "Read a few replies to rule out a broken prompt or scorer; then use an easier test.",
        ),
        ("ceiling", sized & (merit >= 1 - EDGE), "Use harder items to see any gain."),
    ):
        if chosen.any():
            scores = _scores(study, cell, chosen)
            hopeless = code == "floor" and bool((merit <= 0.02).all()) and not decided
            yield Finding(
                code,
                "blocker" if hopeless else "warning" if chosen.mean() >= 0.5 else "note",
                cell,
                f"{wording.listing(scores)} {'is' if len(scores) == 1 else 'are'} at the {code} "
                "of the test, where it can hardly tell models apart",
                remedy,
                {cell.models[i]: cell.summaries.n[i] for i in np.flatnonzero(chosen)},
                scores,
                count=len(scores),
                weight=float(chosen.mean()),
            )

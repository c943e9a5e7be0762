"""Prompts that give the answer away, or are not in the form that the model was tuned on."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.checks import Order, Question
from scorecheck.core.result import Severity
from scorecheck.data.schema import IN_PROMPT, text
from scorecheck.stats import Bools, Floats
from scorecheck.stats.sample import ratio
from scorecheck.study import Cell, Study
from scorecheck.study.checks.cells import (
    Flaw,
    Need,
    by_model,
    cell_check,
    filled,
    held,
    lost_replies,
    names_of,
    worst_first,
)
from scorecheck.study.checks.conclusions import Conclusions, Shift
from scorecheck.study.checks.replies import ScoreBounds

_TUNED = re.compile(r"(?i)instruct(?!or)|(?<![a-z])(chat|it|sft|dpo|rlhf)(?![a-z])")
_NO = ("false", "0", "no", "none", "off")
_PROMPTS = Need("There are no whole prompts{of} with their keys.", lambda c: filled(c, IN_PROMPT))


def in_own_prompt(cell: Cell) -> Bools:
    """The rows whose item and key are among the examples in their prompt."""
    return cell.where(pl.col(IN_PROMPT), IN_PROMPT)


@cell_check(
    Question.ARTEFACT,
    Order.LOSS,
    needs=[_PROMPTS],
    again=True,
    clear="No item is among its own examples.",
)
def item_in_prompt(study: Study, cell: Cell, conclusions: Conclusions) -> Iterator[Flaw]:
    """An item and its key are among the few-shot examples in its own prompt. It blocks if, on the
    other items, a verdict changes or a lone score leaves its interval.

    Example: examples are drawn from the test split, and a model scores 75%, but 50% on the items
    that were not shown to it.
    """
    if not (rows := in_own_prompt(cell)).any():
        return
    graded, values = ~np.isnan(cell.row_scores), cell.row_scores
    every, others = (
        ratio(cell.count(own, values), cell.count(own)) for own in (graded, graded & ~rows)
    )
    # With no other items, nothing shows that the model would have got any right.
    move = np.nan_to_num(np.where(np.isnan(others), cell.extremes[0], others) - every)
    lost = ScoreBounds(cell, rows).of(rows & graded)
    against = np.where(np.isnan(others)[:, None], move[:, None], lost.likely_against)
    shift = Shift(lost.share, *_down_and_up(move), *_down_and_up(against), against)
    harm = conclusions.harm(cell, shift)
    worst = worst_first(cell, rows, harm)[0]
    verb = "are to items that stand, with their keys, among their own examples"
    if not np.isnan(others[worst]):
        verb += f" (it scores {wording.score(others[worst], cell.fraction)} on the others)"
    remedy = "Draw the examples from another split than the test, and run the items again."
    yield lost_replies(study, cell, rows, harm, verb, remedy)


def _down_and_up(move: Floats) -> tuple[Floats, Floats]:
    return np.maximum(-move, 0), np.maximum(move, 0)


def _templates(cell: Cell) -> Floats:
    """For each model: 1 if it had its chat template, 0 if not, and NaN if that is unknown."""
    stated = []
    for run in map(cell.runs.__getitem__, cell.models):
        own = (run.recorded.columns or {}).get("chat_template", run.recorded.chat_template)
        stated.append(np.nan if own is None else str(own).lower() not in _NO)
    without = cell.where(text("chat_template").str.to_lowercase().is_in(_NO), "chat_template")
    return np.where(held(cell, "chat_template"), cell.count(without) == 0, stated)


_TEMPLATES = Need(
    "Nothing says whether the prompts{of} had a chat template.",
    lambda cell: ~np.isnan(_templates(cell)),
)


@cell_check(
    Question.ARTEFACT,
    Order.SYMPTOM,
    needs=[_TEMPLATES],
    clear="No model that is named as a chat model wrote replies without its template.",
)
def no_chat_template(study: Study, cell: Cell, conclusions: Conclusions) -> Iterator[Flaw]:
    """A model whose name says that it was tuned to chat wrote its replies without its chat
    template. It is only a note with few-shot examples, where that is often meant.

    Example: `Tiny-7B-Instruct` is run on IFEval without `--apply_chat_template`.
    """
    runs = [cell.runs[model] for model in cell.models]
    tuned = [bool(_TUNED.search(run.model.rstrip("/").rpartition("/")[2])) for run in runs]
    writes = held(cell, "output") | [bool(run.recorded.generated) for run in runs]
    if not any(tuned) or not (bare := (_templates(cell) == 0) & tuned & writes).any():
        return
    unaided = bare & [not run.settings.get("shots") for run in runs]
    severity: Severity = "warning" if unaided.any() else "note"
    names = names_of(study, cell, bare)
    message = f"{wording.listing(names, 3)} ran without a chat template, though named as tuned to "
    message += "chat, so the score may not be what users would get"
    remedy = "Run it again with its template (in lm-eval, --apply_chat_template), and compare."
    sizes = by_model(cell, cell.summaries.n, bare)
    yield Flaw(severity, cell, message, remedy, sizes, names, len(names))

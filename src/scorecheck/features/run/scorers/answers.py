"""What a scorer is given and gives back, and the scorers for answers in prose."""

import re
from collections.abc import Callable
from typing import NamedTuple

from scorecheck.data.templates import accepted
from scorecheck.features.run.prompts import Shown
from scorecheck.marking.marker import mark_by_rule
from scorecheck.marking.marks import AnswerKey, Reason
from scorecheck.marking.markup import final_part
from scorecheck.marking.words import normalised
from scorecheck.models.messages import Reply


class Grade(NamedTuple):
    score: float | None
    answer: str | None = None
    failure: str | None = None  # a named way of going wrong
    unparsed: bool = False
    error: str | None = None


UNPARSED = Grade(0.0, unparsed=True)
TOO_SLOW = "too_slow"

# The last argument is whether to be lenient.
Scorer = Callable[[Shown, Reply, bool], Grade]


def key_for(shown: Shown) -> AnswerKey:
    if shown.choices:
        return AnswerKey((shown.labels[shown.gold],), shown.labels, shown.choices)
    return AnswerKey(tuple(accepted(shown.gold)))


def prose(shown: Shown, reply: Reply, lenient: bool, *, labelled: bool = True) -> Grade:
    """An option, a number, an expression or a short answer: whichever the key is."""
    found = mark_by_rule(reply.text or "", key_for(shown), lenient=lenient, labelled=labelled)
    if found.answer is None:
        return UNPARSED
    failure = TOO_SLOW if found.reason is Reason.TOO_SLOW else None
    return Grade(bool(found.reason.right), found.answer, failure)


def exact_letter(shown: Shown, reply: Reply, lenient: bool) -> Grade:
    answer = (reply.text or "").strip()
    return Grade(answer == shown.labels[shown.gold], answer) if answer in shown.labels else UNPARSED


def regex(shown: Shown, reply: Reply, lenient: bool, *, pattern: str | None) -> Grade:
    """The pattern finds the answer, to compare with the key. Or the key is the pattern."""
    text = final_part(reply.text or "")
    if pattern is None or shown.gold is None:
        how = re.search if lenient else re.fullmatch
        found = [m for each in accepted(pattern or shown.gold) if (m := how(each, text))]
        return Grade(bool(found), found[0][0][:200] if found else None)
    matches = list(re.finditer(pattern, text))
    if not matches:
        return UNPARSED
    last = matches[-1]
    answer = next((group for group in last.groups() if group is not None), last[0]).strip()
    fold = normalised if lenient else str.strip
    keys = [shown.labels[shown.gold]] if shown.choices else accepted(shown.gold)
    return Grade(fold(answer) in map(fold, keys), answer[:200])

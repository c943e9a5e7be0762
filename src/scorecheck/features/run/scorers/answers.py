"""What a scorer is given and gives back, and the scorers for answers in prose."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from scorecheck.data.templates import accepted
from scorecheck.features.run.prompts import Shown
from scorecheck.features.run.scorers import extraction
from scorecheck.models.messages import Reply, answer_part


class Grade(NamedTuple):
    score: float | None
    answer: str | None = None
    failure: str | None = None  # a named way of going wrong
    unparsed: bool = False
    error: str | None = None


UNPARSED = Grade(0.0, unparsed=True)

# The last argument is whether to be lenient.
Scorer = Callable[[Shown, Reply, bool], Grade]


def _text(reply: Reply) -> str:
    return answer_part(reply.text or "")


def choice(shown: Shown, reply: Reply, lenient: bool, *, labelled: bool = True) -> Grade:
    labels = shown.labels if labelled else ()
    picked = extraction.choice_in(_text(reply), labels, shown.choices, lenient=lenient)
    return UNPARSED if picked is None else Grade(picked == shown.gold, shown.labels[picked])


def exact_letter(shown: Shown, reply: Reply, lenient: bool) -> Grade:
    answer = (reply.text or "").strip()
    return Grade(answer == shown.labels[shown.gold], answer) if answer in shown.labels else UNPARSED


def number(shown: Shown, reply: Reply, lenient: bool) -> Grade:
    value = extraction.number_in(_text(reply), lenient=lenient)
    if value is None or abs(value) > 10**300:
        return UNPARSED
    keys = [extraction.as_number(each) for each in accepted(shown.gold)]
    # A whole number is exact. Any other may be a third written as 0.333333.
    right = any(
        key is not None and abs(value - key) <= abs(key) * Fraction(key.denominator > 1, 10**6)
        for key in keys
    )
    return Grade(right, str(value) if value.denominator == 1 else f"{float(value):.10g}")


def short(shown: Shown, reply: Reply, lenient: bool) -> Grade:
    text, keys = _text(reply), [extraction.normalised(each) for each in accepted(shown.gold)]
    line = next(filter(None, extraction.stated(text)), "")
    if not line:
        return UNPARSED
    answer = extraction.normalised(line)
    right = answer in keys or extraction.normalised(text) in keys
    if lenient and not right and set(keys) <= {"yes", "no", "true", "false"}:
        first, *rest = answer.split() or [""]  # "no" turns up in any sentence
        right = first in keys and rest[:1] not in (["or"], ["idea"])
    elif lenient and not right:
        negated = r"(?<!\bnot )(?<!\bisn t )(?<!\bnor )"
        right = any(re.search(rf"{negated}(?<!\S){re.escape(key)}(?!\S)", answer) for key in keys)
    return Grade(right, line[:200])


def regex(shown: Shown, reply: Reply, lenient: bool, *, pattern: str | None) -> Grade:
    """The pattern finds the answer, to compare with the key. Or the key is the pattern."""
    text = _text(reply)
    if pattern is None or shown.gold is None:
        how = re.search if lenient else re.fullmatch
        found = [m for each in accepted(pattern or shown.gold) if (m := how(each, text))]
        return Grade(bool(found), found[0][0][:200] if found else None)
    matches = list(re.finditer(pattern, text))
    if not matches:
        return UNPARSED
    last = matches[-1]
    answer = next((group for group in last.groups() if group is not None), last[0]).strip()
    fold = extraction.normalised if lenient else str.strip
    keys = [shown.labels[shown.gold]] if shown.choices else accepted(shown.gold)
    return Grade(fold(answer) in map(fold, keys), answer[:200])

"""Scorers for answers in prose."""

import re
from fractions import Fraction
from typing import Any

from scorecheck.features.run.prompts import Shown
from scorecheck.features.run.scorers import extraction
from scorecheck.features.run.scorers.judgement import UNPARSED, Judgement
from scorecheck.models.messages import Reply


def _text(reply: Reply) -> str:
    return extraction.answer_part(reply.text or "")


def accepted(gold: Any) -> list[str]:
    """A key may be a list of answers that are all right."""
    return [str(each) for each in (gold if isinstance(gold, list) else [gold])]


def choice(shown: Shown, reply: Reply, lenient: bool, *, labelled: bool = True) -> Judgement:
    labels = shown.labels if labelled else ()
    picked = extraction.choice_in(_text(reply), labels, shown.choices, lenient=lenient)
    return UNPARSED if picked is None else Judgement(picked == shown.gold, shown.labels[picked])


def exact_letter(shown: Shown, reply: Reply, lenient: bool) -> Judgement:
    said = (reply.text or "").strip()
    return Judgement(said == shown.labels[shown.gold], said) if said in shown.labels else UNPARSED


def number(shown: Shown, reply: Reply, lenient: bool) -> Judgement:
    value = extraction.number_in(_text(reply), lenient=lenient)
    if value is None or abs(value) > 10**300:
        return UNPARSED
    keys = [extraction.as_number(each) for each in accepted(shown.gold)]
    # A whole number is exact. Any other may be a third written as 0.333333.
    right = any(
        key is not None and abs(value - key) <= abs(key) * Fraction(key.denominator > 1, 10**6)
        for key in keys
    )
    return Judgement(right, str(value) if value.denominator == 1 else f"{float(value):.10g}")


def short(shown: Shown, reply: Reply, lenient: bool) -> Judgement:
    text, keys = _text(reply), [extraction.normalised(each) for each in accepted(shown.gold)]
    line = next(filter(None, extraction.stated(text)), "")
    if not line:
        return UNPARSED
    said = extraction.normalised(line)
    right = said in keys or extraction.normalised(text) in keys
    if lenient and not right and set(keys) <= {"yes", "no", "true", "false"}:
        first, *rest = said.split() or [""]  # "no" turns up in any sentence
        right = first in keys and rest[:1] not in (["or"], ["idea"])
    elif lenient and not right:
        negated = r"(?<!\bnot )(?<!\bisn t )(?<!\bnor )"
        right = any(re.search(rf"{negated}(?<!\S){re.escape(key)}(?!\S)", said) for key in keys)
    return Judgement(right, line[:200])


def regex(shown: Shown, reply: Reply, lenient: bool, *, pattern: str | None) -> Judgement:
    """The pattern finds the answer, to compare with the key. Or the key is the pattern."""
    text = _text(reply)
    if pattern is None or shown.gold is None:
        how = re.search if lenient else re.fullmatch
        found = [m for each in accepted(pattern or shown.gold) if (m := how(each, text))]
        return Judgement(bool(found), found[0][0][:200] if found else None)
    matches = list(re.finditer(pattern, text))
    if not matches:
        return UNPARSED
    last = matches[-1]
    said = next((group for group in last.groups() if group is not None), last[0]).strip()
    fold = extraction.normalised if lenient else str.strip
    keys = [shown.labels[shown.gold]] if shown.choices else accepted(shown.gold)
    return Judgement(fold(said) in map(fold, keys), said[:200])

"""A second opinion on a reply: sure where it says right or wrong, and otherwise unsure."""

import re

from scorecheck.marking import extraction
from scorecheck.marking.marks import AnswerKey, Mark, Reason


def mark(reply: str, key: AnswerKey) -> Mark:
    """Read a reply beside its key."""
    text = reply.rpartition("</think>")[2].strip().replace("**", "")
    if key.labels:
        pattern = rf"(?i:answer is):? \(?({'|'.join(map(re.escape, key.labels))})\b"
        stated = tuple(re.findall(pattern, text))
        if len(set(stated)) > 1:
            first, last = stated[0] in key.answers, stated[-1] in key.answers
            return Mark(Reason.SEVERAL, None, stated, first, last)
        place = extraction.choice_in(text, key.labels, key.choices, lenient=False)
        if place is None:
            return Mark(Reason.NO_ANSWER)
        label = key.labels[place]
        return Mark(Reason.STATED if label in key.answers else Reason.OTHER, label)
    numbers = [extraction.as_number(each) for each in key.answers]
    if None not in numbers:
        value = extraction.number_in(text, lenient=False)
        if value is None:
            return Mark(Reason.NO_ANSWER)
        return Mark(Reason.STATED if value in numbers else Reason.OTHER, str(value))
    words, keys = extraction.normalised(text), list(map(extraction.normalised, key.answers))
    if words in keys:
        return Mark(Reason.STATED, text)
    held = any(f" {each} " in f" {words} " for each in keys)
    return Mark(Reason.CONTAINED if held else Reason.UNLIKE, text[:200])


def mentions(reply: str, answer: str, key: AnswerKey) -> bool:
    """Whether a recorded answer could have been read from this reply at all."""
    if answer in key.labels:
        return bool(re.search(rf"(?<![A-Za-z]){re.escape(answer)}(?![A-Za-z])", reply))
    return extraction.normalised(answer) in extraction.normalised(reply)

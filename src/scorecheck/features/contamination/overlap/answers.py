"""Whether the text beside a copied question gives its answer away."""

import re

from scorecheck.features.contamination.overlap.alignment import anywhere, matched
from scorecheck.features.contamination.overlap.index import Target
from scorecheck.features.contamination.overlap.letters import fold, letters, positions, squeeze

_CUE = (
    r"(?:\b(?:answer(?:_?key)?|ans|correct|solution|key|gold|label|target|output|response"
    r"|completion|assistant|gpt|réponse|respuesta|antwort|ответ)|答案|正解|정답)"
)
_LABEL = re.compile(
    _CUE + r"(?:\W|_|is|option|choice|是){0,24}?(?:(?-i:([A-Z]))\b(?! [a-z]{2})|([a-z])(?=[).]|$)"
    r"|(?<=: )(\d)$)",
    re.IGNORECASE | re.MULTILINE,
)
_LEADS_UP = re.compile(rf"(?:^|{_CUE}|=|####|boxed|\bA:|\b(?:is|are|so|total))\W*$", re.IGNORECASE)


def has_key(target: Target) -> bool:
    return target.right is not None or bool(target.answers or target.solution)


def answer_in(target: Target, beside: bytes, order: list[int] | None) -> int | None:
    """Where the answer ends, if it is there. ``order`` is that of the options, if they are too.

    The right option is no answer while it stands among the others: it must be named again, by
    its text or by the label that it has in this copy.
    """
    folded = fold(beside)
    text, places = squeeze(folded), positions(folded)
    if target.right is not None:
        decoded = beside.decode()
        if label := _LABEL.search(decoded):
            mark = (label[1] or label[2] or "").lower()
            number = ord(mark) - ord("a") if mark else int(label[3])
            labels = range(len(target.choices)) if order is None else order
            if number < len(labels) and labels[number] == target.right:
                return len(decoded[: label.end()].encode())
        options = [letters(choice) for choice in target.choices]
        right = options.pop(target.right)
        # Once more than any wrong option, and than those that hold its text.
        spare = sum(other.count(right) for other in options)
        wrong = max((text.count(o) for o in options if len(o) > 3 and o not in right), default=0)
        if text.count(right) <= max(wrong, order is not None) * (1 + spare):
            return None
        answers, skip = [right], order is not None
    else:
        answers, skip = [letters(answer) for answer in target.answers], False
        for long in filter(lambda each: len(each) >= 40, [letters(target.solution), *answers]):
            if matched(blocks := anywhere(long, text, 0, len(text))) >= 0.7 * len(long):
                return int(places[blocks[-1][1] + blocks[-1][2] - 1]) + 1
    for answer in filter(None, answers):
        for found in list(re.finditer(re.escape(answer), text))[skip:][::-1]:
            start, end = int(places[found.start()]), int(places[found.end() - 1]) + 1
            before, after = beside[max(0, start - 40) : start], beside[end : end + 2]
            inside = re.search(rb"(?:[^\W_]|\d[.,])\Z", before) or re.match(
                rb"[^\W_]|[.,]\d", after
            )
            cued = len(answer) > 3 or _LEADS_UP.search(before.decode(errors="ignore"))
            if cued and not inside:
                return end
    return None

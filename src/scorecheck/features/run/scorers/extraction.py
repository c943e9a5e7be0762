"""Finding the answer in a reply.

A *stated* answer is one that the reply marks as its answer, or gives by itself on its first line.
Strict scoring takes nothing else. Lenient scoring goes on to search the prose.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache

_MARKER = re.compile(
    r"\b(?:answer|option|choice)[*_]{0,2}(?: is\b| would be\b| ?[:=]| -(?= ))[:*_ ]{0,5}\s{0,4}"
    r"|#### |(?=\\boxed\{)",
    re.IGNORECASE,
)
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
_NUMBER = re.compile(
    rf"(?<![\w.])(-?)[$\u20ac\u00a3]?(-?)({_DIGITS})(?:([eE][-+]?\d{{1,3}})\b|/(\d+)\b)?"
)
# What follows digits that are only the start of a value, as in 2^10 or 1,5.
_PARTIAL = re.compile(r"(?:\^\S+|,\d+)[\s.]*$")
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}


def _undressed(text: str) -> str:
    text = re.sub(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}", r"\1/\2", text)
    text = re.sub(r"\\(?:boxed|text|textbf|mathrm)\{([^{}]*)\}", r"\1", text)
    text = re.sub(r"\\[()\[\]!,]|\*\*|`|\\(?=[$%])", "", text.replace("{,}", ","))
    return text.replace("\u2212", "-").strip(" \t\r*_\"'")


def stated(reply: str) -> Iterator[str]:
    """Lines that may state the answer, the last-marked first. Then the first line."""
    for found in reversed(list(_MARKER.finditer(reply))[-20:]):
        yield _undressed(reply[found.end() : found.end() + 500].partition("\n")[0])
    yield _undressed(reply[:500].partition("\n")[0])


def _value(found: re.Match[str]) -> Fraction | None:
    if len(found[0]) > 200 or (found[5] and not int(found[5])):
        return None
    value = Fraction(found[3].replace(",", "") + (found[4] or "")) / int(found[5] or 1)
    if scale := re.match(rf" ({'|'.join(_SCALES)})\b", found.string[found.end() :]):
        value *= 10 ** _SCALES[scale[1]]
    return -value if found[1] or found[2] else value


def as_number(value: object) -> Fraction | None:
    """The number that a text is, but for its currency, commas, per cent sign and full stop.

    >>> as_number("$1,250.00.")
    Fraction(1250, 1)
    """
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    found = _NUMBER.fullmatch(_undressed(str(value)).rstrip(".%$ *"))
    return _value(found) if found else None


def number_in(reply: str, *, lenient: bool) -> Fraction | None:
    *marked, first = stated(reply)
    for line in marked:
        numbers = list(_NUMBER.finditer(line))
        if numbers and _PARTIAL.match(line, numbers[0].end()):
            return None
        # "Answer: 18 dollars" states a number. "Answer: 9 * 2 = 18" only leads to one.
        opens = numbers and numbers[0].start() <= 1
        if opens and (len(numbers) == 1 or not _goes_on(line, numbers)):
            return _value(numbers[0])
        if numbers and lenient:
            return _value(numbers[-1] if "=" in line else numbers[0])
    if (alone := as_number(first)) is not None or not lenient:
        return alone
    numbers = list(_NUMBER.finditer(_undressed(reply[-5000:])))
    return _value(numbers[-1]) if numbers else None


def _goes_on(line: str, numbers: Sequence[re.Match[str]]) -> bool:
    between = line[numbers[0].end() : numbers[1].start()]
    return bool(re.search(r"[-+*/=\u00d7]|\b(?:x|or|to)\b", between)) and ". " not in between


@lru_cache(maxsize=256)  # an item's options come again with every variant
def normalised(text: str) -> str:
    """The text without case, articles, or punctuation that is not part of a number."""
    text = unicodedata.normalize("NFKC", text).casefold()
    words = re.findall(r"(?:(?<!\w)-(?=\d))?\w+(?:(?<=\d)[.,/]\d+)*[+#]*", text)
    return " ".join([w for w in words if w not in ("a", "an", "the")] or words) or text.strip()


def choice_in(
    reply: str, labels: Sequence[str], choices: Sequence[str], *, lenient: bool
) -> int | None:
    """The position of the option that a reply picks. With no labels, only texts are looked for.

    >>> choice_in("Maybe A. Final answer: C", "ABCD", "wxyz", lenient=False)
    2
    """
    places = {label.casefold(): place for place, label in enumerate(labels)}
    texts = [normalised(choice) for choice in choices]
    label = "(" + ("|".join(map(re.escape, labels)) or "(?!)") + ")"
    alone = rf"(?!\W*(?:or |and )?\(?{label}(?:[,)]| or| and|\.?$))"  # no second label follows
    for line in stated(reply):
        line = re.sub(r"(?i)^(?:option|choice) ", "", line)
        if found := re.fullmatch(rf"[(\[]?{label}[)\].:!]*", line, re.IGNORECASE):
            return places[found[1].casefold()]
        if texts.count(normalised(line)) == 1:
            if lenient or not labels:
                return texts.index(normalised(line))
        # "B. Paris" picks B. "A dog" and "A or B" pick nothing.
        elif found := re.match(rf"[(\[]?{label}(?:[)\].:,](?!\w)| -| \(| because){alone}", line):
            return places[found[1].casefold()]
    return _mentioned(reply[-5000:], label, places, texts) if lenient else None


def _mentioned(reply: str, label: str, places: dict[str, int], texts: Sequence[str]) -> int | None:
    """The only option that the prose names, by label or else by text."""
    # "A" and "I" are words too, so they need punctuation after them.
    alone = (
        rf"(?<![\w'.-])(?<!\bnot )(?<!n't ){label}(?![\w'-])(?!(?<=[AIai]) "
        r"(?!or\b|and\b|is\b)\w)(?!\.\w)"
    )
    named = {places[found.casefold()] for found in re.findall(alone, reply)}
    if not named:
        prose = f" {normalised(reply)} "
        held = [text for text in texts if f" {text} " in prose]
        longest = [
            text for text in held if not any(text != o and f" {text} " in f" {o} " for o in held)
        ]
        named = {place for place, text in enumerate(texts) if text in longest}
    return named.pop() if len(named) == 1 else None

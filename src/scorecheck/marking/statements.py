"""Where a reply marks something as its answer, and the sentences that open and close it.

Cues are looked for with ``str.find``, and patterns are tried only there, on a bounded stretch.
That is many times faster than one pattern over the whole reply, and stays linear.
"""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

LONGEST = 600  # characters of one answer
MOST = 20  # statements that are read at each end of a reply


class Statement(NamedTuple):
    """``text`` is None for a box that was never closed."""

    start: int
    end: int
    text: str | None
    final: bool = False  # called the final answer
    called: bool = True  # an answer at all, which a box need not be
    tentative: bool = False  # a first impression, or put as a question


_DRESS = r"[*_\"']{0,3}"
_COLON = r" ?[:=\uff1a]"
_ENGLISH = (
    r"(?: choice| option| letter| here| to (?:the|this|your) (?:question|problem))?"
    rf"{_DRESS}(?:(?: is| would be| should be| must be| will be)\b(?:,? (?:therefore|thus|indeed|"
    rf"actually|clearly|simply|(?:most )?likely),?)?|{_COLON}| -(?= )|>|(?= ?\r?\n))"
)
_ADJECTIVE = r"(?: (?:final|corre[ct]|giust|esatt|cert)\w{0,3})?"


def _verb(verbs: str, adjective: str = _ADJECTIVE) -> str:
    return rf"{adjective}{_DRESS}(?: (?:{verbs})(?!\w)|{_COLON}| [-\u2013\u2014](?= ))"


def _cues(tails: dict[str, str]) -> list[tuple[str, re.Pattern[str]]]:
    return [
        (word, re.compile(rf"{word}(?:{tail})[:\uff1a*_ \t]{{0,8}}\s{{0,8}}"))
        for words, tail in tails.items()
        for word in words.split()
    ]


_IN_ASCII = _cues(
    {
        "answer": _ENGLISH,
        "option choice": rf"{_DRESS}(?: is\b| would be\b|{_COLON})",
        "antwort": _verb("ist|lautet"),
        "respuesta": _verb("es|sería"),
        "sposta": _verb("é|è|e'|seria"),  # resposta, risposta
        "ponse": _verb("est|serait"),  # réponse
    }
)
_IN_OTHERS = _cues(
    {
        "答案": rf"{_DRESS} ?(?:应该?|應該?|就)?(?:是|为|為|选|選|{_COLON})",
        "正解 解答 答え 回答": rf"{_DRESS} ?(?:は、?|是|{_COLON})",
        "答": _COLON,
        "故选 故選 应选 應選": "",
        "정답 답변 답": rf"{_DRESS}(?:은|는|{_COLON})",
        "ответ": _verb("это|будет|равен"),
        "الإجابة الجواب الاجابة": _verb("هي|هو", r"(?: (?:الصحيحة?|النهائية?))?"),
        "उत्तर जवाब": rf"{_DRESS}(?: है|{_COLON}|(?= \S{{1,20}} है))",
    }
)
# What comes before a cue that only supposes an answer, or is of someone else's.
_SUPPOSED = re.compile(
    r"\b(?:if|whether|suppose|assum\w+|maybe|perhaps|wrong|incorrect|tempting|your|student's|"
    r"previous|possible|another|say|think that|not (?:sure|think|mean)|n't think)"
    r"(?: (?:that|the|correct|final)){0,3} $"
)
_AT_FIRST = re.compile(
    r"\b(?:at first|first (?:glance|sight|thought|guess)|initial(?:ly)?|naively)\b[^.]*$"
)
_CHOSEN = re.compile(r"(?:^|\n|correct |best |right |final |my |appropriate |likely )[*_#]{0,3}$")
_HEADING = re.compile(r"(?:^|\n)[#*_ ]{0,8}(?:final )?$")
_LIST = re.compile(r"\(?[A-Z][.)] [^\n]*\n\(?[A-Z][.)] ")
_BRACE = re.compile(r"\\.|[{}]")
_JOINED = re.compile(r"[\s$,]{0,6}(?:\\[()]|\\quad|\\text\{|(and|or)|[\s$,}]){0,12}")
_NUMERAL_LINE = re.compile(r"[-$\d.,/% ]+")


def _places(text: str, word: str) -> list[int]:
    places, at = [], text.find(word)
    while at >= 0:
        places.append(at)
        at = text.find(word, at + 1)
    return places if len(places) <= 10 * MOST else places[: 5 * MOST] + places[-5 * MOST :]


def _line(text: str, start: int) -> str:
    return text[start : start + LONGEST].partition("\n")[0]


def _phrases(text: str) -> Iterator[Statement]:
    plain = text.isascii()
    low = text.lower() if plain else text.replace("\u0130", "i").lower()  # of the same length
    for word, pattern in _IN_ASCII if plain else _IN_ASCII + _IN_OTHERS:
        if word not in low:
            continue
        for at in _places(low, word):
            if not (found := pattern.match(low, at)):
                continue
            before, cue = low[max(at - 32, 0) : at], found[0]
            opens = before.endswith((". the ", "\nthe ", ", the ", "\n"))
            if not opens and (_SUPPOSED.search(before) or before.endswith("</")):
                continue
            if word in ("option", "choice") and not _CHOSEN.search(before):
                continue
            if cue.rstrip("*_ \r\n") == "answer" and not _HEADING.search(before):
                continue
            start = found.end()
            if "\n" in cue and _LIST.match(text, start, start + LONGEST):
                continue
            if cue.startswith("answer>") or text.startswith(("$$", "\\["), start):
                inside = re.split(r"(?<=..)(?:\$\$|\\\])|</", text[start : start + LONGEST])[0]
                line, end = " ".join(inside.strip("$").removeprefix("\\[").split()), len(inside)
            else:
                line = _line(text, start)
                end = len(line)
            final = "final" in before[-10:] or "final" in cue
            stop = SENTENCE_END.search(line) if "?" in line else None
            tentative = bool((stop and stop[0] == "?") or (not final and _AT_FIRST.search(before)))
            yield Statement(at, start + end, line, final, tentative=tentative)


def _hashes(text: str) -> Iterator[Statement]:
    """GSM8K's mark, which is also a heading in Markdown."""
    for at in _places(text, "#### "):
        line = _line(text, at + 5)
        end = at + 5 + len(line)
        if end == len(text) or _NUMERAL_LINE.fullmatch(line.strip()):
            yield Statement(at, end, line)


def boxes(text: str) -> Iterator[Statement]:
    """Boxes that are joined by a comma, "and" or "or" are one statement."""
    held: Statement | None = None
    for at in sorted(_places(text, "\\boxed{") + _places(text, "\\fbox{")):
        if held and at < held.end:
            continue
        start, depth = text.index("{", at) + 1, 1
        box = Statement(at, start, None)
        for brace in _BRACE.finditer(text, start, start + LONGEST):
            depth += (brace[0] == "{") - (brace[0] == "}")
            if not depth:
                before, inside = text[max(at - 40, 0) : at].lower(), text[start : brace.start()]
                inside = f"{{{inside}}}" if inside.endswith("!") else inside  # a factorial
                box = Statement(
                    at, brace.end(), inside, "final answer" in before, "answer" in before
                )
                break
        between = text[held.end : at] if held and at - held.end < 25 else "\n"
        if held and held.text and box.text and "\n" not in between and _JOINED.fullmatch(between):
            word = " or " if "or" in between else ", "
            joined = held.text if held.text == box.text else held.text + word + box.text
            held = held._replace(end=box.end, text=joined[:LONGEST])
            continue
        if held:
            yield held
        held = box
    if held:
        yield held


def statements(text: str) -> list[Statement]:
    """In order. One that leads to another on its line, as in "Answer: \\boxed{1}", gives way."""
    found = list(_phrases(text))
    if "#### " in text:
        found += _hashes(text)
    if "\\boxed{" in text or "\\fbox{" in text:
        found += boxes(text)
    if len(found) < 2:
        return found
    found.sort(key=lambda each: each.start)
    kept = [found[0]]
    for each in found[1:]:
        last = kept[-1]
        if each.start >= last.end:
            kept.append(each)
        elif text[last.start] == "\\":  # a phrase inside a box
            kept[-1] = each._replace(end=last.end, text=(each.text or "").partition("}")[0])
        elif stop := SENTENCE_END.search(text, last.end - len(last.text or ""), each.start):
            own = (last.text or "")[: stop.start() - last.end]
            kept[-1:] = last._replace(end=stop.start(), text=own), each
        else:
            kept[-1] = each._replace(
                final=each.final or last.final, called=True, tentative=last.tentative
            )
    return kept if len(kept) <= 2 * MOST else kept[:MOST] + kept[-MOST:]


SENTENCE_END = re.compile(
    r"[.!?\n\u3002\u0964\uff01\uff1f\u061f](?:(?<![.!?])|(?=[*_\"')]{0,3}\s))"
)
_ABBREVIATIONS = {
    *string.ascii_uppercase,
    *["Mr", "Mrs", "Ms", "Dr", "St", "Mt", "Jr", "Sr", "vs", "approx", "Rs"],
}


def _is_abbreviated(before: str) -> bool:
    return before.rpartition(" ")[2].rpartition(".")[2] in _ABBREVIATIONS


def sentences(text: str) -> list[str]:
    """Those of a short text, each with its stop. An initial or a title ends none."""
    found, start = [], 0
    for stop in SENTENCE_END.finditer(text):
        at = stop.start()
        if stop[0] != "." or not _is_abbreviated(text[max(at - 7, 0) : at]):
            found.append(text[start : at + 1].strip())
            start = at + 1
    return [each for each in (*found, text[start:].strip()) if each.strip("*_$\\[]\"')")]


_COURTESY = re.compile(r"(?i)\W*(?:i hope|hope th|let me know|feel free|is there anything)")


def closing_sentence(text: str) -> str:
    """The last one, but for a courtesy."""
    tail = text[-300:].rstrip()
    cut = max(tail.rfind("\n"), tail.rfind(". ", 0, -120))  # only the end is split
    found = sentences(tail[cut + 1 :])
    if not found or _COURTESY.match(found[-1]):
        found = sentences(tail)
        while len(found) > 1 and _COURTESY.match(found[-1]):
            found.pop()
    return found[-1] if found else ""

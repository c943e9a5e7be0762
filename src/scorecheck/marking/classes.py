"""Reading which of a benchmark's few classes a reply gives, such as yes or no."""

import re
from functools import lru_cache

from scorecheck.marking.marks import AnswerKey, Reason
from scorecheck.marking.markup import undressed
from scorecheck.marking.reading import Answer
from scorecheck.marking.statements import LONGEST, closing_sentence, sentences
from scorecheck.marking.words import normalised

_TRUTH = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_FIELD = re.compile(r"(?i)(?:label|sentiment|class(?:ification)?|category|verdict|prediction): ")
_BREAK = re.compile(r"[,.!;](?= [^\d])| [-(]| (?=(?:because|since)\b)")
_QUALIFIED = re.compile(r"(?i)\W*(?:or|and|if|unless|maybe|perhaps)\b|.*\b(?:but|though)\b|.*\?")
_EXPLAINS = re.compile(r"(?i)(?:it|he|she|they)\b|[^\s,;]+ [^\s,;]+ \w")  # a clause, not a list
_CONCLUDES = re.compile(
    r"(?i)(?:(?:based on|according to) [\w ]{1,40}|so|therefore|thus|hence|overall|in short), "
)
_DETERMINER = re.compile(r"(?i)\bno (?=\w)")  # as in "no doubt"


def _name(text: str) -> str:
    name = normalised(undressed(text).replace("_", " "))
    return _TRUTH.get(name, name)


@lru_cache(maxsize=1024)
def _names(keys: tuple[str, ...]) -> frozenset[str]:
    return frozenset(_name(each[:LONGEST]) for each in keys)


def has_classes(key: AnswerKey) -> bool:
    return bool(key.classes) or (
        bool(key.answers) and all(each.strip(". ").lower() in _TRUTH for each in key.answers)
    )


class Classes:
    """An answer's value is the name of a class, or else whatever was stated."""

    has_steps = True
    is_definite = True

    def __init__(self, key: AnswerKey) -> None:
        self.wanted = _names(key.answers)
        self.names = self.wanted | _names(key.classes)
        if not self.names.isdisjoint(_TRUTH):
            self.names |= {"yes", "no"}

    def _names_another(self, text: str, name: str) -> bool:
        words = normalised(_DETERMINER.sub("", text[: 5 * LONGEST]).replace("_", " ")).split()
        prose = f" {' '.join(words)} {' '.join(_TRUTH.get(each, each) for each in words)} "
        if not any(f" {name} " in f" {other} " for other in self.names - {name}):
            prose = prose.replace(f" {name} ", " ")  # "very good" does not name "good" as well
        return any(f" {other} " in prose for other in self.names - {name})

    def alone(self, line: str) -> Answer | None:
        line = undressed(line)
        line = line[field.end() :] if (field := _FIELD.match(line)) else line
        name = _name(line)
        return Answer(line.rstrip("."), name) if name in self.names and "?" not in line else None

    def stated(self, text: str) -> Answer | None:
        """A class by itself, or before its reason. The longest that fits is taken."""
        line = undressed(text)
        if answer := self.alone(line):
            return answer
        for stop in reversed(list(_BREAK.finditer(line, 0, 100))):
            if answer := self.alone(line[: stop.start()]):
                rest = line[stop.end() :]
                clause = "" if stop[0] in ".!" else next(iter(sentences(rest)), "")
                listed = stop[0] in ",;" and not _EXPLAINS.match(clause)
                qualified = listed or _QUALIFIED.match(clause)
                if not (qualified or self._names_another(rest, answer.value)):
                    return answer
                break
        return Answer(line[:200], line + " ", working=True) if line else None

    def opening(self, text: str) -> Answer | None:
        line, _, rest = text.partition("\n")
        answer = self.stated(line[:LONGEST])
        if answer is None or answer.value not in self.names:
            return None
        return answer._replace(sure=not (rest and self._names_another(rest, answer.value)))

    def in_prose(self, text: str) -> Answer | None:
        """Prose may name a class without giving it. Only an ending such as "So, yes." does."""
        closing = closing_sentence(text)
        lead = _CONCLUDES.match(closing)
        return self.alone(closing[lead.end() :]) if lead and closing.endswith(".") else None

    def same(self, one: Answer, other: Answer) -> bool:
        return one.value == other.value or not {one.value, other.value} <= self.names

    def beside_key(self, answer: Answer) -> Reason:
        if answer.value in self.wanted:
            return Reason.STATED
        return Reason.OTHER if answer.value in self.names else Reason.UNLIKE

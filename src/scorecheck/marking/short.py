"""Reading a short answer in words, and setting it beside one key or several."""

import re

from scorecheck.marking import forms
from scorecheck.marking.forms import Form, Words, forms_of, loose_words
from scorecheck.marking.marks import AnswerKey, Reason
from scorecheck.marking.markup import undressed
from scorecheck.marking.reading import Answer
from scorecheck.marking.statements import LONGEST, closing_sentence, sentences
from scorecheck.marking.words import DENIAL, normalised, unaccented

_YES_OR_NO = {"yes", "no", "true", "false"}
_COPULA = re.compile(r"(?:です|でした|である|입니다|이다|예요| है)[.\u3002\u0964]?$")
_SET_ASIDE = {"than", "unlike", "except", "without", "besides", "instead", "no", "non"}
_DOUBT = re.compile(
    r"\b(?:either|whether|maybe|perhaps|unsure|mistaken\w*|misconception|wrongly|incorrect|wrong)\b"
    r"|\?\W{0,3}$"
)
_CLAUSE = re.compile(r"[;:]|,(?! ?\d)|\b(?:but|although|though|while|whereas|because)\b")
_HAN = re.compile("[\u3400-\u9fff]")


class Short:
    """An answer's value is the passage that gives it."""

    has_steps = True

    def __init__(self, key: AnswerKey) -> None:
        self.key = key
        self.keys = [normalised(undressed(each)) for each in key.answers]

    def stated(self, text: str) -> Answer | None:
        line = undressed(text)
        line = line if line.isascii() else _COPULA.sub("", line)
        return Answer(line[:200], line) if line else None

    def opening(self, text: str) -> Answer | None:
        if len(text) < 4 * LONGEST and "\n" in text and normalised(undressed(text)) in self.keys:
            return Answer(text[:200], undressed(text))
        line, _, rest = text[: LONGEST + 1].partition("\n")
        if len(line) > 100 + max(map(len, self.keys), default=0):
            return None
        if not (answer := self.stated(line)) or (
            rest and normalised(answer.value) not in self.keys
        ):
            return None
        listed = (
            rest and all(len(each.split()) < 4 for each in rest.split("\n")[:2]) and rest[0] != "\n"
        )
        return answer._replace(sure=not listed)

    def in_prose(self, text: str) -> Answer | None:
        """A long reply gives its answer in its closing sentence. Its first may be only a start."""
        if len(text) <= 300:
            return self.stated(text)
        closing = closing_sentence(text)
        if self._may_hold(closing) and self._held(undressed(closing)).right:
            return Answer(closing[:200], undressed(closing), strict=False)
        first = next(iter(sentences(text[:300])), "")
        sure = bool(re.match(r"(?i)\W{0,3}(?:yes|no|true|false)\W{0,2}[,.!]", first))
        return Answer(first[:200], first, strict=False, sure=sure) if first else None

    def same(self, one: Answer, other: Answer) -> bool:
        """Two wordings conflict only if neither holds the other, and just one is the key."""
        first, second = (normalised(each.value) for each in (one, other))
        alike = self.beside_key(one).right == self.beside_key(other).right
        return alike or f" {first} " in f" {second} " or f" {second} " in f" {first} "

    def beside_key(self, answer: Answer) -> Reason:
        text = answer.value
        if not self._may_hold(text):
            return Reason.UNLIKE
        if (said := normalised(text)) in self.keys:
            return Reason.STATED
        if _YES_OR_NO.issuperset(self.keys):  # "no" turns up in any sentence
            first = re.match(r"\W*(\w+)(?: ?[,.!;:\n-]| (?:it|he|she|they|because|since)\b)", text)
            right = first and first[1].lower() in self.keys and " or " not in said[:10]
            return Reason.CONTAINED if right else Reason.UNLIKE
        return self._held(text)

    def _may_hold(self, text: str) -> bool:
        """A quick look at a longer text, for the start of any word of a key."""
        if len(text) < 60:
            return True
        low = unaccented(text).lower()
        return any(
            word[:4] in low or word[0].isdigit()
            for key in self.keys
            for word in unaccented(key).split()
            if len(word) > 2 or len(key) < 8
        )

    def _held(self, text: str) -> Reason:
        known = [form for key in self.key.answers for form in forms_of(key)]
        words, asked = loose_words(text), frozenset(loose_words(self.key.question[-1000:]))
        if any(form.words == words and form.whole for form in known):
            return Reason.EQUIVALENT
        for form in known:
            telling = set(form.words) - asked - forms.SMALL
            if form.words != words and (
                not telling
                or (len("".join(form.words)) < 2
                and "".join(form.words).isascii()
                and not form.words[0].isdigit())
            ):
                continue
            if (span := forms.find(form, words)) and _asserted(text, words, span, form, known):
                exact = form.whole and words[slice(*span)] == form.words
                return Reason.CONTAINED if exact else Reason.CLOSE
        if len(words) < 10 and any(forms.is_core(form, words, asked) for form in known):
            return Reason.CLOSE
        return Reason.UNLIKE


def _asserted(
    text: str, words: Words, span: tuple[int, int], form: Form, known: list[Form]
) -> bool:
    """Whether the key is given as the answer: not denied, one guess of several, or part of a name."""
    start, end = span
    before, after = words[max(start - 3, 0) : start], words[end : end + 1]
    if before and before[-1] in forms.QUALIFIERS:
        return False
    if (
        after
        and after[0] in forms.SEQUELS
        and re.search(rf"(?i)[a-z],? {after[0]}\b(?![.,]\d)", text)
    ):
        return False
    if "or" in (*before[-1:], *after) or not _SET_ASIDE.isdisjoint(before[-2:]):
        return False
    if (
        before
        and _HAN.match(before[-1])
        and _HAN.match(form.words[0])
        and before[-1] not in "是为為在的叫于於了"
    ):
        return False
    clauses = [each for sentence in sentences(text) for each in _CLAUSE.split(sentence)]
    holding = (
        [each for each in clauses if forms.find(form, loose_words(each))] if clauses[1:] else []
    )
    own = " ".join(form.words)
    for clause in holding or [text]:
        low = re.sub(r'"[^"]*"', "", clause.lower())  # a title may say anything
        if any(
            (m[0] not in own and m[0] != "n't") or (m[0] == "n't" and "n t" not in own)
            for m in DENIAL.finditer(low)
        ) or _DOUBT.search(low):
            return False
    items = [each for each in map(loose_words, re.split(r",|\n| and | or ", text)) if each]
    brief = [each for each in items if len(each) <= len(form.words) + 1]
    if len(brief) > 3 and any(forms.find(form, each) for each in brief):
        keyed = sum(any(forms.find(other, each) for other in known) for each in brief)
        return 2 * keyed >= len(brief)
    return True

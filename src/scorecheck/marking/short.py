"""Reading a short answer in words, and setting it beside one key or several."""

import re
from functools import lru_cache

from scorecheck.marking import forms
from scorecheck.marking.code import is_code
from scorecheck.marking.forms import Form, Words, forms_of, loose_words
from scorecheck.marking.marks import AnswerKey, Reason
from scorecheck.marking.markup import undressed
from scorecheck.marking.neighbours import is_extended
from scorecheck.marking.reading import Answer
from scorecheck.marking.statements import LONGEST, SENTENCE_END, closing_sentence, sentences
from scorecheck.marking.words import DENIAL, normalised, unaccented

_YES_OR_NO = {"yes", "no", "true", "false"}
_COPULA = re.compile(r"(?:です|でした|である|입니다|이다|예요| है)[.\u3002\u0964]?$")
_SET_ASIDE = {"than", "unlike", "except", "without", "besides", "instead", "no", "non"}
_DOUBT = re.compile(
    r"\b(?:either|whether|maybe|perhaps|unsure|mistaken\w*|misconception|wrongly|incorrect|wrong|"
    r"(?:some|many)(?: people)? (?:say|think|believe)|(?:often|commonly) (?:thought|believed))\b"
    r"|\?\W{0,3}$"
)
_CLAUSE = re.compile(r"[;:]|,(?! ?\d)|\b(?:but|although|though|while|whereas|because)\b")
_HAN = re.compile("[\u3400-\u9fff]")


class Short:
    """An answer's value is the passage that gives it. If ``wary``, the key must be all of it."""

    has_steps = True
    is_definite = False

    def __init__(self, key: AnswerKey, *, wary: bool = False) -> None:
        self.key, self.wary = key, wary
        self.keys = [normalised(undressed(each)) for each in key.answers]
        self.longest = max(map(len, self.keys), default=0)
        self.reasons: dict[str, Reason] = {}

    def _passage(self, text: str) -> Answer | None:
        line = undressed(text)
        line = line if line.isascii() else _COPULA.sub("", line)
        return Answer(line[:200], line) if line else None

    def stated(self, text: str) -> Answer | None:
        if ". " in text and not any(". " in key for key in self.key.answers):
            text = next(iter(sentences(text)), "")
        answer = self._passage(text)
        return answer and answer._replace(working=len(answer.value) > 100 + self.longest)

    def opening(self, text: str) -> Answer | None:
        brief = len(text) < 2 * self.longest + 40
        if brief and "\n" in text and normalised(undressed(text)) in self.keys:
            return self._passage(text)
        line, _, rest = text[: LONGEST + 1].partition("\n")
        if len(line) > 100 + self.longest:
            return None
        if not (answer := self._passage(line)) or (
            rest and normalised(answer.value) not in self.keys
        ):
            return None
        listed = (
            rest and all(len(each.split()) < 4 for each in rest.split("\n")[:2]) and rest[0] != "\n"
        )
        return answer._replace(sure=not listed)

    def alone(self, line: str) -> Answer | None:
        """A last line is read as the closing sentence."""
        return None

    def in_prose(self, text: str) -> Answer | None:
        """A long reply gives its answer in its closing sentence. Its first may be only a start."""
        if len(text) <= 300:
            return self._passage(text)
        closing = closing_sentence(text)
        answer = Answer(closing[:200], undressed(closing), strict=False)
        if self.beside_key(answer).right:
            return answer
        stop = SENTENCE_END.search(text, 0, 300)
        first = text[: stop.end() if stop else 300].strip()
        sure = bool(re.match(r"(?i)\W{0,3}(?:yes|no|true|false)\W{0,2}[,.!]", first))
        return Answer(first[:200], first, strict=False, sure=sure) if first else None

    def same(self, one: Answer, other: Answer) -> bool:
        """Two wordings conflict only if neither holds the other, and just one is the key."""
        first, second = (normalised(each.value) for each in (one, other))
        alike = self.beside_key(one).right == self.beside_key(other).right
        return alike or f" {first} " in f" {second} " or f" {second} " in f" {first} "

    def beside_key(self, answer: Answer) -> Reason:
        if answer.value not in self.reasons:
            self.reasons[answer.value] = self._reason(answer.value)
        return self.reasons[answer.value]

    def _reason(self, text: str) -> Reason:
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
        words = loose_words(text)
        if any(form.words == words and form.whole for form in known):
            return Reason.EQUIVALENT
        otherwise = Reason.UNLIKE
        for form in known:
            if not (span := forms.find(form, words)):
                continue
            if form.words != words:
                letter = len(form.words) == 1 and re.fullmatch("[a-z]", form.words[0])
                if letter or self._asked().issuperset(set(form.words) - forms.SMALL):
                    continue
                if _is_part_of_more(text, words, span) or _is_denied(text, words, span, form):
                    continue
                if _is_one_guess(text, form, known):
                    continue
                if self.wary and _says_more(text, words, span, form, known):
                    otherwise = otherwise if is_code(text) else Reason.EXTENDED
                    continue
            exact = form.whole and words[slice(*span)] == form.words
            return Reason.CONTAINED if exact else Reason.CLOSE
        if len(words) < 10 and "?" not in text:
            shared = (form for form in known if not set(words).isdisjoint(form.words))
            if any(forms.is_core(form, words) for form in shared):
                return Reason.CLOSE
        return otherwise

    def _asked(self) -> frozenset[str]:
        return _words_in(self.key.question[-1000:])


@lru_cache(maxsize=1024)
def _words_in(question: str) -> frozenset[str]:
    return frozenset(loose_words(question))


def _says_more(
    text: str, words: Words, span: tuple[int, int], form: Form, known: list[Form]
) -> bool:
    held = words[slice(*span)]
    if len(held) > len(form.words) and "".join(held) != "".join(form.words):
        return True  # John Quincy Adams is not John Adams
    if len(held) < len(words) and form.listed and forms.SMALL.isdisjoint(words):
        return True
    return len(held) < len(words) and (is_code(text) or is_extended(text, words, span, form, known))


def _is_part_of_more(text: str, words: Words, span: tuple[int, int]) -> bool:
    """York in New York, Rocky in Rocky II, or a sequence that goes on."""
    start, end = span
    before, after = words[start - 1] if start else "", words[end] if end < len(words) else ""
    if before in forms.QUALIFIERS:
        return True
    if after in forms.SEQUELS and re.search(rf"(?i)[a-z],? {after}\b(?![.,]\d)", text):
        return True
    if _HAN.match(before) and _HAN.match(words[start]):
        return before not in "是为為在的叫于於了"
    return 3 < end - start < len(words) and text.islower() and forms.SMALL.isdisjoint(words)


def _is_denied(text: str, words: Words, span: tuple[int, int], form: Form) -> bool:
    """Whether the key's own clause denies it, doubts it or sets it aside."""
    before, after = words[max(span[0] - 2, 0) : span[0]], words[span[1] : span[1] + 1]
    if "or" in (*before[-1:], *after) or not _SET_ASIDE.isdisjoint(before):
        return True

    def doubts(passage: str) -> bool:
        low = re.sub(r'"[^"]*"', "", passage.lower())  # a title may say anything
        own = " ".join(form.words).replace("n t", "n't")
        return bool(_DOUBT.search(low)) or any(each not in own for each in DENIAL.findall(low))

    if not doubts(text):
        return False
    clauses = [each for sentence in sentences(text) for each in _CLAUSE.split(sentence)]
    holding = [each for each in clauses if forms.find(form, loose_words(each))]
    return not holding or any(map(doubts, holding))


def _is_one_guess(text: str, form: Form, known: list[Form]) -> bool:
    """Whether the key is in a list, most of which is not accepted."""
    parts = re.split(r",|\n| and | or ", text)
    if len(parts) < 3:
        return False
    items = [each for each in map(loose_words, parts) if each]
    brief = [each for each in items if len(each) <= len(form.words) + 1]
    only_list = len(brief) == len(items) == 3 and brief[0] != form.words  # not "Austin, Texas, USA"
    if not ((len(brief) > 3 or only_list) and any(forms.find(form, each) for each in brief)):
        return False
    return 2 * sum(any(forms.find(other, each) for other in known) for each in brief) < len(brief)

"""Reading an expression from a reply, and setting it beside a key that is one."""

import re
from collections.abc import Sequence

from scorecheck.marking import maths_process
from scorecheck.marking.latex import FUNCTIONS, as_latex
from scorecheck.marking.marks import AnswerKey, Reason
from scorecheck.marking.markup import undressed, without_markdown
from scorecheck.marking.reading import Answer
from scorecheck.marking.statements import LONGEST, closing_sentence, sentences
from scorecheck.marking.words import DENIAL

_WORD = re.compile(
    rf"(?<![\\A-Za-z])(?!(?:{FUNCTIONS}|and|rac)\b)[A-Za-z]{{3,}}|[\u0400-\u1fff\u3040-\ud7ff]"
)
_TEXT = re.compile(r"\\(?:text\w{0,2}|mathrm|mbox|operatorname|begin|end) ?\{[^{}]*\}")
_SIGN = re.compile(
    r"\\[A-Za-z{]|[\^=<>\u221a\u03c0\u221e\u2264\u2265\u00b1\u00d7\u222a]|[\w)] ?[*+] ?[\w(]|"
    r"(?:\b[a-z]|\d[a-z]|\)) ?[-/] ?(?:[\d(]|[a-z]\b)|\d ?[-/] ?(?:\(|\d*[a-z]\b)|^-\d*[a-z]$|"
    rf"\d ?, ?[-\d]|^[(\[{{].*,.*[)\]}}]$|\b(?:{FUNCTIONS}) ?\(|^\d+[abinxyz]$|"
    rf"\d ?: ?\(|\d ?pi\b|\d!\}}"
)
_SPAN = re.compile(
    r"\$\$([^$]+)\$\$|(?<!\\)\$([^$]+)\$|\\\((.{1,300}?)\\\)|\\\[(.{1,300}?)\\\]", re.S
)
_ALTERNATIVES = re.compile(r"\bor\b")


def is_expression(text: str) -> bool:
    r"""Whether a short text is maths, rather than words, a date or a name.

    >>> [is_expression(each) for each in ("k*(k-1)/2", r"\text{yes}", "1939-1945", "C++")]
    [True, False, False, False]
    """
    if len(text) > LONGEST or not _SIGN.search(text):
        return False
    bare = _TEXT.sub(" ", text.partition(" for all ")[0])
    if len(_WORD.findall(bare)) > ("\\" in bare):  # in LaTeX, three letters may be a product
        return False
    return bool(_SIGN.search(undressed(text)) and (_SIGN.search(bare) or "\\begin" in text))


def expression_in(text: str) -> str:
    """What a statement gives, without the words around it where the maths is set apart."""
    text = without_markdown(text)
    text = next(iter(sentences(text)), "") if ". " in text and "\\right." not in text else text
    spans = list(_SPAN.finditer(text))
    if len(spans) == 1 and not re.search(r"\d|\\|\b(?:not|or)\b", _SPAN.sub("", text)):
        text = spans[0][spans[0].lastindex or 0]
    return text.strip().rstrip(".\u3002").strip()


def compared(key: str, given: str) -> Reason:
    wanted, written = as_latex(key), as_latex(given)
    if wanted.replace(" ", "") == written.replace(" ", ""):
        return Reason.STATED
    reason = maths_process.compared(wanted, written)
    worded = any(
        _WORD.search(undressed(each)) for each in (wanted, written) if "\\begin" not in each
    )
    return Reason.UNLIKE if worded and reason is Reason.OTHER else reason  # words are not products


def beside_any(given: str, keys: Sequence[str]) -> Reason:
    reasons = [compared(key, given) for key in keys]
    unsure = (reason for reason in reasons if reason.right is None)
    return next((reason for reason in reasons if reason.right), next(unsure, Reason.OTHER))


class Maths:
    """An answer's value is the text of an expression."""

    has_steps = True
    is_definite = True

    def __init__(self, key: AnswerKey) -> None:
        self.key = key

    def stated(self, text: str) -> Answer | None:
        expression = expression_in(text)
        wordy = _WORD.search(expression) and not re.search(r"[\d\\=^]", expression)
        if not expression or wordy or len(_WORD.findall(_TEXT.sub("", as_latex(expression)))) > 2:
            return None
        return Answer(expression[:200], expression, working="=" in expression and "$" in text)

    def opening(self, text: str) -> Answer | None:
        line = text[: LONGEST + 1].partition("\n")[0]
        if len(line) > LONGEST or len(sentences(line)) > 1:
            return None
        if _WORD.search(_TEXT.sub("", as_latex(without_markdown(line)))):
            return None
        answer = self.stated(line)
        if answer is None or line == text:
            return answer
        return None if "=" in line else answer._replace(sure=False)  # it may be a first step

    def alone(self, line: str) -> Answer | None:
        is_value = "=" not in line and re.search(r"\d|\\[a-z]", line) and line[0] not in "+-*"
        return self.opening(line) if is_value or line.startswith("**") else None

    def in_prose(self, text: str) -> Answer | None:
        sentence = closing_sentence(text)
        spans = list(_SPAN.finditer(sentence))
        if DENIAL.search(sentence.lower()) or _ALTERNATIVES.search(_SPAN.sub("", sentence)):
            return None
        if spans:
            expression, rest = spans[-1][spans[-1].lastindex or 0], sentence[spans[-1].end() :]
        else:
            expression, rest = re.split(r"\b(?:is|are|equals|get)\b", sentence)[-1].rstrip("."), ""
            if not re.search(r"[\d\\]", expression) or _WORD.search(_TEXT.sub("", expression)):
                return None
        concludes = len(sentence) >= len(text) - 4 or re.match(r"So|Therefore|Thus|Hence", sentence)
        sure = bool(concludes) and len(spans) < 2 and len(rest.strip("*. ")) < 1
        return Answer(expression.strip()[:200], expression, strict=False, sure=sure)

    def same(self, one: Answer, other: Answer) -> bool:
        return compared(one.value, other.value) is not Reason.OTHER

    def beside_key(self, answer: Answer) -> Reason:
        return beside_any(answer.value, self.key.answers)

"""The numbers that a text holds, as the main languages write them."""

import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from scorecheck.marking.markup import undressed


class Numeral(NamedTuple):
    start: int
    end: int
    value: Fraction  # as English reads it
    other: Fraction | None = None  # if a decimal comma makes it another number, as in 35.000
    percent: bool = False
    places: int = 0  # after the decimal mark


_UNITS = "zero one two three four five six seven eight nine ten eleven twelve"
_TEENS = "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
ENGLISH = {word: n for n, word in enumerate(f"{_UNITS} {_TEENS}".split())}
ENGLISH |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
# Many of these are other words too, so one counts only as a whole answer.
_SMALL = {
    word: n
    for words in (
        _UNITS,
        "cero uno dos tres cuatro cinco seis siete ocho nueve diez once doce",
        "zéro un deux trois quatre cinq six sept huit neuf dix onze douze",
        "null eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
        "zero um dois três quatro cinco seis sete oito nove dez onze doze",
        "zero uno due tre quattro cinque sei sette otto nove dieci undici dodici",
        "ноль один два три четыре пять шесть семь восемь девять десять",
        "صفر واحد اثنان ثلاثة أربعة خمسة ستة سبعة ثمانية تسعة عشرة",
        "शून्य एक दो तीन चार पांच छह सात आठ नौ दस",
        "영 하나 둘 셋 넷 다섯 여섯 일곱 여덟 아홉 열",
        "零 一 二 三 四 五 六 七 八 九 十",
    )
    for n, word in enumerate(words.split())
    if word not in ("null", "once")
}
_SCALES = {
    word: 10**power
    for power, words in {
        2: "hundred",
        3: "thousand mil mille mila tausend тысяча тысячи тысяч тыс ألف آلاف हज़ार हजार",
        5: "lakh lakhs लाख",
        6: "million millions millón millones millionen milhão milhões milione milioni миллион "
        "миллиона миллионов млн مليون",
        7: "crore crores करोड़",
        9: "billion milliard milliards milliarde milliarden miliardo miliardi bilhão bilhões "
        "миллиард миллиарда миллиардов млрд مليار",
        12: "trillion",
    }.items()
    for word in words.split()
}
_HAN_DIGITS = {char: n % 10 for n, char in enumerate("零一二三四五六七八九\u3007")} | {
    "两": 2,
    "兩": 2,
}
_HAN_SCALES = {
    char: 10**power
    for chars, power in {"十십": 1, "百백": 2, "千천": 3, "万萬만": 4, "亿億억": 8}.items()
    for char in chars
}
_HAN_DIGIT, _HAN_SCALE = "".join(_HAN_DIGITS), "".join(_HAN_SCALES)
_HAN = re.compile(
    rf"(?:(?:[\d.]{{1,9}}|[{_HAN_DIGIT}]{{1,2}}|(?=十))[{_HAN_SCALE}]{{1,2}}(?: (?=\d))?){{1,8}}"
    rf"(?:\d{{1,4}}|[{_HAN_DIGIT}]{{1,2}})?|(?<![^\s是为為は:])[{_HAN_DIGIT}](?=[个個人本只つ\u3002]|$)"
)
_WORD = "|".join(sorted(ENGLISH, key=len, reverse=True))
_SPELT = re.compile(
    rf"(?i)\b(?!one (?:of|that|which|who|another)\b)(?<!no )(?<!the )"
    rf"(?:{_WORD})\b(?:(?:[ -]|(?<=[dn]) and )(?:{_WORD}|hundred|thousand|million|billion)\b)"
    r"{0,12}"
)
_NUMERAL = re.compile(
    r"(?=[-\d$\u20ac\u00a3\u00a5\u20b9.mn])(?<![0-9A-Za-z_.^\u0400-\u04ff])"
    r"(?P<sign>(?<![)%])-|minus |negative )?[$\u20ac\u00a3\u00a5\u20b9]?(?P<inner>-)?"
    r"(?P<digits>[1-9]\d{0,2}(?:[ ']\d{3}(?!\d)){1,8}(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+)"
    r"(?:[eE](?P<e>[-+]?\d{1,3})\b"
    r"| ?(?:\\times|\\cdot|[x*\u00d7\u00b7]) ?10\^[{(]?(?P<power>[-+]?\d{1,3})(?!\d)[})]?"
    r"|(?: (?P<part>\d+))? ?/ ?(?P<under>\d+)(?![\d^]|\.\d))?"
    r"(?P<percent> ?(?:%|percent\b|per cent\b))?(?: (?P<word>[^\s\d.,;:!?)]{3,11}))?"
)
_GROUPED = {
    mark: re.compile(rf"[1-9]\d{{0,2}}(?:(?:\{mark}\d\d)*\{mark}\d{{3}})+(?:\{point}\d+)?")
    for mark, point in (",.", ".,")
}
_FRACTION = re.compile(r"(?<![\w}])(\d+ ?)?\\[dt]?frac(?:\{(-?\d+)\}|(\d))(?:\{(\d+)\}|(\d))")
_VULGAR = re.compile("[\u00bc-\u00be\u2150-\u215e]")
_RAISED = re.compile("[\u207b\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+")


def in_digits(text: str) -> str:
    """A short text, undressed, with its fractions, powers and Han numerals in plain digits."""
    text = undressed(text)
    if "frac" in text:
        text = _FRACTION.sub(
            lambda m: f"{m[1].strip() + ' ' if m[1] else ''}{m[2] or m[3]}/{m[4] or m[5]}", text
        )
    if text.isascii():
        return text
    text = _VULGAR.sub(lambda m: " " + undressed(unicodedata.normalize("NFKC", m[0])), text)
    text = _RAISED.sub(lambda m: "^" + undressed(unicodedata.normalize("NFKC", m[0])), text)
    return re.sub(r"(?:负|負|マイナス)(?=\d)", "-", _HAN.sub(_han, text)).strip()


def _han(found: re.Match[str]) -> str:
    total = group = last = Fraction(0)
    for part in re.findall(r"\d+(?:\.\d+)?|[^ .]", found[0]):
        if (scale := _HAN_SCALES.get(part)) is None:
            last = Fraction(_HAN_DIGITS.get(part, part))
        elif scale < 10_000:
            group, last = group + (last or 1) * scale, Fraction(0)
        else:
            total += (group + last) * scale if group + last else total * (scale - 1)
            group = last = Fraction(0)
    return shown(total + group + last)


def spelt_in_digits(text: str) -> str:
    """
    >>> spelt_in_digits("two hundred and forty-one eggs"), spelt_in_digits("Sieben.")
    ('241 eggs', '7')
    """
    if (small := _SMALL.get(text.lower().rstrip(".\u3002\u0964"))) is not None:
        return str(small)
    return _SPELT.sub(_spelt, text)


def _spelt(found: re.Match[str]) -> str:
    total = group = 0
    for word in re.split(r" and |[ -]", found[0].lower()):
        if word == "hundred":
            group *= 100
        elif word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        elif word not in ENGLISH or (group % 100 and (group % 10 or ENGLISH[word] > 9)):
            return found[0]  # "one two" is no number
        else:
            group += ENGLISH[word]
    return str(total + group)


def _readings(digits: str) -> list[Fraction]:
    if digits.isdigit():
        return [Fraction(int(digits))]
    digits, found = digits.replace(" ", "").replace("'", ""), []
    for mark, point in (",.", ".,"):
        if _GROUPED[mark].fullmatch(digits) or (mark not in digits and digits.count(point) < 2):
            found.append(Fraction(digits.replace(mark, "").replace(point, ".")))
    return found


def numerals(text: str) -> Iterator[Numeral]:
    """Those in a text that is `in_digits`. What is no number, such as 1.2.3 or 1/0, is left out."""
    for found in _NUMERAL.finditer(text):
        sign, inner, digits, e, power, part, under, percent, word = found.groups()
        if len(found[0]) > 200 or (under and not int(under)) or not (values := _readings(digits)):
            continue
        scale = _SCALES.get(word.lower(), 1) if word else 1
        if part:
            values = [value + Fraction(int(part), int(under)) for value in values]
        elif under or e or power:
            values = [
                value / int(under or 1) * Fraction(10) ** int(e or power or 0) for value in values
            ]
        if sign or inner or scale > 1:
            values = [value * (-scale if sign or inner else scale) for value in values]
        end = found.start("word") - 1 if word and scale == 1 else found.end()
        other = values[1] if values[1:] and values[1] != values[0] else None
        places = len(digits.partition(".")[2])
        yield Numeral(found.start(), end, values[0], other, bool(percent), places)


def key_numeral(key: object) -> Numeral | None:
    """The number that a key is. One such as "1,5" or "100 200" may be a list, and is not."""
    if isinstance(key, bool) or not isinstance(key, str | int | float):
        return None
    text = str(key)
    if len(text) < 20 and text.isascii() and text.isdigit():
        return Numeral(0, len(text), Fraction(int(text)))
    if text[:2].isalpha():
        return None
    text = in_digits(text[:250]).rstrip(".$ *")
    if not re.fullmatch(r"[-+$\u20ac\u00a3\d.,/eE]+ ?%?", text):
        return None
    found = next(numerals(text), None)
    if found is None or found.start or found.end < len(text):
        return None
    listed = "," in text and not _GROUPED[","].fullmatch(text.strip("-$\u20ac\u00a3% "))
    return None if listed or text.count(".") > 1 else found


def as_number(key: object) -> Fraction | None:
    """The number that a text is, but for its currency, commas, per cent sign and full stop.

    >>> as_number("$1,250.00.")
    Fraction(1250, 1)
    """
    found = key_numeral(key)
    return found.value if found else None


def shown(value: Fraction) -> str:
    whole = value.denominator == 1 or abs(value) > 10**300
    return str(int(value)) if whole else f"{float(value):.10g}"

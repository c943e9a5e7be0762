"""Plain arithmetic in prose, checked exactly.

A statement is called wrong only if no ordinary reading makes it hold and nothing around it hints
at another meaning: algebra, units, dates, ranges, another base, a supposition. Otherwise it is left
unchecked, so slips are missed rather than invented.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from scorecheck.stats.exact.expressions import NUMBER, Value, last_place, value_of

_SPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\s*\n[ &]*(?==)|(?<=[+=\u00d7])\n", " "),
        (r"(?m)^[ \t]*(?:[-*\u2022]|\d{1,2}[.)])[ \t]+", ""),  # a list's marks
        (r"(?<=\d) ?\*\* ?(?=\d)", "^"),
        (r"\\(?:left|right)\b|\*\*|\\(?=[$%])|\\[,!]|&(?= ?=)", ""),
        (r"\{,\}", ","),
        (r"\\(?:text|mathrm|textbf|boxed)\{([^{}]*)\}", r" \1 "),
        (r"\^\{(-?\d+)\}", r"^(\1)"),
        (r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r" ((\1)/(\2))"),
        (r"\\[()\[\]]|[$\u20ac\u00a3\u00a5]", ""),
        (r"\\(?:times|cdot)(?![a-z])|[\u00d7\u00b7\u22c5]|(?<=[\d%)]) [xX] (?=\.?\d)", " * "),
        (r"\\div(?![a-z])|\u00f7", " / "),
        (r"[\u2212\u2013]", "-"),
        (r"[ \t\u00a0]+", " "),
    )
]
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.S)
_CALCULATOR = re.compile(r"<<([^<>\n]*)>>")
_RUN = re.compile(rf"(?:{NUMBER}|[-+*/^%()= ])+")
_ALONE = re.compile(rf"-?({NUMBER}) ?(%?)")

# What may stand before and after a statement without being a part of it.
_OPENS = re.compile(r"(?:^|[^\W\d_]{2}[:,;.]? |[:,;.] |[^\W\d]:|\b[aI] )$")
_CLOSES = re.compile(r" ?$|[.,;:](?!\d|\.)| [^\W\d_]{2}")
_OPERATES_BEFORE = re.compile(
    r"(?i)(?:\b(?:times|plus|minus|by|over|twice|double|triple|half|than|from|sqrt|root|log|ln|exp"
    r"|sin|cos|tan|negative|squared?|cubed?|choose|per|pi|add|adding|subtract|subtracting)"
    r"|(?<!total)(?<!sum)(?<!cost)(?<!profit)(?<!price)(?<!weight) of"
    r"|^of|\\[a-z]+|\d \w+ and|\d (?:and|to|or|in))"
    r":? $"
)
_OPERATES_AFTER = re.compile(
    r"(?i)(?: [a-z/]+){0,3} ?(?:[-+*=^] ?[\d(]|\( ?\d)|(?: [a-z]+)?,?(?: and)? \d"
    r"| (?:times|plus|minus|divided|multiplied|over|out|squared|cubed|factorial|pi|sqrt|and a"
    r"|and one|[ap]m|noon|midnight|half|halves|(?:hundred|thousand|[a-z]+illion|dozen|third|quarter"
    r"|(?!month)[a-z]+th)s?)\b"
)
_UNIT = re.compile(
    r"(?i) (?:sec|min|h(?:ou)?r|day|week|month|year|decade|cent|dollar|percent|inch|f(?:ee|oo)?t"
    r"|yard|mile|[kcm]m\b|kilo|milli|met[er]|lit[er]|ml\b|gram|[km]g\b|ton|pound|lb|ounce|oz\b|cup"
    r"|pint|quart|gallon|[kmgt]b\b|kw|pair|square|cubic)"
)
_FACTORS = (2, 3, 4, 7, 8, 10, 12, 16, 24, 30, 36, 52, 60, 100, 365, 1000, 1024, 3600, 5280, 10**6)
_UNASSERTED = re.compile(
    r"(?i)\?|n't\b|\b(?:not|never|no|false|wrong|incorrect\w*|untrue|mistake\w*|error|impossible"
    r"|contradict\w*|absurd|suppose|assum\w+|whether|claims?|says?|said|if|approx\w*|roughly)\b"
)
_OTHER_RULES = re.compile(
    r"(?i)(?:\b|\\[pb])(?:mod|modulo|modular|binary|octal|hex\w*|xor|boolean|base[- ](?:\d+|two)"
    r"|congruen\w+|finite field)\b"
)
_DATE = re.compile(r"(?<![\d.,])(?:0\d|\d+([-/])\d+\1\d{4}|[1-9]\d{0,2}\.\d{3}(?!\d))")


class Equation(NamedTuple):
    statement: str
    holds: bool
    value: str  # what its left side comes to
    whole: bool = False  # the step says nothing else


def check_steps(steps: Sequence[str], question: str = "") -> list[list[Equation]]:
    """The statements in each step that could be checked.

    >>> [[c.holds for c in step] for step in check_steps(["So 3 * 4 + 1 = 14.", "x + 1 = 3"])]
    [[False], []]
    """
    ordinary = not any(_OTHER_RULES.search(text) for text in (question, *steps))
    found = []
    for number, step in enumerate(steps, 1):
        text = _CODE.sub("\n", step) if "=" in step else ""
        lines = [*_CALCULATOR.findall(text), *_plain(_CALCULATOR.sub("", text)).split("\n")]
        equations = [
            check
            for place, line in enumerate(lines, 1)
            for check in _in_line(line.strip(), cut=(number, place) == (len(steps), len(lines)))
            if check.holds or ordinary
        ]
        whole = not re.search(r"[^\W\d]", _plain(step)) if equations else False
        found.append([check._replace(whole=whole) for check in dict.fromkeys(equations)])
    return found


def _plain(text: str) -> str:
    text = re.sub(r"[ \t\u00a0]+", " ", text)
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    return text


def _in_line(line: str, *, cut: bool) -> Iterator[Equation]:
    """``cut`` says that the text ends with this line, perhaps in the middle of a number."""
    for run in _RUN.finditer(line):
        if "=" not in run[0] or "==" in run[0]:
            continue
        start = run.start() + len(run[0]) - len(run[0].lstrip())
        before, after = line[max(0, start - 200) : start], line[run.end() :][:200]
        after = f" {after}" if run[0].endswith(" ") else after
        sides = [side.strip() for side in run[0].split("=")]
        opened = bool(_OPENS.search(before)) and not _OPERATES_BEFORE.search(before)
        if sides[0].startswith("(") and sides[0].count("(") > sides[0].count(")"):
            sides[0] = sides[0][1:]  # the whole statement is in brackets
            if sides[-1].endswith(")"):
                sides[-1] = sides[-1][:-1]
        opened &= not (sides[0].startswith("-") and before)
        closed = bool(_CLOSES.match(after)) and not _OPERATES_AFTER.match(after)
        sentence = re.split(r"[.!] ", before)[-1] + " " + re.split(r"[.!] (?!No\b|Wait)", after)[0]
        for place, (left, right) in enumerate(pairwise(sides), 2):
            last = place == len(sides)
            if not (found := _compared(left, right, last=last)):
                continue
            holds, value, claimed = found
            clear = (opened or place > 2) and (closed or not last)
            doubt = not holds and (
                _UNASSERTED.search(sentence)
                or _means_something_else(left, right, value, claimed, after if last else "")
                or (cut and last and not after and _may_be_cut(right, value))
            )
            if clear and not doubt:
                yield Equation(f"{left} = {right}", holds, _shown(value.exact))


def _readings(side: str) -> list[Value]:
    """A side's values: as written; with ``1/2`` as one number; with percentages in points."""
    tight = re.sub(r"(?<![\d.,^])(\d+/\d+)(?![\d.,^%])", r"(\1)", side)
    ways = dict.fromkeys((side, tight, side.replace("%", "")))
    return [value for way in ways if (value := value_of(way))]


def _compared(left: str, right: str, *, last: bool) -> tuple[bool, Value, Value] | None:
    """Whether the equation holds, and both sides' values. None if it is no calculation."""
    if _ALONE.fullmatch(left.strip("()")) or not (value_of(left) and value_of(right)):
        return None
    values, claims = _readings(left), _readings(right)
    step = last_place(alone[1]) if (alone := _ALONE.fullmatch(right)) else Fraction(0)
    steps = [step / 100, step] if alone and alone[2] else [step] * len(claims)
    pairs = list(zip(claims, steps, strict=True))
    # In "3 + 4 = 7 * 2 = 14", each result is carried on to the next operation.
    carried = re.match(rf"(-?(?:{NUMBER})) ?(%?) ?[-+*/^]", right)
    if carried and (first := value_of(carried[1] + carried[2])):
        near = any(abs(v.exact - first.exact) < last_place(carried[1]) for v in values)
        if near and not any(v.exact == claim.exact for v in values for claim in claims):
            return None if last else (True, values[0], first)
    for value in values:
        for claim, unit in pairs:
            gap = abs(value.exact - claim.exact)
            if gap <= unit / 2 or gap <= abs(value.exact) * Fraction(unit < 1, 10**14):
                return True, value, claim
    for value in values:  # rounded the other way, or from figures that were rounded themselves
        for claim, unit in pairs:
            if abs(value.exact - claim.exact) < unit + value.slack + claim.slack:
                return None
    return False, values[0], claims[0]


def _means_something_else(left: str, right: str, value: Value, claimed: Value, after: str) -> bool:
    exact, claim = value.exact, claimed.exact
    both = f"{left} = {right}"
    digits = right.replace(",", "")
    zeros = 10 ** (len(digits) - len(digits.rstrip("0"))) if digits.isdigit() else 0
    rounded = zeros >= (100 if exact.denominator == 1 else 10) and abs(exact - claim) <= zeros / 2
    factors = _FACTORS if _UNIT.match(after) else (100,) if "%" in both else ()
    place = last_place(right) if _ALONE.fullmatch(right) and "." in right else 0
    return bool(
        rounded
        or any(abs(c - claim) <= place for f in factors for c in (exact * f, exact / f))
        or _DATE.search(both)  # or a thousands point, as in 1.500
        or (re.fullmatch(r"[\d.,]+%? ?- ?[\d.,]+%?", left) and exact < 0 <= claim)  # a range
        or (re.fullmatch(r"[()]*\d+[()]*/[()]*\d+[()]*", left) and exact <= 1 < claim)  # a part
        or left in ("24/7", "50/50")
        or ("%" in left and re.search(r"[-+]", left))  # 100 + 10% may be 110
        or re.search(r"/ ?[\d.,]+ ?\(|[\d)] \(", both)  # 6/2(1+2), or a remark, or a mixed number
    )


def _may_be_cut(right: str, value: Value) -> bool:
    return not _ALONE.fullmatch(right) or _shown(value.exact).startswith(right.replace(",", ""))


def _shown(value: Fraction) -> str:
    if value.denominator == 1 and abs(value) < 10**30:
        return str(value)
    return f"{Decimal(value.numerator) / value.denominator:.10g}"

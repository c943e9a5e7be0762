"""The exact value of an arithmetic expression. Its text is parsed, and never evaluated."""

import ast
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
MOST_CHARACTERS, MOST_DIGITS, MOST_BITS = 400, 40, 4000
_OPERATIONS: dict[type, Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class Value(NamedTuple):
    exact: Fraction
    slack: Fraction  # how far it could be off if its decimals were themselves rounded


def bits(number: Fraction) -> int:
    return max(abs(number.numerator), number.denominator).bit_length()


def last_place(number: str) -> Fraction:
    """What one in its last written digit is worth."""
    return Fraction(1, 10 ** len(number.partition(".")[2]))


def value_of(expression: str) -> Value | None:
    """The value of numbers, ``+ - * / ^``, ``%`` and brackets. None for anything else.

    >>> value_of("2(1,000 + 1/2) * 10%").exact
    Fraction(2001, 10)
    >>> value_of("9^9^9") is None
    True
    """
    written = re.findall(NUMBER, expression)
    if not 0 < len(expression) <= MOST_CHARACTERS or any(len(n) > MOST_DIGITS for n in written):
        return None
    places = iter(range(len(written)))
    shape = re.sub(NUMBER, lambda _: f" n{next(places)} ", expression)
    if re.search(r"[^-+*/^%()\d,. ]|\*\*", expression) or "." in shape:
        return None
    numbers = {f"n{i}": Fraction(n.replace(",", "")) for i, n in enumerate(written)}
    shape = re.sub(r"(n\d+) +%", r"(\1 / hundred)", shape)
    shape = re.sub(r"(?<=[\d)]) *\(", " * (", shape).replace("^", "**")
    try:
        tree = ast.parse(shape.strip(), mode="eval").body
        exact = _walk(tree, numbers | {"hundred": Fraction(100)})
        slack = Fraction(0)
        for (name, number), text in zip(numbers.items(), written, strict=True):
            if "." in text and text[-1] not in "05":
                moved = {name: number + last_place(text), "hundred": Fraction(100)}
                slack += abs(_walk(tree, numbers | moved) - exact)
    except (SyntaxError, ValueError, ZeroDivisionError, RecursionError, MemoryError):
        return None
    return Value(exact, slack)


def _walk(node: ast.expr, numbers: dict[str, Fraction]) -> Fraction:
    match node:
        case ast.Name(id=name):
            return numbers[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_walk(operand, numbers)
        case ast.BinOp(left=left, op=ast.Pow(), right=right):
            base, power = _walk(left, numbers), _walk(right, numbers)
            if power.denominator == 1 and bits(base) * abs(power) <= MOST_BITS:
                return Fraction(base**power.numerator)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATIONS:
            return _OPERATIONS[type(op)](_walk(left, numbers), _walk(right, numbers))
    raise ValueError("not plain arithmetic")

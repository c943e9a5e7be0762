"""A user's formulas over named values, in exact fractions. They are parsed, and never run."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from scorecheck.stats.exact.expressions import MOST_BITS, MOST_CHARACTERS, bits

Value = Fraction | bool | str


class FormulaError(ValueError):
    """Its message completes a sentence that starts with the formula."""


def _whole(number: Fraction) -> int:
    if number.denominator != 1:
        raise FormulaError(f"needs a whole number where it has {number}")
    return number.numerator


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if bits(base) * abs(_whole(exponent)) > MOST_BITS:
        raise FormulaError("has a power that is too large")
    return Fraction(base**exponent.numerator)


def rounded(number: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Round as at school: halves go away from zero."""
    scale = _power(Fraction(10), places)
    return (1 if number > 0 else -1) * math.floor(abs(number) * scale + Fraction(1, 2)) / scale


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "gcd": lambda a, b: math.gcd(_whole(a), _whole(b)),
    "lcm": lambda a, b: math.lcm(_whole(a), _whole(b)),
    "max": max,
    "min": min,
    "round": rounded,
    "whole": lambda number: number.denominator == 1,
}
_OPERATIONS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod,
    ast.Pow: _power, ast.USub: operator.neg, ast.UAdd: operator.pos,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip
_SHAPES = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Name, ast.Load)


class Formula:
    """Dividing by zero raises ZeroDivisionError, and any other fault FormulaError.

    >>> Formula("0.1 * a^2 if a > 2 else 'few'")({"a": Fraction(3)})
    Fraction(9, 10)
    """

    def __init__(self, text: str) -> None:
        self.text = text
        if len(text) > MOST_CHARACTERS:
            raise FormulaError(f"is longer than {MOST_CHARACTERS} characters")
        source = re.sub(r"""('[^']*'|"[^"]*")|\^""", lambda m: m[1] or "**", " ".join(text.split()))
        try:
            self.tree = ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            why = getattr(error, "msg", "it cannot be parsed")
            raise FormulaError(f"is not a formula ({why})") from None
        nodes = list(ast.walk(self.tree))
        for node in nodes:
            if not _allowed(node):
                raise FormulaError("uses something that formulas do not have")
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        self.names = {n.id for n in nodes if isinstance(n, ast.Name) and n not in called}

    def __call__(self, values: Mapping[str, Value]) -> Value:
        try:
            return _walk(self.tree, values)
        except RecursionError:
            raise FormulaError("is nested too deeply") from None


def _allowed(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id=name), keywords=[]):
            return name in FUNCTIONS
        case ast.Constant(value=float(number)):
            return math.isfinite(number)
        case ast.Constant(value=value):
            return isinstance(value, int | str)
    return isinstance(node, (*_SHAPES, ast.And, ast.Or, ast.Not, *_OPERATIONS))


def exact(value: float | str) -> Value:
    """A number as it was written, so that 0.1 is a tenth."""
    return value if isinstance(value, bool | str) else Fraction(repr(value))


def _walk(node: ast.expr, values: Mapping[str, Value]) -> Value:
    match node:
        case ast.Constant(value=int(value) | float(value) | str(value)):
            return exact(value)
        case ast.Name(id=name):
            return values[name]
        case ast.IfExp(test=test, body=body, orelse=otherwise):
            return _walk(body if truth(_walk(test, values)) else otherwise, values)
        case ast.BoolOp(op=op, values=parts):
            join = all if isinstance(op, ast.And) else any
            return join(truth(_walk(part, values)) for part in parts)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return not truth(_walk(operand, values))
        case ast.UnaryOp(op=op, operand=operand):
            return _apply(_OPERATIONS[type(op)], _walk(operand, values))
        case ast.BinOp(left=left, op=op, right=right):
            return _apply(_OPERATIONS[type(op)], _walk(left, values), _walk(right, values))
        case ast.Compare(left=left, ops=ops, comparators=rest):
            sides = [_walk(part, values) for part in (left, *rest)]
            return all(map(_holds, ops, sides, sides[1:]))
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return _apply(FUNCTIONS[name], *(_walk(each, values) for each in arguments))
    raise AssertionError(node)


def truth(value: Value) -> bool:
    if not isinstance(value, bool):
        raise FormulaError("has a value where it needs a comparison")
    return value


def _holds(op: ast.cmpop, left: Value, right: Value) -> bool:
    if isinstance(left, str) != isinstance(right, str):
        raise FormulaError("compares text with a number")
    return bool(_OPERATIONS[type(op)](left, right))


def _apply(function: Callable[..., Any], *arguments: Value) -> Value:
    if texts := [each for each in arguments if isinstance(each, str)]:
        raise FormulaError(f"does arithmetic on the text {texts[0]!r}")
    try:
        value = function(*(Fraction(each) for each in arguments))
    except TypeError:
        raise FormulaError("gives a function the wrong number of arguments") from None
    if isinstance(value, bool):
        return value
    if bits(number := Fraction(value)) > MOST_BITS:
        raise FormulaError("gives a number that is too large")
    return number


def written(value: Value, places: int | None = None) -> str:
    """Decimals where they end, and otherwise a fraction.

    >>> written(Fraction(-5, 4)), written(Fraction(1, 3)), written(Fraction(5, 2), 2), written(True)
    ('-1.25', '1/3', '2.50', 'yes')
    """
    if not isinstance(value, Fraction):
        return value if isinstance(value, str) else "yes" if value else "no"
    if places is None:
        places = next((n for n in range(13) if (value * 10**n).denominator == 1), None)
    if places is None:
        return str(value)
    units = rounded(value * 10**places).numerator
    whole, part = divmod(abs(units), 10**places)
    sign = "-" if units < 0 else ""
    return f"{sign}{whole}.{part:0{places}}" if places else f"{sign}{whole}"

"""One template: its variables are drawn until the constraints hold, and its answer is computed."""

import keyword
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from random import Random
from string import Formatter
from typing import Any, NoReturn

from scorecheck.core.errors import InputError, suggest
from scorecheck.features.generate import formulas
from scorecheck.features.generate.drawing import Draft, Recipe
from scorecheck.features.generate.formulas import Formula, FormulaError, Value, exact, written

MOST_DRAWS = 20_000  # draws in a row that may break a constraint
FIELDS = ("name", "question", "answer", "wrong", "constraints", "variables", "original")
_FORMULAS = f"Formulas have arithmetic, comparisons, if-else and {', '.join(formulas.FUNCTIONS)}."
_VARIABLES = 'Write a list to pick from, a range as { min = 2, max = 9 }, or a formula as "a + b".'

Values = dict[str, Value]


class _Rejected(Exception):
    """These values make no item; its argument says why."""


def _is_value(value: object) -> bool:
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))


class ItemTemplate:
    def __init__(self, fields: Mapping[str, Any], where: str) -> None:
        self.where = where
        for name in fields:
            if name not in FIELDS:
                hint = f"{suggest(name, FIELDS)} Variables go under [template.variables]."
                self._refuse(f"There is no field {name!r}.", hint)
        for name in ("question", "answer"):
            if name not in fields:
                self._refuse(f"The field {name} is missing.", "docs/generating.md has an example.")
        self.known: list[str] = []
        self.drawn: dict[tuple[str, ...], Callable[[Random], Sequence[Value]]] = {}
        self.derived: dict[str, Formula] = {}
        for names, given in self._table(fields, "variables").items():
            self._declare(names, given)
        if not self.drawn:
            self._refuse("No variable is drawn, so every item would be the same.", _VARIABLES)
        self.answer = self._formula(fields["answer"])
        self.wrong, self.constraints = (
            [self._formula(each) for each in (given if isinstance(given, list) else [given])]
            for given in (fields.get("wrong", []), fields.get("constraints", []))
        )
        if len(self.wrong) > 25:
            self._refuse("There are over 25 wrong options.", "Leave some out.")
        self.parts = self._parts(fields["question"])
        self._check_shown()
        given = self._table(fields, "original")
        self.original = self._original(given) if given else None

    def recipe(self, name: str) -> Recipe:
        return Recipe(name, self.draw, self.original, bool(self.wrong))

    def draw(self, random: Random) -> Draft:
        reasons = Counter[str]()
        for _ in range(MOST_DRAWS):
            values: Values = {}
            for names, pick in self.drawn.items():
                values.update(zip(names, pick(random), strict=True))
            try:
                return self._filled(values, random)
            except _Rejected as rejected:
                reasons[str(rejected)] += 1
        ((reason, times),) = reasons.most_common(1)
        raise InputError(
            f"None of {MOST_DRAWS:,} draws made an item: in {times:,}, {reason}.",
            "Loosen that, or compute one variable from the others.",
            self.where,
        )

    def _filled(self, values: Values, random: Random) -> Draft:
        # Each constraint is tried as soon as it can be, since it may guard a later formula.
        waiting = self._enforce(self.constraints, values)
        for name, formula in self.derived.items():
            values[name] = self._value(formula, values)
            waiting = self._enforce(waiting, values)
        options = [written(self._value(each, values)) for each in (self.answer, *self.wrong)]
        if len(set(options)) < len(options) or not all(map(str.strip, options)):
            raise _Rejected("an answer or option is empty, or the same as another")
        question = "".join(
            text + (written(values[name], places) if name else "")
            for text, name, places in self.parts
        )
        shown = random.sample(options, len(options)) if self.wrong else ()
        return Draft(question.strip(), options[0], tuple(shown))

    def _enforce(self, constraints: list[Formula], values: Values) -> list[Formula]:
        """Returns those that need a value that is still to come."""
        ready = [each for each in constraints if each.names <= values.keys()]
        for constraint in ready:
            if not self._value(constraint, values, formulas.truth):
                raise _Rejected(f"{constraint.text!r} does not hold")
        return [each for each in constraints if each not in ready]

    def _value(
        self, formula: Formula, values: Values, then: Callable[[Value], Value] = lambda v: v
    ) -> Value:
        try:
            return then(formula(values))
        except ZeroDivisionError:
            raise _Rejected(f"{formula.text!r} divides by zero") from None
        except FormulaError as error:
            self._refuse(f"{formula.text!r} {error}.", "Mend it, or narrow its variables.")

    def _table(self, fields: Mapping[str, Any], name: str) -> dict[str, Any]:
        if not isinstance(table := fields.get(name, {}), dict):
            self._refuse(f"The field {name} is not a table.", f"Put it under [template.{name}].")
        return table

    def _declare(self, key: str, given: Any) -> None:
        names = tuple(unicodedata.normalize("NFKC", name.strip()) for name in key.split(","))
        for index, name in enumerate(names):
            taken = name in (*self.known, *names[:index], "answer")
            if taken or not name.isidentifier() or keyword.iskeyword(name):
                hint = "Use letters, digits and _, in a name that nothing else has."
                self._refuse(f"{name!r} cannot name a variable.", hint)
        if isinstance(given, list):
            rows = [each if isinstance(each, list) else [each] for each in given]
            if not rows or any(len(r) != len(names) or not all(map(_is_value, r)) for r in rows):
                hint = 'Write a = [1, 2], or "name, they" = [["Ana", "she"], ["Bo", "he"]].'
                self._refuse(
                    f"The list for {key} is empty, or has an entry that does not fit.", hint
                )
            options = [[exact(value) for value in row] for row in rows]
            self.drawn[names] = lambda random: random.choice(options)
        elif len(names) > 1 or not (isinstance(given, dict) or _is_value(given)):
            self._refuse(f"The variable {key} cannot be read.", _VARIABLES)
        elif isinstance(given, dict):
            self.drawn[names] = self._range(key, given)
        else:
            self.derived[names[0]] = self._formula(given)
        self.known += names

    def _range(self, name: str, given: Mapping[str, Any]) -> Callable[[Random], list[Value]]:
        ends = [given.get("min"), given.get("max"), given.get("step", 1)]
        numbers = [Fraction(repr(n)) for n in ends if type(n) in (int, float) and _is_value(n)]
        if len(numbers) < 3 or given.keys() - {"min", "max", "step"}:
            self._refuse(f"The range of {name} needs numbers named min and max.", _VARIABLES)
        low, high, step = numbers
        if step <= 0 or high < low + step:
            hint = "Give a max that is a step or more above the min. The step is 1 unless given."
            self._refuse(f"The range of {name} has fewer than two values.", hint)
        size = (high - low) // step + 1
        return lambda random: [low + step * random.randrange(size)]

    def _formula(self, given: Any) -> Formula:
        if not _is_value(given):
            self._refuse(f"{given!r:.60} is not a formula.", 'Write it in quotes, as "a + b".')
        try:
            formula = Formula(str(given))
        except FormulaError as error:
            self._refuse(f"{str(given)[:80]!r} {error}.", _FORMULAS)
        for name in sorted(formula.names - {*self.known}):
            hint = f"{suggest(name, self.known)} Text in a formula goes in single quotes."
            self._refuse(f"{given!r} uses {name!r}, which is no variable above it.", hint.strip())
        return formula

    def _parts(self, question: Any) -> list[tuple[str, str | None, int | None]]:
        hint = "Write {name}, or {name:.2f} for two decimals. A literal brace is doubled."
        try:
            parsed = list(Formatter().parse(question))
        except (ValueError, TypeError) as error:
            self._refuse(f"The question cannot be read ({error}).", hint)
        parts = []
        for text, field, style, conversion in parsed:
            name = field and unicodedata.normalize("NFKC", field.strip())
            if name is not None and name not in self.known:
                near = suggest(name, self.known)
                self._refuse(
                    f"The question has {{{name}}}, which is no variable.", f"{near} {hint}"
                )
            if conversion or not re.fullmatch(r"(\.\df)?", style or ""):
                self._refuse(f"The question has a format for {name} that is unknown.", hint)
            parts.append((text, name, int(style[1]) if style else None))
        return parts

    def _check_shown(self) -> None:
        """An answer that hangs on a draw which leaves no trace in the question cannot be right."""

        def sources(names: set[str]) -> set[str]:
            names = set(names)
            for name, formula in reversed(self.derived.items()):
                names |= formula.names if name in names else set()
            return names

        shown = sources({name for _, name, _ in self.parts if name})
        for constraint in self.constraints:  # it may fix a hidden value, as in an equation
            shown |= sources(constraint.names) if "==" in constraint.text else set()
        for names in self.drawn:
            if sources(self.answer.names) & {*names} and not (shown & {*names} or self.wrong):
                cause = f"The answer depends on {names[0]}, which the question does not show."
                self._refuse(cause, f"Put {{{names[0]}}} in the question.")

    def _original(self, given: Mapping[str, Any]) -> Draft:
        names = [name for names in self.drawn for name in names]
        if given.keys() - {"answer"} != {*names} or not all(map(_is_value, given.values())):
            hint = f"Give one value for each of {', '.join(names)}, and perhaps its answer."
            self._refuse("The original does not match the variables that are drawn.", hint)
        try:
            draft = self._filled({name: exact(given[name]) for name in names}, Random(str(given)))
        except _Rejected as rejected:
            self._refuse(f"For the original, {rejected}.", "Mend its values, or the template.")
        if "answer" in given and (published := written(exact(given["answer"]))) != draft.answer:
            cause = f"The original's answer is {published}, and the template gives {draft.answer}."
            self._refuse(cause, "Mend the formula of the answer.")
        return draft

    def _refuse(self, cause: str, hint: str) -> NoReturn:
        raise InputError(cause, hint, self.where) from None

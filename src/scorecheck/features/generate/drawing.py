"""Items from recipes: fresh ones, or originals beside their regenerated copies."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from string import ascii_uppercase
from typing import Any, ClassVar, NamedTuple

from scorecheck.core.checks import Facts
from scorecheck.core.errors import InputError, suggest
from scorecheck.data.items import GENERATED, REGENERATED_FROM, Item, fingerprint

REPEATS = 300  # draws in a row that may give a question already made
_INHERITED = ("subject", "cluster", "weight")

Row = dict[str, Any]  # an item, with any columns of the user's own


class Draft(NamedTuple):
    question: str
    answer: str
    choices: tuple[str, ...] = ()  # the answer among them


class Recipe(NamedTuple):
    """A source of fresh items: a template, or a kind of puzzle."""

    name: str
    draw: Callable[[Random], Draft]
    original: Draft | None = None  # the published item that it was modelled on
    multiple_choice: bool = False


@dataclass(frozen=True, eq=False)
class Generated(Facts):
    needs: ClassVar[str] = "templates, or a built-in family"

    rows: list[Row]
    repeated: Mapping[str, int]  # by recipe, the draws that gave a question already made
    family: str | None  # if it is built in

    @cached_property
    def made(self) -> Counter[str]:
        """The fresh items, by recipe."""
        return Counter(row["recipe"] for row in self.rows if row.get(GENERATED))

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))


class ItemGenerator:
    """No question comes twice. Each item has its own stream, so more items only add to a set."""

    def __init__(self, recipes: Sequence[Recipe], seed: int) -> None:
        self.recipes, self.seed = {recipe.name: recipe for recipe in recipes}, seed
        self.tag = fingerprint(seed)[:6]  # ids tell sets apart, without spelling out the seed
        self.seen: set[tuple[str, frozenset[str]]] = set()
        self.repeated: dict[str, int] = dict.fromkeys(self.recipes, 0)

    def fresh(self, count: int) -> list[Row]:
        """Equal numbers from each recipe, in an order that says nothing about them."""
        recipes = list(self.recipes.values())
        Random(self.seed).shuffle(recipes)
        rows = []
        for index in range(count):
            turn, place = divmod(index, len(recipes))
            name = recipes[place].name
            item = f"{name}-{self.tag}-{turn + 1}"
            rows.append({"item": item, **self._draw(recipes[place], item), "subject": name})
        return sorted(rows, key=lambda row: Random(f"order/{row['item']}").random())

    def paired(self, originals: Sequence[Item], copies: int) -> list[Row]:
        """Each original, and then its copies, so that a run that stops early has whole pairs."""
        self.seen |= {(item.question, frozenset(item.choices)) for item in originals}
        rows, taken = [], {item.id for item in originals}
        for item in originals:
            recipe = self._recipe_for(item)
            own = {k: v for k, v in item.fields.items() if k not in (GENERATED, REGENERATED_FROM)}
            shared = {k: v for k, v in own.items() if k in _INHERITED}
            shared |= {"system": item.system} if item.system else {}
            answer = item.choices[item.gold] if item.choices else item.gold
            asked = _asked(Draft(item.question, str(answer), item.choices))
            rows.append({"item": item.id, **asked, **own, **shared, "recipe": recipe.name})
            for copy in range(1, copies + 1):
                if (name := f"{item.id}~{self.tag}-{copy}") in taken:
                    cause = f"The originals already hold the copy {name!r}."
                    raise InputError(cause, "Give the originals alone.")
                made = self._draw(recipe, name)
                rows.append({"item": name, **made, **shared, REGENERATED_FROM: item.id})
        return rows

    def _recipe_for(self, item: Item) -> Recipe:
        name = item.fields.get("recipe", item.id)
        if name not in self.recipes:
            hint = "Name its template in a column `recipe`, or give the template the item's id."
            cause = f"No template is named {name!r}, for the original {item.id!r}."
            raise InputError(cause, f"{suggest(name, self.recipes)} {hint}")
        recipe = self.recipes[name]
        if item.gold is None or isinstance(item.gold, list) or not item.question:
            cause = f"The original {item.id!r} needs a question and one gold answer."
            raise InputError(cause, "Fill them in, or remove the row.")
        if recipe.multiple_choice != bool(item.choices):
            cause = f"Only one of the original {item.id!r} and its template has options."
            raise InputError(cause, "Give both options, or neither.")
        return recipe

    def _draw(self, recipe: Recipe, item: str) -> Row:
        random = Random(f"{self.seed}/{item}")
        for _ in range(REPEATS):
            draft = recipe.draw(random)
            if (key := (draft.question, frozenset(draft.choices))) not in self.seen:
                self.seen.add(key)
                return {**_asked(draft), "recipe": recipe.name, GENERATED: "true"}
            self.repeated[recipe.name] += 1
        raise InputError(
            f"The template {recipe.name!r} has run out of new questions, at item {item!r}.",
            "Widen its variables, or ask for fewer items.",
        )


def own_originals(recipes: Sequence[Recipe]) -> list[Item]:
    items = []
    for name, _, draft, _ in recipes:
        if draft is None:
            hint = "Give its values under [template.original], or the items as --originals FILE."
            raise InputError(f"The template {name!r} has no original.", hint)
        gold = draft.choices.index(draft.answer) if draft.choices else draft.answer
        items.append(Item(name, draft.question, draft.choices, gold))
    return items


def _asked(draft: Draft) -> Row:
    if not draft.choices:
        return {"question": draft.question, "gold": draft.answer}
    return {
        "question": draft.question,
        "choices": json.dumps(draft.choices, ensure_ascii=False),
        "gold": ascii_uppercase[draft.choices.index(draft.answer)],
    }

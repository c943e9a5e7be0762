"""Families of recipes: a user's file of templates, or one that is built in."""

from collections.abc import Callable
from itertools import pairwise, product
from pathlib import Path
from random import Random

from scorecheck.core import toml
from scorecheck.core.errors import InputError, check_among, check_version
from scorecheck.features.generate.drawing import Draft, Recipe
from scorecheck.features.generate.templates import ItemTemplate

FORMAT = 1
FAMILIES = ("word-problems", "logic")


def built_in(family: str) -> list[Recipe]:
    check_among("family", family, FAMILIES)
    if family == "logic":
        return list(_PUZZLES)
    return read_templates(Path(__file__).with_name("word_problems.toml"))


def read_templates(path: Path) -> list[Recipe]:
    hint = f"Name a TOML file of templates, or use --family {' or '.join(FAMILIES)}."
    text, hint = toml.text_of(path, hint), "Mend it there; docs/generating.md has an example."
    content = toml.parse(text, "file of templates", hint, path)
    version = content.pop("format", None)
    if type(version) is not int or version < 1:
        cause = "The file does not give its format as a number."
        raise InputError(cause, f"Start it with: format = {FORMAT}", path)
    check_version("file of templates", version, FORMAT, path)
    tables, hint = content.pop("template", None), "Start each template with the line [[template]]."
    for name in content:
        raise InputError(f"{name!r} stands outside any template.", hint, path)
    if not (tables and isinstance(tables, list) and all(isinstance(t, dict) for t in tables)):
        raise InputError("There is no list of templates.", hint, path)
    recipes: dict[str, Recipe] = {}
    for number, fields in enumerate(tables, 1):
        name = str(fields.get("name", "")).strip() or f"template-{number}"
        if name in recipes:
            raise InputError(f"Two templates are named {name!r}.", "Rename one.", path)
        recipes[name] = ItemTemplate(fields, f"{path}, template {name!r}").recipe(name)
    if len({recipe.multiple_choice for recipe in recipes.values()}) > 1:
        cause = "Only some templates have wrong options, and a run has one scorer."
        raise InputError(cause, "Put the multiple-choice ones in a file of their own.", path)
    return list(recipes.values())


_NAMES = (
    "Ada", "Bram", "Chen", "Dara", "Emil", "Farah", "Gus", "Hana", "Ivo", "Jun", "Kofi", "Lena",
    "Mateo", "Nia", "Omar", "Priya", "Quinn", "Rosa", "Sven", "Tariq", "Uma", "Vera", "Wen", "Yara",
)  # fmt: skip
_PLACES = ("first", "second", "third", "fourth", "fifth")


def _race(random: Random) -> Draft:
    order = random.sample(_NAMES, len(_PLACES))
    clues = [
        random.choice([f"{ahead} finished before {behind}.", f"{behind} finished after {ahead}."])
        for ahead, behind in pairwise(order)
    ]
    random.shuffle(clues)
    place = random.randrange(len(order))
    question = f"Five people ran a race. {' '.join(clues)} Who finished {_PLACES[place]}?"
    return Draft(question, order[place], tuple(random.sample(order, len(order))))


_CLAIMS: dict[str, Callable[[bool, bool], bool]] = {
    "{} and {} are both honest": lambda a, b: a and b,
    "{} and {} are both liars": lambda a, b: not (a or b),
    "Exactly one of {} and {} is honest": lambda a, b: a != b,
    "{} and {} are of the same kind": lambda a, b: a == b,
    "At least one of {} and {} is a liar": lambda a, b: not (a and b),
    "At least one of {} and {} is honest": lambda a, b: a or b,
}


def _liars(random: Random) -> Draft:
    names, worlds = random.sample(_NAMES, 3), list(product((True, False), repeat=3))
    truth = random.choice(worlds)  # drawn first, so that no answer is likelier than another
    while True:
        claims = [(random.choice([*_CLAIMS]), random.sample(range(3), 2)) for _ in names]
        fitting = [
            world
            for world in worlds
            if world == tuple(_CLAIMS[claim](world[a], world[b]) for claim, (a, b) in claims)
        ]
        if fitting == [truth]:
            break
    lines = [
        f'{name} says: "{claim.format(names[a], names[b])}."'
        for name, (claim, (a, b)) in zip(names, claims, strict=True)
    ]
    options = [
        " and ".join(name for name, honest in zip(names, world, strict=True) if honest) or "nobody"
        for world in (truth, *random.sample([each for each in worlds if each != truth], 3))
    ]
    question = (
        "Each of three people is honest and always tells the truth, or is a liar and always lies. "
        f"{' '.join(lines)} Which is the full list of those who are honest?"
    )
    return Draft(question, options[0], tuple(random.sample(options, 4)))


def _kinds(random: Random) -> Draft:
    """Four chains of made-up kinds, of which only one starts from what is known."""
    words = [
        "".join(parts) for parts in product("bdfgklmnprstvz", "aeiou", "lmnr", ("p", "k", "t"))
    ]
    kinds, name = random.sample(words, 12), random.choice(_NAMES)
    chains = [kinds[start::4] for start in range(4)]
    rules = [f"Every {one} is a {other}." for chain in chains for one, other in pairwise(chain)]
    random.shuffle(rules)
    question = f"{' '.join(rules)} {name} is a {chains[0][0]}. Which of these must {name} be?"
    options = [f"a {chain[-1]}" for chain in chains]
    return Draft(question, options[0], tuple(random.sample(options, 4)))


# Logic puzzles, as multiple choice. Each has just one answer.
_PUZZLES = tuple(
    Recipe(name, draw, multiple_choice=True)
    for name, draw in (("race", _race), ("liars", _liars), ("kinds", _kinds))
)

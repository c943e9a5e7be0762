"""Families of recipes: a user's file of templates, or one that is built in."""

from pathlib import Path

from scorecheck.core import toml
from scorecheck.core.errors import InputError, check_among, check_version
from scorecheck.features.generate import logic
from scorecheck.features.generate.recipe import Recipe
from scorecheck.features.generate.templates import Template

FORMAT = 1
FAMILIES = ("word-problems", "logic")


def built_in(family: str) -> list[Recipe]:
    check_among("family", family, FAMILIES)
    if family == "logic":
        return list(logic.RECIPES)
    return read_templates(Path(__file__).with_name("word_problems.toml"))


def read_templates(path: Path) -> list[Recipe]:
    hint = f"Name a TOML file of templates, or use --family {' or '.join(FAMILIES)}."
    text, hint = toml.text_of(path, hint), "Mend it there; docs/generating.md has an example."
    content = toml.parse(text, "file of templates", hint, path)
    version = content.pop("format", None)
    if type(version) is not int or version < 1:
        raise InputError(
            "The file does not give its format as a number.",
            f"Start it with: format = {FORMAT}",
            path,
        )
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
        recipes[name] = Template(fields, f"{path}, template {name!r}").recipe(name)
    if len({recipe.multiple_choice for recipe in recipes.values()}) > 1:
        cause = "Only some templates have wrong options, and a run has one scorer."
        raise InputError(cause, "Put the multiple-choice ones in a file of their own.", path)
    return list(recipes.values())

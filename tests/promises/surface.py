"""What programs can rely on, as pairs of a place and a word. Each pair is a promise of its own."""

import dataclasses
import inspect
import re
import typing
from argparse import _AppendAction
from pathlib import Path

import msgspec
from pydantic import BaseModel

import scorecheck
from scorecheck.auditing.declarations import Declarations
from scorecheck.auditing.policy.rules import Policy, Slice
from scorecheck.cli import COMMANDS
from scorecheck.core.checks import every_check
from scorecheck.core.result import Chart, Column, Gate
from scorecheck.data import Data, schema
from scorecheck.features.run.planning import plan


def _choices(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return typing.get_args(annotation)
    inner = annotation if isinstance(annotation, list) else typing.get_args(annotation)
    return [choice for each in inner for choice in _choices(each)]


def _named(name, annotation):
    return [name, *(f"{name}:{choice}" for choice in _choices(annotation))]


def parameters(function):
    """``0:x`` is a position, ``x=1`` a default and ``x:y`` a choice; ``needs`` lists the rest."""
    needed = []
    for position, (name, own) in enumerate(inspect.signature(function).parameters.items()):
        if own.kind is own.VAR_POSITIONAL:
            yield f"{position}:*"
        elif own.kind is own.VAR_KEYWORD:
            (options,) = typing.get_args(own.annotation)
            for option, annotation in typing.get_type_hints(options).items():
                yield from _named(option, annotation)
            needed += sorted(options.__required_keys__)
        else:
            yield from _named(name, own.annotation)
            yield from [f"{position}:{name}"] * (own.kind is not own.KEYWORD_ONLY)
            if own.default is own.empty:
                needed.append(name)
            elif own.default not in (None, ()) and name != "version":
                yield f"{name}={own.default!r}".replace(" ", "")
    yield f"needs({','.join(needed)})"


def _of_class(kind):
    yield from (f"is:{base.__name__}" for base in kind.__mro__[1:-1])
    yield from parameters(kind)
    yield from (name for name in ("__len__", "__iter__", "_repr_html_") if hasattr(kind, name))


def python():
    # The last four are not in ``__all__``, but public functions hand them out.
    for each in [*map(scorecheck.__getattr__, scorecheck.__all__), Chart, Column, Gate, Data]:
        name = each.__name__
        if not inspect.isclass(each):
            yield from ((name, word) for word in parameters(each))
            continue
        yield from ((name, word) for word in _of_class(each))
        for member in vars(each) if dataclasses.is_dataclass(each) else ():
            if not member.startswith("_") and (name, member) not in INTERNAL:
                yield name, member
                if inspect.isroutine(method := getattr(each, member)):
                    yield from ((f"{name}.{member}", word) for word in parameters(method))
    yield from (("__all__", name) for name in scorecheck.__all__)
    for table in ("RESPONSES", "SCORES", "VOTES", "GROUPS", "RUNS"):
        yield from ((f"Data.{table.lower()}", column) for column in getattr(schema, table))


INTERNAL = {("Table", "of"), ("Caveat", "milder"), ("Gate", "asked_by"), ("Data", "merge")}


def commands():
    """``--x=`` takes a value, ``--x=y`` is a choice, and ``--x...`` may be repeated."""
    for name, command in COMMANDS.items():
        for option in command.parser().options():
            for flag in option.option_strings:
                yield name, flag + "=" * (option.nargs != 0)
            flag = option.option_strings[0]
            yield from ((name, f"{flag}={choice}") for choice in option.choices or ())
            yield from [(name, f"{flag}...")] * isinstance(option, _AppendAction)
    for kind in (Policy, Slice, Declarations):
        for field in msgspec.structs.fields(kind):
            yield from ((f"TOML, {kind.__name__}", word) for word in _named(field.name, field.type))
    for kind in vars(plan).values():
        if inspect.isclass(kind) and issubclass(kind, BaseModel):
            # A frozen plan may leave a default out, so a change to one would change the plan.
            for name, field in kind.model_fields.items():
                words = _named(name, field.annotation)
                if isinstance(field.default, str | int | float) and name != "format":
                    words.append(f"{name}={field.default!r}".replace(" ", "_"))
                yield from ((f"plan file, {kind.__name__}", word) for word in words)


def _of_result(result):
    name = result["analysis"]
    yield from (("every result", key) for key in result)
    yield from ((f"{name} settings", key) for key in result["settings"])
    for table, content in result["tables"].items():
        yield from ((f"{name}.{table}", column["name"]) for column in content["columns"])
        yield from (("every table", key) for key in content)
        yield from (("every column", key) for column in content["columns"] for key in column)
    for part, entries in (("caveat", result["caveats"]), ("chart", result["charts"])):
        yield from ((f"every {part}", key) for entry in entries for key in entry)
    yield from (("every gate", key) for key in result["gate"] or ())
    for section in result["sections"]:
        yield f"{name} sections", section["analysis"].replace(" ", "_")
        yield from _of_result(section)


def results(examples):
    for result in examples:
        yield from _of_result(result.to_dict())


def caveats():
    source = "".join(p.read_text("utf-8") for p in Path(scorecheck.__file__).parent.rglob("*.py"))
    codes = {
        *(each.code for each in every_check()),
        *re.findall(r'(?:Notice|Caveat)\(\s*"(\w+)"', source),
    }
    yield from (("caveat codes", code) for code in codes)

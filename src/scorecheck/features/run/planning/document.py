"""A plan as TOML, and the hash that freezes it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from scorecheck.core import toml
from scorecheck.core.errors import UsageError, check_version
from scorecheck.data.items import fingerprint
from scorecheck.features.run.planning.plan import FORMAT, Plan
from scorecheck.features.run.planning.templates import template_from
from scorecheck.models.spec import validated_as

_PREAMBLE = """\
# A scorecheck plan. Run it with: scorecheck run THIS_FILE --store DIR
# The hash covers every value below. It shows when the plan was made only if you publish it first.

"""


class Document(NamedTuple):
    plan: Plan
    text: str
    hash: str  # of the values as they stand, so that new optional fields never change it
    claimed: str | None  # the hash written in the text

    @property
    def frozen(self) -> bool:
        return self.claimed == self.hash


def freeze(plan: Plan) -> Document:
    content = plan.model_dump(mode="json", exclude_none=True)
    # Templates are written out, so that a plan never depends on this version's built-in ones.
    content["grid"]["templates"] = [
        t.model_dump(exclude_defaults=True) for t in plan.grid.templates
    ]
    judges = content.get("judging", {}).get("judges", [])
    for part in (*content["models"], *judges, *content.values()):
        for name in [n for n, v in part.items() if v in ({}, [])] if isinstance(part, dict) else ():
            del part[name]
    try:
        text = tomli_w.dumps({"hash": f"sha256:{fingerprint(content)}", **content})
    except TypeError as error:
        cause = f"A request field cannot be written in a plan ({error})."
        raise UsageError(cause, "Leave out nested nulls.") from None
    return parse(_PREAMBLE + text, "the plan")


def read(path: Path) -> Document:
    hint = "Name a TOML file from `scorecheck plan`; questions go after --items."
    return parse(toml.text_of(path, hint), path)


def parse(text: str, where: object) -> Document:
    hint = "Mend it there. If this file holds questions, put it after --items."
    content = toml.parse(text, "plan", hint, where)
    claimed = content.pop("hash", None)
    check_version("plan", content.get("format"), FORMAT, where)
    plan = validated(content, where)
    return Document(plan, text, f"sha256:{fingerprint(content)}", claimed and str(claimed))


def validated(content: Mapping[str, Any], where: object = "") -> Plan:
    """A model or a built-in template may be given by its name alone."""
    content = dict(content)
    if isinstance(models := content.get("models"), list):
        content["models"] = [{"name": m} if isinstance(m, str) else m for m in models]
    if isinstance(part := content.get("judging"), dict) and isinstance(part.get("judges"), list):
        judges = [{"name": m} if isinstance(m, str) else m for m in part["judges"]]
        content["judging"] = {**part, "judges": judges}
    if isinstance(grid := content.get("grid"), dict) and isinstance(grid.get("templates"), list):
        templates = [template_from(each, i) for i, each in enumerate(grid["templates"], 1)]
        content["grid"] = {**grid, "templates": templates}
    return validated_as(Plan, content, where)

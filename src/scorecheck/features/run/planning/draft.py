"""A plan from options, as the command line and the Python functions take them."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from scorecheck.core.errors import UsageError, check_among
from scorecheck.features.run.planning import texts
from scorecheck.features.run.planning.document import validated
from scorecheck.features.run.planning.judges import rubric_from
from scorecheck.features.run.planning.plan import LOCAL, Decision, Plan
from scorecheck.features.run.planning.templates import PRESETS, templates_named
from scorecheck.models.functions import Functions

_GRID = ("orders", "draws", "top_p", "max_tokens", "repeats", "pilot", "budget")


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def draft(given: Mapping[str, Any], functions: Functions) -> Plan:
    """Functions among the options are put in ``functions``, under the names that the plan uses."""
    for name in ("items", "model"):
        if given.get(name) is None:
            hint = "Give a plan file, or --items FILE and --model NAME."
            raise UsageError(f"There is no --{name}.", hint)

    given = texts.with_preset(given)

    def only(*names: str) -> dict[str, Any]:
        return {name: given[name] for name in names if given.get(name) is not None}

    def values(name: str) -> list[Any]:
        each = listed(given.get(name))
        return [
            p for v in each for p in (map(str.strip, v.split(",")) if isinstance(v, str) else [v])
        ]

    def path(name: str) -> str | None:
        return os.fspath(given[name]) if isinstance(given.get(name), str | os.PathLike) else None

    presets = [
        name for each in values("preset") for name in (PRESETS if each == "mmlu" else [each])
    ]
    for name in presets:
        check_among("preset", name, [*PRESETS, texts.PHYLOLM])
    models, writers, judges = models_in(given, functions)
    models = [model | {"watermark": texts.watermark_in(given)} for model in models]
    scorer = given.get("scorer")
    content = {
        **only("benchmark", "seed"),
        "decision": only(*Decision.model_fields),
        "models": models,
        "items": {
            **only("limit", "shuffle", "column", "gold_as", "precision"),
            "where": {k: [*map(str, listed(v))] for k, v in (given.get("where") or {}).items()},
            "source": path("items"),
            "bank": path("bank"),
            "adaptive": given.get("adaptive") or None,
            "examples": path("examples"),
            "paraphrases": path("paraphrases"),
        },
        "scoring": {
            **only("pattern"),
            "scorer": functions.add(scorer) if callable(scorer) else scorer,
            "json_schema": _schema(given.get("schema")),
            "failures": given.get("failure") or {},
        },
        "grid": {
            **only(*_GRID),
            "templates": [t for v in listed(given.get("template")) for t in templates_named(v)]
            + presets,
            "rules": values("rule"),
            "shots": values("shots"),
            "temperatures": values("temperature"),
            "stop": listed(given.get("stop")),
            "paraphrases": given.get("paraphrase_count") or 0,
            "paraphraser": writers[0] if writers else None,
        },
    }
    judging = {
        "judges": judges,
        "modes": values("judging"),
        "rubric": rubric_from(given.get("rubric")),
        "max_tokens": given.get("judge_max_tokens"),
    }
    if any(value not in (None, []) for value in judging.values()):
        content["judging"] = judging
    return validated(content)


def models_in(given: Mapping[str, Any], functions: Functions) -> list[list[dict[str, Any]]]:
    """Those under test, any that writes paraphrases, and the judges."""
    roles = [
        [
            _model(label, entry, given, functions)
            for label, entry in (
                value.items() if isinstance(value, Mapping) else [("", e) for e in listed(value)]
            )
        ]
        for value in map(given.get, ("model", "paraphraser", "judge"))
    ]
    models = [model for role in roles for model in role]
    served = [m for m in models if m["name"].startswith(("openai:", "anthropic:"))]
    prices = given.get("price")
    if isinstance(prices, list | tuple) and prices and isinstance(prices[0], int | float):
        prices = [prices]
    each: dict[str, Sequence[Any]] = {
        "base_url": listed(given.get("base_url")),
        "key_env": listed(given.get("key_env")),
        "price": [p.split(",") if isinstance(p, str) else p for p in listed(prices)],
    }
    for name, values in each.items():
        takers = models if name == "price" and len(values) != len(served) else served
        if values and (not takers or len(values) not in (1, len(takers))):
            raise UsageError(
                f"--{name.replace('_', '-')} was given {len(values)} times for {len(takers)} "
                "openai: or anthropic: models.",
                "Give it once for all of them, or once for each in order.",
            )
        for index, model in enumerate(takers if values else ()):
            model[name] = values[index % len(values)] or None
    fields = given.get("request_field") or {}
    for model in served:
        model["fields"] = {name: value for name, value in fields.items() if value is not None}
        model["omit"] = [name for name, value in fields.items() if value is None]
    return roles


def _model(
    label: str, entry: str | Callable[..., Any], given: Mapping[str, Any], functions: Functions
) -> dict[str, Any]:
    name = functions.add(entry) if callable(entry) else str(entry)
    model = {"name": name, "label": label, "chat": given.get("chat")}
    if name.partition(":")[0] in LOCAL:
        model["dtype"] = given.get("dtype")
    if name.startswith("hf:") and "@" in name and not Path(name[3:]).exists():
        model["name"], _, model["revision"] = name.rpartition("@")
    return model


def _schema(given: Any) -> str | None:
    if not isinstance(given, str | os.PathLike):
        return None if given is None else json.dumps(given)
    try:
        inline = str(given).lstrip().startswith("{")
        return json.dumps(json.loads(str(given) if inline else Path(given).read_bytes()))
    except (OSError, ValueError) as error:
        hint = "Name a file that holds a JSON Schema."
        raise UsageError(f"The schema cannot be read ({error}).", hint) from None

"""The settings of an Inspect run."""

import re
from collections.abc import Mapping
from typing import Any

from scorecheck.io.harnesses.configuration import DEFAULT, decoding, model_names, plain
from scorecheck.io.harnesses.inspect_ai.scorers import (
    Json,
    Scorer,
    is_about_grading,
    models_in,
    names_a_model,
)
from scorecheck.io.log import digest

_USER = re.compile(r"(^|_)(user|customer|simulator)($|_)")


def settings(header: Json, scorers: Mapping[str, Scorer]) -> dict[str, Any]:
    """``scorers`` gives the scorer behind each metric."""
    spec, plan = header["eval"], header.get("plan") or {}
    config, arguments = spec.get("config") or {}, spec.get("task_args") or {}
    generation = {**(spec.get("model_generate_config") or {}), **(plan.get("config") or {})}
    solvers = [(step.get("solver"), step.get("params") or {}) for step in plan.get("steps") or ()]
    # Versions differ in whether they log the defaults that a solver was not given.
    steps = [
        (solver, {k: v for k, v in params.items() if v and not _names_the_user(k, v)})
        for solver, params in solvers
    ]
    own = {k: v for k, v in arguments.items() if not (is_about_grading(k) or _names_the_user(k, v))}
    graders = {metric: name for metric, scorer in scorers.items() if (name := scorer.grader())}
    system, decoded = generation.get("system_message"), decoding(generation)
    model_args = spec.get("model_args") or {}
    return {
        "grader": graders or None,
        "rubric": {metric: scorer.rubric() for metric, scorer in scorers.items()},
        "task_version": str(spec.get("task_version", 0)),
        "simulated_user": _simulated_user(spec, [arguments, *(params for _, params in solvers)]),
        "prompt": digest(steps),
        "system_prompt": digest(system) if system else "none",
        "task_arguments": digest(own),
        **decoded,
        "reasoning_effort": _effort(generation),
        "time_limit": _limit(config, "time_limit", "working_limit"),
        "step_limit": _limit(config, "message_limit", "turn_limit"),
        "token_limit": plain(config.get("token_limit")),
        "cost_limit": plain(config.get("cost_limit")),
        "precision": model_args.get("dtype") or model_args.get("torch_dtype"),
        "model_graded": any(scorer.uses_a_model for scorer in scorers.values()) or None,
        "seed": generation.get("seed"),
        "sampled": decoded["temperature"] != 0,  # providers sample unless told not to
    }


def _names_the_user(argument: str, value: object) -> bool:
    return bool(_USER.search(argument)) and names_a_model(argument, value)


def _simulated_user(spec: Json, arguments: list[Json]) -> str:
    given = [v for each in arguments for k, v in each.items() if _names_the_user(k, v)]
    given += [
        model for role, model in (spec.get("model_roles") or {}).items() if _USER.search(role)
    ]
    return model_names(model.get("model") for model in models_in(given)) or DEFAULT


def _effort(generation: Json) -> str:
    """Providers take it by different options, and some take more than one."""
    given = map(generation.get, ("reasoning_effort", "effort", "reasoning_mode"))
    return ", ".join(dict.fromkeys(str(each) for each in given if each)) or DEFAULT


def _limit(config: Json, usual: str, other: str) -> Any:
    """A number, or where the less usual kind of limit is set, each kind by its name."""
    if config.get(other) is None:
        return plain(config.get(usual))
    return ", ".join(f"{name}={plain(config[name])}" for name in (usual, other) if config.get(name))

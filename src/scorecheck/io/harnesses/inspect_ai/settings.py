"""The settings of an Inspect run, with its scorers' options, graders and directions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from scorecheck.io.harnesses.configuration import (
    DEFAULT,
    Json,
    changed_decoding,
    decoding,
    fingerprint,
    model_names,
    plain,
)
from scorecheck.io.log import digest

_GRADING = re.compile(r"grader|grading|judge|scorer|rubric")
_NAMES_A_MODEL = re.compile(r"(^|_)(model|llm|grader|judge)s?(_name|_id)?$")
_MODEL_GRADED = {
    "include_history": False, "partial_credit": False, "model_role": "grader", "reducer": "majority"
}  # fmt: skip
# Inspect's own scorers, with the defaults that some versions log and others leave out.
_BUILT_IN: dict[str, Json] = {
    "answer": {},
    "choice": {},
    "exact": {},
    "f1": {},
    "includes": {"ignore_case": True},
    "match": {"location": "end", "ignore_case": True, "numeric": False},
    "math": {},
    "model_graded_fact": _MODEL_GRADED,
    "model_graded_qa": _MODEL_GRADED,
    "pattern": {"ignore_case": True, "match_all": False},
    "perplexity": {},
    "target_perplexity": {},
}
_USER = re.compile(r"(^|_)(user|customer|simulator)($|_)")


def is_about_grading(argument: str) -> bool:
    return bool(_GRADING.search(argument))


def names_a_model(argument: str, value: object) -> bool:
    return bool(_NAMES_A_MODEL.search(argument)) and not isinstance(value, int | float)


def models_in(values: Iterable[object]) -> Iterator[Json]:
    """Each model among ``values``, whether given by name, with its configuration, or in a list."""
    for value in values:
        if isinstance(value, list):
            yield from models_in(value)
        elif value:
            yield value if isinstance(value, dict) else {"model": value}


class Calls:
    """The models that each scorer was seen to call. A scorer's code may name its own grader."""

    def __init__(self) -> None:
        self.models: dict[str, set[str]] = defaultdict(set)

    def see(self, events: Iterable[Json]) -> None:
        scorers: dict[object, str] = {}  # by span
        for event in events:
            if event.get("event") == "span_begin":
                if event.get("type") == "scorer":
                    scorers[event.get("id")] = str(event.get("name"))
                elif event.get("parent_id") in scorers:
                    scorers[event.get("id")] = scorers[event["parent_id"]]
            elif event.get("event") == "model" and event.get("span_id") in scorers:
                self.models[scorers[event.get("span_id")]].add(str(event.get("model")))


class Scorer:
    """``name`` is what its scores are logged under, and ``kind`` the function that made it."""

    def __init__(self, name: str, header: Json, calls: Calls) -> None:
        self.spec, self.called = header["eval"], calls.models.get(name, ())
        self.kind, self.options = _declared(header).get(name, (name, {}))

    @property
    def higher_is_better(self) -> bool | None:
        return not self.kind.endswith("perplexity") if self.kind in _BUILT_IN else None

    @property
    def uses_a_model(self) -> bool:
        words = ("model", "grader", "judge")
        named = any(word in name for name in (self.kind, *self.options) for word in words)
        return named or bool(self.called)

    def grader(self) -> str | None:
        given = [model.get("model") for model in self._graders()]
        if names := model_names(self.called or given):
            return names
        return model_names([self.spec["model"]]) if self._is_model_graded else None

    def rubric(self) -> str:
        defaults = _BUILT_IN.get(self.kind, {})
        arguments = {} if self.kind in _BUILT_IN else self._task_arguments
        options = {
            name: value
            for name, value in {**arguments, **self.options}.items()
            if not names_a_model(name, value) and value != defaults.get(name)
        }
        decodings = (changed_decoding(model.get("config")) for model in self._graders())
        return fingerprint([self.kind, options, sorted(map(fingerprint, filter(None, decodings)))])

    @property
    def _is_model_graded(self) -> bool:
        return _BUILT_IN.get(self.kind) is _MODEL_GRADED

    @property
    def _task_arguments(self) -> Json:
        return {k: v for k, v in (self.spec.get("task_args") or {}).items() if is_about_grading(k)}

    def _graders(self) -> list[Json]:
        """The graders that its options name, or else a role, or else the task's arguments."""
        if self.kind in _BUILT_IN and not self._is_model_graded:
            return []
        roles = self.spec.get("model_roles") or {}
        places = [[v for k, v in self.options.items() if names_a_model(k, v)]]
        if self._is_model_graded:
            places.append([roles.get(self.options.get("model_role", "grader"))])
        else:
            places.append([model for role, model in roles.items() if is_about_grading(role)])
            places.append([v for k, v in self._task_arguments.items() if names_a_model(k, v)])
        return next((found for place in places if (found := list(models_in(place)))), [])


def _declared(header: Json) -> dict[str, tuple[str, Json]]:
    """Each scorer's kind and options. Early logs have them only among the results."""
    declared: dict[str, tuple[str, Json]] = {}
    for scorer in header["eval"].get("scorers") or ():
        name = kind = str(scorer.get("name")).rpartition("/")[2]
        twins = 0
        while name in declared:  # Inspect numbers a second scorer of one kind
            twins += 1
            name = f"{kind}{twins}"
        declared[name] = (kind, scorer.get("options") or {})
    for entry in (header.get("results") or {}).get("scores") or ():
        name = str(entry.get("scorer") or entry["name"])
        declared.setdefault(name, (name, entry.get("params") or {}))
    return declared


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

"""An Inspect task's scorers: their options, their graders, and which way their scores run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from scorecheck.io.harnesses.configuration import changed_decoding, fingerprint, model_names

Json = Mapping[str, Any]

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

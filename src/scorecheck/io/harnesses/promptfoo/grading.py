"""How promptfoo grades each test: its assertions, and the models that judge them."""

from collections.abc import Iterator
from typing import Any

from scorecheck.io.harnesses.configuration import (
    DEFAULT,
    changed_decoding,
    fingerprint,
    model_names,
)
from scorecheck.io.harnesses.promptfoo.layout import Json, variables
from scorecheck.io.log import digest

_BY_A_MODEL = (
    "agent-rubric", "answer-relevance", "classifier", "context-", "conversation-relevance",
    "factuality", "g-eval", "llm-rubric", "model-graded-", "moderation", "promptfoo:redteam:",
    "search-rubric", "select-best", "similar", "trajectory:goal-success",
)  # fmt: skip
_SIMULATED_USER = "promptfoo:simulated-user"
_DEFAULTS = {"weight": 1}


def is_judged(assertion: Json) -> bool:
    return str(assertion.get("type")).removeprefix("not-").startswith(_BY_A_MODEL)


def assertions(test: Json) -> Iterator[Json]:
    """A test's assertions, with the members of each set."""
    for assertion in test.get("assert") or ():
        yield assertion
        yield from assertions(assertion)


class Grading:
    """The instrument's settings, by item, so that adding a test changes no other's."""

    def __init__(self, config: Json) -> None:
        self.config = config
        default = config.get("defaultTest")
        self.default: Json = default if isinstance(default, dict) else {}
        self.rubrics: dict[str, str] = {}
        self.graders: dict[str, str] = {}
        self.users: dict[str, str] = {}
        self._names: dict[str, str] = {}  # by the providers as configured: few, and slow to name

    def see(self, item: str, row: Json) -> None:
        if item not in self.rubrics and row.get("testCase") and row.get("gradingResult"):
            self._add(item, row["testCase"])

    def settings(self) -> dict[str, Any]:
        if not self.rubrics:
            self._add_configured()
        return {
            "grader": self.graders or None,
            "rubric": self.rubrics or None,
            "simulated_user": self.users or None,
            "model_graded": bool(self.graders) or None,
        }

    def _add_configured(self) -> None:
        """In version 2 a row does not hold its test, but the configuration may."""
        tests = self.config.get("tests")
        merged: dict[str, dict[str, Any]] = {}
        for test in tests if isinstance(tests, list) else ():
            if isinstance(test, dict) and isinstance(test.get("vars"), dict):
                item = digest(variables({"vars": (self.default.get("vars") or {}) | test["vars"]}))
                own = merged.setdefault(item, {**self.default, **test, "assert": []})
                own["options"] = (self.default.get("options") or {}) | (test.get("options") or {})
                own["assert"] += [*(self.default.get("assert") or ()), *(test.get("assert") or ())]
        for item, test in merged.items():
            self._add(item, test)

    def _add(self, item: str, test: Json) -> None:
        options, provider = test.get("options") or {}, test.get("provider")
        judged = [each for each in assertions(test) if is_judged(each)]
        rules = {
            "threshold": test.get("threshold"),
            "scoring": test.get("assertScoringFunction"),
            "transform": options.get("transform") or options.get("postprocess"),
            "prompt": options.get("rubricPrompt") if judged else None,
            "factuality": options.get("factuality") if judged else None,
        }
        parts = _digests(test)
        if any(rule is not None for rule in rules.values()):
            parts.append(fingerprint(rules))
        self.rubrics[item] = digest(" ".join(parts))
        if judged:
            fallback = options.get("provider") or self.default.get("provider")
            graders = [each.get("provider") or fallback for each in judged]
            if (key := repr(graders)) not in self._names:
                self._names[key] = model_names(map(_named, graders)) or DEFAULT
            self.graders[item] = self._names[key]
        if isinstance(provider, dict) and provider.get("id") == _SIMULATED_USER:
            self.users[item] = fingerprint(provider.get("config"))


def _digests(test: Json) -> list[str]:
    """One for each assertion, whatever their order and whoever judges them."""
    return sorted(
        fingerprint(
            {k: v for k, v in each.items() if k != "provider" and v != _DEFAULTS.get(k)}
            | {"assert": _digests(each)}
        )
        for each in test.get("assert") or ()
    )


def _named(provider: object) -> str:
    """A grader's id, with whatever in its configuration chooses a model or changes its replies."""
    if not isinstance(provider, dict):
        name = None if provider == _SIMULATED_USER else model_names([provider])
        return name or DEFAULT
    name = provider.get("id") or provider.get("modelName") or provider.get("label")
    if name is None:  # one for each kind of work
        kinds = ("text", "embedding", "classification", "moderation")
        return model_names(_named(provider[kind]) for kind in kinds if kind in provider) or DEFAULT
    if name == _SIMULATED_USER:
        return DEFAULT
    config = provider.get("config") or {}
    chosen = {"model": config.get("model"), **changed_decoding(config)}
    details = ", ".join(f"{key}={value}" for key, value in chosen.items() if value is not None)
    return f"{_named(name)} ({details})" if details else _named(name)

"""Which model, prompt and test a promptfoo result belongs to."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from scorecheck.core.redaction import scrub
from scorecheck.io.harnesses.configuration import DEFAULT, Json, decoding, plain
from scorecheck.io.log import digest, number

_LABEL = 36  # characters of a prompt that name its variant


def variables(row: Json) -> dict[str, Any]:
    """The test's variables, less those that promptfoo adds while it runs."""
    given = (row.get("testCase") or {}).get("vars") or row.get("vars") or {}
    return {k: v for k, v in given.items() if not k.startswith("_") and k != "sessionId"}


class Layout:
    """Show it every row with :meth:`see`, and fill ``header``, before asking it anything."""

    def __init__(self, header: Json) -> None:
        self.header = header
        # For a provider and a prompt's label: the columns that bear them, and their prompts' ids.
        self._columns: dict[tuple[str | None, str], dict[int, str]] = defaultdict(dict)
        self._tests: dict[str, set[str]] = defaultdict(set)

    @property
    def config(self) -> Json:
        return self.header.get("config") or {}

    def see(self, row: Json) -> None:
        columns = self._columns[_provider(row.get("provider")), _label(row["prompt"])]
        columns[row.get("promptIdx", -1)] = str(row.get("promptId"))
        self._tests[digest(variables(row))].add(_test(row))

    def item(self, row: Json) -> str:
        """A test is its variables, and its assertions too where those alone tell two apart."""
        item = digest(variables(row))
        return item if len(self._tests[item]) == 1 else f"{item}-{_test(row)}"

    def column(self, row: Json) -> tuple[str, str]:
        """The model and the variant."""
        provider, label = _provider(row.get("provider")), _label(row["prompt"])
        return self._named(provider, label, row.get("promptIdx", -1))

    def summaries(self) -> Iterator[tuple[tuple[str, str], float, float]]:
        """For each column that has totals: its model and variant, its passes and its results."""
        totals: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0, 0.0])
        for index, prompt in enumerate(self.header.get("prompts") or ()):
            key = (_provider(prompt.get("provider")), _label(prompt))
            counts = prompt.get("metrics") or {}
            columns = self._columns.get(key, {})
            if "testPassCount" in counts and (index in columns or -1 in columns):
                total = totals[self._named(*key, index if index in columns else -1)]
                total[0] += counts["testPassCount"]
                total[1] += sum(counts.get(f"test{n}Count", 0) for n in ("Pass", "Fail", "Error"))
        for column, (passed, results) in totals.items():
            yield column, passed, results

    def settings(self, row: Json) -> dict[str, Any]:
        """A row's settings. Only these are taken: a provider's configuration holds its key."""
        provider = _provider(row.get("provider"))
        entries = [each for each in self._providers if provider in (None, _provider(each))]
        twin = self._twins(provider, _label(row["prompt"]), row.get("promptIdx", -1))[0]
        if len(entries) < twin or (len(entries) > 1 and "promptIdx" not in row):
            return {}
        settings = decoding(entries[twin - 1].get("config") or {})
        temperature = number(settings["temperature"])
        timeout = number((self.config.get("evaluateOptions") or {}).get("timeoutMs"))
        return settings | {
            "time_limit": plain(timeout / 1000) if timeout else DEFAULT,
            "sampled": None if temperature is None else temperature > 0,
        }

    def prompts(self, model: str) -> dict[str, str]:
        """A digest of each variant's text, which can change while its label stays."""
        found = {}
        for index, prompt in enumerate(self.header.get("prompts") or ()):
            key = (_provider(prompt.get("provider")), _label(prompt))
            if index in self._columns.get(key, ()):
                owner, variant = self._named(*key, index)
                if owner == model:
                    found[variant] = digest(prompt.get("raw"))
        return found

    def asserts_nothing(self, row: Json) -> bool:
        if grading := row.get("gradingResult"):
            return bool(grading.get("reason") == "No assertions")
        return self._never_asserts  # early files do not log the grading

    @cached_property
    def _never_asserts(self) -> bool:
        tests = self.config.get("tests")
        inline = isinstance(tests, list) and all(isinstance(test, dict) for test in tests)
        return inline and '"assert": [{' not in json.dumps(self.config)

    @cached_property
    def _providers(self) -> list[Json]:
        """The configured providers, each written as ``{"id": ..., "config": ...}``."""
        given = self.config.get("providers") or []
        found: list[Json] = []
        for entry in given if isinstance(given, list) else [given]:
            if not isinstance(entry, dict):
                found.append({"id": entry})
            elif len(entry) == 1 and isinstance(inner := next(iter(entry.values())), dict):
                found.append({"id": next(iter(entry)), **inner})
            else:
                found.append(entry)
        return found

    def _twins(self, provider: str | None, label: str, index: int) -> tuple[int, int]:
        """A column's place among providers of one name, and among prompts of one label."""
        columns = dict(sorted(self._columns[provider, label].items()))
        alike = [other for other, prompt in columns.items() if prompt == columns[index]]
        prompts = list(dict.fromkeys(columns.values()))
        return alike.index(index) + 1, prompts.index(columns[index]) + 1

    def _named(self, provider: str | None, label: str, index: int) -> tuple[str, str]:
        twins = self._twins(provider, label, index)
        if provider is None:  # early files put it before the prompt, if there are several
            known = [name for entry in self._providers if (name := _provider(entry))]
            provider = known[0] if len(known) == 1 else "unnamed provider"
            if label.startswith("[") and len(known) > 1 and "] " in label:
                provider, _, label = label[1:].partition("] ")
        variant = " ".join(scrub(label).split())
        if len(variant) > _LABEL or variant != label:
            variant = f"{variant[: _LABEL - 7].rstrip()}… {digest(label)[:6]}"
        model, variant = (
            f"{name} #{place}" if place > 1 else name
            for name, place in zip((scrub(provider), variant), twins, strict=True)
        )
        return model, variant


def _provider(given: object) -> str | None:
    name = given.get("label") or given.get("id") if isinstance(given, dict) else given
    return str(name) if name else None


def _label(prompt: Json) -> str:
    return str(prompt.get("label") or prompt.get("display") or prompt["raw"])


def _test(row: Json) -> str:
    test = row.get("testCase") or {}
    assertions = [(each.get("type"), each.get("value")) for each in test.get("assert") or ()]
    return digest([test.get("description"), assertions])

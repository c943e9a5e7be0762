"""Whether a judge is the model that it judges, or of its family."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from scorecheck.core.result import Caveat
from scorecheck.data import Data, stack
from scorecheck.data.kinship import Kinship
from scorecheck.data.model_details import column_for
from scorecheck.data.model_names import spelling

_FAMILIES = {
    "gpt": r"(chat)?gpt(?!.?(4all|j|neo))|davinci|o[134](?![a-z\d])",
    "claude": "claude",
    "gemini": "gemini|gemma|bard|palm",
    "llama": "(meta.?)?llama",
    "mistral": "mistral|mixtral|ministral|magistral",
    "qwen": "qwen|qwq",
    **{
        name: name
        for name in ("deepseek", "grok", "phi", "glm", "vicuna", "smollm", "falcon", "kimi")
    },
}


@cache
def _by_name(name: str) -> str | None:
    """The family that is named first."""
    name = name.casefold().rsplit("/", 1)[-1]
    found = [
        (match.start(), family)
        for family, pattern in _FAMILIES.items()
        if (match := re.search(rf"(?<![a-z])({pattern})(?![a-z])", name))
    ]
    return min(found)[1] if found else None


def _whom(models: Sequence[str]) -> str:
    kin = [model for model in models if model != "itself"]
    if not kin:
        return "itself"
    whom = f"its kin {kin[0]}" if len(kin) == 1 else f"{len(kin)} of its kin"
    return f"itself and {whom}" if len(kin) < len(models) else whom


class Kin:
    """From a table of models where there is one, and else from well-known names.

    ``found`` adds pairs. It clears nobody, since kin can come to write differently.
    """

    def __init__(self, inputs: Sequence[Data], found: Kinship = frozenset()) -> None:
        self.found = {frozenset(map(spelling, pair)) for pair in found}
        models = stack([data.models for data in inputs])
        column = column_for("family", models.columns) or column_for("developer", models.columns)
        self.stated: dict[str, str | None] = (
            dict(models.select("model", column).rows()) if column else {}
        )

    def between(self, judge: str, model: str) -> str | None:
        """``self``, ``family`` or None."""
        if spelling(judge) == spelling(model):
            return "self"
        if frozenset(map(spelling, (judge, model))) in self.found:
            return "family"
        families = [self.stated.get(name) for name in (judge, model)]
        families = families if all(families) else [_by_name(name) for name in (judge, model)]
        return "family" if families[0] and families[0] == families[1] else None

    def caveats(self, judged: Mapping[str | None, Iterable[str]]) -> list[Caveat]:
        found = [
            (kind != "self", judge, model)
            for judge, models in judged.items()
            for model in models
            if judge and (kind := self.between(judge, model))
        ]
        if not found:
            return []
        said = [
            f"{judge} judges {f'its kin {model}' if kin else 'itself'}"
            for kin, judge, model in sorted(found)
        ]
        by_judge = defaultdict(list)
        for kin, judge, model in sorted(found, key=lambda each: each[0]):
            by_judge[judge].append(model if kin else "itself")
        brief = [f"{judge} judges {_whom(own)}" for judge, own in by_judge.items()]
        if brief[2:]:
            brief[1:] = [f"{len(brief) - 1} more judges do the like"]
        remedy = (
            "Judges tend to favour their own. Add one from another family, or some gold labels."
        )
        models = tuple(dict.fromkeys(model for *_, model in found))
        return [
            Caveat(
                "judged_by_kin",
                "warning",
                f"{'; '.join(brief)}.",
                remedy,
                len(found),
                tuple(said[:20]),
                models,
            )
        ]

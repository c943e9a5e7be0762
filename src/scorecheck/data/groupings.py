"""What a column's name says of the sets into which it divides items, or of a run's repeats."""

import re
from functools import lru_cache
from typing import Literal

from scorecheck.data.measure_names import words_of

NO_CLUSTERS = "none"  # as the value of --cluster
EPOCHS = "epochs"  # a run's setting: its repeats are samples within the one run

_UNIT = re.compile(
    r"(passage|document|doc|article|story|context|paragraph|paper|conversation|dialog|dialogue"
    r"|session|thread|scenario|problem|patient|customer|image|video|contract|group"
    r"|repo|repository|speaker|author|user|book|site)s?"
)
_KEY = re.compile("id|idx|index|uid|uuid|key|hash|number|num|nr|no|name|title|text")
# Sets that a test's author fixed, and properties that each item has for itself.
_FIXED = re.compile(
    r"(sub)?(subject|categor(y|ie)|topic|language|lang|locale|domain|discipline|field|area|skill"
    r"|type|kind|class|label|split|set|benchmark|dataset|platform|region|country|dialect|format"
    r"|modality|difficulty|level|tier|grade|year|month|date|time|timestamp|length|len|token|word"
    r"|char|count|size|n|num|score|answer|gold|target|choice|option|order|position|version)s?"
)


@lru_cache(maxsize=4096)
def grouping_named(column: str) -> Literal["unit", "fixed"] | None:
    """Whether a column names what the items were sampled by, or what is fixed. None if unclear.

    >>> [grouping_named(name) for name in ("passage", "task_id", "language_id", "source")]
    ['unit', 'unit', 'fixed', None]
    """
    words = words_of(column)
    keyed = len(words) > 1 and bool(_KEY.fullmatch(words[-1]))
    head = words[-1 - keyed] if words else ""
    if keyed and head in ("topic", "set"):  # numbered, there may be many of them
        return None
    if _FIXED.fullmatch(head) or words[:1] in (["n"], ["num"]):
        return "fixed"
    return "unit" if _UNIT.fullmatch(head) or (keyed and words[-1].endswith("id")) else None


def names_epochs(column: str) -> bool:
    """Whether a column of repeats counts samples within a run, and not separate runs."""
    return not {"epoch", "sample", "generation", "draw", "rollout"}.isdisjoint(words_of(column))

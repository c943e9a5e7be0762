"""What a scorer is given, and what it gives back."""

from collections.abc import Callable
from typing import NamedTuple

from scorecheck.features.run.prompts import Shown
from scorecheck.models.messages import Reply


class Judgement(NamedTuple):
    score: float | None
    answer: str | None = None
    failure: str | None = None  # a named way of going wrong
    unparsed: bool = False
    error: str | None = None


UNPARSED = Judgement(0.0, unparsed=True)

# The last argument is whether to be lenient.
Scorer = Callable[[Shown, Reply, bool], Judgement]

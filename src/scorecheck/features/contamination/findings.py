"""The three things that a check for contamination can find. None of them is "clean"."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import Final, Generic, Literal, TypeVar

from scorecheck.core.checks import Facts
from scorecheck.core.reporting import columns, limits
from scorecheck.core.result import Column
from scorecheck.stats.multiple import holm

Verdict = Literal["evidence", "no evidence", "cannot be checked"]
EVIDENCE: Final = "evidence"
NO_EVIDENCE: Final = "no evidence"
UNCHECKED: Final = "cannot be checked"
EXCESS = (  # the columns of an Excess
    *limits("difference", "excess"),
    *columns("probability", "p", "p_adjusted"),
    Column("flagged", "flag"),
    Column("finding", "text", brief=True),
    Column("reason", "text"),
    Column("detectable", "error"),
)


class Contamination(Facts):
    """The facts of any check for contamination."""

    def findings(self) -> Iterable[tuple[str | None, Verdict]]:
        """Each finding, with the model that it is about: None if it is about the test itself."""
        raise NotImplementedError

    @property
    def verdict(self) -> Verdict:
        found = {finding for _, finding in self.findings()}
        return EVIDENCE if EVIDENCE in found else NO_EVIDENCE if NO_EVIDENCE in found else UNCHECKED

    @property
    def partial(self) -> bool:
        """Whether some of what it was given could not be looked at."""
        return False

    @property
    def leaked(self) -> list[str]:
        """The items that were found in training data."""
        return []

    @property
    def inflations(self) -> dict[tuple[str | None, str], float]:
        """By benchmark and model, how much of each flagged score is put down to a leak."""
        return {}

    def models_with(self, verdict: Verdict) -> frozenset[str]:
        return frozenset(model for model, own in self.findings() if model and own == verdict)


@dataclass(frozen=True, kw_only=True)
class Excess:
    """A model's score beyond what is expected of it. With no ``p``, it could not be tested."""

    model: str
    benchmark: str | None
    estimate: float = nan
    low: float = nan
    high: float = nan
    p: float | None = None
    p_adjusted: float | None = None
    detectable: float = nan  # the excess that would be found four times in five
    finding: Verdict = UNCHECKED
    reason: str | None = None  # why it cannot be checked
    unit: str = "fraction"

    @property
    def flagged(self) -> bool:
        return self.finding == EVIDENCE


E = TypeVar("E", bound=Excess)


class Excesses(Contamination, Generic[E]):
    """The facts of a check that tests each model for an excess."""

    models: list[E]  # one for each model and benchmark, the strongest evidence first

    def findings(self) -> Iterable[tuple[str, Verdict]]:
        return ((each.model, each.finding) for each in self.models)

    @property
    def flagged(self) -> list[E]:
        return [each for each in self.models if each.flagged]


def with_findings(excesses: Sequence[E], alpha: float) -> list[E]:
    """Each with Holm's ``p_adjusted`` and its finding, the strongest evidence first."""
    tested = [each for each in excesses if each.p is not None]
    adjusted = holm([each.p for each in excesses if each.p is not None]).tolist()
    judged = []
    for each, p in zip(tested, adjusted, strict=True):
        flagged = p <= alpha and each.estimate > 0
        judged.append(replace(each, p_adjusted=p, finding=EVIDENCE if flagged else NO_EVIDENCE))
    judged.sort(key=lambda each: (not each.flagged, -each.estimate))
    return judged + [each for each in excesses if each.p is None]

"""What run stores can prove about how their results were made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from scorecheck.auditing.case import Case
from scorecheck.core.result import Result


@dataclass(frozen=True)
class Records:
    """``checks`` is empty unless everything that was read came from a store."""

    checks: Sequence[Result]
    selected: bool  # whether options kept only part of it

    @classmethod
    def of(cls, case: Case) -> Self:
        harnesses = {name for data in case.inputs for name in data.runs["harness"]}
        checks = case.request.records if harnesses == {"scorecheck"} else ()
        shared = case.request.commands.shared
        return cls(checks or (), bool(shared.get("where") or shared.get("metric")))

    def lacks(self, *codes: str) -> bool:
        found = {caveat.code for check in self.checks for caveat in check.caveats}
        return bool(self.checks) and not found & set(codes)

    @property
    def frozen(self) -> bool:
        return self.lacks("altered") and all(check.settings["frozen"] for check in self.checks)

    @property
    def whole(self) -> bool:
        return self.lacks("altered", "missing") and not self.selected

    @property
    def planned(self) -> bool:
        return self.frozen and self.whole and self.lacks("unplanned")

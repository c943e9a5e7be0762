"""Options that every analysis shares."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from scorecheck.errors import UsageError
from scorecheck.result import Severity


@dataclass(frozen=True)
class Options:
    cluster: str | None = None
    level: float = 0.95
    seed: int = 0
    lower_is_better: tuple[str, ...] = ()
    higher_is_better: tuple[str, ...] = ()
    accept: tuple[str, ...] = ()  # caveat codes that are not to block

    def __post_init__(self) -> None:
        if not 0.5 <= self.level < 1:
            raise UsageError(
                f"The level must be at least 0.5 and below 1, not {self.level}.",
                "Try --level 0.95.",
            )
        if self.seed < 0:
            raise UsageError(f"The seed cannot be negative ({self.seed}).", "Try --seed 0.")

    @property
    def alpha(self) -> float:
        return 1 - self.level

    def rng(self, purpose: str = "") -> np.random.Generator:
        """A stream for each purpose, so that asking for one figure never moves another."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def severity(self, code: str, *, blocks: bool = True) -> Severity:
        """A caveat that could change the verdict blocks, unless the user has accepted it."""
        return "blocker" if blocks and code not in self.accept else "warning"

    def settings(self, **more: Any) -> dict[str, Any]:
        given = {**asdict(self), **more}
        return {k: list(v) if isinstance(v, tuple) else v for k, v in given.items()}

"""Options that every analysis shares."""

from dataclasses import asdict, dataclass
from typing import Any

from scorecheck.errors import UsageError


@dataclass(frozen=True)
class Options:
    cluster: str | None = None
    level: float = 0.95
    seed: int = 0
    lower_is_better: tuple[str, ...] = ()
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

    def settings(self, **more: Any) -> dict[str, Any]:
        given = {**asdict(self), **more}
        return {k: list(v) if isinstance(v, tuple) else v for k, v in given.items()}

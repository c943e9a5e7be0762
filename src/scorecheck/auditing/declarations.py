"""The fields of a declarations file: what the author states, and logs cannot show."""

from typing import Annotated

from msgspec import Meta, Struct

FORMAT = 1
_Number = Annotated[int, Meta(ge=1, le=1_000_000)]
_STATEMENTS = (
    "preregistered", "prompts", "complete", "settings", "contamination", "variation", "replayable",
)  # fmt: skip


class Declarations(Struct, forbid_unknown_fields=True, frozen=True):
    format: int = FORMAT
    private: bool = False
    attempts: _Number | dict[str, _Number] | None = None
    cutoff: str | dict[str, str] | None = None
    published: str | dict[str, str] | None = None
    preregistered: str | bool = False
    prompts: str | bool = False
    complete: str | bool = False
    settings: str | bool = False
    contamination: str | bool = False
    variation: str | bool = False
    replayable: str | bool = False

    @property
    def statements(self) -> dict[str, str]:
        """What the author declares, by the checklist's keys."""
        stated = {key: getattr(self, key) for key in _STATEMENTS}
        return {
            key: "The author says so." if value is True else f"The author says: {value.strip()}"
            for key, value in stated.items()
            if value is True or (value and value.strip())
        }

"""A reviewer's verdicts on items."""

from dataclasses import dataclass

# The flaws are those of MMLU-Redux (Gema et al., arXiv:2406.04127).
FLAWS = ("unclear_question", "unclear_options", "no_correct_answer", "several_correct", "wrong_key")
KINDS = ("ok", *FLAWS, "flawed", "unsure")
SHEET_VERSION = 1  # in the column ``sheet``, as v1
SUSPICIOUS, RANDOM = "suspicious", "random"


@dataclass(frozen=True)
class Label:
    item: str
    kind: str | None  # None where the reviewer left it blank
    correction: str | None = None
    drawn: str | None = None  # how the item came to be on the sheet, if that is known

    @property
    def flawed(self) -> bool:
        return self.kind in (*FLAWS, "flawed")

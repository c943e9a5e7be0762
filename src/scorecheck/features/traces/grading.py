"""Each reply's steps, with what exact arithmetic and any judges say of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import msgspec
import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.data.schema import STORED_STEPS, TRUNCATING, optional
from scorecheck.features.traces.arithmetic import Check, check_steps
from scorecheck.stats.exact.steps import steps_in

EXCERPT = 120  # what readers keep of a reply, unless asked for all of it


class _Stored(msgspec.Struct):
    text: str
    judges: dict[str, float | None] = {}


@dataclass(frozen=True)
class Step:
    number: int
    text: str
    checks: list[Check]
    judges: Mapping[str, float | None]  # 1 for a pass; None for no usable verdict

    @cached_property
    def slip(self) -> Check | None:
        return next((check for check in self.checks if not check.holds), None)

    @property
    def objectors(self) -> list[str]:
        return [judge for judge, score in self.judges.items() if score == 0]

    @property
    def voters(self) -> int:
        return sum(score is not None for score in self.judges.values())

    @cached_property
    def wrong(self) -> bool:
        """Sound arithmetic clears a step only if it is all of it: the sum may be the wrong one."""
        if self.slip or (self.checks and self.checks[0].whole):
            return bool(self.slip)
        return 2 * len(self.objectors) > self.voters


class Grader:
    """A reply that several metrics or filters scored is checked once."""

    def __init__(self) -> None:
        self.known: dict[tuple[str | None, ...], list[Step]] = {}

    def traces(self, rows: pl.DataFrame) -> Iterator[list[Step]]:
        """For each row. It is empty where the whole reply is not at hand."""
        names = ("steps", "output", "question", "status", "finish_reason")
        texts = [name for name in names if rows.schema.get(name) in (pl.String, pl.Categorical)]
        rows = rows.with_row_index("_row").select("_row", *texts)
        rows = rows.with_columns(optional(rows, name) for name in names).select(names)
        excerpts = rows["output"].str.len_chars().max() == EXCERPT
        for stored, output, question, status, ending in rows.iter_rows():
            cut = status == "truncated" or ending in TRUNCATING
            key = (stored, None if excerpts else output, question, "cut" * cut)
            if key not in self.known:
                self.known[key] = _graded(_steps(stored, key[1]), question or "", cut=cut)
            yield self.known[key]


def _steps(stored: str | None, output: str | None) -> list[_Stored]:
    if stored and stored.startswith(STORED_STEPS):
        try:
            return msgspec.json.decode(stored, type=list[_Stored])
        except msgspec.MsgspecError as error:
            cause = f"Column 'steps' cannot be read ({error})."
            raise InputError(cause, "Read the store itself, or drop the column.") from None
    return [_Stored(text) for text in steps_in(output or "")]


def _graded(steps: list[_Stored], question: str, *, cut: bool) -> list[Step]:
    steps = steps[:-1] if cut else steps  # half a step is not a wrong one
    checks = check_steps([step.text for step in steps], question)
    return [
        Step(number, step.text, own, step.judges)
        for number, (step, own) in enumerate(zip(steps, checks, strict=True), 1)
    ]

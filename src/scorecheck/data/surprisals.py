"""How surprised a witness was by each piece of a text. Files keep these fields."""

import calendar
import re
from datetime import date
from typing import Annotated

from msgspec import Meta, Struct

from scorecheck.data.probes import LogProbability

FORMAT = 1
MARK = "scorecheck_surprisals"  # the column that holds the format
FEWEST_TEXTS, FEWEST_WORDS = 5, 3  # in a body; in a text

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # scripts in which a character counts as one
_LETTER = f"(?:[^\\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"  # with vowel marks
WORD = re.compile(f"[{_UNSPACED}]|{_LETTER}+(?:['\u2019-]{_LETTER}+)*")


class Surprisal(Struct, omit_defaults=True):
    witness: str
    vintage: str
    pieces: tuple[str, ...] = ()  # joined, they are the text
    logprobs: tuple[LogProbability, ...] = ()  # of each piece, natural
    parameters: Annotated[float, Meta(ge=1, le=1e300)] | None = None
    seal: str | None = None
    body: str = "texts"
    item: str | None = None  # the prompt
    cluster: str | None = None
    family: str | None = None  # bodies of one family are not independent
    date: str | None = None
    reference: bool = False
    key: str | None = None  # of the witness and the text, so that it is not scored again


def year_of(written: str) -> float:
    """The middle of a year, month or day.

    >>> year_of("2019"), year_of("2019-02"), round(year_of("2019-12-31"), 3)
    (2019.5, 2019.125, 2019.999)
    """
    if not re.fullmatch(r"\d{4}(-\d\d){0,2}", written):
        raise ValueError(written)
    parts = [int(part) for part in written.split("-")]
    day = date(*[*parts, 1, 1][:3])
    if len(parts) == 1:
        return day.year + 0.5
    days = calendar.monthrange(day.year, day.month)[1]
    return day.year + (day.month - 1 + (0.5 if len(parts) == 2 else (day.day - 0.5) / days)) / 12

"""When well-known benchmarks became public."""

import re
from calendar import monthrange
from collections.abc import Mapping
from datetime import date, datetime
from typing import NamedTuple

from scorecheck.core.errors import UsageError


class Published(NamedTuple):
    day: date
    source: str
    new: bool = True  # its items were written for it, and so were not public before


# Spellings, the paper's arXiv number (which begins with its year and month), and whether it is new.
_PAPERS = (
    ("trivia_?qa", "1705.03551", False),
    ("(ai2_)?arc_?(challenge|easy|c|e)|ai2_arc", "1803.05457", False),
    ("open_?book_?qa", "1809.02789", True),
    ("drop", "1903.00161", True),
    ("hella_?swag", "1905.07830", False),
    ("bool_?q", "1905.10044", True),
    ("wino_?grande", "1907.10641", True),
    ("piqa", "1911.11641", True),
    ("mmlu_?pro", "2406.01574", False),
    ("mmlu", "2009.03300", False),
    ("med_?qa", "2009.13081", False),
    ("(hendrycks_|minerva_)?math(_?(500|hard|lvl_?5))?$", "2103.03874", False),
    ("human_?eval", "2107.03374", True),
    ("mbpp", "2108.07732", True),
    ("truthful_?qa", "2109.07958", True),
    ("gsm_?8k", "2110.14168", True),
    ("bbh|big_?bench_?hard", "2210.09261", False),
    ("swe_?bench(_?(verified|lite))?$", "2310.06770", False),
    ("musr", "2310.16049", True),
    ("if_?eval", "2311.07911", True),
    ("gpqa", "2311.12022", True),
    ("hle|humanity_?s_last_exam", "2501.14249", True),
)
_EXAMS = {"aime_?(20)?24": date(2024, 1, 31), "aime_?(20)?25": date(2025, 2, 6)}


def day_of(given: object, *, late: bool) -> date:
    """A year or a month stands for its last day if ``late``, and else for its first."""
    if isinstance(given, date):
        return given.date() if isinstance(given, datetime) else given
    try:
        if not (found := re.fullmatch(r"(\d{4})(?:-(\d\d?))?(?:-(\d\d?))?", str(given).strip())):
            raise ValueError
        year, month = int(found[1]), int(found[2] or (12 if late else 1))
        return date(year, month, int(found[3] or (monthrange(year, month)[1] if late else 1)))
    except ValueError:
        hint = "Write it as 2024-03-31, or 2024-03."
        raise UsageError(f"{given!r} is not a date.", hint) from None


def plain_name(benchmark: str) -> str:
    name = benchmark.casefold().rsplit("/", 1)[-1]
    return re.sub(r"[\W_]+", "_", name).removeprefix("leaderboard_")


def published(benchmark: str | None, given: Mapping[str, date]) -> Published | None:
    """When a benchmark came out, if known. ``given`` is by name, with ``*`` for any."""
    name = plain_name(benchmark or "")
    own = {plain_name(key) if key != "*" else key: day for key, day in given.items()}
    if day := own.get(name) or own.get("*"):
        return Published(day, "you")
    if re.search(r"fresh|new|private|held_?out|generated|symbolic|perturbed|1k|(^|_)cf($|_)", name):
        return None
    for spellings, day in _EXAMS.items():
        if re.match(rf"({spellings})(_|$)", name):
            return Published(day, "the day of the exam")
    for spellings, paper, new in _PAPERS:
        if re.match(rf"({spellings})(_|$)", name):
            day = date(2000 + int(paper[:2]), int(paper[2:4]), 1)
            return Published(day, f"arXiv:{paper}", new)
    return None

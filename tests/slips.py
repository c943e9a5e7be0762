"""Planting slips in real worked solutions, and an independent reading of their arithmetic."""

import re

from scorecheck.features.traces.arithmetic import check_steps
from scorecheck.stats.exact.steps import steps_in

NOTE = re.compile(r"<<([^<>]*)=([^<>=]*)>>")  # GSM8K's calculator notes


def alarms(text):
    return [check for step in check_steps(steps_in(text)) for check in step if not check.holds]


def with_slips(solution, rng):
    """Copies with one digit of one whole result changed, as (with its note, as prose alone)."""
    for note in NOTE.finditer(solution):
        result, rest = note[2], solution[note.end() :]
        if result.isdigit() and re.search(r"\d[-+*/]", note[1]) and rest.startswith(result):
            place = int(rng.integers(len(result)))
            digit = rng.choice([d for d in "123456789" if d != result[place]])
            slip = f"{result[:place]}{digit}{result[place + 1 :]}"
            head, tail = solution[: note.start()], slip + rest[len(result) :]
            yield f"{head}<<{note[1]}={slip}>>{tail}", NOTE.sub("", head + tail)

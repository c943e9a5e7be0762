"""The promises that are on record: one line for each place, with its words after a colon."""

from collections import defaultdict
from pathlib import Path

FOLDER = Path(__file__).parent
RECORD = "make promises"


def read(path):
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    places = (line.partition(": ") for line in lines)
    return {(place, word) for place, _, words in places for word in words.split()}


def written(promises):
    places = defaultdict(list)
    for place, word in sorted(promises):
        places[place].append(word)
    return "".join(f"{place}: {' '.join(words)}\n" for place, words in places.items())


def faults(path, promises):
    """What a reader of a failed test needs to know; empty if all is well."""
    recorded, promises = read(path), set(promises)
    gone, new = written(recorded - promises), written(promises - recorded)
    return "".join(
        [f"Promised in {path.name}, and gone. Programs rely on these:\n{gone}"] * bool(gone)
        + [f"New. Run `{RECORD}` to keep these for good:\n{new}"] * bool(new)
    )


def extend(path, promises):
    """Add what is new. What has gone stays on record, and is returned."""
    recorded, promises = read(path), set(promises)
    path.write_text(written(recorded | promises), "utf-8")
    return recorded - promises

"""How canonical tables lie on disk.

The main table goes in the file named. Logs hold more than one table, so ``out.csv`` may have
``out.runs.csv``, ``out.scores.csv`` and ``out.groups.csv`` beside it; in a workbook they are
sheets. The runs table carries the format's version, and its first row lists the others.
"""

from pathlib import Path

VERSION = 1
VERSION_COLUMN = "scorecheck_format"
COMPANIONS = ("runs", "scores", "groups", "votes")


def companion(main: Path, table: str) -> Path:
    return main.with_name(f"{main.stem}.{table}{main.suffix}")

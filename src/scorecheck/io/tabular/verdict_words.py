"""Verdicts that are given in words other than pass and fail, or in a column of statuses."""

import polars as pl

from scorecheck.data.schema import LABEL
from scorecheck.io.tabular import names, score_columns, values
from scorecheck.io.tabular.sheet import Sheet

_PARTIAL = r"(?i)^\W*(partial(ly)?|partly)([ _-]?(correct|right|pass(ed)?))?\W*$"


_UNSURE = (
    r"(?i)^\W*(unsure|unclear|unknown|uncertain|undecided|error|skip(ped)?|running|pending"
    r"|not[ _]run)\W*$"
)


def read_other_words(sheet: Sheet) -> None:
    """Among passes and failures, a partial answer is no pass, and an unsure verdict is none."""
    for name in sheet.columns:
        column = sheet.frame[name]
        if column.dtype not in (pl.String, LABEL) or names.role(name) not in (None, "score"):
            continue
        start = values.text(column.head(2_000))
        other = start.str.contains(f"{_PARTIAL}|{_UNSURE}").fill_null(False)
        if not (other.any() and values.is_right_or_wrong(start.filter(~other))):
            continue
        if not start.str.to_lowercase().str.strip_chars().is_in(list(values.WORDS)).any():
            continue
        cells = values.text(column)
        if partial := cells.str.contains(_PARTIAL).sum():
            what = f"{partial:,} partly right answer(s) in {name!r} count as wrong"
            sheet.doubt(what, "To give them credit, write the marks as numbers.")
        cells = cells.str.replace(_PARTIAL, "fail").str.replace(_UNSURE, "")
        sheet.frame = sheet.frame.with_columns(cells)


def from_status(sheet: Sheet, found: dict[str, str]) -> None:
    """A status of pass or fail is a score too. Any other status says what became of the reply."""
    if "status" not in found or "passed" in sheet.frame:
        return
    words = values.text(sheet.frame[found["status"]]).str.strip_chars().str.to_lowercase()
    judged = words.is_in(score_columns.VERDICTS).fill_null(False)
    if 2 * judged.sum() > len(words):
        sheet.frame = sheet.frame.with_columns(passed=words.set(~judged, None))
        sheet.origins["passed"] = [found["status"]]
        found.setdefault("score", "passed")

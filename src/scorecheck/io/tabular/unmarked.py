"""A table of replies and keys that nobody has marked, for a command that is going to."""

from scorecheck.io.checks import unmarked_replies
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import score_columns, values
from scorecheck.io.tabular.sheet import Sheet


def mark_exactly(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> None:
    """Give it scores by exact match, for a second marking to be set against."""
    reply = found.get("answer") or found.get("output")
    lacking = found.keys() >= {"item", "gold"} and "score" not in (
        *found,
        *options.column,
        *sheet.columns,
    )
    if not (options.every_reply and reply and lacking) or score_columns.has_scores(sheet):
        return
    given, key = (
        values.text(sheet.frame[name]).cast(str).str.strip_chars()
        for name in (reply, found["gold"])
    )
    sheet.frame = sheet.frame.with_columns(score=(given.fill_null("") == key).cast(float))
    found["score"] = "score"
    sheet.doubts.append(unmarked_replies(sheet.label))

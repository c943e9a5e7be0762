"""What became of each reply in a table: from its status column, or from the reply itself."""

import polars as pl

from scorecheck.readers.log import EXCERPT, question_digest
from scorecheck.readers.tabular.sheet import Sheet
from scorecheck.readers.tabular.values import MISSING
from scorecheck.redaction import scrub
from scorecheck.tables import streamed
from scorecheck.tables.schema import LABEL, STATUSES, TRUNCATING, optional, text

_WORDS = {status: status for status in STATUSES} | {
    word: status
    for status, words in {
        # A failed test is a wrong answer, not a failed request.
        "ok": "success succeeded completed complete done stop scored pass passed fail failed "
        "correct incorrect 200",
        "error": "errored errors exception timeout timed_out api_error server_error rate_limited "
        "cancelled 400 408 429 500 502 503 504",
        "unparsed": "invalid unparsable unparseable parse_error no_answer",
        "truncated": " ".join(TRUNCATING),
        "empty": "empty_reply blank",
    }.items()
    for word in words.split()
}


def parse(sheet: Sheet, cells: pl.Series) -> pl.Series:
    words = cells.cast(pl.String).str.to_lowercase().str.replace_all(r"[ -]", "_")
    unknown = sorted(set(words.drop_nulls().unique()) - _WORDS.keys() - MISSING - {"_"})
    if unknown:
        sheet.guesses.append(
            f"the status {', '.join(map(repr, unknown[:3]))} is none of {', '.join(STATUSES)}, "
            "and is ignored"
        )
    return words.replace_strict(_WORDS, default=None, return_dtype=pl.String).cast(LABEL)


def derive(frame: pl.DataFrame, *, whole: bool) -> pl.DataFrame:
    """Fill in the status where the table gives none, and fingerprint the questions.

    Files cannot be trusted to tell a blank cell from an empty reply. A blank counts as a lost
    reply where it scored zero, unless it just shows that this model's replies were not saved.
    """
    if "question" in frame.columns and "question_hash" not in frame.columns:
        hashes = {q: question_digest(q) for q in frame["question"].drop_nulls().unique() if q}
        question = pl.col("question").replace_strict(hashes, default=None, return_dtype=pl.String)
        frame = frame.with_columns(question_hash=question) if hashes else frame
    if "error" in frame.columns:
        errors = {
            error: None
            if error.casefold() in (*MISSING, "false", "0", "0.0", "no")
            else scrub(error)
            for error in frame["error"].drop_nulls().unique()
        }
        frame = frame.with_columns(pl.col("error").replace(errors))
    if {"output", "answer", "error", "finish_reason"} & set(frame.columns):
        frame = frame.with_columns(streamed(frame.lazy().select(_status(frame))))
    if "output" in frame.columns:
        empty = pl.when(pl.col("status") == "empty").then(pl.lit(""))
        frame = frame.with_columns(pl.coalesce(pl.col("output").replace("", None), empty))
    excerpts = pl.col("^(output|question)$")
    return frame if whole else frame.with_columns(excerpts.str.slice(0, EXCERPT))


def note_discarded(sheet: Sheet, frame: pl.DataFrame) -> None:
    """An error column may tell why a test failed, and then those rows are wrong, not missing."""
    if "error" not in frame.columns:
        return
    failed, score = pl.col("error").is_not_null(), pl.col("score")
    scored, others_wrong = frame.select(
        scored=(failed & score.is_not_null()).sum(), wrong=(~failed & (score == 0)).any()
    ).row(0)
    what = f"{scored:,} row(s) with a score and an error count as missing"
    if scored > 1 and not others_wrong:
        remedy = "If the errors tell why answers were wrong, add --column error= to count them."
        sheet.doubt(f"{what}, which leaves no wrong answer", remedy)
    elif scored:
        sheet.guesses.append(f"{what} (--column error= counts their scores)")


def _status(frame: pl.DataFrame) -> pl.Expr:
    def lost(column: str) -> pl.Expr:
        if column not in frame.columns:
            return pl.lit(False)
        given = text(column).str.contains(r"\S").fill_null(False)
        scope = [key for key in ("model", "benchmark") if key in frame.columns]
        saved = given.any() | (pl.col("score").max() == 0)
        blank = ~given & (pl.col("score") == 0)
        if streamed(frame.lazy().group_by(scope).agg(_saved=saved))["_saved"].all():
            return blank
        return blank & saved.over(scope)

    def label(status: str) -> pl.Expr:
        return pl.lit(status, LABEL)

    derived = (
        pl.when(optional(frame, "error").is_not_null())
        .then(label("error"))
        .when(lost("output"))
        .then(label("empty"))
        .when(lost("answer") | (optional(frame, "answer") == "[invalid]"))
        .then(label("unparsed"))
        .when(optional(frame, "finish_reason").str.to_lowercase().is_in(TRUNCATING))
        .then(label("truncated"))
        .otherwise(label("ok"))
    )
    return (pl.col("status").fill_null(derived) if "status" in frame else derived).alias("status")

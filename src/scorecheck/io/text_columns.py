"""Which column of a table is the text, and which say whose it is and when it was written."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import polars as pl

from scorecheck.core.errors import InputError, NoResults, UsageError, suggest
from scorecheck.data.schema import LINE
from scorecheck.io.column_names import matching, plain
from scorecheck.io.log import question_digest
from scorecheck.io.tabular import values
from scorecheck.io.tabular.dates import dates
from scorecheck.io.tabular.sheet import Sheet

_USUAL = {
    "output": (
        "output",
        "response completion reply model_output raw_output generated_text continuation",
        "text",
        "content abstract body document answer words",
        "generation",
    ),
    "model": ("model", "model_name model_id generator llm checkpoint engine", "system author"),
    "item": (
        "item",
        "item_id prompt_id question_id qid doc_id sample_id example_id instance_id problem_id",
        "task_id id uid pmid",
    ),
    "repeat": ("repeat", "epoch trial rep repetition", "sample seed"),
    "generation": ("generation", "gen round iteration"),
    "date": ("date", "year", "published publication_date created created_at timestamp"),
    "question": ("question", "instruction prompt", "input query prefix"),
}
OURS = tuple(_USUAL)
_LABELS = ("model", "item", "repeat", "generation")


def check_given(given: Mapping[str, str]) -> None:
    for ours, theirs in given.items():
        if ours not in OURS:
            swapped = f"Our name goes first: --column {theirs}={ours}."
            hint = swapped if theirs in OURS else suggest(ours, OURS)
            raise UsageError(f"A table of texts has no column named {ours!r}.", hint)


def resolve(columns: Sequence[str], given: Mapping[str, str], label: str) -> dict[str, str]:
    """Map our names to theirs.

    >>> resolve(["Prompt ID", "generator", "text"], {}, "")
    {'output': 'text', 'model': 'generator', 'item': 'Prompt ID'}
    """
    return matching(columns, _USUAL, given, label, ("output", "model", "item"))


def canonical(sheet: Sheet, given: Mapping[str, str], date_order: str | None) -> pl.DataFrame:
    """Our columns first, then the rest. A column that was renamed also keeps its own name."""
    for theirs in set(given.values()) & sheet.place.keys() - set(sheet.columns):
        sheet.frame = sheet.frame.with_columns(pl.lit(sheet.place[theirs]).alias(theirs))
    found, frame = resolve(sheet.columns, given, sheet.label), sheet.frame
    if "output" not in found or frame.schema[found["output"]].is_numeric():
        hint = f"Name it with --column output=NAME. {suggest('', sheet.columns)}"
        raise NoResults("No column holds texts.", hint, sheet.label)
    ours = {"output": _running(frame[found["output"]]).fill_null("")}
    if sheet.format in ("CSV", "TSV"):
        ours["output"] = values.unguard(ours["output"])
    for name in _LABELS:
        if name in found:
            ours[name] = values.labels(frame[found[name]]).cast(pl.String)
    if "model" in ours and 0 < ours["model"].null_count() < frame.height:
        hint = "Fill it in, or remove the row."
        values.refuse(sheet, ours["output"], ours["model"].is_null(), "names no model", hint)
    if "question" in found:
        asked = ours["question"] = values.text(frame[found["question"]])
        if "item" not in ours and given.get("item") != "":
            digests = {each: question_digest(each) for each in asked.drop_nulls().unique()}
            ours["item"] = asked.replace_strict(digests, default=None, return_dtype=pl.String)
    if "date" in found:
        meant = "date" in given or plain(found["date"]) in ("date", "year")
        with suppress(*() if meant else (InputError,)):
            ours["date"] = dates(sheet, frame[found["date"]], date_order)
    ours = {n: c for n, c in ours.items() if c.null_count() < len(c) or n == "output"}
    rest = frame.drop(LINE, found["output"], *OURS, strict=False)
    return pl.DataFrame([*(column.alias(name) for name, column in ours.items()), *rest])


def _running(column: pl.Series) -> pl.Series:
    """A list of words or passages as one text."""
    if column.dtype == pl.List(pl.String):
        return column.list.join(" ")
    return values.text(column)

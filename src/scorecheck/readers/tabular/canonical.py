"""From a sheet of raw cells to a canonical table, reporting every guess on the way."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches

import polars as pl

from scorecheck.errors import InputError, UsageError, suggest
from scorecheck.readers.files.limits import NoResults
from scorecheck.readers.options import ReadOptions
from scorecheck.readers.tabular import names, scale, status, values, wide
from scorecheck.readers.tabular.dates import dates
from scorecheck.readers.tabular.sheet import Sheet
from scorecheck.tables import Data, distinct
from scorecheck.tables.data import Notice
from scorecheck.tables.schema import FILE, LABEL, LINE, RESPONSES, RUNS, SCORES, Schema
from scorecheck.wording import listing


def canonical(sheet: Sheet, options: ReadOptions) -> Data:
    if sheet.frame.is_empty():
        raise InputError("The table is empty: it has no rows.", "Check the export.", sheet.label)
    exact = {name: name for name in sheet.columns} | dict(options.column)
    found = exact if options.exact else _columns(sheet, options)
    schema = RESPONSES if "item" in found else SCORES
    found = {
        ours: theirs for ours, theirs in found.items() if ours in schema and theirs in sheet.columns
    }
    guessed = [
        f"{theirs!r} is the {ours}"
        for ours, theirs in found.items()
        if theirs not in (ours, f"_{ours}") and ours not in options.column
    ]
    sheet.guesses[:0] = guessed
    columns = {
        ours: column.alias(ours)
        for ours, theirs in found.items()
        if ours not in ("score", "se")
        and (column := _parse(sheet, ours, theirs, schema, options)) is not None
    }
    columns |= scale.scores(sheet, found, options)
    if "model" not in columns:
        sheet.guesses.append(f"the model is {sheet.name!r}, as there is no model column")
        columns["model"] = pl.repeat(sheet.name, sheet.frame.height, dtype=LABEL, eager=True)
    for key in ("model", "item"):
        if key in columns and columns[key].has_nulls():
            row = int(columns[key].is_null().arg_true()[0])
            where = sheet.at(sheet.frame[LINE][row])
            raise InputError(f"The row has no {key}.", "Fill it in, or remove the row.", where)
    if columns["score"].null_count() == sheet.frame.height:
        raise NoResults("Every score is missing.", "Check the score column.", sheet.label)

    frame = pl.DataFrame({ours: columns[ours] for ours in schema if ours in columns})
    frame = frame.with_columns(*_extras(sheet, found, schema, options), sheet.frame[LINE])
    frame = frame.with_columns(pl.lit(sheet.label, LABEL).alias(FILE))
    if "run" not in frame.columns:
        frame = frame.with_columns(run=pl.lit(sheet.name, LABEL))
    runs = [
        (run, None, None, None, None, None, sheet.label, json.dumps({"format": sheet.format}))
        for run in frame["run"].unique(maintain_order=True)
    ]
    return Data(
        responses=status.derive(frame, whole=options.whole)
        if schema is RESPONSES
        else pl.DataFrame(),
        scores=frame if schema is SCORES else pl.DataFrame(),
        runs=pl.DataFrame(runs, RUNS, orient="row"),
        notices=tuple(_notices(sheet, frame)),
    )


def _notices(sheet: Sheet, frame: pl.DataFrame) -> Iterator[Notice]:
    if sheet.guesses:
        message = f"In {sheet.label}: {'; '.join(sheet.guesses)}."
        yield Notice("guessed", message, "Correct a wrong guess with --column OURS=THEIRS.")
    if "item" not in frame.columns and (missing := frame["score"].null_count()):
        message = f"In {sheet.label}, {missing:,} of {frame.height:,} scores are missing."
        yield Notice("missing_scores", message, "They are left out, not counted as zero.")
    for column in ("model", "benchmark"):
        spellings = defaultdict(list)
        for name in distinct(frame, column)[column].drop_nulls().sort():
            spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(". ")].append(name)
        if twins := [" and ".join(map(repr, each)) for each in spellings.values() if each[1:]]:
            message = f"{listing(twins, 3)} are taken as different {column}s."
            remedy = "If they are the same, spell them alike."
            yield Notice("similar_names", message, remedy, serious=True)


def _columns(sheet: Sheet, options: ReadOptions) -> dict[str, str]:
    """Settle which column is which, making the table long if it is wide."""
    found = names.resolve(sheet.columns, options.column, sheet.label)
    for ours, theirs in options.column.items():
        # Several tables may spell a column differently, but a name that fits none is a slip.
        if found.get(ours, "").casefold() != theirs.strip().casefold():
            if ours not in found or get_close_matches(theirs, sheet.columns, cutoff=0.8):
                cause, hint = f"There is no column {theirs!r}.", suggest(theirs, sheet.columns)
                raise (UsageError if "score" in found else NoResults)(cause, hint, sheet.label)
            sheet.guesses.append(f"{found[ours]!r} is the {ours}, as there is no {theirs!r}")
    if "item" not in found and "question" in found:
        found["item"] = found["question"]
    wide.drop_totals(sheet, found)
    if options.wide and "score" in found and "score" not in options.column:
        del found["score"]  # one of the wide columns
    if "score" not in found and not wide.lengthen(sheet, found, options):
        free = [name for name in sheet.columns if name not in found.values()]
        numeric = [name for name in free if values.is_numeric(sheet.frame[name])]
        guess = next(iter(get_close_matches("score", free) or numeric), "NAME")
        hint = f"Name it with --column score={guess}."
        if len(numeric) > 1:
            hint += (
                " If each column is one model, item, benchmark or metric, say so with --wide, "
                "and name the first column with --column."
            )
        listed = ", ".join(map(repr, sheet.columns[:12]))
        raise NoResults(f"There is no score column among {listed}.", hint, sheet.label)
    if "item" not in found and "benchmark" in found and not found.keys() & {"n", "se", "metric"}:
        # Pass or fail on each "task" is a per-item result.
        cells = (
            values.text(sheet.frame[found["score"]].unique()).str.strip_chars().str.to_lowercase()
        )
        binary = cells.drop_nulls().is_in(["0", "1", *values.WORDS, *values.MISSING]).all()
        if binary and "task" in found["benchmark"].casefold() and "benchmark" not in options.column:
            found["item"] = found.pop("benchmark")
    return found


def _parse(
    sheet: Sheet, ours: str, theirs: str, schema: Schema, options: ReadOptions
) -> pl.Series | None:
    column, dtype = sheet.frame[theirs], schema[ours]
    if dtype == pl.Date:
        return dates(sheet, column, options.date_order)
    if dtype.is_numeric() or dtype == pl.Boolean:
        whole = ours in ("n", "tokens", "n_choices")
        numbers, _ = values.numbers(sheet, column, options, whole=whole)
        if ours in ("weight", "n"):
            bad = (numbers < 0) | numbers.is_null() if ours == "weight" else numbers < 1
            if bad.any():
                hint = "Give a positive number."
                values.refuse(sheet, column, bad, f"cannot be the {ours}", hint)
        return numbers.cast(dtype, strict=False)
    cells = values.text(column) if ours in ("output", "question") else values.labels(column)
    if sheet.format in ("CSV", "TSV"):
        cells = values.unguard(cells)
    if ours == "status":
        return status.parse(sheet, cells)
    return cells if cells.dtype == LABEL and ours in ("answer", "gold") else cells.cast(dtype)


def _extras(
    sheet: Sheet, found: dict[str, str], schema: Schema, options: ReadOptions
) -> list[pl.Series]:
    """Columns that are not ours, kept for ``--where`` and ``--cluster``."""
    extras = []
    for name in sheet.columns:
        if name in schema or name.startswith("_"):
            continue
        if name in found.values() and name not in options.keep:
            continue
        column = sheet.frame[name]
        if column.dtype in (pl.String, LABEL):
            column = values.labels(column)
            column = values.unguard(column) if sheet.format in ("CSV", "TSV") else column
        if name in ("date", "cutoff"):
            try:
                column = dates(sheet, column, options.date_order)
            except InputError as error:  # nothing here depends on it, so it may stay text
                sheet.guesses.append(f"{name!r} stays text, as {error.cause} {error.hint[:-1]}")
        extras.append(column)
    return extras

"""Settling what each column of a sheet is, and bringing the sheet into long form."""

import re
import shlex
from difflib import get_close_matches

import polars as pl

from scorecheck.core.errors import InputError, NoResults, UsageError, suggest
from scorecheck.core.wording import listing
from scorecheck.data.measure_names import marked, names_a_harm, words_of
from scorecheck.data.schema import LABEL, LINE, SCORE_KEY
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import decorated, levels, names, score_columns, totals, values, wide
from scorecheck.io.tabular.sheet import Sheet

_METRIC = (
    r"(criteri(on|a)|dimension|aspect|assertion|check|evaluator|measure|(feedback )?key)( name)?"
)
_ROW_NUMBER = r"(?i)(\w+[_ ])?(idx|index)|i|no\.?|nr\.?|number|#"


def settle(sheet: Sheet, options: ReadOptions) -> dict[str, str]:
    """Map our names to theirs, making the table long if it is wide."""
    wide.unstack_header(sheet)
    decorated.normalise(sheet, options)
    levels.stack(sheet, options)
    found = _by_name(sheet, options)
    if "metric" not in found and "metric" not in options.column:
        _find_metric(sheet, found)
    if "item" not in found and "question" in found:
        found["item"] = found["question"]
    if options.wide and "score" in found and "score" not in options.column:
        del found["score"]  # one of the wide columns
    keys = {found[key] for key in (*SCORE_KEY, "item") if key in found}
    nested = (sheet.frame[name] for name in keys if sheet.frame[name].dtype.is_nested())
    sheet.frame = sheet.frame.with_columns(map(values.text, nested))
    if sheet.index:
        wide.place_index(sheet, found, options)
    for key in ("model", "benchmark"):
        if key in found:
            _fill_down(sheet, found[key])
    if "item" in found and not ("score" in found or options.wide or sheet.across):
        _first_measure(sheet, found, options)
    if "score" not in found and "latency" not in options.column:
        found.pop("latency", None)  # among wide columns, one time is not that of each reply
    scores = [found["score"]] if "score" in found else wide.measured(sheet, found, options)
    if "item" not in found and "score" in found:
        _find_item(sheet, found, options)
    totals.drop(sheet, found, scores, options)
    _note_short_rows(sheet, [*scores, *(found[k] for k in names.VITAL if k in found)])
    if "score" not in found and not wide.lengthen(sheet, found, options):
        raise _no_score(sheet, found)
    if sheet.frame.height > 1 and not found.keys() & {"item", *SCORE_KEY}:
        free = [name for name in sheet.columns if name not in found.values()]
        name = next(iter(free), "NAME")
        raise InputError(
            "No column says which item or model a row is about.",
            f"Name it with --column item={name} or --column model={name}.",
            sheet.label,
        )
    return found


def _by_name(sheet: Sheet, options: ReadOptions) -> dict[str, str]:
    for theirs in options.column.values():
        if theirs in sheet.place and theirs not in map(str.casefold, sheet.columns):
            sheet.frame = sheet.frame.with_columns(pl.lit(sheet.place[theirs], LABEL).alias(theirs))
    found = names.resolve(sheet.columns, _first_score(sheet) | dict(options.column), sheet.label)
    for ours, theirs in options.column.items():
        # Several tables may spell a column differently, but a name that fits none is a slip.
        if found.get(ours, "").casefold() != theirs.strip().casefold():
            if ours not in found or get_close_matches(theirs, sheet.columns, cutoff=0.8):
                cause, hint = f"There is no column {theirs!r}.", suggest(theirs, sheet.columns)
                raise (UsageError if "score" in found else NoResults)(cause, hint, sheet.label)
            sheet.guesses.append(f"{found[ours]!r} is the {ours}, as there is no {theirs!r}")
    if "error" in found and "error" not in options.column and _measures(sheet, found):
        name = found.pop("error")
        sheet.guesses.append(
            f"{name!r} is a measure, not a mark of failed requests (--column error={name} if it is)"
        )
    return found


def _find_metric(sheet: Sheet, found: dict[str, str]) -> None:
    """A column such as ``criterion`` names each row's metric, if its cells are names of metrics."""
    for name in sheet.columns:
        if name not in found.values() and re.fullmatch(_METRIC, " ".join(words_of(name))):
            labels = values.text(sheet.frame[name]).drop_nulls().unique().head(100)
            if any(map(score_columns.is_known, labels)) or any(map(names_a_harm, labels)):
                found["metric"] = name
                return


def _first_score(sheet: Sheet) -> dict[str, str]:
    """Of several columns that are named as items' scores, the others will be further metrics."""
    roles = {name: names.role(name) for name in sheet.columns}
    rivals = [name for name, role in roles.items() if role == "score"]
    if len(rivals) < 2 or not {"item", "question"} & set(roles.values()):
        return {}
    numeric = [name for name in rivals if values.is_numeric(sheet.frame[name])]
    numeric.sort(key=lambda name: name.strip().casefold() != "score")
    return {"score": numeric[0]} if numeric else {}


def _first_measure(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> None:
    """Columns such as ``faithfulness`` are metrics. ``old_score`` and ``new_score`` are models."""
    columns = score_columns.candidates(sheet, found, options)
    shared = set.intersection(*(set(words_of(name)) for name in columns)) if columns[1:] else set()
    for name in columns:
        own = " ".join(word for word in words_of(name) if word not in shared)
        if marked(name) or score_columns.is_known(own if shared and "model" not in found else name):
            found["score"] = name
            return


def _measures(sheet: Sheet, found: dict[str, str]) -> bool:
    """Whether the error column holds numbers that are neither flags nor HTTP statuses."""
    if not values.is_numeric(sheet.frame[found["error"]]):
        return False
    error = values.roughly(sheet.frame[found["error"]])
    coded = error.is_in([0.0, 1.0]) | (error.is_between(400, 599) & (error % 1 == 0))
    if not sheet.frame.select(coded.all()).item():
        return True
    if "score" not in found:
        return False
    opposite = (error + values.roughly(sheet.frame[found["score"]]) == 1).all()
    return bool(sheet.frame.select(opposite & (error == 1).any() & (error == 0).any()).item())


def _fill_down(sheet: Sheet, name: str) -> None:
    """Pivot tables write a label once, and leave the cells beneath it blank."""
    if sheet.frame[name].dtype not in (pl.String, LABEL):
        return
    blank = values.blank(name)
    if sheet.frame.head(10_000).select(blank.mean()).item() < 0.4:
        return
    cells = sheet.frame.select(pl.when(~blank).then(name)).to_series()
    if cells[0] is not None and not (cells == cells.shift()).any():
        sheet.frame = sheet.frame.with_columns(cells.forward_fill())
        sheet.guesses.append(f"a blank {name!r} is the same as the one above it")


def _find_item(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> None:
    """A task, or a row number, is the item where each row is a single result."""
    if found.keys() & {"n", "se", "metric"}:
        return
    task = found.get("benchmark", "")
    guessed = "task" in task.casefold() and "benchmark" not in options.column
    if guessed and values.is_right_or_wrong(sheet.frame[found["score"]]):
        found["item"] = found.pop("benchmark")
        return
    free = (name for name in sheet.columns if name not in found.values())
    if numbers := [name for name in free if re.fullmatch(_ROW_NUMBER, name)]:
        key = [found[part] for part in SCORE_KEY if part in found]
        many = (sheet.frame.n_unique(key) if key else 1) < sheet.frame.height
        # A number that runs on from one model to the next pairs nothing.
        if many and ("model" not in found or sheet.frame[numbers[0]].is_duplicated().any()):
            found["item"] = numbers[0]


def _note_short_rows(sheet: Sheet, vital: list[str]) -> None:
    """Some programs leave off empty cells at a row's end; but a lost cell moves the rest along."""
    if sheet.short is None or sheet.short.is_empty():
        return
    short = sheet.short.join(sheet.frame.select(LINE), on=LINE, how="semi").sort(LINE)
    if short.is_empty():
        return
    lines = listing([str(line) for line in short[LINE].head(3)])
    what = f"{short.height:,} row(s) have fewer cells than the header (line {lines})"
    fewest = short.select(pl.col("cells").min()).item()
    if set(vital) & set(sheet.header[fewest:]):
        sheet.doubt(
            f"{what}, so scores are missing or stand in the wrong column",
            "Give every row all its cells, empty ones too.",
        )
    else:
        sheet.guesses.append(f"{what}, and their last cells are empty")


def _no_score(sheet: Sheet, found: dict[str, str]) -> NoResults:
    free = [name for name in sheet.columns if name not in found.values()]
    numeric = [name for name in free if values.is_numeric(sheet.frame[name])]
    guess = next(iter(get_close_matches("score", free) or numeric), "NAME")
    hint = f"Name it with --column score={guess}."
    if len(numeric) > 1:
        hint += (
            " If each column is one model, item, benchmark or metric, say so with --wide, "
            "and name the first column with --column."
        )
        if not found.keys() & {"item", "model"} and free[0] not in numeric:
            hint += f" For a column for each model: --column {shlex.quote(f'item={free[0]}')}."
    listed = ", ".join(map(repr, sheet.columns[:12]))
    return NoResults(f"There is no score column among {listed}.", hint, sheet.label)

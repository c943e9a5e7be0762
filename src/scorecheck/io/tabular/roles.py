"""Settling what each column of a sheet is, and bringing the sheet into long form."""

import re
from collections import defaultdict
from difflib import get_close_matches

import polars as pl

from scorecheck.core.errors import InputError, NoResults, UsageError, suggest
from scorecheck.core.wording import listing
from scorecheck.data.measure_names import (
    is_generic,
    marked,
    names_a_benchmark,
    names_a_harm,
    words_of,
)
from scorecheck.data.schema import LABEL, LINE, SCORE_KEY
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import (
    cases,
    names,
    profiles,
    score_columns,
    summaries,
    systems,
    totals,
    values,
    wide,
)
from scorecheck.io.tabular.sheet import Sheet

_METRIC = (
    r"(criteri(on|a)|dimension|aspect|assertion|check|evaluator|measure|(feedback )?key)( name)?"
)


class Ambiguous(InputError):
    """The table can be read in several ways."""


class Unread(NoResults):
    """No column is plainly one of scores."""


def has_scores(sheet: Sheet, options: ReadOptions) -> bool:
    """Whether a table holds results, though it may hold questions or texts as well."""
    return bool(options.column.get("score") or options.wide) or score_columns.has_scores(sheet)


def settle(sheet: Sheet, options: ReadOptions) -> dict[str, str]:
    """Map our names to theirs, making the table long if it is wide."""
    wide.unstack_header(sheet)
    values.read_crosses(sheet)
    if not (options.wide or sheet.across or options.column.keys() & {"score", "model"}):
        summaries.transpose(sheet)
        systems.unpair(sheet)
    found = _by_name(sheet, options)
    if "metric" not in found and "metric" not in options.column:
        _find_metric(sheet, found)
    if "item" not in found and "question" in found and not _is_a_prompt(sheet, found["question"]):
        found["item"] = found["question"]
    if (options.wide or sheet.across) and "score" not in options.column:
        found.pop("score", None)  # one of the wide columns
    keys = {found[key] for key in (*SCORE_KEY, "item") if key in found}
    nested = (sheet.frame[name] for name in keys if sheet.frame[name].dtype.is_nested())
    sheet.frame = sheet.frame.with_columns(map(values.text, nested))
    if sheet.index and profiles.is_key(sheet, [sheet.index]):
        wide.place_index(sheet, found, options)
    for key in ("model", "benchmark"):
        if key in found:
            _fill_down(sheet, found[key])
    if not (options.wide or sheet.across):
        _by_values(sheet, found, options)
    if "item" not in found:
        _size_summaries(sheet, found, options)
    if "score" not in found and "latency" not in options.column:
        found.pop("latency", None)  # among wide columns, one time is not that of each reply
    scores = [found["score"]] if "score" in found else wide.measured(sheet, found, options)
    totals.drop(sheet, found, scores, options)
    _note_short_rows(sheet, [*scores, *(found[k] for k in names.VITAL if k in found)])
    if "item" in found or "score" in found or "model" not in found:
        systems.find(sheet, found, options)
    if "item" in found and "score" in found:
        cases.settle_repeats(sheet, found, options)
    if "score" not in found and not wide.lengthen(sheet, found, options):
        listed = ", ".join(map(repr, sheet.columns[:12]))
        hint = "If a column holds the scores, name it with --column score=NAME."
        raise Unread(f"There is no score column among {listed}.", hint, sheet.label)
    key = [found[part] for part in ("item", *SCORE_KEY) if part in found]
    if not set(key) - {sheet.stacked} and sheet.frame[LINE].n_unique() > 1:
        hint = "Name it with --column item=NAME or --column model=NAME."
        raise Ambiguous("No column says which item or model a row is about.", hint, sheet.label)
    return found


def _is_a_prompt(sheet: Sheet, name: str) -> bool:
    """Whether a column ``prompt`` names a few prompts that are compared, and holds no questions."""
    if not systems.names_a_kind(name) or profiles.is_prose(sheet, name):
        return False
    labels = sheet.frame[name].unique()
    return (
        len(labels) <= 12
        and all(" " not in str(each).strip() for each in labels)
        and (systems.look_like_systems(labels))
    )


def _by_values(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> None:
    """Find the item and the score where no name gives them, and doubt the names that do."""
    if "score" not in options.column:
        _doubt_score(sheet, found, options)
    named = "score" in found
    if "item" not in found:
        cases.find(sheet, found, options)
    if "item" in found and "score" not in found and "score" not in options.column:
        _first_measure(sheet, found, options)
    sheet.inferred |= not named and ("score" in found or not found.keys() & {"model", "item"})


def _doubt_score(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> None:
    """``result`` may hold words and ``success`` mark the request; ``status`` may hold the verdict."""
    if "score" not in found:
        if "status" in found and score_columns.holds_verdicts(sheet.frame[found["status"]]):
            found["score"] = found.pop("status")
        return
    name, rest = found["score"], {role: n for role, n in found.items() if role != "score"}
    if name == "score" or (name.casefold() != "success" and values.is_numeric(sheet.frame[name])):
        return
    others = [n for n in score_columns.candidates(sheet, {"item": ""} | rest, options) if n != name]
    if not values.is_numeric(sheet.frame[name]):
        why = "it holds no numbers or verdicts" if others else None
    else:
        failed = pl.lit(False) if "error" not in found else ~values.blank(found["error"])
        echoes = sheet.frame.select(
            (failed == (values.roughly(sheet.frame[name]) == 0)).all()
        ).item()
        graded_apart = "gold" in found or any(map(score_columns.names_a_score, others))
        why = (
            "it says only that the request came back"
            if "error" in found and echoes and graded_apart
            else None
        )
    if why:
        sheet.take([found.pop("score")], "other", why)
        sheet.guesses.append(f"{name!r} is no score, as {why}")


def _size_summaries(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> None:
    """Give summary scores their numbers of cases, and make metrics of columns that are so named."""
    if options.wide or "score" in options.column:
        return
    first = found.get("score")
    rivals = [
        n for n in score_columns.candidates(sheet, found, options) if score_columns.names_a_score(n)
    ]
    counts = [name for name in sheet.columns if summaries.is_count(name)]
    if (
        first
        and not (
            rivals
            and (counts or f"{rivals[0]}_se" in sheet.frame or f"{rivals[0]}_n" in sheet.frame)
        )
        and not set(counts) - {first}
    ):
        found |= {
            part: f"{first}_{part}"
            for part in ("se", "n")
            if part not in found and f"{first}_{part}" in sheet.frame
        }
    else:
        found.pop("score", None)
        summaries.divide_counts(sheet, found)
        columns = score_columns.candidates(sheet, found, options)
        named = [n for n in columns if score_columns.names_a_score(n) and not names_a_benchmark(n)]
        usual = "model" in found and not (first or sheet.inferred or counts or sheet.origins)
        if named and not usual and "metric" not in found:
            sheet.across = "metric"
        elif first in sheet.columns:
            found["score"] = first
    sizes = [name for name in summaries.totals(sheet, found) if not name.endswith("_n")]
    if (
        "n" not in found
        and len(sizes) == 1
        and (profiles.phrase(sizes[0]) != "total" or sheet.across)
    ):
        if not (first and names.counts_right(first)) or "score" not in found:
            found["n"] = sizes[0]


def _by_name(sheet: Sheet, options: ReadOptions) -> dict[str, str]:
    for theirs in options.column.values():
        if theirs in sheet.place and theirs not in map(str.casefold, sheet.columns):
            sheet.frame = sheet.frame.with_columns(pl.lit(sheet.place[theirs], LABEL).alias(theirs))
    found = names.resolve(sheet.columns, _among_rivals(sheet) | dict(options.column), sheet.label)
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


def _among_rivals(sheet: Sheet) -> dict[str, str]:
    """Choose between columns that are named alike, where their values decide it."""
    by_role = defaultdict(list)
    for name in sheet.columns:
        by_role[names.role(name)].append(name)
    chosen = {}
    # Of several scores, the others will be further metrics.
    numeric = [name for name in by_role["score"] if values.is_numeric(sheet.frame[name])]
    numeric.sort(key=lambda name: name.strip().casefold() != "score")
    if by_role["score"][1:] and numeric:
        chosen["score"] = numeric[0]
    for role in ("item", "model", "benchmark"):
        rivals = by_role[role]
        if rivals[1:] and role not in map(str.casefold, rivals):
            sizes = {name: profiles.distinct(sheet, [name]) for name in rivals}
            if set(sizes.values()) == {profiles.distinct(sheet, rivals)}:  # they say the same
                chosen[role] = min(rivals, key=lambda name: name.casefold() in ("id", "uid"))
            elif len(varied := [name for name in rivals if sizes[name] > 1]) == 1:
                chosen[role] = varied[0]
    return chosen


def _first_measure(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> None:
    """Columns such as ``faithfulness`` are metrics. ``old_score`` and ``new_score`` are models.

    Whatever their names, they are metrics where a row holds one system's reply.
    """
    columns = score_columns.candidates(sheet, found, options)
    shared = set.intersection(*(set(words_of(name)) for name in columns)) if columns[1:] else set()
    apart = {name: " ".join(w for w in words_of(name) if w not in shared) for name in columns}
    one_system = "model" in found or not shared
    known = [
        name
        for name in columns
        if marked(name) or score_columns.is_known(name if one_system else apart[name])
    ]
    replied = len(profiles.replies(sheet)) == 1 or bool(found.keys() & {"model", "latency"})
    named = all(map(score_columns.names_a_score, columns))
    if not known and score_columns.has_scores(sheet) and not systems.look_like_systems(columns):
        lone = len(columns) == 1 and (replied or named)
        known = (
            columns
            if lone
            or (replied and not ("model" in found and not named and not profiles.replies(sheet)))
            or (named and not all(is_generic(w) for w in shared))
            else []
        )
    if known:
        found["score"] = score_columns.best_first(sheet, known)[0]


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

"""A long table of words, years, and counts or frequencies."""

import numpy as np
import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat
from scorecheck.core.wording import count
from scorecheck.data.schema import LINE
from scorecheck.data.tables import Notice
from scorecheck.data.words import WordCounts
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import values
from scorecheck.io.tabular.sheet import Sheet


def count_rows(
    sheet: Sheet, found: dict[str, str], year: pl.Series, options: ReadOptions
) -> pl.DataFrame:
    def refuse(ours: str, rows: pl.Series, cause: str, hint: str) -> None:
        if rows.any():
            values.refuse(sheet, sheet.frame[found[ours]], rows, cause, hint)

    def numbers(ours: str) -> pl.Series:
        if ours not in found:
            return pl.repeat(None, sheet.frame.height, dtype=pl.Float64, eager=True)
        column, whole = sheet.frame[found[ours]], ours != "frequency"
        figures, percent = values.numbers(sheet, column, options, whole=whole)
        refuse(ours, figures < 0, "is negative", "Check the export.")
        if whole:
            hint = "Count documents; for shares, use --column frequency=NAME."
            refuse(ours, figures % 1 != 0, "is not a whole number", hint)
        elif values.says_percent(column.name):
            return figures / 100
        return figures if percent is None else (figures / 100).zip_with(percent, figures)

    hits, total = numbers("count"), numbers("total")
    if "count" in found and "total" in found:
        hint = "Count the documents that hold a word, not its occurrences."
        refuse("count", hits > total, "is more than the year's documents", hint)
        refuse("total", total.is_null() & hits.is_not_null(), "is missing", "Fill it in.")
        rate = (hits + 1) / (total + 1)
    elif "frequency" in found:
        rate = numbers("frequency")
        hint = "Give the share of documents that hold the word, as 0.12 or 12%."
        refuse("frequency", rate > 1, "is above 1", hint)
    else:
        hint = "Add a column total, or name yours with --column total=NAME."
        raise InputError("Counts need each year's number of documents.", hint, sheet.label)
    term = values.unguard(values.labels(sheet.frame[found["word"]])).cast(pl.String)
    refuse("date", year.is_null() & rate.is_not_null(), "is no year", "Give every row a year.")
    kind = values.text(sheet.frame[found["kind"]]) if "kind" in found else pl.lit("")
    rows = pl.DataFrame({"term": term, "year": year, "rate": rate, "hits": hits, "total": total})
    return rows.with_columns(
        is_set=kind.str.contains(r"(?i)(^|[\W_]|word)set\s*$").fill_null(False),
        place=sheet.at(0).removesuffix("0") + sheet.frame[LINE].cast(pl.String),
    ).drop_nulls(["term", "rate"])


def word_counts(rows: pl.DataFrame) -> tuple[WordCounts, list[Caveat]]:
    if rows.is_empty():
        raise InputError("No row has both a word and a figure.", "Check the export.")
    again = rows.filter(~pl.struct("term", "year").is_first_distinct())
    for row in again.head(1).iter_rows(named=True):
        cause = f"{row['term']!r} has a second row for {row['year']}."
        raise InputError(cause, "Keep one, or choose one corpus with --where.", row["place"])
    uneven = rows.filter(pl.col("total") < 0.99 * pl.col("total").max().over("year"))
    for row in uneven.head(1).iter_rows(named=True):
        cause = f"The rows of {row['year']} differ in their number of documents."
        hint = "The total is that of all the year's documents. Choose one corpus with --where."
        raise InputError(cause, hint, row["place"])
    rows = rows.filter(pl.col("total").fill_null(1) > 0)
    terms, years = rows["term"].unique().sort(), rows["year"].unique().sort()
    across = years.search_sorted(rows["year"]).to_numpy()
    totals = np.zeros(len(years))
    np.maximum.at(totals, across, rows["total"].fill_null(0).to_numpy())
    totals[totals == 0] = np.inf
    rates = np.full((len(terms), len(years)), np.nan)
    rates[terms.search_sorted(rows["term"]).to_numpy(), across] = rows["rate"].to_numpy()
    sets, notices = frozenset(rows.filter("is_set")["term"]), []
    if absent := int(np.isnan(rates).sum()):
        if rows["hits"].min() == 1 and not sets:  # a table that lists all but its zeros
            rates = np.where(np.isnan(rates), 1 / (totals + 1), rates)
            said = "are taken as 0, since the lowest count is 1"
        else:
            said = "are taken as unknown, so those words may be missed"
        message = f"Where a word has no figure for a year ({count(absent, 'time')}), counts {said}."
        notices.append(Notice("absent_counts", message, "Give every word a row in every year."))
    return WordCounts(terms.to_list(), years.to_list(), rates, totals, sets), notices

"""Tables of votes: a row for each verdict on two answers, or counts for each pair."""

import json
import re
from collections.abc import Iterator

import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat
from scorecheck.data import Data
from scorecheck.data.schema import LABEL, LINE, RUNS, VOTES, WINNERS
from scorecheck.io.checks import guessed
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import values
from scorecheck.io.tabular.canonical import extras, spelling_notices
from scorecheck.io.tabular.dates import dates
from scorecheck.io.tabular.sheet import Sheet
from scorecheck.io.tabular.votes import columns, layouts, style
from scorecheck.io.tabular.votes.verdicts import verdicts

_PEOPLE = r"(?i)^(arena_user|expert|author|user|annotator|rater|worker)[_-]?\w*\d"
_MODELS = r"(?i)gpt|claude|gemini|llama|alpaca|mi[sx]tral|qwen|deepseek|judge|llm|model|\db\b"


def votes_of(sheet: Sheet, options: ReadOptions) -> Data | None:
    """The votes in a sheet; None if it is a table of something else."""
    if options.wide or "score" in options.column or sheet.frame.is_empty():
        return None
    as_it_came = sheet.frame
    layouts.rewrite(sheet, options)
    found = columns.resolve(sheet.columns, options.column)
    if "winner" not in found and "gold" in found and "gold" not in options.column:
        found["winner"] = found.pop("gold")
    decided = found.keys() & {"winner", "preference"} or found.keys() >= {"wins_a", "wins_b"}
    if not (decided and _names_models(sheet, found)):
        if (
            not decided
            and {"model_a", "model_b"} <= set(sheet.columns)
            and found.keys() & {"judge", "length_a", "voter"}
        ):
            hint = "Name it with --column winner=NAME."
            raise InputError("These votes have no winner column.", hint, sheet.label)
        sheet.frame = as_it_came
        return None
    columns.check(found, options.column, sheet.columns)
    # A column `n` may as well number the rows. Counts have one row for each outcome.
    if (
        "winner" in found
        and columns.plain(found.get("count", "")) == "n"
        and "count" not in options.column
    ):
        key = [name for ours, name in found.items() if ours != "count"]
        if found.keys() & {"item", "voter"} or sheet.frame.select(key).is_duplicated().any():
            del found["count"]
    if "winner" not in found and "preference" not in found:
        _from_counts(sheet, found, options)
    own = {column.name: column for column in _parsed(sheet, found, options)}
    if "winner" in found and "preference" in found:
        side = pl.Series(WINNERS[:2], dtype=LABEL).gather((own["preference"] < 0.5).cast(pl.Int8))
        if ((own["winner"] == side) & (own["preference"] != 0.5)).sum() > len(side) / 20:
            del own["preference"]
            sheet.doubt(
                f"{found['preference']!r} contradicts the winner, and is left out",
                "Check which side it is for.",
            )
    own |= {column.name: column for column in style.measured(sheet, found, whole=options.whole)}
    sheet.frame = sheet.frame.drop(
        found[name] for name in ("output_a", "output_b") if name in found
    )
    sheet.frame = sheet.frame.drop(own.keys() - VOTES.keys(), strict=False)
    frame = pl.DataFrame([*own.values(), *extras(sheet, found, VOTES, options)])
    settings = json.dumps({"format": sheet.format})
    runs = pl.DataFrame(
        [(sheet.name, None, None, None, None, None, sheet.label, settings)], RUNS, orient="row"
    )
    return Data(votes=frame, runs=runs, notices=tuple(_notices(sheet, found, options)))


def _names_models(sheet: Sheet, found: dict[str, str]) -> bool:
    """Columns A and B may be a question's options, or two models' scores."""
    if not found.keys() >= {"model_a", "model_b"}:
        return False
    if len(found["model_a"]) > 1:
        return "winner" in found or not values.is_numeric(sheet.frame[found["model_a"]])
    return columns.plain(found.get("winner", "")) in ("winner", "verdict") or "wins_a" in found


def _from_counts(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> None:
    """Counts for each pair, or a row for each vote with a 1 under its outcome."""
    ties = [
        n
        for n in sheet.columns
        if columns.plain(n).removeprefix("winner").startswith(("tie", "draw", "bothbad"))
        and not re.search(r"(?i)rat(e|io)|share|pct|percent|frac|%", n)
    ]
    outcomes = {found.pop("wins_a"): WINNERS[0], found.pop("wins_b"): WINNERS[1]}
    single = all(columns.plain(name).startswith("winner") for name in outcomes)
    outcomes |= dict.fromkeys(ties, WINNERS[2])
    rest = sheet.frame.drop(*outcomes, found.get("count", ""), strict=False)
    if "order_known" not in found:
        rest, found["order_known"] = rest.with_columns(order_known=single), "order_known"
    parts = [
        rest.with_columns(winner=pl.lit(outcome), count=_counts(sheet, sheet.frame[name], options))
        for name, outcome in outcomes.items()
    ]
    sheet.frame = pl.concat(parts).filter(pl.col("count") > 0).sort(LINE, maintain_order=True)
    found |= {"winner": "winner", "count": "count"}


def _counts(sheet: Sheet, column: pl.Series, options: ReadOptions) -> pl.Series:
    numbers = values.numbers(sheet, column, options, whole=True)[0]
    if (bad := (numbers < 0) | (numbers % 1 != 0) | numbers.is_null()).any():
        values.refuse(sheet, column, bad, "is not a count", "Give a whole number, 0 or more.")
    return numbers


def _parsed(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> Iterator[pl.Series]:
    frame, guarded = sheet.frame, sheet.format in ("CSV", "TSV")

    def labels(ours: str) -> pl.Series:
        cells = values.labels(frame[found[ours]])
        return (values.unguard(cells) if guarded else cells).alias(ours)

    first, second = (labels(name).cast(LABEL) for name in ("model_a", "model_b"))
    for side in (first, second):
        if side.has_nulls():
            where = sheet.at(frame[LINE][int(side.is_null().arg_true()[0])])
            raise InputError(
                f"The row has no {side.name}.", "Fill it in, or remove the row.", where
            )
    everyone = {*first.unique(), *second.unique()}
    sheet.doubts += spelling_notices(everyone, "model")
    yield from (first, second)
    if "preference" in found:
        preference = _preference(sheet, frame[found["preference"]], options)
        yield preference.alias("preference")
    if "winner" in found:
        column = frame[found["winner"]]
        # What an unusable reply held is no verdict, and no error of the table.
        if "status" in found:
            column = pl.select(pl.when(~_failed(labels("status"))).then(column)).to_series()
        yield verdicts(sheet, column, first, second, everyone).alias("winner")
    else:
        side = (preference - 0.5).sign().cast(pl.Int8)
        yield side.replace_strict(
            {-1: WINNERS[0], 1: WINNERS[1], 0: WINNERS[2]}, return_dtype=LABEL
        ).alias("winner")
    if "gold" in found:
        yield verdicts(sheet, frame[found["gold"]], first, second, everyone).alias("gold")
    judges = labels("judge").unique().cast(pl.String) if "judge" in found else None
    if judges is not None and "voter" not in found and "judge" not in options.column:
        human = (
            columns.plain(found["judge"]) == "annotator" and not judges.str.contains(_MODELS).any()
        )
        if human or judges.str.contains(_PEOPLE).all():
            found["voter"] = found.pop("judge")
    if "count" in found and "order_known" not in found:
        yield pl.repeat(False, len(frame), eager=True).alias("order_known")
    for ours in (name for name in (*VOTES, "cluster") if name in found):
        column, kind = frame[found[ours]], VOTES.get(ours, pl.String)
        if ours == "count":
            yield _counts(sheet, column, options).alias(ours)
        elif ours in ("length_a", "length_b", "order_known"):
            yield values.numbers(sheet, column, options, whole=True)[0].cast(kind).alias(ours)
        elif ours == "date":
            yield _days(sheet, column, options).alias(ours)
        elif kind == pl.String:  # ten million ids take far less room as they came
            yield column.alias(ours) if column.dtype.is_integer() else labels(ours)
        elif ours not in ("model_a", "model_b", "winner", "gold", "preference"):
            yield labels(ours).cast(kind)


def _failed(status: pl.Series) -> pl.Series:
    failures = "(?i)error|fail|unparsed|invalid|unusable|empty|truncated|timeout|refus"
    words = status.cast(pl.String)
    return (
        words.str.contains(failures) & ~words.str.contains(r"(?i)^no[nt]?[\W_]?(err|fail)")
    ).fill_null(False)


def _days(sheet: Sheet, column: pl.Series, options: ReadOptions) -> pl.Series:
    seconds = column.cast(pl.String).cast(pl.Float64, strict=False)
    if not column.dtype.is_temporal() and seconds.count() and seconds.is_between(1e9, 4e9).all():
        return (seconds // 86_400).cast(pl.Int32).cast(pl.Date)
    return dates(sheet, column, options.date_order)


def _preference(sheet: Sheet, column: pl.Series, options: ReadOptions) -> pl.Series:
    """Preferences from 0 to 1. AlpacaEval's run from 1 to 2, with 0 for a draw in older files."""
    numbers = values.numbers(sheet, column, options)[0]
    if (numbers > 1).any() or ("baseline" in sheet.columns and "winner" not in sheet.columns):
        numbers = numbers.replace(0.0, 1.5) - 1
    if (bad := ~numbers.is_between(0, 1)).any():
        values.refuse(sheet, column, bad, "is not a preference", "Use 0 to 1, or 1 to 2.")
    return numbers


def _notices(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> Iterator[Caveat]:
    vital = ("model_a", "winner", "gold", "item", "voter", "judge", "count")
    guesses = [
        f"{found[ours]!r} is the {ours}"
        for ours in vital
        if found.get(ours, ours) != ours and ours not in options.column
    ]
    if guesses := guesses + sheet.guesses:
        yield guessed("; ".join(guesses), where=sheet.label)
    yield from sheet.doubts

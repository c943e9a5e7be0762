"""Whether scores are out of 1, out of 100, or counts of right answers."""

import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat
from scorecheck.data import Data, stack, streamed
from scorecheck.data.schema import optional, place, text
from scorecheck.io.checks import mixed_units
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import names, values
from scorecheck.io.tabular.sheet import Sheet
from scorecheck.io.tabular.uncertainty import standard_errors

_HINT = (
    "Add --scale 100 if all are out of 100, --scale each if only those above 1 are, "
    "or --scale 1 to take them as they stand."
)


def scores(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> dict[str, pl.Series]:
    """The score column, and the error's and size's if they follow from it. ``77%`` is 0.77."""
    column = sheet.frame[found["score"]]
    score, signed = values.numbers(sheet, column, options)
    headed = _headed(sheet, column)
    divisor, parsed = pl.repeat(1.0, len(score), eager=True), {}
    if options.scale == "each":
        divisor = _each(sheet, found, score)
    elif options.scale is not None:
        divisor = divisor * options.scale
    elif signed is not None:
        metric = [found["metric"]] if "metric" in found else []  # each has a unit of its own
        among = ~signed & _over(sheet, metric, signed, pl.col("_value").any())
        bare = score.filter(among).drop_nulls()
        if (bare > 1).any():
            sheet.guesses.append("scores without a % sign are percentages like the rest")
            divisor = divisor.set(among | signed, 100.0)
        elif (bare != 0).any():
            cause = "stands among percentages, and could be out of 1 or out of 100"
            values.refuse(sheet, column, among & (score != 0), cause, _HINT)
    elif headed.any():
        highest = _highest(sheet, found, score.set(~headed, None))
        if (unclear := headed & (score > 0) & (highest <= 1)).any():
            cause = "is headed as a percentage, but no score is above 1"
            hint = "Add --scale 100 if 0.9 means 0.9%, or --scale 1 if it means 90%."
            values.refuse(sheet, column, unclear, cause, hint)
        if "item" in found:
            sheet.guesses.append("scores are out of 100 (--scale 1 keeps them as they stand)")
            divisor = divisor.set(headed, 100.0)
    elif (full := _full_marks(sheet, found, score, options)) is not None:
        divisor = full
    elif (total := _out_of(sheet, found, score, options)) is not None:
        divisor = parsed["n"] = total
    elif "item" in found and score.max() == 100 and score.drop_nulls().is_in([0.0, 100.0]).all():
        sheet.guesses.append("scores are out of 100 (--scale 1 keeps them as they stand)")
        divisor = divisor * 100

    score = values.out_of(score, divisor if signed is None else divisor.set(signed, 100.0))
    sheet.settled |= options.scale is not None or ("item" in found and score.max() == 100)
    if "se" in found:
        about = pl.DataFrame({"score": score, "divisor": divisor, "headed": headed}).with_columns(
            signed=False if signed is None else signed, highest=_highest(sheet, found, score)
        )
        parsed["se"] = standard_errors(sheet, found, options, about)
    return {"score": score, **parsed}


def _headed(sheet: Sheet, column: pl.Series) -> pl.Series:
    """Which scores stand under a header such as ``Accuracy (%)``."""
    if not sheet.stacked:
        return pl.repeat(values.says_percent(column.name), len(column), eager=True)
    headers = sheet.frame[sheet.stacked]
    return headers.is_in([name for name in headers.unique() if values.says_percent(name)])


def _over(sheet: Sheet, parts: list[str], score: pl.Series, value: pl.Expr) -> pl.Series:
    """For each row, an aggregate of ``_value`` over the rows that share its ``parts``."""
    frame = sheet.frame.with_columns(_value=score)
    return frame.with_columns(_value=value.over(parts) if parts else value)["_value"]


def _highest(sheet: Sheet, found: dict[str, str], score: pl.Series) -> pl.Series:
    parts = [found[key] for key in ("benchmark", "metric") if key in found]
    return _over(sheet, parts, score, pl.col("_value").max())


def _full_marks(
    sheet: Sheet, found: dict[str, str], score: pl.Series, options: ReadOptions
) -> pl.Series | None:
    """What each reply is out of, where a column such as ``max_score`` says."""
    for name in sheet.columns if "item" in found and not sheet.stacked else ():
        if names.gives_full_marks(name) and values.is_numeric(sheet.frame[name]):
            full, _ = values.numbers(sheet, sheet.frame[name], options)
            # The best of an item's own attempts would differ from row to row, and often be 0.
            if (full > 0).all() and (full % 1 == 0).all() and (score <= full).all():
                sheet.guesses.append(
                    f"scores are out of {name!r} (--scale 1 keeps them as they stand)"
                )
                return full.set(score < 0, 1.0) if (score == -1).any() else full
    return None


def _out_of(
    sheet: Sheet, found: dict[str, str], score: pl.Series, options: ReadOptions
) -> pl.Series | None:
    """The number of questions, if the scores are counts of right answers."""
    name = found["score"]
    totals = [c for c in sheet.columns if names.counts_all(c) and c not in found.values()]
    counted = names.counts_right(name)
    totals += [found["n"]] if counted and "n" in found else []
    totals += ["n"] if counted and "item" in found and "n" in sheet.columns else []
    if sheet.stacked or not (counted or totals) or not (score % 1 == 0).all():
        return None
    above_one = (score > 1).any()
    for column in (sheet.frame[total] for total in totals if above_one or "item" not in found):
        if not values.is_numeric(column):
            continue
        total, _ = values.numbers(sheet, column, options, whole=True)
        if not ((score >= 0) & (score <= total) & (total % 1 == 0)).all():
            continue
        cause = f"could be a count out of {column.name!r}, or a score as it stands"
        if "se" in found or not (counted or name.casefold() == "score"):
            hint = "Add --scale 100 if it is a percentage, or divide the counts by their totals."
            values.refuse(sheet, sheet.frame[name], score.is_not_null(), cause, hint)
        if (bad := score.is_not_null() & ~(total > 0).fill_null(False)).any():
            values.refuse(sheet, column, bad, "cannot be a total", "Give a positive number.")
        sheet.guesses.append(
            f"{name!r} is a count out of {column.name!r} (--scale 100 if it is a percentage)"
        )
        found["n"] = column.name
        return total
    if counted and above_one and "item" not in found:
        sheet.doubt(
            f"{name!r} is taken as a score, though it may be a count of right answers",
            "If it is a count, add a column n with the number of questions; if not, --scale 100.",
        )
    return None


def _mixed(score: pl.Expr) -> pl.Expr:
    """Fractions and percentages, with nothing between them."""
    between = score.is_between(1, 10, closed="right")
    fraction = score.is_between(0, 1, closed="none")
    return fraction.any() & ~between.any() & score.max().is_between(10, 100, closed="right")


def _each(sheet: Sheet, found: dict[str, str], score: pl.Series) -> pl.Series:
    above = score > 1
    if "item" in found:  # a 1 among one model's 80s and 90s is out of 100 like them
        parts = [found[key] for key in ("model", "benchmark", "metric") if key in found]
        value = pl.col("_value")
        above |= _over(sheet, parts, score, (value.max() > 1) & ~_mixed(value))
    return above.fill_null(False).cast(pl.Float64) * 99 + 1


def check_alike(inputs: list[Data]) -> list[Caveat]:
    """Refuse a benchmark on which some scores seem to be out of 1 and others out of 100.

    A few such scores, in a table whose other benchmarks show its scale, are only noted.
    """
    frames = [f for data in inputs for f in (data.responses, data.scores) if f.height]
    tabular = {
        run
        for d in inputs
        for run in d.runs.filter(pl.col("harness").is_null(), pl.col("version").is_null())["run"]
    }
    if not tabular or not any((frame["score"] > 10).any() for frame in frames):
        return []
    score = pl.col("score")
    # Among items' marks a 99 may be a code, which tells nothing of the scale.
    tops = stack(
        [
            streamed(
                frame.lazy()
                .filter(text("run").is_in(tabular), (score != 99) | ("item" not in frame.columns))
                .group_by(*(optional(frame, key) for key in ("model", "benchmark", "metric")))
                .agg(
                    pl.col("^(score|_file|_line)$").get(score.fill_null(0).arg_max()),
                    mixed=_mixed(score),
                    lowest=score.filter(score > 0).min(),
                )
            )
            for frame in frames
        ]
    )
    if tops.is_empty():
        return []
    tops = tops.drop_nulls("score").sort("benchmark", "metric", "model")
    parts, doubts = tops.partition_by("benchmark", "metric"), {}
    for part in parts:
        try:
            _check_benchmark(part)
        except InputError as error:
            doubts[part["benchmark"][0]] = error
    if not doubts:
        return []
    small = tops.filter(pl.col("benchmark").is_in(list(doubts)), score.is_between(0, 1, "right"))
    sure = tops.filter(score > 1)["model"].to_list()
    if len(parts) < 2 or small.height > 0.1 * tops.height or not small["model"].is_in(sure).all():
        raise next(iter(doubts.values()))
    return [mixed_units(list(doubts))]


def _check_benchmark(tops: pl.DataFrame) -> None:
    """Raise if the models seem to be on different scales. ``tops`` has each one's best score."""
    top = pl.col("score")
    small, between, large = (
        tops.filter(top.is_between(low, high, closed="right"))
        for low, high in ((0, 1), (1, 10), (10, 100))
    )
    if between.is_empty() and (mixed := tops.filter("mixed")).height:
        row = mixed.row(0, named=True)
        raise InputError(
            f"The scale cannot be told: {row['model']} scores both {row['lowest']:g} and "
            f"{row['score']:g}, so some rows may be on a 0-1 scale and others on 0-100.",
            _HINT,
            place(row),
        )
    if between.height and large.height:
        # Weak models do score under 1%. But then others are close above them, and a hundred
        # times their score is not just where the strong ones stand.
        low, high = large.select(low=top.min() / 1.5, high=top.max() * 1.5).row(0)
        small = small.filter((100 * top).is_between(low, high), between.height < 3)
    if small.height and large.height:
        one, other = small.row(0, named=True), large.row(0, named=True)
        raise InputError(
            f"The scale cannot be told: {one['model']} scores at most {one['score']:g} and "
            f"{other['model']} up to {other['score']:g}, so one may be on a 0-1 scale and the "
            "other on 0-100.",
            _HINT,
            place(one),
        )

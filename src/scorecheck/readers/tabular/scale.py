"""Whether scores are out of 1 or out of 100."""

import polars as pl

from scorecheck.errors import InputError
from scorecheck.readers.options import ReadOptions
from scorecheck.readers.tabular import values
from scorecheck.readers.tabular.sheet import Sheet
from scorecheck.tables import Data, stack
from scorecheck.tables.schema import optional, place, text

_HINT = (
    "Add --scale 100 if all are out of 100, --scale each if only those above 1 are, "
    "or --scale 1 to take them as they stand."
)


def scores(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> dict[str, pl.Series]:
    """The score column, and the error's if there is one. ``77%`` is 0.77."""
    column = sheet.frame[found["score"]]
    score, percent = values.numbers(sheet, column, options)
    divisor = pl.repeat(1.0, len(score), eager=True)
    if options.scale == "each":
        divisor = _each(sheet, found, score)
    elif options.scale is not None:
        divisor = divisor * options.scale
    elif percent is not None:
        bare = score.filter(~percent).drop_nulls()
        if (bare > 1).any():
            sheet.guesses.append("scores without a % sign are percentages like the rest")
            divisor = divisor * 100
        elif (bare != 0).any():
            cause = "stands among percentages, and could be out of 1 or out of 100"
            values.refuse(sheet, column, ~percent & (score != 0), cause, _HINT)
    elif "item" in found and (
        "%" in column.name or (score.max() == 100 and score.drop_nulls().is_in([0.0, 100.0]).all())
    ):
        sheet.guesses.append("scores are out of 100 (--scale 1 keeps them as they stand)")
        divisor = divisor * 100
    if percent is not None:
        divisor = divisor.set(percent, 100.0)

    parsed = {"score": score if (divisor == 1).all() else _divide(score, divisor)}
    if "se" in found:
        cells = sheet.frame[found["se"]]
        se, percent = values.numbers(sheet, cells, options)
        if (se < 0).any():
            values.refuse(sheet, cells, se < 0, "cannot be a standard error", "Drop the sign.")
        parsed["se"] = _divide(se, divisor if percent is None else divisor.set(percent, 100.0))
    return parsed


def _divide(numbers: pl.Series, divisor: pl.Series) -> pl.Series:
    """57.7 / 100 is not the float nearest 0.577; rounding far out makes it so."""
    return numbers.zip_with(divisor == 1, (numbers / divisor).round(15))


def _each(sheet: Sheet, found: dict[str, str], score: pl.Series) -> pl.Series:
    parts = [found[key] for key in ("model", "benchmark", "metric") if key in found]
    top = pl.col("_value").max().over(parts) if parts else pl.col("_value").max()
    top = top if "item" in found else pl.col("_value")
    frame = sheet.frame.with_columns(_value=score)
    return frame.with_columns(_value=pl.when(top > 1).then(100.0).otherwise(1.0))["_value"]


def check_alike(inputs: list[Data]) -> None:
    """Refuse a benchmark on which one model seems to be scored out of 1 and another out of 100."""
    frames = [f for data in inputs for f in (data.responses, data.scores) if f.height]
    tabular = {
        run
        for d in inputs
        for run in d.runs.filter(pl.col("harness").is_null(), pl.col("version").is_null())["run"]
    }
    if not tabular or not any((frame["score"] > 10).any() for frame in frames):
        return
    tops = stack(
        [
            frame.filter(text("run").is_in(tabular))
            .group_by(*(optional(frame, key) for key in ("model", "benchmark", "metric")))
            .agg(pl.all().get(pl.col("score").fill_null(0).arg_max()))
            for frame in (
                f.select(pl.col("^(model|benchmark|metric|run|score|_file|_line)$")) for f in frames
            )
        ]
    )
    for part in (
        tops.drop_nulls("score")
        .sort("benchmark", "metric", "model")
        .partition_by("benchmark", "metric")
    ):
        top = part["score"]
        small = part.filter((top > 0) & (top <= 1))
        large = part.filter((top > 10) & (top <= 100))
        if small.height and large.height and not ((top > 1) & (top <= 10)).any():
            one, other = small.row(0, named=True), large.row(0, named=True)
            raise InputError(
                f"The scale cannot be told: {one['model']} scores at most {one['score']:g} and "
                f"{other['model']} up to {other['score']:g}, so one may be on a 0-1 scale and the "
                "other on 0-100.",
                _HINT,
                place(one),
            )

"""Putting a table's standard errors in the unit of its scores."""

from collections.abc import Mapping

import polars as pl

from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import values
from scorecheck.io.tabular.sheet import Sheet

# The error of a score out of 1 reaches this only with six items or fewer.
_POINTS = 0.2
_ITEMS = 1e6  # more than a benchmark has


def standard_errors(
    sheet: Sheet,
    found: Mapping[str, str],
    options: ReadOptions,
    scores: pl.DataFrame,
) -> pl.Series:
    """``scores`` has the columns ``score`` as it will be kept, ``divisor`` which made it so,
    ``signed`` and ``headed`` for a % in its cell or header, and ``highest`` on its benchmark."""
    cells = sheet.frame[found["se"]]
    se, signed = values.numbers(sheet, cells, options)
    if (se < 0).any():
        values.refuse(sheet, cells, se < 0, "cannot be a standard error", "Drop the sign.")
    n = None
    if "n" in found:
        n = values.numbers(sheet, sheet.frame[found["n"]], options, whole=True)[0]
    percent = pl.col("headed").not_() & values.says_percent(cells.name)
    frame = scores.with_columns(
        se=se,
        n=pl.lit(n, pl.Float64),
        percent=percent if signed is None else percent | signed,
        top=pl.when(pl.col("highest") > 1).then(100.0).otherwise(1.0),
    ).with_columns(share=pl.col("score") / pl.col("top"))

    if (beyond := frame["percent"] & (frame["highest"] > 100)).any():
        hint = "Give it in the unit of the scores."
        values.refuse(sheet, cells, beyond, "is a percentage, and the scores are not", hint)
    if (frame["percent"] & (frame["top"] == 100)).any():
        sheet.guesses.append("scores are percentages, like their errors")
    divisor = pl.col("divisor")
    bare = (frame["signed"] | frame["headed"]) & ~frame["percent"] & (se > 0)
    if bare.any():
        full = _full_marks(sheet, cells, frame, bare, options)
        divisor = pl.when(bare).then(full / pl.col("top") if full else divisor).otherwise(divisor)
    divisor = pl.when("percent").then(100 / pl.col("top")).otherwise(divisor)
    se = values.divide(se, frame.select(divisor).to_series())
    _doubt_tiny(sheet, cells.name, frame.with_columns(se=se))
    return se


def _full_marks(
    sheet: Sheet, cells: pl.Series, frame: pl.DataFrame, bare: pl.Series, options: ReadOptions
) -> float | None:
    """Whether errors with no % sign, beside scores with one, are out of 1 or out of 100.

    ``None`` if ``--scale`` has applied to them as to the scores."""
    rows = frame.filter(bare)
    counted = (pl.col("share") * (1 - pl.col("share")) / pl.col("n")).sqrt()
    ratio = rows.filter(counted > 0).select((pl.col("se") / counted).median()).item()
    scale = None if isinstance(options.scale, str) else options.scale
    if scale is not None and not rows["signed"].any():
        return None
    if (rows["se"] >= _POINTS).any():
        full = 100.0
    elif scale is not None:
        return scale
    elif ratio is not None:
        full = 100.0 if ratio > 10 else 1.0
    else:
        other = "--scale 1" if rows["signed"].any() else "multiply the errors by 100"
        values.refuse(
            sheet,
            cells,
            bare,
            "stands beside a percentage, and could be out of 1 or out of 100",
            f"Add --scale 100 if it is out of 100; if it is out of 1, {other}.",
        )
    sheet.guesses.append(f"{cells.name!r} is out of {full:g}")
    return full


def _doubt_tiny(sheet: Sheet, name: str, frame: pl.DataFrame) -> None:
    """Warn of errors too small to be true: 72.0 give or take 0.013 takes twelve million items."""
    share, se = pl.col("share"), pl.col("se") / pl.col("top")
    percentages = pl.col("highest").is_between(10, 100, closed="right") | pl.col("percent")
    rows = frame.filter(percentages, se > 0, share.is_between(0, 1, closed="none"))
    most = (3000 * pl.col("n")).fill_null(_ITEMS)  # the slip makes it 10,000 times n
    if rows.height and rows.select((share * (1 - share) / se**2 > most).all()).item():
        sheet.doubt(
            f"{name!r} is so small that it may be out of 1 where the scores are out of 100",
            "If it is, give scores and errors in one unit: the intervals are 100 times too narrow.",
        )

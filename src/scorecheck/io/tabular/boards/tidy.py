"""Long tables of LiveBench's releases and of SWE-bench's boards."""

import polars as pl

from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import values
from scorecheck.io.tabular.sheet import Sheet

_TASKS = {
    "test": 2294,
    "full": 2294,
    "lite": 300,
    "verified": 500,
    "bash-only": 500,
    "multimodal": 517,
}


def livebench(sheet: Sheet, _: ReadOptions) -> pl.DataFrame | None:
    """A release dates the questions and not the run, so it is a version."""
    if not {"release", "model", "category", "task", "score"} <= set(sheet.columns):
        return None
    if {"item", "question_id", "benchmark", "version"} & set(sheet.columns):
        return None
    return sheet.frame.with_columns(benchmark="task", version=values.text(sheet.frame["release"]))


def swe_bench(sheet: Sheet, _: ReadOptions) -> pl.DataFrame | None:
    """What is ranked is a submission: an agent and a model together."""
    if not {"board", "submission", "resolved_pct"} <= set(sheet.columns):
        return None
    names = {"model": "base_model", "date": "released"}
    frame = sheet.frame.rename(
        {k: v for k, v in names.items() if v not in sheet.columns}, strict=False
    )
    board = pl.col("board").cast(pl.String).str.to_lowercase()
    return frame.with_columns(
        model="submission",
        benchmark="board",
        score="resolved_pct",
        n=board.replace_strict(_TASKS, default=None, return_dtype=pl.Float64),
    )

"""The Open LLM Leaderboard (v2): as the site's API gives it, as it is exported, and tidied."""

import re

import polars as pl

from scorecheck.data.schema import LINE
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import values
from scorecheck.io.tabular.repeated import kept_apart
from scorecheck.io.tabular.sheet import Sheet

# Each benchmark's items, and the chance level that its scores have had removed. Those of BBH and
# MuSR differ by task, so theirs are rough; they serve only the sampling error.
_BENCHMARKS = {
    "ifeval": (541, 0.0),
    "bbh": (5761, 0.29),
    "math_lvl5": (1324, 0.0),
    "gpqa": (1192, 0.25),
    "musr": (756, 0.34),
    "mmlu_pro": (12032, 0.1),
}
_SPELLINGS = {
    "model": ("fullname", "model_name", "model"),
    "date": ("snapshot_date",),
    "precision": ("precision", "model_precision"),
    "model_type": ("model_type", "type"),
    "parameters": ("params_b", "metadata_params_billions"),
    "released": ("submission_date", "metadata_submission_date"),
    "merged": ("merged", "features_is_merged"),
    "moe": ("moe", "features_is_moe"),
    "flagged": ("flagged", "features_is_flagged"),
    "official_provider": (
        "official_provider",
        "official_providers",
        "features_is_official_provider",
    ),
}
_FLAGS = ("merged", "moe", "flagged", "official_provider")
_SPARE = re.compile(r"evaluations_.*|.*_raw|.*average.*|column_\d+|model|id|t")


def _plain(name: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", name.casefold()).strip("_")
    name = re.sub(r"evaluations_(.*)_normalized_score", r"\1", name)
    return {"math": "math_lvl5", "math_lvl_5": "math_lvl5"}.get(name, name)


def rewrite(sheet: Sheet, options: ReadOptions) -> pl.DataFrame | None:
    theirs = {_plain(name): name for name in sheet.columns}
    ours = {
        name: theirs[spelling]
        for name, spellings in _SPELLINGS.items()
        for spelling in reversed(spellings)
        if spelling in theirs
    }
    if not (theirs.keys() >= _BENCHMARKS.keys() and ours.keys() >= {"model", "precision"}):
        return None
    frame = sheet.frame
    spare = [name for plain, name in theirs.items() if _SPARE.fullmatch(plain)]
    about = frame.drop({*spare, *(theirs[name] for name in _BENCHMARKS)})
    about = about.with_columns(frame[column].alias(name) for name, column in ours.items())
    about = about.with_columns(
        *(
            pl.col(name).cast(pl.String).str.to_lowercase() == "true"
            for name in _FLAGS
            if name in ours
        ),
        model=values.labels(about["model"]).cast(pl.String),
    )
    about = about.with_columns(submitter=pl.col("model").str.split("/").list.first())
    about = kept_apart(sheet, about, "model", ["precision"], within=[*ours.keys() & {"date"}])

    parts = []
    for name, (items, chance) in _BENCHMARKS.items():
        score = values.numbers(sheet, frame[theirs[name]], options)[0]
        right = (chance + (1 - chance) * score / 100).clip(0.5 / items, 1 - 0.5 / items)
        se = 100 * (right * (1 - right) / items).sqrt() / (1 - chance)
        parts.append(about.with_columns(benchmark=pl.lit(name), score=score, se=se, n=items))
    return pl.concat(parts).sort(LINE, maintain_order=True)

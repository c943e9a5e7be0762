"""Putting scores on their scale: setting failure codes apart, and applying stated full marks."""

import json
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path

import polars as pl

from scorecheck.core.errors import InputError, UsageError, suggest
from scorecheck.data.checks import score_codes
from scorecheck.data.measure_names import is_open_ended, names_a_harm
from scorecheck.data.measures import USUAL_TOPS, codes_among
from scorecheck.data.outcomes import as_errors
from scorecheck.data.schema import optional, text
from scorecheck.data.tables import Data, stack, streamed

STATED = "scale"  # the setting under which a run records what the user said of its scale
_KEY = ("benchmark", "metric")
_RARE = 0.1  # of -1 beside 0, beyond which it may as well be a loss or a penalty
_COULD_BE_CODE = (pl.col("score") <= -1) | (pl.col("score") >= 9)


def noting_scale(data: Data, scale: object) -> Data:
    """Record the user's word on the scale, so that it lasts through ``load`` and ``convert``."""
    settings = [
        json.dumps(json.loads(own or "{}") | {STATED: scale}) for own in data.runs["settings"]
    ]
    return replace(data, runs=data.runs.with_columns(settings=pl.Series(settings, dtype=pl.String)))


def out_of(inputs: Sequence[Data], full_marks: Mapping[str, float]) -> list[Data]:
    """Divide the scores of each named model, or input, by its full marks."""
    known = {name for data in inputs for name in (*_names(data), *data.values("model"))}
    for name, top in full_marks.items():
        if name not in known:
            raise UsageError(f"There is no model or input {name!r}.", suggest(name, sorted(known)))
        if not (isinstance(top, int | float) and 0 < top < 1e100):
            raise UsageError(f"The scale cannot be {top!r}.", f"Try --scale {name}=10.")

    def scaled(data: Data, frame: pl.DataFrame) -> pl.DataFrame:
        if frame.is_empty():
            return frame
        whole = next((full_marks[name] for name in _names(data) if name in full_marks), 1)
        tops = {name: float(top) for name, top in full_marks.items()}
        top = text("model").replace_strict(tops, default=float(whole))
        codes = codes_among(frame["score"].drop_nulls().unique())
        off_scale = pl.col("score").is_in(codes) & ~pl.col("score").is_between(0, top)
        score = pl.when(off_scale).then("score").otherwise((pl.col("score") / top).round(15))
        return frame.with_columns(score.alias("score"), pl.col("^se$") / top)

    return [
        replace(data, responses=scaled(data, data.responses), scores=scaled(data, data.scores))
        for data in inputs
    ]


def _names(data: Data) -> tuple[str, ...]:
    return data.name, Path(data.name).name, Path(data.name).stem


def without_codes(inputs: Sequence[Data]) -> list[Data]:
    """Take codes such as -1 and 999 out of the scores: each is a mark that was never given."""
    found = list(inputs)
    for table in ("responses", "scores"):
        frames = {
            place: frame
            for place, data in enumerate(inputs)
            if "score" in (frame := getattr(data, table)).columns and not _as_they_stand(data)
        }
        if any(frame.select(_COULD_BE_CODE.any()).item() for frame in frames.values()):
            codes = _codes(list(frames.values()), itemised=table == "responses")
            for place, frame in frames.items() if codes else ():
                found[place] = _set_apart(found[place], table, frame, codes)
    return found


def _as_they_stand(data: Data) -> bool:
    return any(json.loads(own or "{}").get(STATED) == 1 for own in data.runs["settings"].unique())


def _codes(
    frames: Sequence[pl.DataFrame], *, itemised: bool
) -> list[tuple[tuple[str, ...], float]]:
    """Each benchmark and metric, with a value that is a code there."""
    tallies = stack(
        [
            streamed(
                frame.lazy()
                .group_by(*(optional(frame, name) for name in (*_KEY, "model")), "score")
                .len()
            )
            for frame in frames
        ]
    ).drop_nulls("score")
    found = []
    for key, own in tallies.group_by(_KEY):
        values = set(own["score"])
        unbounded = any(is_open_ended(str(name)) for name in key if name) and max(values) > 10
        for code in codes_among(values):
            coded = own.filter(pl.col("score") == code)
            # Among a few summaries, or figures with no ceiling, a 99 may be just what it seems.
            if code > 0 and (unbounded or (code == 99 and not itemised)):
                continue
            everyone = coded["model"].n_unique() == own["model"].n_unique()
            common = float(coded["len"].sum()) > _RARE * float(own["len"].sum())
            if code == -1 and 0 in values and everyone and common:
                raise _mark_or_code(code, values)
            found.append((key, code))
        marks = values.difference(codes_among(values))
        if itemised and not any(is_open_ended(str(n)) or names_a_harm(str(n)) for n in key if n):
            _check_highest(marks)
    return sorted(found, key=str)


def _check_highest(values: Set[float]) -> None:
    """Raises if one whole number stands far above fractions or ratings, as 888 does above 1."""
    *rest, highest = sorted(values) or [0.0]
    if len(rest) < 2 or highest % 1 or highest in USUAL_TOPS or highest < 9 * max(1.0, rest[-1]):
        return
    rated = rest[-1] <= 10 and not any(value % 0.5 for value in rest)
    if rest[0] >= 0 and (rest[-1] <= 1 or rated):
        raise _mark_or_code(highest, values)


def _mark_or_code(value: float, values: Set[float]) -> InputError:
    rest = values - {value}
    return InputError(
        f"Beside scores from {min(rest):g} to {max(rest):g}, the value {value:g} could be a mark, "
        "or a code for no mark.",
        "If it is a mark, add --scale 1. If it is a code, leave those cells empty.",
    )


def _set_apart(
    data: Data, table: str, frame: pl.DataFrame, codes: Sequence[tuple[tuple[str, ...], float]]
) -> Data:
    coded = pl.any_horizontal(
        pl.all_horizontal(
            pl.col("score").eq_missing(code),
            *(optional(frame, name).eq_missing(part) for name, part in zip(_KEY, key, strict=True)),
        )
        for key, code in codes
    )
    seen = frame.filter(coded)["score"]
    if seen.is_empty():
        return data
    if table == "responses":
        error = pl.format("scored {}, a code for no mark", pl.col("score").cast(pl.Int64))
        frame = as_errors(frame, coded, error, pl.lit("grader"))
    notice = score_codes(data.name or "the table", seen.to_list(), in_summaries=table == "scores")
    frame = frame.with_columns(score=pl.when(~coded).then("score"))
    return replace(data, **{table: frame}, notices=(*data.notices, notice))  # type: ignore[arg-type]

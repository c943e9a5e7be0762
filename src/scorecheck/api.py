"""The public functions: load the inputs, call an analysis."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from scorecheck import auditing, exporting
from scorecheck.analyses.options import Options
from scorecheck.analyses.scores import compare as comparing
from scorecheck.analyses.scores import power as planning
from scorecheck.analyses.scores import rank as ranking
from scorecheck.analyses.scores import scores as scoring
from scorecheck.analyses.scores.contents import contents
from scorecheck.analyses.study import prepare
from scorecheck.errors import InputError, UsageError, suggest
from scorecheck.readers import ReadOptions, protect_inputs, read
from scorecheck.result import Result
from scorecheck.tables import Data
from scorecheck.tables.data import Notice
from scorecheck.tables.keys import checked
from scorecheck.tables.select import select

Input = str | os.PathLike[str] | Data | Any  # or a polars or pandas frame, or a list of rows
Require = Literal["better", "not-worse"]


class Reading(TypedDict, total=False):
    """Options of every function that reads. Each is also a flag; see docs/commands.md."""

    column: Mapping[str, str]  # {"score": "is_correct"}: ours, then theirs
    where: Mapping[str, object]  # {"subject": "law"}, or a list of values to keep
    metric: str | Sequence[str]
    partial: bool
    wide: Literal["model", "item", "benchmark", "metric"]
    scale: float | Literal["each"]
    decimal: Literal[".", ","]
    date_order: Literal["dmy", "mdy"]


class Common(Reading, total=False):
    """Options of every analysis."""

    cluster: str
    level: float
    seed: int
    lower_is_better: str | Sequence[str]
    accept: str | Sequence[str]


def load(*inputs: Input, **options: Unpack[Reading]) -> Data:
    """Read logs, tables or frames into canonical tables, with full texts and extra columns.

    The result has polars frames ``responses``, ``scores``, ``groups`` and ``runs``, and every
    other function takes it as an input.
    """
    _known(options, Reading)
    parts = _read(inputs, options, whole=True)
    return Data.merge(parts, parts[0].name if len(parts) == 1 else "")


def convert(
    *inputs: Input, output: str | os.PathLike[str] | None = None, **options: Unpack[Reading]
) -> Result:
    """Say what the inputs hold (table ``contents``), and write them to ``output`` if it is given.

    The suffix chooses the format: ``.parquet``, ``.csv``, ``.tsv``, ``.jsonl``, ``.json`` or
    ``.xlsx``. Reading the output gives the same results as reading the inputs.
    """
    _known(options, Reading)
    if output is not None:
        exporting.check_name(Path(output))
    data = Data.merge(_read(inputs, options, whole=output is not None))
    study, files = prepare([data], Options()), []
    if output is not None:
        tables = exporting.tables_of(data)
        files = exporting.files_of(tables, Path(output))
        protect_inputs(files, [each for value in inputs for each in _spread(value)])
        if shortened := exporting.write(tables, Path(output)):
            message = f"{shortened:,} texts were cut to the 32,767 characters that a cell holds."
            notice = Notice("shortened", message, "Write Parquet to keep them whole.", serious=True)
            study = replace(study, notices=(*study.notices, notice))
    return _noting(contents(study, data, [*map(str, files)]), options)


def scores(*inputs: Input, **options: Unpack[Common]) -> Result:
    """How good is each model, give or take? Table ``scores``.

    >>> rows = [{"model": "m", "item": i, "score": i < 75} for i in range(100)]
    >>> scores(rows).headline
    'm scores 75.0% (95% interval 65.3% to 83.1%).'
    """
    shared = _options(options)
    return _noting(scoring.scores(prepare(_read(inputs, options), shared)), options)


def compare(
    *inputs: Input,
    baseline: str | None = None,
    candidate: str | None = None,
    margin: float | None = None,
    require: Require | None = None,
    resamples: int | None = None,
    **options: Unpack[Common],
) -> Result:
    """Is the candidate better? Table ``comparisons``; the estimate is candidate minus baseline.

    Of two inputs the first is the baseline. Within one, name ``baseline`` and ``candidate``, or
    get every pair. A gap within ``margin`` (0.02 is two points) is ``equivalent``. With
    ``require``, the result's ``gate`` says whether the rule held. ``resamples`` corrects for many
    pairs by the bootstrap, which is a little sharper than the default.
    """
    shared = _options(options)
    question = comparing.Question(baseline, candidate, margin, require, resamples)
    study, pairs = comparing.arrange(_read(inputs, options), shared, question)
    return _noting(comparing.compare(*comparing.measure(study, pairs, question), question), options)


def rank(*inputs: Input, **options: Unpack[Common]) -> Result:
    """Which ranks could each model hold? Table ``ranks``, whose ranges all hold at once."""
    shared = _options(options)
    study = prepare(_read(inputs, options), shared)
    return _noting(ranking.rank(*comparing.measure(study, None, comparing.Question())), options)


def power(
    *inputs: Input,
    gap: float | None = None,
    items: int | None = None,
    repeats: int | None = None,
    power: float = 0.8,
    accuracy: float | None = None,
    correlation: float | None = None,
    variance: float | None = None,
    within_variance: float | None = None,
    baseline: str | None = None,
    candidate: str | None = None,
    **options: Unpack[Common],
) -> Result:
    """How many items does a ``gap`` need, and what gap can ``items`` show? Table ``power``.

    The noise comes from pilot inputs. Without them, state either ``accuracy`` and the models'
    ``correlation``, or the ``variance`` over items of their expected difference.
    ``within_variance`` is one model's variance over repeats of an item.

    >>> power(gap=0.03, variance=1 / 9).headline
    'You need 969 items to see a gap of 3.0 points 80% of the time.'
    """
    shared = _options(options)
    plan = planning.Plan(
        gap, items, repeats, power, accuracy, correlation, variance, within_variance
    )
    if not inputs:
        return planning.from_numbers(plan, shared)
    named = [name for name in (baseline, candidate) if name is not None]
    study = prepare(_read(inputs, options), shared, only=named)
    return _noting(planning.from_pilot(study, plan), options)


def audit(
    *inputs: Input,
    baseline: str | None = None,
    candidate: str | None = None,
    margin: float | None = None,
    require: Require | None = None,
    **options: Unpack[Common],
) -> Result:
    """Every analysis that the input supports, as ``sections``; table ``skipped`` has the rest."""
    shared = _options(options)
    question = comparing.Question(baseline, candidate, margin, require)
    return _noting(auditing.audit(_read(inputs, options), shared, question), options)


def _known(given: Mapping[str, Any], allowed: type) -> None:
    for name in given:
        if name not in allowed.__annotations__:
            raise TypeError(f"Unknown option {name!r}. {suggest(name, allowed.__annotations__)}")


def _several(value: object) -> tuple[str, ...]:
    values = value if isinstance(value, list | tuple | set) else [] if value is None else [value]
    return tuple(str(each) for each in values)


def _options(given: Mapping[str, Any]) -> Options:
    _known(given, Common)
    return Options(
        **{k: given[k] for k in ("cluster", "level", "seed") if given.get(k) is not None},
        lower_is_better=_several(given.get("lower_is_better")),
        accept=_several(given.get("accept")),
    )


def _where(given: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    where = {column: _several(values) for column, values in (given.get("where") or {}).items()}
    return where | ({"metric": _several(given["metric"])} if given.get("metric") else {})


def _read(inputs: Sequence[Input], given: Mapping[str, Any], *, whole: bool = False) -> list[Data]:
    inputs = [each for value in inputs for each in _spread(value)]
    if not inputs:
        raise UsageError("No input was given.", "Name a log, a table or a folder of them.")
    where = _where(given)
    how = ReadOptions(
        **{f.name: given[f.name] for f in fields(ReadOptions) if given.get(f.name) is not None},
        whole=whole,
        keep=frozenset(
            [*where, *_several(given.get("cluster")), *(given.get("column") or {}).values()]
        ),
    )
    selected = [checked(data) for data in select(read(inputs, how), where)]
    if all(data.empty for data in selected):
        raise InputError("No row meets every condition.", "Loosen --where or --metric.")
    return selected


def _spread(value: Input) -> Sequence[Input]:
    """A list of paths is several inputs; a list of dictionaries is one table."""
    several = isinstance(value, list | tuple) and not any(isinstance(row, dict) for row in value)
    return value if several else [value]  # type: ignore[return-value]


def _noting(result: Result, given: Mapping[str, Any]) -> Result:
    """Record how the input was read, so that the result says what it rests on."""
    reading = {k: v for k, v in given.items() if k in Reading.__annotations__ and v}
    reading.pop("metric", None)
    if where := _where(given):
        reading["where"] = {column: list(values) for column, values in where.items()}
    if "column" in reading:
        reading["column"] = dict(reading["column"])
    return replace(result, settings={**result.settings, **reading})

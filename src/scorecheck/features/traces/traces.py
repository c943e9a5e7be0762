"""Right answers reached by wrong steps, going by exact arithmetic and by any judges."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar, NamedTuple

import msgspec
import numpy as np
import polars as pl

from scorecheck.core.checks import Facts, merged
from scorecheck.core.errors import InputError
from scorecheck.core.options import Options
from scorecheck.core.reporting import KEY, UNIT, estimate_columns
from scorecheck.core.result import Column, brief, detail
from scorecheck.data import Data
from scorecheck.data.schema import EXCERPTED, STORED_STEPS, TRUNCATING, optional
from scorecheck.features.traces.arithmetic import Equation, check_steps
from scorecheck.stats.exact.steps import steps_in
from scorecheck.stats.intervals import Mean, share_of
from scorecheck.stats.sample import Design, ratio
from scorecheck.study import Cell, Study, prepare
from scorecheck.study.cell import Key

EXCERPT = 120  # what readers keep of a reply, unless asked for all of it
_SHARE = (Column("estimate", "score", brief=True, header="share"), *estimate_columns("score")[1:4])


class _Stored(msgspec.Struct):
    text: str
    judges: dict[str, float | None] = {}


@dataclass(frozen=True)
class TraceStep:
    number: int
    text: str
    equations: list[Equation]
    judges: Mapping[str, float | None]  # 1 for a pass; None for no usable verdict

    @cached_property
    def slip(self) -> Equation | None:
        return next((each for each in self.equations if not each.holds), None)

    @property
    def objectors(self) -> list[str]:
        return [judge for judge, score in self.judges.items() if score == 0]

    @property
    def voters(self) -> int:
        return sum(score is not None for score in self.judges.values())

    @cached_property
    def wrong(self) -> bool:
        """Whether the step is wrong, by its arithmetic or else by most judges.

        Sound arithmetic clears a step only if it is all of it: the sum may be the wrong one.
        """
        if self.slip or (self.equations and self.equations[0].whole):
            return bool(self.slip)
        return 2 * len(self.objectors) > self.voters


class Grader:
    """A reply that several metrics or filters scored is checked once."""

    def __init__(self) -> None:
        self.known: dict[tuple[object, ...], list[TraceStep]] = {}

    def traces(self, rows: pl.DataFrame) -> Iterator[list[TraceStep]]:
        """Each row's steps; none where the whole reply is not at hand."""
        names = ("steps", "output", "question", "status", "finish_reason")
        texts = [name for name in names if rows.schema.get(name) in (pl.String, pl.Categorical)]
        marked = rows.get_column(EXCERPTED, default=pl.Series([False]))
        rows = rows.with_row_index("_row").select("_row", *texts)
        rows = rows.with_columns(optional(rows, name) for name in names).select(names)
        lengths = rows["output"].str.len_chars()
        excerpts = lengths.max() == EXCERPT or (marked & (lengths == EXCERPT)).any()
        for stored, output, question, status, ending in rows.iter_rows():
            cut = status == "truncated" or ending in TRUNCATING
            key = (stored, None if excerpts else output, question, cut)
            if key not in self.known:
                self.known[key] = _graded(_steps(stored, key[1]), question or "", cut=cut)
            yield self.known[key]


def _steps(stored: str | None, output: str | None) -> list[_Stored]:
    if stored and stored.startswith(STORED_STEPS):
        try:
            return msgspec.json.decode(stored, type=list[_Stored])
        except msgspec.MsgspecError as error:
            cause = f"Column 'steps' cannot be read ({error})."
            raise InputError(cause, "Read the store itself, or drop the column.") from None
    return [_Stored(text) for text in steps_in(output or "")]


def _graded(steps: list[_Stored], question: str, *, cut: bool) -> list[TraceStep]:
    steps = steps[:-1] if cut else steps  # half a step is not a wrong one
    equations = check_steps([step.text for step in steps], question)
    return [
        TraceStep(number, step.text, own, step.judges)
        for number, (step, own) in enumerate(zip(steps, equations, strict=True), 1)
    ]


class Trace(NamedTuple):
    row: int  # in its cell
    model: str
    item: int
    right: bool
    steps: list[TraceStep]


class ModelTraces(NamedTuple):
    """One model's replies in one cell. The counts from ``flawed`` on are of the right ones."""

    cell: Cell
    model: Annotated[str, brief("model")]
    key: Annotated[Key, KEY]
    traces: Annotated[int, brief("count")]
    right: Annotated[int, brief("count")]
    flawed: Annotated[int, brief("count", "with a wrong step")]
    exact: Annotated[int, brief("count", "by arithmetic")]
    share: Annotated[Mean, (*_SHARE, Column("n", "count"))]  # that is flawed
    examined: Annotated[int, detail("count")]  # with a step that was checked or judged
    steps: Annotated[int, detail("count")]
    checked: Annotated[int, detail("count")]
    judged: Annotated[int, detail("count")]
    unit: Annotated[str, UNIT] = "fraction"


class WrongStep(NamedTuple):
    model: Annotated[str, brief("model")]
    key: Annotated[Key, KEY]
    item: Annotated[str, brief("text")]
    repeat: Annotated[object, detail("label")]
    step: TraceStep


class JudgeSteps(NamedTuple):
    """One judge's verdicts on the steps whose arithmetic is right, wrong or unchecked."""

    judge: Annotated[str, brief("model")]
    steps: Annotated[int, brief("count")]
    unusable: Annotated[int, brief("count")]
    arithmetic: Annotated[str, brief("label")]
    failed: Annotated[int, brief("count")]
    share: Annotated[Mean, _SHARE]  # that it failed
    unit: Annotated[str, UNIT] = "fraction"


@dataclass(frozen=True, eq=False)
class Traces(Facts):
    needs: ClassVar[str] = "whole replies, scored right or wrong, with arithmetic or judged steps"

    study: Study
    models: list[ModelTraces]
    wrong_steps: list[WrongStep]  # in right answers
    judges: list[JudgeSteps]


def has_stored_steps(data: Data) -> bool:
    """Whether it comes from a run with ``--judging steps``."""
    if data.responses.schema.get("steps") not in (pl.String, pl.Categorical):
        return False
    return bool(data.responses["steps"].cast(pl.String).str.starts_with(STORED_STEPS).any())


def traces(inputs: Sequence[Data], options: Options) -> Traces:
    """Of each model's right answers, how many have a wrong step?

    It needs right-or-wrong scores and whole replies: column ``steps``, which a store has after
    ``--judging steps``, or column ``output`` read in full.
    """
    if not any({"steps", "output"} & set(data.responses.columns) for data in inputs):
        raise InputError("The replies' text is not here.", "Give logs that hold it.")
    study, grader, found = prepare(inputs, options), Grader(), {}
    for cell in _cells(study):
        own = list(_traces_in(cell, grader))
        if any(step.equations or step.judges for trace in own for step in trace.steps):
            found[cell] = own
    if not found:
        cause = "No whole reply with a right-or-wrong score has plain arithmetic or a judged step."
        raise InputError(cause, "Collect some with `scorecheck run --judging steps`.")
    models = [each for cell, own in found.items() for each in _by_model(cell, own, options.level)]
    wrong = [each for cell, own in found.items() for each in _wrong_steps(cell, own)]
    judges = list(_by_judge(found, options.level))
    return Traces(study, models, wrong, judges, options=options, notices=merged(study.notices))


def _cells(study: Study) -> list[Cell]:
    """The cells scored right or wrong. A judge's pass stands in only where no scorer says."""

    def judged(cell: Cell) -> bool:
        return "judge" in cell.rows and cell.rows["judge"].null_count() < cell.rows.height

    def binary(cell: Cell) -> bool:
        scores = cell.row_scores[~np.isnan(cell.row_scores)]
        return bool(len(scores) and np.isin(scores, (0, 1)).all() and cell.higher_is_better)

    cells = [cell for cell in study.top if binary(cell)]
    scored = {cell.key.benchmark for cell in cells if not judged(cell)}
    return [cell for cell in cells if not (judged(cell) and cell.key.benchmark in scored)]


def _traces_in(cell: Cell, grader: Grader) -> Iterator[Trace]:
    for row, steps in enumerate(grader.traces(cell.rows)):
        if steps and not np.isnan(score := cell.row_scores[row]):
            model, item = cell.models[cell.model_of[row]], int(cell.items.of_row[row])
            yield Trace(row, model, item, bool(score == 1), steps)


def _by_model(cell: Cell, found: Sequence[Trace], level: float) -> Iterator[ModelTraces]:
    for model in cell.models:
        if not (own := [trace for trace in found if trace.model == model]):
            continue
        right = [trace for trace in own if trace.right]
        flawed = [any(step.wrong for step in trace.steps) for trace in right]
        exact = sum(any(step.slip for step in trace.steps) for trace in right)
        examined = sum(any(s.equations or s.voters for s in trace.steps) for trace in right)
        steps = [step for trace in right for step in trace.steps]
        checked, judged = sum(bool(s.equations) for s in steps), sum(bool(s.voters) for s in steps)
        items, size = np.array([trace.item for trace in right], np.int64), cell.scores.shape[1]
        means = ratio(np.bincount(items, flawed, size), np.bincount(items, None, size))
        # With nothing examined the share is unknown, not zero.
        share = share_of(means if examined else means * np.nan, cell.design, level)
        counts = len(own), len(right), sum(flawed), exact
        coverage = examined, len(steps), checked, judged
        yield ModelTraces(cell, model, cell.key, *counts, share, *coverage)


def _wrong_steps(cell: Cell, found: Sequence[Trace]) -> Iterator[WrongStep]:
    for trace in (trace for trace in found if trace.right):
        for step in (step for step in trace.steps if step.wrong):
            row = cell.rows.row(trace.row, named=True)
            yield WrongStep(trace.model, cell.key, row["item"], row.get("repeat"), step)


def _by_judge(found: Mapping[Cell, list[Trace]], level: float) -> Iterator[JudgeSteps]:
    """Over all answers, right or wrong. A step counts once, however often it was given."""
    verdicts: dict[tuple[str, str], dict[tuple[object, ...], float | None]] = defaultdict(dict)
    for cell, own in found.items():
        for trace in own:
            item = (cell.key.benchmark, cell.items.ids[trace.item])
            whole = hash(tuple(step.text for step in trace.steps))
            for step in trace.steps:
                truth = "wrong" if step.slip else "right" if step.equations else "unchecked"
                for judge, score in step.judges.items():
                    verdicts[judge, truth][item, trace.model, whole, step.number] = score
    for (judge, truth), scores in sorted(verdicts.items()):
        usable = [(key[0], score == 0) for key, score in scores.items() if score is not None]
        places = {item: place for place, item in enumerate(dict(usable))}
        failed = [flag for _, flag in usable]
        design = Design(np.array([places[item] for item, _ in usable], dtype=np.int64))
        share = share_of(np.array(failed, float), design, level)
        yield JudgeSteps(judge, len(scores), len(scores) - len(usable), truth, sum(failed), share)

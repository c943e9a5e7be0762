"""Right answers reached by wrong steps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat, Column, Result, Table, ordered
from scorecheck.data import Data
from scorecheck.features.traces.grading import Grader, Step
from scorecheck.stats import Floats, Ints
from scorecheck.stats.intervals import share_of
from scorecheck.stats.sample import Design, ratio
from scorecheck.study import Cell, Study, prepare

METHOD = (
    "Each reply is split into steps. Plain arithmetic is checked exactly, with fractions; anything "
    "that could mean something else is left unchecked. A step is wrong if its arithmetic is, or if "
    "most of the judges who gave a verdict say so, unless it is only arithmetic that holds. A step "
    "that is mended later still counts. Each share is a mean over items, with repeats averaged "
    "first."
)
SHARE = (
    Column("estimate", "score", brief=True, header="share"),
    *common.estimate_columns("score")[1:-1],
)
MODELS = (
    Column("model", "model", brief=True),
    *common.KEY,
    *common.columns("count", "traces", "right", brief=True),
    Column("flawed", "count", brief=True, header="with a wrong step"),
    Column("exact", "count", brief=True, header="by arithmetic"),
    *SHARE,
    *common.columns("count", "n", "examined", "steps", "checked", "judged"),
    common.UNIT,
)
STEPS = (
    Column("model", "model", brief=True),
    *common.KEY,
    Column("item", "text", brief=True),
    Column("repeat", "label"),
    Column("step", "count", brief=True),
    Column("text", "text"),
    Column("found_by", "label", brief=True),
    Column("fault", "text", brief=True),
)
JUDGES = (
    Column("judge", "model", brief=True),
    *common.columns("count", "steps", "unusable", brief=True),
    Column("arithmetic", "label", brief=True),
    Column("failed", "count", brief=True),
    *SHARE,
    common.UNIT,
)


class Trace(NamedTuple):
    row: int  # in its cell
    model: str
    item: int
    right: bool
    steps: list[Step]


def traces(inputs: Sequence[Data], options: Options) -> Result:
    """Of each model's right answers, how many have a wrong step? Tables ``traces`` and ``steps``.

    It needs right-or-wrong scores and whole replies: column ``steps``, which a store has after
    ``--judging steps``, or column ``output`` read in full. With judges, table ``step_judges`` holds
    each against the exact check.
    """
    if not any({"steps", "output"} & set(data.responses.columns) for data in inputs):
        raise InputError("The replies' text is not here.", "Give logs that hold it.")
    study, grader = prepare(inputs, options), Grader()
    found = {cell: list(_traces_in(cell, grader)) for cell in _cells(study)}
    found = {
        cell: own
        for cell, own in found.items()
        if any(step.checks or step.judges for trace in own for step in trace.steps)
    }
    if not found:
        cause = "No whole reply with a right-or-wrong score has plain arithmetic or a judged step."
        raise InputError(cause, "Collect some with `scorecheck run --judging steps`.")
    rows = [row for cell, own in found.items() for row in _by_model(study, cell, own)]
    wrong = [row for cell, own in found.items() for row in _wrong_steps(cell, own)]
    tables = {
        "traces": Table.of("Right answers with a wrong step", MODELS, rows),
        "steps": Table.of("Wrong steps in right answers", STEPS, wrong),
    }
    judges = list(_by_judge(found, options.level))
    if judges:
        tables["step_judges"] = Table.of("Judges against the exact check", JUDGES, judges)
    lead = max(
        rows, key=lambda row: (row["exact"] > 0, row["flawed"] / max(row["right"], 1), row["right"])
    )
    notices = (n for n in study.notices)
    return Result(
        analysis="traces",
        headline=_headline(study, lead, any(row["flawed"] for row in rows)),
        tables=tables,
        caveats=ordered([*_caveats(rows, judges), *notices]),
        next=(
            "Read the wrong steps: a right answer may be luck, or remembered."
            if wrong
            else "To grade more than arithmetic, run with --judging steps and an able --judge.",
        )
        * bool(wrong or not judges),
        method=METHOD,
        settings=options.settings(),
    )


def _cells(study: Study) -> list[Cell]:
    """A judge's pass stands for a right answer only where no scorer says."""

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


def _share(values: Floats, design: Design, level: float) -> dict[str, Any]:
    """Of one value for each item, where NaN is none."""
    if np.isnan(values).all():
        return {"unit": "fraction", "n": 0}
    return {"unit": "fraction", **share_of(values, design, level)}


def _means(items: Sequence[int], flags: Sequence[bool], size: int) -> Floats:
    places: Ints = np.array(items, dtype=np.int64)
    return ratio(np.bincount(places, np.array(flags, float), size), np.bincount(places, None, size))


def _by_model(study: Study, cell: Cell, found: Sequence[Trace]) -> Iterator[dict[str, Any]]:
    for model in cell.models:
        if not (own := [trace for trace in found if trace.model == model]):
            continue
        right = [trace for trace in own if trace.right]
        flawed = [any(step.wrong for step in trace.steps) for trace in right]
        steps = [step for trace in right for step in trace.steps]
        examined = sum(any(s.checks or s.voters for s in trace.steps) for trace in right)
        means = _means([trace.item for trace in right], flawed, cell.scores.shape[1])
        yield {
            **cell.key._asdict(),
            # With nothing examined the share is unknown, not zero.
            **_share(means if examined else means * np.nan, cell.design, study.options.level),
            "model": model,
            "on": study.on(cell),
            "traces": len(own),
            "right": len(right),
            "flawed": sum(flawed),
            "exact": sum(any(step.slip for step in trace.steps) for trace in right),
            "examined": examined,
            "steps": len(steps),
            "checked": sum(bool(step.checks) for step in steps),
            "judged": sum(bool(step.voters) for step in steps),
        }


def _wrong_steps(cell: Cell, found: Sequence[Trace]) -> Iterator[dict[str, Any]]:
    for trace in (trace for trace in found if trace.right):
        for step in (step for step in trace.steps if step.wrong):
            row, slip = cell.rows.row(trace.row, named=True), step.slip
            yield {
                **cell.key._asdict(),
                "model": trace.model,
                "item": row["item"],
                "repeat": row.get("repeat"),
                "step": step.number,
                "text": step.text,
                "found_by": "arithmetic" if slip else wording.listing(step.objectors),
                "fault": f"{slip.statement}, but it is {slip.value}"
                if slip
                else wording.excerpt(step.text),
            }


def _by_judge(found: dict[Cell, list[Trace]], level: float) -> Iterator[dict[str, Any]]:
    """Over all answers, right or wrong. A step counts once, however often it was given."""
    verdicts: dict[tuple[str, str], dict[Any, float | None]] = defaultdict(dict)
    for cell, own in found.items():
        for trace in own:
            item = (cell.key.benchmark, cell.items.ids[trace.item])
            whole = hash(tuple(step.text for step in trace.steps))
            for step in trace.steps:
                truth = "wrong" if step.slip else "right" if step.checks else "unchecked"
                for judge, score in step.judges.items():
                    verdicts[judge, truth][item, trace.model, whole, step.number] = score
    for (judge, truth), own_verdicts in sorted(verdicts.items()):
        usable = [(key[0], score == 0) for key, score in own_verdicts.items() if score is not None]
        places = {item: place for place, item in enumerate(dict(usable))}
        failed = [flag for _, flag in usable]
        design = Design(np.array([places[item] for item, _ in usable], dtype=np.int64))
        yield _share(np.array(failed, float), design, level) | {
            "judge": judge,
            "arithmetic": truth,
            "steps": len(own_verdicts),
            "unusable": len(own_verdicts) - len(usable),
            "failed": sum(failed),
        }


def _headline(study: Study, row: dict[str, Any], any_flawed: bool) -> str:
    name, right = study.short[row["model"]], wording.count(row["right"], "right answer")
    if not row["right"]:
        return "There is no right answer whose steps could be graded."
    if not any_flawed:
        if not row["examined"]:
            return f"Unknown: no step of {name}'s {right}{row['on']} could be checked."
        return (
            f"No wrong step was found in a right answer. Of {name}'s {right}{row['on']}, "
            f"{row['examined']:,} had a step that could be checked."
        )
    level = study.options.level
    share = wording.score(row["estimate"], True)
    interval = common.interval_words(row["low"], row["high"], True, level, signed=False)
    verb = "has" if row["flawed"] == 1 else "have"
    right += row["on"]
    said = f"{row['flawed']:,} of {name}'s {right} {verb} a wrong step ({share}, {interval})"
    if row["exact"] == row["flawed"]:
        return f"{said}, by exact arithmetic."
    return f"{said}: {row['exact']:,} by exact arithmetic, and the rest on a judge's word."


def _caveats(rows: Sequence[dict[str, Any]], judges: Sequence[dict[str, Any]]) -> Iterator[Caveat]:
    steps, checked = (sum(row[name] for row in rows) for name in ("steps", "checked"))
    if checked < steps and not any(row["judged"] for row in rows):
        yield Caveat(
            "arithmetic_only",
            "note",
            f"Only plain arithmetic was checked, in {checked / steps:.0%} of the right answers' "
            "steps, so each share is a floor.",
            "Have the rest graded with `scorecheck run --judging steps --judge MODEL`.",
        )
    if any(row["flawed"] > row["exact"] for row in rows):
        strict = [
            f"{row['judge']} failed {row['failed']:,} of {row['steps'] - row['unusable']:,} steps "
            "whose arithmetic holds"
            for row in judges
            if row["arithmetic"] == "right" and row["failed"]
        ]
        yield Caveat(
            "judged_steps",
            "warning",
            "Some steps are wrong only on a judge's word, and the intervals do not allow for its "
            "errors" + f": {wording.listing(strict)}" * bool(strict) + ".",
            "Read a sample of them in table `steps`.",
        )

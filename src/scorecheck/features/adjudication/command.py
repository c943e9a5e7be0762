"""The public function that sends dissent to an oracle."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from scorecheck.core import wording
from scorecheck.core.checks import merged
from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.options import Common, Input, Options, Place, noting, options_of, spread
from scorecheck.core.result import Caveat, Result
from scorecheck.data import Data
from scorecheck.data.checks import Check, Marked, Scale
from scorecheck.data.tables import notices_in
from scorecheck.features.adjudication import cases
from scorecheck.features.adjudication.estimates import Hearing
from scorecheck.features.adjudication.judged_units import JudgedUnits
from scorecheck.features.adjudication.labels import read_sheet, read_texts
from scorecheck.features.adjudication.oracle import Oracle, consult
from scorecheck.features.adjudication.report import report
from scorecheck.io import export as exporting
from scorecheck.io.inputs import read_inputs
from scorecheck.io.tabular.records import as_cell
from scorecheck.study.judgements.verdicts import verdicts_in

_PATH = (str, os.PathLike)
BUDGET, CHECKS, GOLD = 100, "scorecheck-checks.jsonl", "gold"


def adjudicate(
    *inputs: Input,
    oracle: Place | Callable[[dict[str, Any]], Any] | None = None,
    budget: int | None = None,
    timeout: float | None = 60,
    resume: Place | None = None,
    items: Any = None,
    export: Place | None = None,
    labels: Any = None,
    **options: Unpack[Common],
) -> Result:
    """Check split verdicts, and some unanimous ones. Tables ``scores``, ``rates`` and ``minority``.

    ``oracle`` is a function of one dictionary, a command that reads it as JSON, or ``"gold"``. It
    runs with your rights, at most ``budget`` times (100). Finished checks are kept in ``resume``;
    for a function passed as an object, only if you name that file. ``items`` adds the texts.
    ``export`` writes what is still open as a sheet for a person, and ``labels`` reads it back.

    >>> rows = [
    ...     {"model": "m", "item": i, "judge": judge, "score": i < passed}
    ...     for judge, passed in [("x", 80), ("y", 80), ("z", 60)] for i in range(100)
    ... ]
    >>> result = adjudicate(rows, oracle=lambda case: int(case["item"]) < 60, budget=30)
    >>> [(row["majority"], row["estimate"]) for row in result.tables["scores"]]
    [(0.8, 0.6)]
    """
    timeout = None if timeout == math.inf else timeout
    _check_options(budget, timeout, export, resume)
    marked = [] if labels is None else [row for each in spread(labels) for row in read_sheet(each)]
    shared = _as_drawn(options_of(options), marked, options.get("seed"))
    asked = None if oracle is None or oracle == GOLD else Oracle.of(oracle, timeout)
    others = (resume or CHECKS, items, labels)  # they may lie in a folder of verdicts
    leave_out = _in_folders(inputs, others)
    data = read_inputs(inputs, {**options, "leave_out": leave_out}, whole=True)
    docket = _docket(data, shared, oracle == GOLD)
    column, marks = options.get("column") or {}, options.get("scale")
    texts, withheld = ([], []) if items is None else read_texts(items, column, docket.models)
    scale = Scale(docket.pairs, docket.fraction, marks if isinstance(marks, int | float) else 1.0)

    budget = min(int(budget or max((row.budget for row in marked), default=BUDGET)), len(docket))
    drawn: list[int] = docket.queue(shared.seed)[:budget].tolist()
    shown = dict(zip(drawn, cases.cases(docket, drawn, texts), strict=True))
    by_hand = cases.labelled(docket, marked, scale)
    left = [unit for unit in drawn if unit not in by_hand]
    found = {unit: Check(None, "no label") for unit in drawn if marked} | by_hand
    if asked:
        # What a function object closes over cannot be seen, so an old check could pass for its own.
        resume = resume if resume is not None or callable(oracle) else CHECKS
        own = [shown[unit] for unit in left]
        asking = list(zip(own, cases.states(docket, left, own), strict=True))
        path = None if resume is None else Path(resume)
        found |= zip(left, consult(asked, asking, scale, path), strict=True)
    elif oracle == GOLD:
        for unit, gold in zip(left, docket.units["gold"].gather(left), strict=True):
            found[unit] = Check(gold, "no gold label" * (gold is None))

    caveats = merged(notices_in(data))
    if asked or export is not None:
        caveats += _about_texts(list(shown.values()), withheld)
    if unused := len(by_hand.keys() - shown.keys()):
        message = f"{unused:,} of the labels lie outside this sample, and are not used."
        remedy = "Pass the inputs, --where and --budget with which the sheet was written."
        caveats.append(Caveat("unused_labels", "warning", message, remedy, unused))
    hearing = Hearing(docket, {unit: found[unit] for unit in drawn if unit in found}, shared.level)
    result = report(hearing, budget, shared, caveats)
    if export is not None:
        still = [shown[unit] for unit in drawn if not hearing.resolved[unit]]
        step = _export(cases.sheet(still, shared.seed, budget), Path(export), scale)
        result = replace(result, next=(step,))
    settings = {"oracle": asked.name if asked else oracle, "timeout": asked and timeout}
    settings["resume"] = os.fspath(resume) if asked and resume is not None else None
    return noting(replace(result, settings={**result.settings, **settings}), options)


def _check_options(
    budget: int | None, timeout: float | None, export: Place | None, resume: Place | None
) -> None:
    if budget is not None and not (budget >= 1 and budget % 1 == 0):
        raise UsageError(f"The budget is a number of checks, not {budget}.", "Try --budget 100.")
    if timeout is not None and not 0 < timeout < 1e9:
        raise UsageError(f"The time-out cannot be {timeout} seconds.", "Try --timeout 60, or inf.")
    if export is None:
        return
    exporting.check_new(path := Path(export))
    if path.resolve() == Path(resume or CHECKS).resolve():
        raise UsageError("The sheet would replace the checks.", "Give each its own name.", path)


def _in_folders(inputs: Sequence[Input], files: Sequence[object]) -> frozenset[Path]:
    """Each file as a walk of the inputs would name it."""
    folders, paths = (
        [Path(each) for value in given for each in spread(value) if isinstance(each, _PATH)]
        for given in (inputs, files)
    )
    return frozenset(
        folder / path.resolve().relative_to(folder.resolve())
        for folder in folders
        for path in paths
        if path.resolve().is_relative_to(folder.resolve())
    )


def _as_drawn(options: Options, marked: Sequence[Marked], seed: int | None) -> Options:
    """Labels are a random sample only under the seed that drew them."""
    seed = marked[0].seed if marked and seed is None else options.seed
    if other := next((row for row in marked if row.seed != seed), None):
        cause = f"This row was drawn with seed {other.seed}, not {seed}."
        raise InputError(cause, "Use sheets of one seed, and leave out --seed.", other.place)
    return replace(options, seed=seed)


def _docket(data: Sequence[Data], options: Options, needs_gold: bool) -> JudgedUnits:
    data = [  # a short answer will do where the whole output is not known
        replace(each, responses=each.responses.with_columns(output="answer"))
        if "answer" in each.responses and "output" not in each.responses
        else each
        for each in data
    ]
    verdicts, *others = verdicts_in(data, options)
    if others:
        cause = "There are verdicts on pairs here, and also on single answers."
        raise InputError(cause, "Adjudicate one kind at a time.")
    if needs_gold and not verdicts.frame["gold"].count():
        hint = "Name them with --column gold=THEIRS for pairs, or --column true_score=THEIRS."
        raise InputError("There are no gold labels to serve as the oracle.", hint)
    return JudgedUnits.of(verdicts)


def _about_texts(shown: Sequence[cases.Case], withheld: Sequence[str]) -> Iterator[Caveat]:
    if bare := sum(not cases.has_answers(case) for case in shown):
        message = (
            f"{bare:,} of {wording.count(len(shown), 'check')} came without the answers' text."
        )
        remedy = (
            "Unless the oracle looks them up, pass --items with columns item, model and output."
        )
        yield Caveat("no_texts", "warning", message, remedy, bare)
    if withheld:
        message = (
            f"Kept from the oracle, in case of a label or secret: {wording.listing(withheld)}."
        )
        remedy = "To hand over an answer key, call its column reference."
        yield Caveat("withheld_columns", "note", message, remedy, len(withheld))


def _export(rows: Sequence[cases.Case], path: Path, scale: Scale) -> str:
    if not rows:
        return f"Every check is settled, so {path} was not written. Raise --budget for more."
    frame = pl.DataFrame({name: [as_cell(row[name]) for row in rows] for name in rows[0]})
    cut = exporting.write({"checks": frame}, path)
    return (
        f"Label the {wording.count(len(rows), 'row')} of {path} ({scale.wanted}), and pass it with "
        f"--labels.{f' Texts too long for a cell were cut ({cut:,}); CSV keeps them.' * bool(cut)}"
    )

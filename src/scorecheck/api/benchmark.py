"""The public functions about the benchmark itself."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Unpack

import polars as pl

from scorecheck import exporting, wording
from scorecheck.analyses.benchmark import agreement as agreeing
from scorecheck.analyses.benchmark import irt as fitting
from scorecheck.analyses.benchmark import items as queueing
from scorecheck.analyses.benchmark import review
from scorecheck.analyses.benchmark import sample as sampling
from scorecheck.analyses.benchmark import subset as choosing
from scorecheck.analyses.benchmark.corrections import with_rescoring
from scorecheck.analyses.benchmark.exam import exams_of, only
from scorecheck.analyses.options import Options
from scorecheck.analyses.scores.power import Plan
from scorecheck.analyses.study import prepare
from scorecheck.api.inputs import (
    Common,
    GoldAs,
    Input,
    Place,
    flat,
    noting,
    options_of,
    read_both,
    read_fingerprinted,
    read_inputs,
    several,
    stored_questions,
)
from scorecheck.banks import bank as banks
from scorecheck.errors import UsageError
from scorecheck.readers import protect_inputs
from scorecheck.readers.labels import read_labels
from scorecheck.readers.question_tables import read_traffic
from scorecheck.readers.tabular.names import is_secret
from scorecheck.readers.tabular.records import as_cell
from scorecheck.redaction import scrub
from scorecheck.result import Caveat, Column, Result, Table, ordered


def items(
    *inputs: Input,
    items: Any = None,
    export: Place | None = None,
    top: int = 50,
    random: int = 100,
    labels: Any = None,
    gold_as: GoldAs | None = None,
    **options: Unpack[Common],
) -> Result:
    """Which keys may be wrong, and which items tell nothing? Table ``items`` is a review queue.

    The inputs are several models' results, the questions (also as ``items``), or both. ``export``
    writes the ``top`` of the queue and ``random`` others for a reviewer. ``labels`` takes that
    sheet back, and adds tables ``flaws``, ``rescored`` and ``moves``.
    """
    shared = options_of(options)
    if min(top, random) < 0:
        raise UsageError("--top and --random cannot be negative.", "Try --top 50 --random 100.")
    if export is not None:
        exporting.check_new(Path(export))
    given = None if labels is None else read_labels(labels)
    results, questions = read_both(inputs, options, items, gold_as, whole=True)
    questions = questions or stored_questions(flat(inputs))
    exams, caveats = exams_of(prepare(results, shared)) if results else ([], [])
    if exams and (given or export is not None):
        exams = [only(exams)]
    result = queueing.items(exams, questions, shared, caveats, logged=True)
    texts = {item.id: item for item in questions}
    texts = queueing.questions_of(exams[0], questions, logged=True) if exams else texts
    if export is not None:
        shown = queueing.logged_questions(exams[0]) | texts if exams else texts
        rows = review.sheet(result.tables["items"], shown, top, random, shared.seed)
        _write(rows, export, "review")
        step = (
            f"Fill in the labels of the {len(rows):,} items in {export}, and pass it with --labels."
        )
        result = replace(result, next=(step,))
    if given:
        result = review.with_labels(result, given, shared.level)
        result = with_rescoring(result, exams[0], given, texts, shared.level) if exams else result
    return noting(replace(result, caveats=ordered(result.caveats)), options)


def _write(rows: Sequence[Mapping[str, Any]], path: Place, name: str) -> None:
    frame = pl.DataFrame(rows, infer_schema_length=None, strict=False)
    frame = frame.drop(column.name for column in frame if column.null_count() == len(frame))
    exporting.write({name: frame}, Path(path))


def _banking(inputs: Sequence[Input], save: Place | None) -> None:
    if save is not None:
        protect_inputs([Path(save)], flat(inputs))
        banks.check_name(save)


def _saved(result: Result, bank: banks.Bank | None, save: Place | None, how: str) -> Result:
    if save is None or bank is None:
        return result
    banks.save(bank, save)
    step = (
        f"Run a new model with `scorecheck run --bank {save}{how}`, or score its results with "
        f"`scorecheck scores --bank {save}`."
    )
    return replace(result, next=(step,), settings={**result.settings, "bank": os.fspath(save)})


def subset(
    *inputs: Input,
    size: int = 100,
    method: Literal["random", "stratified", "model"] | None = None,
    save: Place | None = None,
    **options: Unpack[Common],
) -> Result:
    """Which few items give the full score? Tables ``items`` and ``validation``.

    Unless ``method`` is given, the one that does best on held-out models is used. ``save`` writes
    an item bank, for ``scores`` and ``run``.
    """
    shared = options_of(options)
    _banking(inputs, save)
    exams, caveats = exams_of(prepare(read_fingerprinted(inputs, options), shared))
    result, bank = choosing.subset(
        only(exams), size, method, shared, caveats, banking=save is not None
    )
    result = replace(
        result, next=("Add --save BANK to keep these items, and score new models by them.",)
    )
    return noting(_saved(result, bank, save, ""), options)


def irt(
    *inputs: Input,
    kind: Literal["1pl", "2pl", "3pl"] = "2pl",
    save: Place | None = None,
    **options: Unpack[Common],
) -> Result:
    """Fit an item response model. Tables ``abilities``, ``items``, ``information`` and ``fit``.

    ``save`` writes an item bank, for ``scores`` and for an adaptive ``run``.
    """
    shared = options_of(options)
    _banking(inputs, save)
    exams, caveats = exams_of(prepare(read_fingerprinted(inputs, options), shared))
    result, bank = fitting.irt(only(exams), kind, shared, caveats, banking=save is not None)
    return noting(_saved(result, bank, save, " --adaptive"), options)


def agreement(*inputs: Input, target: str | None = None, **options: Unpack[Common]) -> Result:
    """Does a benchmark rank models like its peers? Tables ``agreement`` and ``profiles``.

    The headline is about ``target``, or else the one that agrees least. The subjects of a single
    benchmark are set against each other.
    """
    shared = options_of(options)
    return noting(
        agreeing.agreement(prepare(read_inputs(inputs, options), shared), target), options
    )


def sample(
    *inputs: Input,
    gap: float | None = None,
    size: int | None = None,
    by: str | Sequence[str] = (),
    export: Place | None = None,
    distinct: bool = False,
    power: float = 0.8,
    accuracy: float | None = None,
    correlation: float | None = None,
    column: Mapping[str, str] | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Result:
    """Draw a benchmark from unscored traffic. Tables ``strata`` and ``items``.

    It is large enough to show a ``gap`` (0.05), or has ``size`` items. ``by`` names the columns
    that stratify it. ``export`` writes it for labelling, with weights that follow the traffic.
    With ``distinct``, a prompt counts once however often it came.
    """
    if not inputs:
        raise UsageError("No input was given.", "Name a table of prompts.")
    if gap is not None and size is not None:
        raise UsageError("--gap sets the size.", "Give --gap or --size, not both.")
    for name in set(column or ()) - {"question", "subject"}:
        raise UsageError(
            f"Traffic has no column of ours named {name!r}.", "Use question or subject."
        )
    if export is not None:
        exporting.check_new(Path(export))
    plan, named = Plan(gap, size, None, power, accuracy, correlation), column or {}
    sources = flat(inputs)
    traffic = read_traffic(
        sources, named.get("question"), several(by) or several(named.get("subject"))
    )
    result, drawn = sampling.sample(
        traffic.texts, traffic.strata, plan, Options(level=level, seed=seed), distinct=distinct
    )
    rows = [_for_labelling(traffic.rows[each["row"]], traffic.column, each) for each in drawn]
    step = "Add --export FILE.xlsx to write them for labelling."
    if export is not None:
        longest = max(len(row.get("question") or row["messages"]) for row in rows)
        if Path(export).suffix.lower() == ".xlsx" and longest > exporting.EXCEL_CHARACTERS:
            cause = f"A prompt of {longest:,} characters does not fit in a workbook's cell."
            raise UsageError(cause, "Export .jsonl or .csv instead.", export)
        _write(rows, export, "items")
        step = (
            f"Fill in the gold column of {export}, and keep its weights. Then: scorecheck run "
            f"--items {export}"
        )
    columns = [Column(name, "text", brief=True) for name in ("item", "question", "subject")]
    columns += [Column("weight", "number", brief=True), Column("count", "count", brief=True)]
    strata = f", and {wording.listing([*map(repr, traffic.by)])} the strata" * bool(traffic.by)
    message = f"{traffic.column!r} is the prompt{strata}."
    message += f" {wording.count(traffic.empty, 'row')} had none." * bool(traffic.empty)
    guessed = Caveat(
        "guessed", "note", message, "Name others with --column question=NAME and --by."
    )
    return replace(
        result,
        tables={**result.tables, "items": Table.of("The sample", columns, rows)},
        caveats=(*result.caveats, guessed),
        next=(*result.next, step),
    )


def _for_labelling(row: Mapping[str, Any], prompt: str, drawn: Mapping[str, Any]) -> dict[str, Any]:
    """The traffic's other columns come last, renamed so that none is taken for the key."""
    text = scrub(as_cell(row[prompt]) or "")
    asked = "messages" if isinstance(row[prompt], list) or prompt == "messages" else "question"
    own = {"item": f"row-{drawn['row'] + 1}", asked: text, "gold": ""}
    others = {
        f"source_{name}": scrub(cell)
        for name, value in row.items()
        if name != prompt and not is_secret(name) and (cell := as_cell(value))
    }
    return own | {name: drawn[name] for name in ("subject", "weight", "count")} | others

"""The public functions about the benchmark itself."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from scorecheck.core.errors import UsageError
from scorecheck.core.options import Common, GoldAs, Input, Place, flat, noting, options_of
from scorecheck.core.result import Result, ordered
from scorecheck.features.items import items as queueing
from scorecheck.features.items import review
from scorecheck.features.items.corrections import with_rescoring
from scorecheck.features.items.labels import read_labels
from scorecheck.io import export as exporting
from scorecheck.io.export import write_rows
from scorecheck.io.inputs import read_both, stored_questions
from scorecheck.study import prepare
from scorecheck.study.item_matrix import item_matrices, only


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
    matrices, caveats = item_matrices(prepare(results, shared)) if results else ([], [])
    if matrices and (given or export is not None):
        matrices = [only(matrices)]
    result = queueing.items(matrices, questions, shared, caveats, logged=True)
    texts = {item.id: item for item in questions}
    texts = queueing.questions_of(matrices[0], questions, logged=True) if matrices else texts
    if export is not None:
        shown = queueing.logged_questions(matrices[0]) | texts if matrices else texts
        rows = review.sheet(result.tables["items"], shown, top, random, shared.seed)
        write_rows(rows, export, "review")
        step = (
            f"Fill in the labels of the {len(rows):,} items in {export}, and pass it with --labels."
        )
        result = replace(result, next=(step,))
    if given:
        result = review.with_labels(result, given, shared.level)
        result = (
            with_rescoring(result, matrices[0], given, texts, shared.level) if matrices else result
        )
    return noting(replace(result, caveats=ordered(result.caveats)), options)

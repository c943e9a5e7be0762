"""The command `items`."""

from typing import Annotated, Any, Unpack

from scorecheck.core.command import Option, Topic, command
from scorecheck.core.errors import UsageError
from scorecheck.core.options import GOLD_AS, Common, GoldAs, Input, Place, flat, noting, options_of
from scorecheck.core.result import Result

_QUESTIONS = Option("the questions, if they are not among the inputs", "FILE")
_EXPORT = Option("write a sheet for a reviewer: .xlsx, .csv and others", "FILE")


@command(
    Topic.ARTEFACT,
    "Which keys may be wrong, and which items tell nothing?",
    "results/ --export review.xlsx",
)
def items(
    *inputs: Input,
    items: Annotated[Any, _QUESTIONS] = None,
    export: Annotated[Place | None, _EXPORT] = None,
    top: Annotated[int, Option("the most suspicious to put on it")] = 50,
    random: Annotated[int, Option("others, for the flawed share")] = 100,
    labels: Annotated[Any, Option("the sheet, filled in", "FILE")] = None,
    gold_as: Annotated[GoldAs | None, GOLD_AS] = None,
    **options: Unpack[Common],
) -> Result:
    """Which keys may be wrong, and which items tell nothing? Table ``items`` is a review queue.

    The inputs are several models' results, the questions (also as ``items``), or both. ``export``
    writes the ``top`` of the queue and ``random`` others for a reviewer. ``labels`` takes that
    sheet back, and adds tables ``flaws``, ``rescored`` and ``moves``.
    """
    from pathlib import Path

    from scorecheck.features.items import report
    from scorecheck.features.items.items import analyse_items
    from scorecheck.features.items.labels import read_labels, write_sheet
    from scorecheck.features.items.review import review
    from scorecheck.io.export import check_new
    from scorecheck.io.inputs import read_results_and_questions, stored_questions
    from scorecheck.study import prepare
    from scorecheck.study.item_matrix import item_matrices, only

    shared = options_of(options)
    if min(top, random) < 0:
        raise UsageError("--top and --random cannot be negative.", "Try --top 50 --random 100.")
    if export is not None:
        check_new(Path(export))
    given = None if labels is None else read_labels(labels)
    results, questions = read_results_and_questions(inputs, options, items, gold_as, whole=True)
    questions = questions or stored_questions(flat(inputs))
    matrices, notices = item_matrices(prepare(results, shared)) if results else ([], [])
    if matrices and (given or export is not None):
        matrices = [only(matrices)]
    facts = analyse_items(matrices, questions, shared, notices, use_logged=True)
    sheet = None if export is None else (export, write_sheet(facts, export, top, random))
    result = report.of_review(review(facts, given)) if given else report.report(facts, sheet)
    return noting(result, options)

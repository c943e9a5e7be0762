"""The commands `subset` and `irt`, which make item banks."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

from scorecheck.core.command import Option, Topic, command
from scorecheck.core.options import Common, Input, Place, flat, noting, options_of
from scorecheck.core.result import Caveat, Result

if TYPE_CHECKING:
    from scorecheck.study.item_matrix import ItemMatrix

_SAVE = Option("write an item bank", "BANK")
_METHOD = Option("default: the best on trial")
_KIND = Option("how many parameters an item has", parse=str.lower)


@command(Topic.NEXT, "Which few items give the full score?", "results/ --size 100 --save bank.json")
def subset(
    *inputs: Input,
    size: Annotated[int, Option("items to keep")] = 100,
    method: Annotated[Literal["random", "stratified", "model"] | None, _METHOD] = None,
    save: Annotated[Place | None, _SAVE] = None,
    **options: Unpack[Common],
) -> Result:
    """Which few items give the full score? Tables ``items`` and ``validation``.

    Unless ``method`` is given, the one that does best on held-out models is used. ``save`` writes
    an item bank, for ``scores`` and ``run``.
    """
    from scorecheck.data.banks import bank
    from scorecheck.features.banks import report, subset

    matrix, notices = _read(inputs, options, save)
    facts = subset.subset(
        matrix, size, method, options_of(options), notices, to_save=save is not None
    )
    if save is not None:
        bank.save(facts.bank, save)
    return noting(report.of_subset(facts, save), options)


@command(Topic.NOISE, "How able is each model, and where is the test informative?", "results/")
def irt(
    *inputs: Input,
    kind: Annotated[Literal["1pl", "2pl", "3pl"], _KIND] = "2pl",
    save: Annotated[Place | None, _SAVE] = None,
    **options: Unpack[Common],
) -> Result:
    """Fit an item response model. Tables ``abilities``, ``items``, ``information`` and ``fit``.

    ``save`` writes an item bank, for ``scores`` and for an adaptive ``run``.
    """
    from scorecheck.data.banks import bank
    from scorecheck.features.banks import irt, report

    matrix, notices = _read(inputs, options, save)
    facts = irt.irt(matrix, kind, options_of(options), notices)
    if save is not None:
        bank.save(irt.bank_of(facts), save)
    return noting(report.of_irt(facts, save), options)


def _read(
    inputs: Sequence[Input], given: Mapping[str, Any], save: Place | None
) -> "tuple[ItemMatrix, list[Caveat]]":
    """The one benchmark and its caveats, once it is known that the bank will replace nothing."""
    from pathlib import Path

    from scorecheck.data.banks.bank import check_name
    from scorecheck.io import protect_inputs
    from scorecheck.io.inputs import read_with_question_hashes
    from scorecheck.study import prepare
    from scorecheck.study.item_matrix import item_matrices, only

    options = options_of(given)
    if save is not None:
        protect_inputs([Path(save)], flat(inputs))
        check_name(save)
    matrices, notices = item_matrices(prepare(read_with_question_hashes(inputs, given), options))
    return only(matrices), notices

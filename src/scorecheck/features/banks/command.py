"""The commands that make item banks."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, Unpack

from scorecheck.core.options import (
    Common,
    Input,
    Place,
    flat,
    noting,
    options_of,
)
from scorecheck.core.result import Result
from scorecheck.data.banks import bank as banks
from scorecheck.features.banks import irt as fitting
from scorecheck.features.banks import subset as choosing
from scorecheck.io import protect_inputs
from scorecheck.io.inputs import read_fingerprinted
from scorecheck.study import prepare
from scorecheck.study.item_matrix import item_matrices, only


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
    matrices, caveats = item_matrices(prepare(read_fingerprinted(inputs, options), shared))
    result, bank = choosing.subset(
        only(matrices), size, method, shared, caveats, banking=save is not None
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
    matrices, caveats = item_matrices(prepare(read_fingerprinted(inputs, options), shared))
    result, bank = fitting.irt(only(matrices), kind, shared, caveats, banking=save is not None)
    return noting(_saved(result, bank, save, " --adaptive"), options)

"""The command `provenance attribute`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack, cast

from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.options import Input, Place, flat, known, noting, options_of
from scorecheck.core.result import Result
from scorecheck.features.provenance.attribution import classifier, saved
from scorecheck.features.provenance.attribution.report import attribute
from scorecheck.features.provenance.options import TextOptions, selected_texts
from scorecheck.io import protect_inputs
from scorecheck.io.detect import DATA_SUFFIXES
from scorecheck.io.texts import header_of


def provenance_attribute(
    *inputs: Input,
    unknown: Input | None = None,
    batch: str | None = None,
    save: Place | None = None,
    thorough: bool = False,
    **options: Unpack[TextOptions],
) -> Result:
    """Which known model wrote each unknown text, and each batch of them, if any did.

    The inputs are texts with their models, or one classifier that ``save`` wrote. ``unknown`` is
    a file, a table, or a list of files or of texts. ``batch`` is its column to group by. ``where``
    selects known texts. ``thorough`` retrains on fewer prompts, and without each model.
    Tables ``attributions``, ``batches``, ``accuracy`` and ``calibration``.
    """
    known(options, TextOptions)
    shared, sources = options_of(options), flat(inputs)
    asked = [] if unknown is None else _files_or_texts(unknown)
    if save is not None:
        protect_inputs([Path(save)], [*sources, *asked])
    stored = any(map(saved.is_saved, sources))
    if stored and (len(sources) > 1 or thorough or options.get("where")):
        cause = "A saved classifier cannot take more texts, --where or --thorough."
        raise UsageError(cause, "Train again from the known texts.")
    # A column may be named for either side.
    column = options.get("column") or {}
    headers = {name for source in asked for name in header_of(source)}
    theirs = {ours: name for ours, name in column.items() if stored or name in headers}
    questioned = (
        selected_texts(asked, {**options, "column": theirs, "where": {}}) if asked else None
    )
    frame = None
    if stored:
        own = saved.load(cast(Place, sources[0]))
    else:
        there = {"file", "folder", *(name for source in sources for name in header_of(source))}
        ours = {k: name for k, name in column.items() if k not in theirs or name in there}
        frame = classifier.usable(selected_texts(sources, {**options, "column": ours}))
        own = classifier.train(frame, shared.seed)
    if save is not None:
        saved.save(own, save)
    return noting(attribute(own, questioned, batch, shared, frame if thorough else None), options)


def _files_or_texts(given: Input) -> list[Any]:
    """A list of strings holds texts, unless one of them is a file, or none has a space."""
    parts: list[Any] = flat([given])
    if parts and parts[0] is not given and all(isinstance(part, str) for part in parts):
        named = any(map(os.path.exists, parts)) or all(len(p.split()) == 1 for p in parts)
        return parts if named or _are_paths(parts) else [parts]
    if not parts:
        raise InputError("The list of unknown texts is empty.", "Pass some, or leave it out.")
    return parts


def _are_paths(parts: Sequence[str]) -> bool:
    return all(part.lower().endswith((*DATA_SUFFIXES, ".txt", ".gz")) for part in parts)

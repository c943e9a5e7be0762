"""The command `provenance attribute`."""

import os
from pathlib import Path
from typing import Annotated, Any, Unpack, cast

from scorecheck.core.command import Option, Topic, command, repeated
from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.options import Input, Place, flat, known, noting, options_of
from scorecheck.core.result import Result
from scorecheck.features.provenance.options import TextOptions, selected_texts

_BATCH = Option("texts sharing this column have one author", "COLUMN")
_SAVE = Option("keep the classifier, to pass in place of the known texts", "FILE")


@command(
    Topic.INDEPENDENCE,
    "Which known model wrote these texts, if any?",
    "known.parquet --unknown today.jsonl",
)
def provenance_attribute(
    *inputs: Input,
    unknown: Annotated[Input | None, repeated("the texts in question", "FILE")] = None,
    batch: Annotated[str | None, _BATCH] = None,
    save: Annotated[Place | None, _SAVE] = None,
    thorough: Annotated[bool, Option("retrain on fewer prompts, and without each model")] = False,
    **options: Unpack[TextOptions],
) -> Result:
    """Which known model wrote each unknown text, and each batch of them, if any did.

    The inputs are texts with their models, or one classifier that ``save`` wrote. ``unknown`` is
    a file, a table, or a list of files or of texts. ``batch`` is its column to group by. ``where``
    selects known texts. ``thorough`` retrains on fewer prompts, and without each model.
    Tables ``attributions``, ``batches``, ``accuracy`` and ``calibration``.
    """
    from scorecheck.features.provenance.attribution import attribution, classifier, report, saved
    from scorecheck.io import protect_inputs
    from scorecheck.io.kinds import header_of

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
    texts = selected_texts(asked, {**options, "column": theirs, "where": {}}) if asked else None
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
    facts = attribution.attribute(own, texts, batch, shared, frame if thorough else None)
    return noting(report.report(facts), options)


def _files_or_texts(given: Input) -> list[Any]:
    """A list of strings holds texts, unless one of them is a file, or none has a space."""
    from scorecheck.io.detect import DATA_SUFFIXES

    parts: list[Any] = flat([given])
    if parts and parts[0] is not given and all(isinstance(part, str) for part in parts):
        named = any(map(os.path.exists, parts)) or all(len(p.split()) == 1 for p in parts)
        suffixed = all(part.lower().endswith((*DATA_SUFFIXES, ".txt", ".gz")) for part in parts)
        return parts if named or suffixed else [parts]
    if not parts:
        raise InputError("The list of unknown texts is empty.", "Pass some, or leave it out.")
    return parts

"""The public functions about which models write alike, and which wrote a text."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, cast

import polars as pl

from scorecheck.analyses.provenance.attribution import classifier, saved
from scorecheck.analyses.provenance.attribution.report import attribute
from scorecheck.analyses.provenance.lineage.families import Families
from scorecheck.analyses.provenance.lineage.report import lineage
from scorecheck.api.inputs import Input, Place, flat, known, noting, options_of, where_of
from scorecheck.errors import InputError, UsageError, check_among
from scorecheck.output import writing
from scorecheck.readers import protect_inputs
from scorecheck.readers.detect import DATA_SUFFIXES
from scorecheck.readers.families import holds_families, read_families
from scorecheck.readers.texts import header_of, read_texts
from scorecheck.result import Result
from scorecheck.tables.facts import column_for


class TextOptions(TypedDict, total=False):
    column: Mapping[str, str]
    where: Mapping[str, object]
    partial: bool
    level: float
    seed: int


def _texts(sources: Sequence[Any], given: Mapping[str, Any]) -> pl.DataFrame:
    column = {**(given.get("column") or {}), "date": ""}
    return read_texts(sources, column, where_of(given), partial=bool(given.get("partial")))


def provenance_lineage(
    *inputs: Input,
    families: Input | None = None,
    newick: Place | None = None,
    distance: Literal["quirks", "phylolm"] | None = None,
    resamples: int = 200,
    **options: Unpack[TextOptions],
) -> Result:
    """A family tree of models, from their outputs on shared prompts.

    Tables ``neighbours``, ``mixed``, ``quirks``, ``pairs`` and ``tree``. ``families`` is a table
    with columns model and family, or ``{model: family}``, to be scored against. ``newick`` is a
    file for the tree. ``distance`` defaults to PhyloLM's for repeated short samples.
    """
    known(options, TextOptions)
    shared, sources = options_of(options), flat(inputs)
    check_among("distance", distance, ("quirks", "phylolm"))
    if not 50 <= resamples <= 2000:
        raise UsageError(f"There cannot be {resamples} resamples.", "Give 50 to 2,000.")
    if newick is not None:
        protect_inputs([Path(newick)], [*sources, families])
    if families is None and len(tables := [*filter(holds_families, sources)]) == 1 < len(sources):
        families, sources = tables[0], [each for each in sources if each is not tables[0]]
    frame = _texts(sources, options)
    if families is None and "model" in frame and column_for("family", frame.columns):
        about = frame.select(name for name in frame.columns if name in ("model", "label_source"))
        own = frame[str(column_for("family", frame.columns))].alias("family")
        families = about.with_columns(own).unique(maintain_order=True)
    stated = None if families is None else Families(*read_families(families))
    result, tree = lineage(frame, stated, shared, distance, resamples)
    if newick is not None:
        with writing([Path(newick)]) as (draft,):
            draft.write_text(tree, encoding="utf-8")
    return noting(result, options)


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
    questioned = _texts(asked, {**options, "column": theirs, "where": {}}) if asked else None
    frame = None
    if stored:
        own = saved.load(cast(Place, sources[0]))
    else:
        there = {"file", "folder", *(name for source in sources for name in header_of(source))}
        ours = {k: name for k, name in column.items() if k not in theirs or name in there}
        frame = classifier.usable(_texts(sources, {**options, "column": ours}))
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

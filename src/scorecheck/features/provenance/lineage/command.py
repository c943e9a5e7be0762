"""The public functions about which models write alike, and which wrote a text."""

from pathlib import Path
from typing import Literal, Unpack

from scorecheck.core.errors import UsageError, check_among
from scorecheck.core.options import Input, Place, flat, known, noting, options_of
from scorecheck.core.output import writing
from scorecheck.core.result import Result
from scorecheck.data.model_details import column_for
from scorecheck.features.provenance.lineage.families import Families
from scorecheck.features.provenance.lineage.report import lineage
from scorecheck.features.provenance.options import TextOptions, selected_texts
from scorecheck.io import protect_inputs
from scorecheck.io.families import holds_families, read_families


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
    frame = selected_texts(sources, options)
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

"""The command `provenance lineage`."""

from pathlib import Path
from typing import Annotated, Unpack, get_args

from scorecheck.core.command import Option, Topic, command
from scorecheck.core.errors import UsageError, check_among
from scorecheck.core.options import Input, Place, flat, known, noting, options_of
from scorecheck.core.result import Result
from scorecheck.features.provenance.options import Distance, TextOptions, selected_texts

_FAMILIES = Option("a table of model and family, to score against", "FILE")
_DISTANCE = Option("default: phylolm for short samples")


@command(
    Topic.INDEPENDENCE,
    "Which models are kin, to judge by their outputs?",
    "outputs.parquet --newick tree.nwk -o tree.html",
)
def provenance_lineage(
    *inputs: Input,
    families: Annotated[Input | None, _FAMILIES] = None,
    newick: Annotated[Place | None, Option("write the tree to FILE", "FILE")] = None,
    distance: Annotated[Distance | None, _DISTANCE] = None,
    resamples: Annotated[int, Option("of the prompts")] = 200,
    **options: Unpack[TextOptions],
) -> Result:
    """A family tree of models, from their outputs on shared prompts.

    Tables ``neighbours``, ``mixed``, ``quirks``, ``pairs`` and ``tree``. ``families`` is a table
    with columns model and family, or ``{model: family}``, to be scored against. ``newick`` is a
    file for the tree. ``distance`` defaults to PhyloLM's for repeated short samples.
    """
    from scorecheck.core.output import writing
    from scorecheck.features.provenance.lineage import lineage, report
    from scorecheck.io import protect_inputs
    from scorecheck.io.kinds import holds_families

    known(options, TextOptions)
    shared, sources = options_of(options), flat(inputs)
    check_among("distance", distance, get_args(Distance))
    if not 50 <= resamples <= 2000:
        raise UsageError(f"There cannot be {resamples} resamples.", "Give 50 to 2,000.")
    if newick is not None:
        protect_inputs([Path(newick)], [*sources, families])
    if families is None and len(tables := [*filter(holds_families, sources)]) == 1 < len(sources):
        families, sources = tables[0], [each for each in sources if each is not tables[0]]
    facts = lineage.lineage(selected_texts(sources, options), shared, families, distance, resamples)
    if newick is not None:
        with writing([Path(newick)]) as (draft,):
            draft.write_text(facts.newick, encoding="utf-8")
    return noting(report.report(facts), options)

"""The public function that asks a model what it remembers."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Unpack

from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.options import (
    Common,
    GoldAs,
    Input,
    Place,
    flat,
    known,
    noting,
    options_of,
    several,
    where_of,
)
from scorecheck.core.result import Caveat, Result
from scorecheck.data.items import REGENERATED_FROM, Item
from scorecheck.data.probes import Probe
from scorecheck.features.contamination.probe import probe
from scorecheck.features.contamination.probe.asking import METHODS, Design, asks, unasked
from scorecheck.features.contamination.probe.collecting import Journal, Prober
from scorecheck.features.contamination.probe.saved import probes_in
from scorecheck.features.run.command import EndpointOptions, Model, Sending, execution_of
from scorecheck.features.run.planning.defaults import labels_of
from scorecheck.features.run.planning.document import validated
from scorecheck.features.run.planning.draft import models_in
from scorecheck.features.run.runner import open_backend
from scorecheck.io import protect_inputs
from scorecheck.io.inputs import read_inputs
from scorecheck.io.question_tables import questions_among
from scorecheck.io.questions import read_items
from scorecheck.models.functions import Functions
from scorecheck.study import prepare


class Probing(Common, EndpointOptions, Sending, total=False):
    """How to collect. Each is also a flag; see docs/probes.md."""

    unseen: Any  # a path, a frame, or a list of dictionaries
    method: str | Sequence[str]
    text: str
    limit: int
    shards: int
    shuffles: int
    gold_as: GoldAs
    save: Place


def contamination_probe(
    *inputs: Input,
    model: Model | Sequence[Model] | Mapping[str, Model] | None = None,
    k: float = 0.2,
    **given: Unpack[Probing],
) -> Result:
    """Does the model remember these items? Table ``probes`` has a ``finding`` for each method.

    With ``model``, the one input is the items. Without, inputs are probes collected earlier, or
    results on the originals and copies of :func:`generate`, whose drop is table ``drops``.
    """
    known(given, Probing)
    shared = {name: value for name, value in given.items() if name in Common.__annotations__}
    options = options_of(shared)
    if not 0 < k <= 1:
        raise UsageError(f"--k cannot be {k:g}.", "Give a share of the tokens, such as 0.2 or 20%.")
    sources = flat(inputs)
    if not sources:
        hint = "Name the items and a --model, or saved probes, or a run of paired items."
        raise UsageError("No input was given.", hint)
    if model is not None:
        probes, guesses, settings = _collected(sources, {**given, "model": model})
        result = probe(probes, None, options, k=k)
        notes = [Caveat("guessed", "note", said, "Correct it with --column.") for said in guesses]
        return noting(replace(result, caveats=(*result.caveats, *notes)), shared, **settings)

    found = [probes_in(source, shared.get("column") or {}) for source in sources]  # type: ignore[arg-type]
    rest = [source for source, own in zip(sources, found, strict=True) if own is None]
    if any(table is source for source in rest for table in questions_among(source)):
        raise UsageError("These are items, and there is no model to ask.", "Add --model NAME.")
    for name in (name for name in given if name not in shared):
        flag = f"--{name.replace('_', '-')}"
        raise UsageError(f"{flag} is for asking a model.", "Add --model NAME, or leave it out.")
    if len(rest) < len(sources) and (shared.get("where") or options.cluster):
        hint = "Select the rows in the table, and give it a column named cluster."
        raise UsageError("--where and --cluster do not apply to collected probes.", hint)
    study = prepare(read_inputs(rest, shared, whole=True), options) if rest else None
    probes = [row for own in found for row in own or ()]
    return noting(probe(probes, study, options, k=k), shared)


def _items(
    sources: Sequence[Any], given: Mapping[str, Any]
) -> tuple[list[Item], list[Item], list[str]]:
    """The items, the controls, and what was guessed about them."""
    if len(sources) > 1:
        hint = "Name one table of items, and any other as --unseen."
        raise UsageError(f"There are {len(sources)} inputs to put to the model.", hint)
    cluster = {"cluster": given["cluster"]} if given.get("cluster") else {}
    how: dict[str, Any] = {
        "column": {**(given.get("column") or {}), **cluster},
        "where": where_of(given),
        "gold_as": given.get("gold_as"),
    }
    everything, guesses = read_items(sources[0], **how)
    items = [item for item in everything if REGENERATED_FROM not in item.fields]
    controls = [item for item in everything if REGENERATED_FROM in item.fields]
    if not items:
        hint = "Probe the originals, and give the copies as --unseen."
        raise InputError("Every item is a regenerated copy.", hint)
    if given.get("unseen") is not None:
        controls, more = read_items(given["unseen"], **how)
        guesses += more
    return items, controls, guesses


def _collected(
    sources: Sequence[Any], given: Mapping[str, Any]
) -> tuple[list[Probe], list[str], dict[str, Any]]:
    names = ("limit", "shards", "shuffles", "seed")
    methods = [name.strip() for each in several(given.get("method")) for name in each.split(",")]
    design = Design(
        methods or list(METHODS),
        (given.get("text") or Design.text).replace("\\n", "\n"),
        **{name: given[name] for name in names if given.get(name) is not None},
    )
    execution, functions = execution_of(given), Functions(trusted=True)
    specs = validated({"models": models_in(given, functions)[0], "items": {}}).models
    items, controls, guesses = _items(sources, given)
    if save := given.get("save") and Path(given["save"]):
        protect_inputs([save], [*sources, given.get("unseen")])
    journal, probes = Journal(save or None), list[Probe]()
    left = math.inf if execution.max_requests is None else execution.max_requests
    for index, (spec, label) in enumerate(zip(specs, labels_of(specs), strict=True)):
        labelled = spec.model_copy(update={"label": label})
        with closing(open_backend(labelled, execution, functions)) as backend:
            wanted = list(asks(items, controls, design, chat=backend.identity["chat"]))
            prober = Prober(backend, wanted, journal)
            probes += prober.collect(left if left == math.inf else -(-left // (len(specs) - index)))
            probes += unasked(label, wanted, design)
            left -= prober.sent
    return probes, guesses, asdict(design) | {"save": save and os.fspath(save)}

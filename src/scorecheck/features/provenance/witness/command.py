"""The public functions that seal a model, and hear sealed models on bodies of text."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError, suggest
from scorecheck.core.options import Input, Options, known, noting, several, spread
from scorecheck.core.result import Caveat, Result
from scorecheck.data.surprisals import FEWEST_WORDS, Surprisal
from scorecheck.features.provenance.witness import report, sealing
from scorecheck.features.provenance.witness.collecting import collect
from scorecheck.features.provenance.witness.sampling import Design, Passage, passages
from scorecheck.features.provenance.witness.saved import read_surprisals
from scorecheck.features.provenance.witness.testimony import too_small
from scorecheck.features.run.command import execution_of
from scorecheck.features.run.planning.document import validated
from scorecheck.io import protect_inputs
from scorecheck.io.texts import read_texts

Place = str | os.PathLike[str]


def provenance_seal(
    model: Place,
    *,
    date: str | int | None = None,
    save: Place | None = None,
    trust_remote_code: bool = False,
) -> Result:
    """Record ``hf:NAME[@REVISION]`` or a folder in the manifest ``save``; ``date`` is its vintage.

    Given a manifest instead, check the model against it. A changed model raises ``InputError``.
    """
    name = os.fspath(model)
    if not (name.startswith("hf:") or Path(name).is_dir()):
        if date is not None or save is not None:
            hint = "Write hf:NAME for one on the hub, or name a folder."
            raise UsageError("Only a model with open weights can be sealed.", hint, name)
        return sealing.check(Path(name.removeprefix("sealed:")))
    if date is None or save is None or name == "hf:":
        hint = "Try: scorecheck provenance seal hf:NAME --date 2019-02 --save NAME.json"
        raise UsageError("Sealing needs a model, its release --date and a file to --save.", hint)
    execution = execution_of({"trust_remote_code": trust_remote_code})
    return sealing.seal(name.removeprefix("hf:"), str(date).strip(), Path(save), execution)


class Witnessing(TypedDict, total=False):
    """How to collect. Each is also a flag; see docs/witnesses.md."""

    reference_texts: Input
    by: str | Sequence[str]
    period: Literal["day", "month", "quarter", "year"]
    limit: int
    max_words: int
    cluster: str
    seed: int
    save: Place
    where: Mapping[str, object]
    date_order: Literal["dmy", "mdy"]
    partial: bool
    dtype: Literal["float32", "float16", "bfloat16"]
    device: str
    batch_tokens: int
    trust_remote_code: bool


def provenance_witness(
    *inputs: Input,
    witness: Place | Sequence[Place] | None = None,
    baseline: str | None = None,
    level: float = 0.95,
    column: Mapping[str, str] | None = None,
    **given: Unpack[Witnessing],
) -> Result:
    """When were these texts written, and have they drifted?

    With ``witness``, which names manifests, the inputs are texts. Without, they are surprisals
    collected earlier. The tables are ``bodies``, ``drift`` and ``witnesses``; with two vintages
    also ``phrases``; and with dated references ``dates``, ``calibration`` and ``held_out``.
    """
    known(given, Witnessing)
    how: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    options = Options(level=level, seed=how.get("seed", 0))
    baseline = None if baseline is None else str(baseline)
    sources = [each for value in inputs for each in spread(value)]
    if not sources:
        raise UsageError("No input was given.", "Name texts and a --witness, or saved surprisals.")
    if not several(witness):
        rows = [row for source in sources for row in read_surprisals(source, column or {})]
        for name in how:
            flag = f"--{name.replace('_', '-')}"
            raise UsageError(f"{flag} is for having texts read.", "Add --witness, or leave it out.")
        return noting(report.witness(rows, options, baseline), {"column": column})
    how["column"] = column or {}
    counts = {n: how[n] for n in ("period", "limit", "max_words", "cluster", "seed") if n in how}
    design = Design(several(how.get("by")), **counts)
    sample, notes = _sample(sources, design, how)
    if baseline not in (None, *(names := dict.fromkeys(each.about["body"] for each in sample))):
        raise UsageError(f"There is no body {baseline!r}.", suggest(str(baseline), names))
    result = report.witness(_heard(several(witness), sample, sources, how), options, baseline)
    settings = asdict(design) | {"by": list(design.by)}
    settings["save"] = os.fspath(how["save"]) if "save" in how else None
    return noting(replace(result, caveats=(*result.caveats, *notes)), how, **settings)


def _sample(
    sources: Sequence[Any], design: Design, how: Mapping[str, Any]
) -> tuple[list[Passage], list[Caveat]]:
    """Too little text is refused here, before any model is loaded."""
    reading = {name: how[name] for name in ("date_order", "partial") if name in how}
    where = {name: several(values) for name, values in (how.get("where") or {}).items()}
    frame = read_texts(sources, how["column"], where, **reading)
    sample, short = passages(frame, design, reference=False)
    units = defaultdict[tuple[bool, str], set[str]](set)
    for text, about in sample:
        units[False, about["body"]].add(about.get("cluster") or about.get("item") or text)
    too_small({body: len(own) for body, own in units.items()})
    if "reference_texts" in how:
        dated = _references(how, reading)
        more, shorter = passages(dated.drop_nulls("date"), design, reference=True)
        sample, short = sample + more, short + shorter + dated["date"].null_count()
    also = ", or no date in a reference" * ("reference_texts" in how)
    message = f"Left out {wording.count(short, 'text')} with under {FEWEST_WORDS} words{also}."
    remedy = "If they are many, the rest may not stand for the whole."
    return sample, [Caveat("short_texts", "note", message, remedy, short)] * bool(short)


def _references(how: Mapping[str, Any], reading: Mapping[str, Any]) -> Any:
    """``--column`` is for both tables, unless the references do without it."""
    sources = spread(how["reference_texts"])
    try:
        dated = read_texts(sources, how["column"], {}, **reading)
    except UsageError:
        dated = read_texts(sources, {}, {}, **reading)
    if "date" not in dated:
        raise InputError("The references have no dates.", "Give them a column named date or year.")
    return dated


def _heard(
    manifests: Sequence[str],
    sample: Sequence[Passage],
    sources: Sequence[Any],
    how: Mapping[str, Any],
) -> list[Surprisal]:
    for name in manifests:
        if name.startswith("hf:") or Path(name).is_dir():
            hint = f"First: scorecheck provenance seal {name} --date DATE --save FILE.json"
            raise UsageError("A witness is a sealed model's manifest.", hint, name)
    names = [f"sealed:{name.removeprefix('sealed:')}" for name in manifests]
    models = [{"name": name, "dtype": how.get("dtype")} for name in names]
    save = Path(how["save"]) if "save" in how else None
    if save:
        protect_inputs([save], [*sources, *spread(how.get("reference_texts"))])
    return collect(validated({"models": models}).models, sample, execution_of(how), save)

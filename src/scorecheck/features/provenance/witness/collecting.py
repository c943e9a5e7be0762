"""Putting passages to sealed models, and keeping each row as it comes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from scorecheck.core.errors import UsageError
from scorecheck.core.journal import Saved
from scorecheck.data.items import fingerprint
from scorecheck.data.surprisals import FORMAT, MARK, Surprisal
from scorecheck.features.provenance.witness.sampling import Passage
from scorecheck.models import progress
from scorecheck.models.backend import Execution
from scorecheck.models.loading import labelled_specs, needing_torch

if TYPE_CHECKING:
    from scorecheck.models.local.transformer import Sealed


def collect(
    manifests: Sequence[str],
    passages: Sequence[Passage],
    save: Path | None,
    given: Mapping[str, Any],
) -> list[Surprisal]:
    """Every seal is checked, and the file found fit to be added to, before any text is read."""
    for name in manifests:
        if name.startswith("hf:") or Path(name).is_dir():
            hint = f"First: scorecheck provenance seal {name} --date DATE --save FILE.json"
            raise UsageError("A witness is a sealed model's manifest.", hint, name)
    names = [f"sealed:{name.removeprefix('sealed:')}" for name in manifests]
    execution, file = Execution.of(given), Saved(save, Surprisal, MARK, FORMAT)
    kept = {row.key: row for row in file.rows()}
    specs = labelled_specs([{"name": name, "dtype": given.get("dtype")} for name in names])
    with needing_torch(names[0]):
        from scorecheck.models.local.transformer import Sealed
    witnesses = [Sealed(spec, execution) for spec in specs]
    if len({fingerprint(each.manifest.files) for each in witnesses}) < len(witnesses):
        raise UsageError("Two witnesses are the same model.", "Name each once.")
    blanks = [_blanks(witness, passages) for witness in witnesses]
    labels = {own[0].witness for own in blanks}
    wanted = {row.key for own in blanks for row in own}
    for row in kept.values():
        if row.witness in labels and row.key not in wanted:
            cause = f"This holds surprisals of {row.witness} with other texts, settings or weights."
            raise UsageError(cause, "Name another file with --save.", save)
    with progress.showing() as add_bar:
        for witness, own in zip(witnesses, blanks, strict=True):
            lacking = defaultdict[str, list[Surprisal]](list)
            for passage, row in zip(passages, own, strict=True):
                if row.key not in kept:
                    lacking[passage.text].append(row)
            with closing(witness):
                done = _score(witness, lacking, file, add_bar(own[0].witness, len(lacking)))
            kept |= {row.key: row for row in done}
    return [kept[row.key] for own in blanks for row in own if row.key in kept]


def _blanks(witness: "Sealed", passages: Sequence[Passage]) -> list[Surprisal]:
    """The witness's rows, but for what it makes of each text."""
    label, manifest, dtype = witness.spec.label, witness.manifest, witness.identity["dtype"]
    return [
        Surprisal(
            label,
            manifest.date,
            parameters=manifest.parameters,
            seal=manifest.seal,
            key=fingerprint([label, manifest.seal, dtype, passage])[:24],
            **passage.about,
        )
        for passage in passages
    ]


def _score(
    witness: "Sealed",
    lacking: dict[str, list[Surprisal]],
    save: Saved[Surprisal],
    advance: progress.Advance,
) -> list[Surprisal]:
    from scorecheck.models.local.surprisal import surprisals

    texts, done = list(lacking), []
    for index, (pieces, logprobs) in surprisals(witness, texts):
        rows = [replace(row, pieces=pieces, logprobs=logprobs) for row in lacking[texts[index]]]
        save.add(rows)
        done += rows
        advance()
    return done

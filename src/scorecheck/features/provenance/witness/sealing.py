"""Sealing a model, and saying what a seal holds."""

import os
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.result import Column, Result, Table
from scorecheck.data.items import fingerprint
from scorecheck.data.surprisals import year_of
from scorecheck.models.backend import Execution
from scorecheck.models.loading import needing_torch
from scorecheck.models.seals import manifest as manifests
from scorecheck.models.seals import verification
from scorecheck.models.seals.manifest import Manifest
from scorecheck.models.spec import ModelSpec


def seal(target: str, vintage: str, path: Path, trust_remote_code: bool) -> Result:
    """``target`` is a folder, or a name on the hub with any ``@REVISION``."""
    _refuse_early(vintage, path)
    cached = not Path(target).is_dir()
    name, _, revision = target.partition("@") if cached else (Path(target).resolve().name, "", "")
    folder = _downloaded(name, revision or None) if cached else Path(target).resolve()
    names = verification.names_in(folder, path, cached=cached)
    if "adapter_config.json" in names:
        cause = "This is an adapter, whose base model the seal would not cover."
        raise InputError(cause, "Merge the two into one folder, and seal that.", target)
    if not any(each.endswith((".safetensors", ".bin")) for each in names):
        raise InputError("It holds no weights.", "Name a model that transformers can load.", target)
    spec = ModelSpec(name=f"hf:{folder}")
    with needing_torch(spec.name):
        from scorecheck.models.local.transformer import Transformer
    parameters = Transformer(spec, Execution(trust_remote_code=trust_remote_code)).parameters()
    files = {each: verification.measured(folder / each) for each in names}
    manifest = Manifest(
        model=name,
        revision=folder.name if cached else f"sha256:{fingerprint(files)}",
        date=vintage,
        parameters=parameters,
        sealed=date.today().isoformat(),
        files=files,
        folder=None if cached else Path(os.path.relpath(folder, path.resolve().parent)).as_posix(),
    )
    if not path.exists():
        manifests.write(manifest, path)
        return _report(manifest, path, f"is sealed in {path}")
    if replace(manifest, sealed=(old := manifests.read(path)).sealed).seal != old.seal:
        cause = f"This holds another seal, of {old.model} ({old.date}), and is not replaced."
        raise UsageError(cause, "Name another file with --save.", path)
    return recheck(path)


def recheck(path: Path) -> Result:
    manifest = manifests.read(path)
    verification.verified(manifest, path)
    return _report(manifest, path, f"is unchanged since it was sealed on {manifest.sealed}")


def _refuse_early(vintage: str, path: Path) -> None:
    """What can be refused before anything is downloaded."""
    try:
        year_of(vintage)
    except ValueError:
        hint = "Write it as 2019, 2019-02 or 2019-02-14."
        raise UsageError(f"--date {vintage!r} is not a date.", hint) from None
    if vintage > date.today().isoformat():
        raise UsageError(f"--date {vintage} is still to come.", "Give the model's release date.")
    if not path.resolve().parent.is_dir():
        raise UsageError("Its folder does not exist.", "Name another file with --save.", path)
    if path.exists():
        try:
            manifests.read(path)
        except InputError:
            cause = "This exists, and is not replaced."
            raise UsageError(cause, "Name another file with --save.", path) from None


def _downloaded(name: str, revision: str | None) -> Path:
    folder = verification.fetched(name, revision, [*verification.SETTINGS, verification.SAFE])
    if any(folder.glob(verification.SAFE)):
        return folder
    return verification.fetched(name, folder.name, [verification.PICKLED])


def _report(manifest: Manifest, path: Path, state: str) -> Result:
    columns = [
        Column("file", "text", brief=True),
        Column("size", "count", brief=True, header="bytes"),
        Column("sha256", "text"),
    ]
    rows = [{"file": n, "size": f.size, "sha256": f.sha256} for n, f in manifest.files.items()]
    size = f"{manifest.parameters / 1e6:,.{0 if manifest.parameters >= 1e7 else 2}f} million"
    facts = ("model", "revision", "date", "parameters", "sealed", "seal")
    return Result(
        "provenance seal",
        f"{manifest.model} ({manifest.date}, {size} parameters) {state}.",
        {"files": Table.of("Sealed files", columns, rows)},
        findings=(f"Revision {manifest.revision}", f"Seal {manifest.seal}"),
        next=(
            f"Use it as --witness {path}, or as sealed:{path} for a --model or --judge. Publish "
            "the seal to show later that it is the same.",
        ),
        method=f"SHA-256 of {wording.count(len(rows), 'file')}. The date is as it was given.",
        settings={name: getattr(manifest, name) for name in facts},
    )

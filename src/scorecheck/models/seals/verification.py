"""Finding a sealed model's files, and checking them against its manifest."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError, missing_extra
from scorecheck.core.redaction import scrub
from scorecheck.models.seals.manifest import File, Manifest

# What transformers reads. The hub's cache is shared, so other files may come and go in it.
SETTINGS = ("*.json", "*.txt", "*.model", "*.tiktoken", "*.jinja", "*.py")
SAFE, PICKLED = "model*.safetensors", "pytorch_model*.bin"


def fetched(name: str, revision: str | None, patterns: Sequence[str]) -> Path:
    """A folder in the hub's cache, which is named for the commit."""
    try:
        from huggingface_hub import snapshot_download
    except ModuleNotFoundError:
        raise missing_extra(f"hf:{name}", "local") from None
    try:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=list(patterns), ignore_patterns=["*/*"]
            )
        )
    except Exception as error:  # it has no one class for a wrong name, revision or connection
        cause = f"{name} cannot be fetched ({' '.join(scrub(str(error)).split())[:200]})."
        raise UsageError(cause, "Name a model on the hub, or a folder that exists.") from None


def names_in(folder: Path, manifest: Path, *, cached: bool) -> list[str]:
    """The files that a seal covers."""
    if cached:
        patterns = (*SETTINGS, SAFE) if any(folder.glob(SAFE)) else (*SETTINGS, PICKLED)
        found = (p for p in folder.iterdir() if any(fnmatch(p.name, each) for each in patterns))
        return sorted(path.name for path in found if path.is_file())
    own = manifest.resolve()
    return sorted(p.relative_to(folder).as_posix() for p in _visible(folder) if p.resolve() != own)


def _visible(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        yield from filter(Path.is_file, paths)


def measured(path: Path) -> File:
    try:
        with path.open("rb") as file:
            return File(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())
    except OSError as error:
        cause = f"This cannot be read ({error.strerror or error})."
        raise InputError(cause, "Check its permissions.", path) from None


def verified(manifest: Manifest, path: Path) -> Path:
    """The model's folder, once every byte in it has been found as it was sealed."""
    cached = manifest.folder is None
    folder = _in_cache(manifest) if cached else path.resolve().parent / str(manifest.folder)
    if not folder.is_dir():
        hint = "Put it back, or set `folder` in the manifest to where it is now."
        raise InputError(f"The folder of {manifest.model} is not at {folder}.", hint, path)
    present, sealed = set(names_in(folder, path, cached=cached)), manifest.files
    faults = {"missing": sorted(sealed.keys() - present), "added": sorted(present - sealed.keys())}
    if not any(faults.values()):
        faults["changed"] = [name for name in sealed if measured(folder / name) != sealed[name]]
    if listed := [f"{kind}: {wording.listing(names)}" for kind, names in faults.items() if names]:
        cause = f"{manifest.model} is not as it was sealed, so it is refused ({'; '.join(listed)})."
        hint = (
            f"Restore the files in {folder.resolve()}. If the change was meant, it is another "
            "model: seal it under another name."
        )
        raise InputError(cause, hint, path)
    return folder


def _in_cache(manifest: Manifest) -> Path:
    """The hub is asked only for what the cache lacks, as on another machine."""
    try:
        from huggingface_hub import try_to_load_from_cache
    except ModuleNotFoundError:
        raise missing_extra(manifest.model, "local") from None
    held = {
        name: Path(found).parent
        for name in manifest.files
        if isinstance(
            found := try_to_load_from_cache(manifest.model, name, revision=manifest.revision), str
        )
    }
    lacking = [name for name in manifest.files if name not in held]
    if not held:
        return fetched(manifest.model, manifest.revision, lacking)
    if lacking:
        with suppress(UsageError):  # they are then reported as missing
            fetched(manifest.model, manifest.revision, lacking)
    return next(iter(held.values()))

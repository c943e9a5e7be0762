"""A sealed model's manifest, and its file."""

import os
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from scorecheck.core.errors import InputError, check_version
from scorecheck.core.output import writing
from scorecheck.data.items import fingerprint

FORMAT = 1
MARK = "scorecheck_seal"  # the field that holds the format
_LARGEST = 2**24
_MAKE = "Make one with: scorecheck provenance seal hf:NAME --date 2019-02 --save FILE.json"


class File(Struct, frozen=True):
    size: int
    sha256: str


class Manifest(Struct, frozen=True):
    model: str  # its name on the hub, or that of its folder
    revision: str  # the hub's commit, or a hash of the folder
    date: str  # its vintage, as the person who sealed it gave it
    parameters: Annotated[int, Meta(ge=1)]
    sealed: str  # the day
    files: dict[str, File]
    folder: str | None = None  # from the manifest's own; absent for a model on the hub

    @property
    def seal(self) -> str:
        """A hash of all but the folder's place, so that the files may be moved."""
        content = msgspec.to_builtins(self)
        del content["folder"]
        return f"sha256:{fingerprint(content)}"


def read(path: str | os.PathLike[str]) -> Manifest:
    try:
        with Path(path).open("rb") as file:
            content = msgspec.json.decode(file.read(_LARGEST).removeprefix(b"\xef\xbb\xbf"))
        check_version("manifest", content[MARK], FORMAT, path)
        manifest, claimed = msgspec.convert(content, Manifest), content["seal"]
    except OSError as error:
        cause = f"The manifest cannot be read ({error.strerror or error})."
        raise InputError(cause, _MAKE, path) from None
    except (ValueError, KeyError, TypeError, msgspec.DecodeError):
        raise InputError("This is not a sealed model's manifest.", _MAKE, path) from None
    if claimed != manifest.seal:
        hint = "Restore it, or seal the model again under another name. Only `folder` may change."
        raise InputError("The manifest was edited after it was sealed.", hint, path)
    return manifest


def write(manifest: Manifest, path: Path) -> None:
    content = {MARK: FORMAT, "seal": manifest.seal, **msgspec.to_builtins(manifest)}
    with writing([path]) as (draft,):
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(content)) + b"\n")

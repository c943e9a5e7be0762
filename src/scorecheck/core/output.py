"""Writing files whole or not at all."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from scorecheck.core.errors import UsageError


@contextmanager
def writing(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Drafts to write to, which take the place of ``paths`` only if the block ends well."""
    drafts: dict[Path, Path] = {}
    try:
        for path in paths:
            if path.is_dir():
                raise UsageError("This is a folder.", "Name a file to write.", path)
            if not path.exists() or path.is_file():  # a device or a pipe is written as it is
                target = path.resolve()
                drafts[path] = target.with_name(f".{os.getpid()}-{len(drafts)}{target.suffix}")
        yield [drafts.get(path, path) for path in paths]
        for path, draft in drafts.items():
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path.resolve())
    except OSError as error:
        raise UsageError(
            f"This cannot be written ({error.strerror or error}).",
            "Check that the folder exists, is writable and has room.",
            paths[0],
        ) from None
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()

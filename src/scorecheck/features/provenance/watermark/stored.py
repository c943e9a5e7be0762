"""What run stores among the inputs say about how their texts were made."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scorecheck.data import store as stores
from scorecheck.models.watermarks.key import Key, fits


class Stored(NamedTuple):
    marked: dict[str, set[bool]]  # for each local model: whether it was run with a watermark
    settings: list[dict[str, Any]]  # of each watermarked model, with its ``tokenizer``
    other_key: bool


def stored(sources: Sequence[Any], key: Key) -> Stored:
    marked, settings, other_key = dict[str, set[bool]](), [], False
    for path in (Path(each) for each in sources if isinstance(each, str | os.PathLike)):
        files = sorted(path.rglob(stores.file_of(path).name)) if path.is_dir() else []
        for file in files or [path] * (path.suffix == ".sqlite"):
            with stores.reading(file) as store:
                other_key |= not fits(store, key)
                for row in store.rows("models", run=stores.ORIGINAL):
                    identity = store.decode(row["identity"], dict)
                    if "dtype" not in identity:  # a server may add a watermark of its own
                        continue
                    mark = identity.get("watermark")
                    marked.setdefault(row["model"], set()).add(bool(mark))
                    name = store.decode(row["settings"], dict).get("tokenizer")
                    settings += [{**mark, "tokenizer": name}] if mark else []
    return Stored(marked, settings, other_key)

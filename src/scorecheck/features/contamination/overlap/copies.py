"""A copy of a corpus without some of its lines or rows."""

import bz2
import gzip
import io
import json
import lzma
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any

import polars as pl

from scorecheck.core.errors import UsageError
from scorecheck.core.output import writing
from scorecheck.io.corpus.files import File, Packed
from scorecheck.io.corpus.stream import rows_of, value_of
from scorecheck.io.corpus.wrapped import without
from scorecheck.io.files.source import open_zstd


def check_outside(output: Path, corpus: Sequence[Any], files: Sequence[File]) -> None:
    """Nothing may be written into the corpus, by any link."""
    real = output.resolve()
    roots = [Path(each).resolve() for each in corpus]
    same = output.is_file() and any(f.size and output.samefile(f.path) for f in files)
    if same or any(real.is_relative_to(root) for root in roots):
        raise UsageError("This is inside the corpus.", "Choose a place outside it.", output)


def targets(output: Path, files: Sequence[File]) -> list[Path]:
    """Where each copy goes: into a folder, unless a lone file is given a name like its own."""
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise UsageError("This exists already.", "Name a new or empty folder.", output)
    if not output.absolute().parent.is_dir() or not os.access(output.absolute().parent, os.W_OK):
        raise UsageError("This cannot be written.", "Check the folder above it.", output)
    alike = output.suffix and output.suffix == files[0].within.suffix and not output.is_dir()
    return [output] if alike and len(files) == 1 else [output / file.within for file in files]


def copy_without(file: File, dropped: Sequence[int], target: Path) -> float:
    """Copy a file less some lines or rows, from 0, in the same format. Gives the share lost."""
    source, gone = Packed(file.path, label=file.label), set(dropped)
    with writing([target]) as (draft,):
        target.parent.mkdir(parents=True, exist_ok=True)
        if not gone:
            shutil.copyfile(file.path, draft)
            return 0.0
        with draft.open("wb") as plain, _packing(plain, source.packing) as out:
            if file.kind == "parquet":
                with rows_of(source) as rows:
                    rows.filter(~pl.int_range(pl.len()).is_in(list(gone))).sink_parquet(out)
                    return len(gone) / int(rows.select(pl.len()).collect().item())
            if file.kind == "json":
                value = value_of(source)
                out.write(text := json.dumps(without(value, gone)).encode())
                return 1 - len(text) / len(json.dumps(value))
            lost = total = 0
            for row, hit in _rows(source, gone):
                size = sum(map(len, row))
                lost, total = lost + size * hit, total + size
                out.writelines(() if hit else row)
            return lost / max(total, 1)


def _packing(file: IO[bytes], packing: str | None) -> AbstractContextManager[Any]:
    if packing == "gzip":
        return gzip.GzipFile("", "wb", 6, file, mtime=0)
    if packing == "zstd":
        return open_zstd(file, "w")
    if packing:
        return bz2.BZ2File(file, "w") if packing == "bzip2" else lzma.LZMAFile(file, "w")
    return nullcontext(file)


def _rows(source: Packed, gone: set[int]) -> Iterator[tuple[list[bytes], bool]]:
    """A row of a CSV file goes whole, though its quoted cells may run over several lines."""
    quoted, number = source.suffix == ".csv", 0
    row: list[bytes] = []
    inside = hit = False
    for block in source.blocks():
        for line in io.BytesIO(block):
            row.append(line)
            hit, number = hit or number in gone, number + 1
            inside ^= quoted and line.count(b'"') % 2 == 1
            if not inside:
                yield row, hit
                row, hit = [], False
    yield row, hit

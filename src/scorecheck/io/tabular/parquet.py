"""Tables saved as Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.data import streamed
from scorecheck.io.files.source import Source
from scorecheck.io.tabular.sheet import Sheet, compact


@contextmanager
def _scanned(source: Source) -> Iterator[pl.LazyFrame]:
    try:
        with source.seekable() as file:
            yield pl.scan_parquet(file if source.packing else source.path, glob=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"The Parquet file is cut off or damaged ({str(error).splitlines()[0][:100]}).",
            "Its index is at its end, so no rows can be saved: write or fetch it again.",
            source,
        ) from None


def sheet(source: Source) -> Sheet:
    with _scanned(source) as rows:
        frame = streamed(rows.cast(compact(rows.head(50_000).collect()).schema))
    return Sheet.of(frame, source.label, source.stem, "Parquet")


def batches(source: Source, size: int) -> Iterator[Sheet]:
    with _scanned(source) as rows:
        first = 1
        for frame in rows.collect_batches(chunk_size=size):
            yield Sheet.of(frame, source.label, source.stem, "Parquet", first)
            first += frame.height
